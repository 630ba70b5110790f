"""Where the source is: an all-sky map of credible regions, with close-ups when they are small."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from gwodds.inference.estimation.sky_density import (
    SkyDensity,
    angles,
    directions,
    fit_sky,
    flatten,
    local_frame,
    unflatten,
)
from gwodds.inference.result import Result
from gwodds.inference.weights import Floats
from gwodds.models.errors import InputError
from gwodds.models.priors import SCOPE_DIVIDER, base_name
from gwodds.plots.canvas import BLUE, GREY, LEVELS, VERMILION, WIDTH, as_text, flag_unconverged, new_figure
from gwodds.plots.formatting import format_area, format_probability, with_minus
from gwodds.plots.parameters import Column, columns_of

_SHADES = ("#4A9FD0", "#BFDFF3")  # for LEVELS
_STAR: dict[str, Any] = {
    "marker": "*",
    "markersize": 11,
    "linestyle": "",
    "color": VERMILION,
    "markeredgecolor": "white",
    "markeredgewidth": 0.6,
}
_LARGEST_ZOOMED_AREA = 600.0  # square degrees
_WIDEST_ZOOM = np.radians(20.0)
_MOST_ZOOMS = 3


class _Zoom(NamedTuple):
    frame: Floats
    radius: float  # radians


def sky(
    result: Result,
    *,
    truth: Mapping[str, Any] | None = None,
    scope: str | None = None,
    figure: Figure | None = None,
) -> Figure:
    """The 50% and 90% credible regions on the sky, and their areas.

    Args:
        result: Its posterior must have ``ra`` and ``dec``.
        truth: Values to mark, as `Simulation.truth` gives them.
        scope: Which source of a sum or mixture, as in ``scope.ra``. By default the most probable.
        figure: An empty figure to draw on.
    """
    ra, dec = _position(result, truth, scope)
    density = _fit(ra, dec)
    areas = density.areas(LEVELS)
    zooms = _find_zooms(density) if areas[-1] < _LARGEST_ZOOMED_AREA else []
    true_direction = None if ra.truth is None or dec.truth is None else directions(ra.truth, dec.truth)

    figure = figure or new_figure(WIDTH, 7.0 if zooms else 4.2)
    grid = figure.add_gridspec(2, len(zooms), height_ratios=(3, 2)) if zooms else figure.add_gridspec(1, 1)
    whole = figure.add_subplot(grid[0, :], projection="mollweide")
    _draw_whole_sky(whole, density, true_direction)
    for index, zoom in enumerate(zooms):
        letter = chr(ord("A") + index)
        _draw_zoom(figure.add_subplot(grid[1, index]), density, zoom, letter, true_direction)
        whole.annotate(letter, _on_map(zoom.frame[2]), (9, 9), textcoords="offset points", weight="bold")

    handles: list[Artist] = [
        Patch(facecolor=shade, edgecolor=BLUE, label=f"{level:.0%}: {format_area(area)}")
        for shade, level, area in zip(_SHADES, LEVELS, areas, strict=True)
    ]
    if true_direction is not None:
        handles.append(Line2D([], [], label="True position", **_STAR))
    share = float(np.isfinite(ra.draws).mean())
    title = ra.scope + (f", if present ({format_probability(share)})" if share < 1 else "")
    whole.legend(
        handles=handles,
        title=as_text(title),
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=3,
        frameon=False,
    )
    flag_unconverged(figure, {result.model: result})
    return figure


def sky_areas(
    result: Result, levels: Sequence[float] = LEVELS, *, scope: str | None = None
) -> dict[float, float]:
    """The area in square degrees of the smallest region that holds each share of the probability."""
    if not all(0 < level < 1 for level in levels):
        raise InputError(f"Credible levels lie between 0 and 1, unlike {list(levels)}.")
    return dict(zip(levels, _fit(*_position(result, None, scope)).areas(levels).tolist(), strict=True))


def sky_positions(columns: Mapping[str, Column]) -> dict[str, tuple[Column, Column]]:
    """By scope, the right ascension and declination of each source whose position is inferred."""
    pairs = {
        ra.scope: (ra, columns.get(f"{ra.scope}{SCOPE_DIVIDER}dec" if ra.scope else "dec"))
        for name, ra in columns.items()
        if base_name(name) == "ra"
    }
    return {scope: (ra, dec) for scope, (ra, dec) in pairs.items() if dec and ra.varies and dec.varies}


def _position(result: Result, truth: Mapping[str, Any] | None, scope: str | None) -> tuple[Column, Column]:
    positions = sky_positions(columns_of(result, truth))
    if not positions:
        raise InputError(f"{result.model} has no posterior for a sky position (ra and dec).")
    if scope is None:
        return max(positions.values(), key=lambda position: len(position[0].present))
    if scope not in positions:
        raise InputError(f"{result.model} has no sky position under {scope!r}, only under {list(positions)}.")
    return positions[scope]


def _fit(ra: Column, dec: Column) -> SkyDensity:
    present = np.isfinite(ra.draws + dec.draws)
    return fit_sky(ra.draws[present], dec.draws[present])


def _find_zooms(density: SkyDensity) -> list[_Zoom]:
    """A view of each separate patch of the 90% region, or of the best stretch of a long one."""
    heights = density(density.draws)
    left = density.draws[np.argsort(-heights)[: round(LEVELS[-1] * len(heights))]]
    zooms: list[_Zoom] = []
    while len(left) > 0.03 * len(heights) and len(zooms) < _MOST_ZOOMS:
        seeds = left[:: -(-len(left) // 100)]
        neighbours = seeds @ left.T > np.cos(_WIDEST_ZOOM)
        fullest = neighbours.sum(axis=1).argmax()
        near, frame = neighbours[fullest], local_frame(seeds[fullest])
        offsets = flatten(frame, left[near])
        middle = (offsets.max(axis=1, keepdims=True) + offsets.min(axis=1, keepdims=True)) / 2
        radius = max(0.7 * np.ptp(offsets, axis=1).max(), 1e-5)
        zooms.append(_Zoom(local_frame(unflatten(frame, middle)[0]), radius))
        left = left[~near & (np.abs(flatten(zooms[-1].frame, left)).max(axis=0) > radius)]
    return zooms


def _on_map(vectors: Floats) -> tuple[Any, Any]:
    """Right ascension grows to the left, as the sky is seen from the ground."""
    ra, dec = angles(vectors)
    return np.pi - ra, dec


def _draw_regions(
    axes: Axes, density: SkyDensity, x: Floats, y: Floats, vectors: Floats, step: float
) -> None:
    visible = density.blurred(0.6 * step)
    log_density = np.log(visible(vectors.reshape(-1, 3))).reshape(len(y), len(x))
    bounds = np.unique(np.log(visible.heights(LEVELS)))
    axes.contourf(x, y, log_density, [*bounds, np.inf], colors=_SHADES[::-1])
    axes.contour(x, y, log_density, bounds, colors=BLUE, linewidths=0.6, linestyles="solid")


def _draw_whole_sky(axes: Axes, density: SkyDensity, true_direction: Floats | None) -> None:
    x, y = np.linspace(-np.pi, np.pi, 541), np.linspace(-np.pi / 2, np.pi / 2, 271)
    _draw_regions(axes, density, x, y, directions(*np.meshgrid(np.pi - x, y)), x[1] - x[0])
    hours = np.arange(3, 24, 3)
    axes.set_xticks(np.pi - np.radians(15 * hours), [f"{hour}h" for hour in hours])
    axes.set_yticks(np.radians([-60, -30, 0, 30, 60]))
    axes.tick_params(labelsize="small")
    axes.grid(True, color=GREY, alpha=0.4, linewidth=0.5)
    axes.set(xlabel="Right ascension", ylabel="Declination")
    if true_direction is not None:
        axes.plot(*_on_map(true_direction), **_STAR)


def _draw_zoom(
    axes: Axes, density: SkyDensity, zoom: _Zoom, letter: str, true_direction: Floats | None
) -> None:
    ticks = np.linspace(-zoom.radius, zoom.radius, 161)
    vectors = unflatten(zoom.frame, np.reshape(np.meshgrid(ticks, ticks), (2, -1)))
    _draw_regions(axes, density, np.degrees(ticks), np.degrees(ticks), vectors, ticks[1] - ticks[0])
    if true_direction is not None:
        axes.plot(*np.degrees(flatten(zoom.frame, true_direction[None])), **_STAR)
    edge = np.degrees(zoom.radius)
    axes.set(xlim=(edge, -edge), ylim=(-edge, edge), aspect="equal")
    axes.set_xlabel("East [deg]", fontsize="small")
    axes.set_ylabel("North [deg]", fontsize="small")
    axes.tick_params(labelsize="small")
    share = np.mean(np.abs(flatten(zoom.frame, density.draws)).max(axis=0) < zoom.radius)
    ra, dec = np.degrees(angles(zoom.frame[2]))
    where = with_minus(f"RA {ra:.2f}°, Dec {dec:+.2f}°")
    axes.set_title(f"{letter}: {format_probability(share)} lies in view\n{where}", fontsize="small")
