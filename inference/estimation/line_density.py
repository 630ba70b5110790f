"""The density of one parameter's draws, with kernels that narrow where the draws crowd."""

from itertools import product

import numpy as np

from gwodds.inference.weights import Floats

_POINTS = 500  # quantiles, which stand for the draws
_NEIGHBOURS = 25
_WIDEST = 1 / 3  # of the range: wider kernels would need more images
_ADAPTIVITY = (0.0, 0.5, 1.0)  # powers of the local spacing
_SMOOTHING = 0.25 * 2 ** np.arange(0, 7.5, 0.5)  # kernel widths, in distances to the farthest neighbour


def line_density(
    draws: Floats, low: float, high: float, periodic: bool, blur: float = 1.0
) -> tuple[Floats, Floats]:
    """Nodes from `low` to `high`, and the density there.

    The kernels wrap round or are reflected at the ends, so the density does not sag at a prior's edge. They
    are as wide as best predicts each point from the others, times `blur`.
    """
    count = min(_POINTS, len(draws))
    middles = np.sort(draws)[((np.arange(count) + 0.5) * len(draws) / count).astype(int)]
    points, weights = np.unique((middles - low) / (high - low), return_counts=True)
    images = np.stack([points, points - 1, points + 1] if periodic else [points, -points, 2 - points])
    distances = np.abs(points[:, None, None] - images)  # [point, image, kernel]
    rank = min(_NEIGHBOURS, len(points))
    spacing = np.partition(distances.reshape(len(points), -1), rank, axis=1)[:, rank] + 1e-15
    typical = np.exp(np.average(np.log(spacing), weights=weights))
    distances[np.arange(len(points)), :, np.arange(len(points))] = np.inf

    def density(gaps: Floats, widths: Floats) -> Floats:
        exponents = np.minimum((gaps / widths) ** 2 / 2, 60).astype(np.float32)
        return np.asarray(np.exp(-exponents).sum(axis=1) @ (weights / widths) / (count * np.sqrt(2 * np.pi)))

    def score(widths: Floats) -> float:
        return float(weights @ np.log(density(distances, widths)))

    choices = (
        np.minimum(size * typical * (spacing / typical) ** power, _WIDEST)
        for power, size in product(_ADAPTIVITY, _SMOOTHING)
    )
    widths = np.minimum(blur * max(choices, key=score), _WIDEST)
    near = points + widths * np.array([[-3], [-1.5], [0], [1.5], [3]])
    nodes = np.union1d(near.clip(0, 1), np.linspace(0, 1, _POINTS))
    return low + (high - low) * nodes, density(np.abs(nodes[:, None, None] - images), widths) / (high - low)
