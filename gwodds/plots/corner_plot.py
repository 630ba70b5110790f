"""The corner plot: each parameter's posterior, and each pair's, for one result or several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from gwodds.inference.estimation.pair_density import Limits, pair_density
from gwodds.inference.result import FEWEST_DRAWS, Result
from gwodds.inference.weights import Floats
from gwodds.models.errors import InputError
from gwodds.models.times import is_time
from gwodds.parameter_choice import BINARY_HEADLINE, binary_prefixes, in_reading_order
from gwodds.plots.canvas import LEVELS, as_text, flag_unconverged, new_figure, series_styles
from gwodds.plots.formatting import decimals_for, format_probability
from gwodds.plots.parameters import (
    Column,
    Scale,
    choose_scale,
    columns_of,
    describe_origin,
    display_name,
    main_parameters,
)

MOST_PARAMETERS = 12  # unless they are named
_PANEL, _MARGIN, _TITLE_LINE = 1.1, 0.95, 0.2  # inches
_FONT_SIZE = 8.5
_BINS = 36


@dataclass(frozen=True, eq=False)
class _Parameter:
    """One row and column of the plot."""

    name: str
    columns: dict[str, Column]  # by the name of each result that has it
    scale: Scale
    limits: Limits
    truth: float | None
    discrete: bool

    def draws(self, result: str) -> Floats:
        return self.scale(self.columns[result].draws)


type _Styles = Mapping[str, tuple[str, Any]]


def corner(
    results: Result | Sequence[Result] | Mapping[str, Result],
    parameters: Sequence[str] | None = None,
    *,
    truth: Mapping[str, Any] | None = None,
    figure: Figure | None = None,
) -> Figure:
    """Marginal posteriors, with medians and 90% intervals, and the 50% and 90% regions of each pair.

    Args:
        results: One, or several to overlay. A mapping names them in the legend.
        parameters: By default, the first twelve sampled parameters that vary; for a binary, its masses,
            effective spins, distance and inclination. An array's name stands for all of its elements.
            A part's parameters are shown given that the part is present.
        truth: Values to mark, as `Simulation.truth` gives them.
        figure: An empty figure to draw on.
    """
    named = _by_name(results)
    first = next(iter(named.values()))
    tables = {name: columns_of(r, truth, first.tree.attrs["reference_time"]) for name, r in named.items()}
    shown = [_describe(name, tables) for name in _choose(parameters, tables)]
    styles = dict(zip(named, series_styles(), strict=False))

    count = len(shown)
    side = max(_PANEL * count, 3.3)
    headroom = _TITLE_LINE * (len(named) + 1.5) + (0 if all(r.converged for r in named.values()) else 0.3)
    # A small plot's empty corner is too small for the legend.
    width, height = (
        _MARGIN + side + {1: 2.0, 2: 1.0, 3: 1.3, 4: 0.9}.get(count, 0.55),
        _MARGIN + side + headroom,
    )
    figure = figure or new_figure(width, height, layout="none")
    # Placed by hand: a layout engine would take longer than all of the drawing.
    grid = figure.add_gridspec(
        count, count, left=_MARGIN / width, right=(_MARGIN + side) / width, bottom=_MARGIN / height,
        top=1 - headroom / height, wspace=0.07, hspace=0.07,
    )  # fmt: skip
    for row, y in enumerate(shown):
        for column, x in enumerate(shown[: row + 1]):
            axes = figure.add_subplot(grid[row, column], xlim=x.limits)
            _label(axes, "x", x if row == count - 1 else None)
            _label(axes, "y", y if column == 0 and row > 0 else None)
            if x is y:
                _draw_marginal(axes, x, styles)
            else:
                _draw_pair(axes, x, y, styles)
    _draw_legend(figure, shown, styles, describe_origin(first), top=1 - headroom / height)
    flag_unconverged(figure, named)
    return figure


def _by_name(results: Result | Sequence[Result] | Mapping[str, Result]) -> dict[str, Result]:
    if isinstance(results, Mapping):
        named = dict(results)
    else:
        named = {}
        for number, result in enumerate([results] if isinstance(results, Result) else results, 1):
            named[f"{result.model} ({number})" if result.model in named else result.model] = result
    if not named:
        raise InputError("A corner plot needs at least one result.")
    return named


def corner_parameters(columns: Mapping[str, Column]) -> list[str]:
    """The main parameters, with a binary's headline in place of its many angles and spins."""
    names, binaries = main_parameters(columns), binary_prefixes(columns)
    binaries = [prefix for prefix in binaries if any(name.startswith(prefix) for name in names)]
    derived = [prefix + name for prefix in binaries for name in BINARY_HEADLINE]
    placing = {prefix + name for prefix in binaries for name in ("ra", "dec", "geocent_time")}
    ordered = in_reading_order(dict.fromkeys([*names, *derived]), brief=True)
    return [
        name for name in ordered if name in columns and columns[name].varies and name not in placing
    ] or names


