"""The joint density of two parameters on a grid, and the heights that bound its credible regions."""

from collections.abc import Sequence
from functools import cache
from itertools import product, starmap
from typing import NamedTuple

import numpy as np

from gwodds.inference.weights import Floats

_BINS = 64
_SMOOTHING = (0.8, 1.4, 2.2, 3.5, 6.0, 12.0)  # kernel widths to choose from, in bins

type Limits = tuple[float, float]


class PairDensity(NamedTuple):
    x: Floats
    y: Floats
    density: Floats  # [y, x]
    heights: Floats  # one for each credible level


def pair_density(
    x: Floats,
    y: Floats,
    x_limits: Limits,
    y_limits: Limits,
    levels: Sequence[float],
    periodic: tuple[bool, bool] = (False, False),
) -> PairDensity:
    """A kernel estimate, smoothed along each axis as much as best predicts each draw from the others.

    The heights are set by counting draws, so that smoothing does not swell the regions.
    """
    points, repeats = np.unique(x + 1j * y, return_counts=True)
    columns, rows = _nearest_node(points.real, x_limits), _nearest_node(points.imag, y_limits)
    inside = (columns >= 0) & (columns < _BINS) & (rows >= 0) & (rows < _BINS)
    columns, rows, repeats = columns[inside], rows[inside], repeats[inside]
    counts = np.bincount(rows * _BINS + columns, repeats, _BINS**2).reshape(_BINS, _BINS)
    areas = np.outer(_node_widths(), _node_widths())

    def smoothed(x_width: float, y_width: float) -> tuple[float, Floats]:
        across, up = _kernel(x_width, periodic[0]), _kernel(y_width, periodic[1])
        density = up @ (counts / areas) @ across.T
        own = np.outer(up.diagonal(), across.diagonal()) / areas
        from_others = density[rows, columns] - repeats * own[rows, columns]
        return float(repeats @ np.log(np.maximum(from_others, 1e-3))), density

    _, density = max(starmap(smoothed, product(_SMOOTHING, repeat=2)), key=lambda scored: scored[0])
    at_draws = np.pad(np.repeat(density[rows, columns], repeats), (0, len(x) - int(repeats.sum())))
    heights = np.quantile(at_draws, 1 - np.array(levels))
    return PairDensity(np.linspace(*x_limits, _BINS), np.linspace(*y_limits, _BINS), density, heights)


def _nearest_node(values: Floats, limits: Limits) -> np.typing.NDArray[np.intp]:
    return np.rint(np.clip((values - limits[0]) / (limits[1] - limits[0]), -1, 2) * (_BINS - 1)).astype(
        np.intp
    )


def _node_widths() -> Floats:
    return np.pad(np.ones(_BINS - 2), 1, constant_values=0.5)


@cache
def _kernel(width: float, periodic: bool) -> Floats:
    """Each row sums to one, so a density that runs up to a prior's edge does not fall off there."""
    apart = np.abs(np.arange(_BINS)[:, None] - np.arange(_BINS))
    apart = np.minimum(apart, _BINS - 1 - apart) if periodic else apart
    kernel = np.exp(-0.5 * (apart / width) ** 2) * _node_widths()
    return np.asarray(kernel / kernel.sum(axis=1, keepdims=True))