def _choose(wanted: Sequence[str] | None, tables: Mapping[str, Mapping[str, Column]]) -> list[str]:
    if wanted is None:
        names = [name for table in tables.values() for name in corner_parameters(table)]
    else:
        known = {name: c.site for table in tables.values() for name, c in table.items() if c.present.size}
        names = []
        for choice in [wanted] if isinstance(wanted, str) else wanted:
            if not (found := [name for name, site in known.items() if choice in (name, site)]):
                raise InputError(f"There are no draws of {choice!r}. There are: {', '.join(known)}.")
            names += found
    if not names:
        raise InputError(f"{', '.join(tables)}: there is no parameter to plot.")
    return list(dict.fromkeys(names))[: MOST_PARAMETERS if wanted is None else None]


def _describe(name: str, tables: Mapping[str, Mapping[str, Column]]) -> _Parameter:
    columns = {
        key: table[name] for key, table in tables.items() if name in table and table[name].present.size
    }
    first = next(iter(columns.values()))
    scale = choose_scale(list(columns.values()), allow_logarithm=True)
    tail = 0 if first.discrete else 0.001
    ends = [
        end for column in columns.values() for end in np.quantile(scale(column.present), [tail, 1 - tail])
    ]
    low, high = min(ends), max(ends)
    if first.discrete or low == high:
        low, high = low - 0.5, high + 0.5
    truth = None
    if first.truth is not None and np.isfinite(first.truth) and (first.truth > 0 or not scale.logarithmic):
        truth, pad = float(scale(first.truth)), 0.04 * (high - low)
        low, high = (truth - pad if truth < low else low), (truth + pad if truth > high else high)
    return _Parameter(display_name(name, first), columns, scale, (low, high), truth, first.discrete)


def _label(axes: Axes, side: Any, parameter: _Parameter | None) -> None:
    axis = axes.xaxis if side == "x" else axes.yaxis
    if parameter is None:
        axis.set_visible(False)  # ticks are most of the cost of a panel
        return
    low, high = parameter.limits
    ticks = np.array(MaxNLocator(4, steps=[1, 2, 5, 10], integer=parameter.discrete).tick_values(low, high))
    axis.set_ticks(ticks[np.abs(ticks - (low + high) / 2) < 0.48 * (high - low)])
    axes.ticklabel_format(axis=side, useOffset=False, style="plain")
    axes.tick_params(side, labelsize=_FONT_SIZE - 1, labelrotation=45 if side == "x" else 0, pad=1.5)
    axis.set_label_text(as_text(parameter.scale.label(parameter.name, "\n")), fontsize=_FONT_SIZE)
    axes.grid(False)


def _draw_marginal(axes: Axes, parameter: _Parameter, styles: _Styles) -> None:
    low, high = parameter.limits
    edges = np.linspace(low, high, _BINS + 1)
    if parameter.discrete:
        edges = np.arange(np.floor(low) - 0.5, high + 1, np.ceil((high - low) / _BINS))
    tallest = 0.0
    for line, (result, column) in enumerate(reversed(parameter.columns.items())):
        colour, dash = styles[result]
        shares = np.histogram(parameter.scale(column.present), edges)[0] / len(column.present)
        tallest = max(tallest, shares.max())
        axes.stairs(shares, edges, color=colour, linestyle=dash, linewidth=1.1)
        median, lower, upper = interval = parameter.scale.interval(column)
        if len(styles) == 1:
            axes.stairs(
                shares,
                edges if parameter.discrete else edges.clip(lower, upper),
                fill=True,
                color=colour,
                alpha=0.25,
            )
        places = 0 if column.discrete else decimals_for(interval)
        summary = f"${median:z.{places}f}^{{+{upper - median:.{places}f}}}_{{-{median - lower:.{places}f}}}$"
        text = summary if np.ptp(column.present) else f"{median:.6g} (fixed)"
        _title_line(axes, line, text, colour if len(styles) > 1 else None)
    _title_line(axes, len(parameter.columns), as_text(parameter.scale.label(parameter.name)), None)
    if parameter.truth is not None:
        axes.axvline(parameter.truth, color="black", linewidth=0.9)
    axes.set_ylim(0, 1.08 * tallest)


def _title_line(axes: Axes, line: int, text: str, colour: str | None) -> None:
    axes.annotate(
        text, (0.03, 1), (0, 5 + 68 * _TITLE_LINE * line), xycoords="axes fraction",
        textcoords="offset points", fontsize=_FONT_SIZE, color=colour,
    )  # fmt: skip


def _draw_pair(axes: Axes, x: _Parameter, y: _Parameter, styles: _Styles) -> None:
    axes.set_ylim(y.limits)
    for result in (result for result in x.columns if result in y.columns):
        colour, dash = styles[result]
        across, up = x.draws(result), y.draws(result)
        both = np.isfinite(across) & np.isfinite(up)
        across, up = _spread(across[both], x, seed=0), _spread(up[both], y, seed=1)
        if len(np.unique(across + 1j * up)) < FEWEST_DRAWS or not (np.ptp(across) and np.ptp(up)):
            axes.plot(across, up, ".", color=colour, markersize=2, rasterized=True)
            continue
        *grid, heights = pair_density(across, up, x.limits, y.limits, LEVELS)
        bounds = np.unique(heights)
        shades = [to_rgba(colour, opacity / len(styles)) for opacity in (0.22, 0.6)]
        regions = axes.contourf(*grid, [*bounds, np.inf], colors=shades[-len(bounds) :])
        # The outer band's edges are both contours, which saves tracing them again.
        regions.set(edgecolor=[colour, "none"], linestyle=dash, linewidth=0.7, antialiased=True)
    if x.truth is not None and y.truth is not None:
        axes.plot(x.truth, y.truth, "+", color="black", markersize=9, markeredgewidth=1.3)


def _spread(draws: Floats, parameter: _Parameter, seed: int) -> Floats:
    """Give whole numbers a width, so that they have a density to draw."""
    return (
        draws + np.random.default_rng(seed).uniform(-0.35, 0.35, len(draws)) if parameter.discrete else draws
    )


def _draw_legend(figure: Figure, shown: list[_Parameter], styles: _Styles, origin: str, top: float) -> None:
    entries = [
        (Line2D([], [], color=colour, linestyle=dash), name) for name, (colour, dash) in styles.items()
    ]
    if any(parameter.truth is not None for parameter in shown):
        entries.append((Line2D([], [], color="black", marker="+", markersize=9, linestyle=""), "True value"))
    remarks = ["Titles: median, 90% interval", *(["Contours: 50%, 90%"] if len(shown) > 1 else [])]
    columns = [column for parameter in shown for column in parameter.columns.values()]
    if any(is_time(column.site) for column in columns):
        remarks.append(f"t₀ = {origin}")
    partial = {c.scope or c.site: np.isfinite(c.draws).mean() for c in columns if np.isnan(c.draws).any()}
    remarks += [f"{name}: if present ({format_probability(share)})" for name, share in partial.items()]
    entries += [(Line2D([], [], linestyle=""), remark) for remark in remarks]
    figure.legend(
        [handle for handle, _ in entries], [as_text(text) for _, text in entries], loc="upper right",
        bbox_to_anchor=(1, top), frameon=False,
        fontsize=_FONT_SIZE - 1 + max(0, len(shown) - 3) / 2, handlelength=1.6,
    )  # fmt: skip
