"""What a study's statistics reach at one threshold: efficiency, sensitive volume, and the rate of events."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from gwodds.models.errors import InputError
from gwodds.plots.canvas import BLUE, GREY, as_text
from gwodds.plots.formatting import format_measured, format_odds
from gwodds.plots.study_canvas import at_question, band_style, gridded, legend_beside, styles_of

if TYPE_CHECKING:
    from gwodds.studies.result import StudyResult

_LABELS = {"hrss": "hrss [1/√Hz]", "luminosity_distance": "Distance [Mpc]", "network_snr": "Network SNR"}


def efficiency(
    study: "StudyResult",
    statistics: Sequence[str] | None = None,
    *,
    against: str = "hrss",
    question: str | None = None,
    axes: Axes | None = None,
) -> Axes:
    """The share of signals detected, with a band of one standard deviation.

    Args:
        study: From `Study.run` or `gwodds.load_study`.
        statistics: Which to draw. By default, all that were measured at this threshold.
        against: "hrss", "luminosity_distance" or "network_snr".
        question: The threshold's label, such as "1 per century". By default, the study's main one.
        axes: To draw on.
    """
    if against not in _LABELS:
        raise InputError(f"Efficiency is against one of {', '.join(_LABELS)} (given: {against!r}).")
    styles, table, lines = styles_of(study, statistics), study.efficiency, {}
    table, question = at_question(
        study, table[table.against == against], question, f"efficiency against {against}"
    )
    axes, band = gridded(axes, 3.6), band_style(len(styles))
    for name, style in styles.items():
        if len(curve := table[table.statistic == name]):
            low, high = (np.clip(curve.efficiency + sign * curve.error, 0, 1) for sign in (-1, 1))
            axes.fill_between(curve.value, low, high, color=style["color"], **band)
            marker = "o" if len(curve) <= 12 else ""
            (lines[name],) = axes.plot(curve.value, curve.efficiency, marker=marker, markersize=3, **style)
    axes.set(xscale="log", xlabel=_LABELS[against], ylim=(-0.02, 1.02), ylabel="Efficiency")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if np.ptp(np.log10(table.value)) < 2 else (1,)))
    axes.xaxis.set_major_formatter(lambda value, _: format_odds(value))
    axes.xaxis.set_minor_formatter(NullFormatter())
    _name_threshold(axes, question)
    legend_beside(axes, lines)
    return axes


def volumes(
    study: "StudyResult",
    statistics: Sequence[str] | None = None,
    *,
    question: str | None = None,
    axes: Axes | None = None,
) -> Axes:
    """Each statistic's sensitive volume, the largest first, and its paired ratio to the Bayes factor's."""
    styles, table = styles_of(study, statistics), study.overall(study.volumes).dropna(subset="volume")
    table, question = at_question(
        study, table[table.statistic.isin(list(styles))], question, "sensitive volume"
    )
    table = table.sort_values("volume", ascending=False, kind="stable")
    axes = gridded(axes, 1.1 + 0.28 * len(table))
    colours = [BLUE if name == study.reference else GREY for name in table.statistic]
    axes.barh(range(len(table)), table.volume, 0.7, xerr=table.error, color=colours, zorder=2)
    names = [as_text(row.statistic) + " (at least)" * row.is_lower_bound for row in table.itertuples()]
    axes.set_yticks(range(len(table)), names)
    ratios = [format_measured(row.ratio, row.ratio_error) for row in table.itertuples()]
    beside = axes.secondary_yaxis("right")
    beside.set_yticks(range(len(table)), ratios, fontsize="small")
    axes.text(1.02, 1.02, "Ratio", transform=axes.transAxes, fontsize="small")
    beside.tick_params(right=False)
    axes.set(xlabel="Sensitive volume [Mpc³]", ylim=(len(table) - 0.5, -0.5))
    axes.ticklabel_format(axis="x", scilimits=(-2, 4), useMathText=True)
    axes.tick_params(left=False)
    axes.yaxis.grid(False)
    _name_threshold(axes, question)
    return axes


def rate(
    study: "StudyResult",
    statistic: str | None = None,
    *,
    question: str | None = None,
    basis: str | None = None,
    axes: Axes | None = None,
) -> Axes:
    """The posterior of the rate of events, given the observed count, and its 90% upper limit.

    Args:
        study: One that was asked about an `observed_count`.
        statistic: By default, the Bayes factor.
        question: The threshold that the counted events passed. By default, the strictest that gives a rate.
        basis: "population" or "volume". By default, "volume" where there is one.
        axes: To draw on.
    """
    row = study.rate(statistic, question, basis)
    posterior = study.rate_posterior(row["statistic"], row["question"], row["basis"])
    rates = np.linspace(0, posterior.quantiles([0.999])[0], 300)
    density = posterior.density(rates)
    axes = gridded(axes, 3.2)
    axes.plot(rates, density, color=BLUE)
    below = np.linspace(0, row["upper_limit"], 300)
    label = f"90% upper limit: {format_odds(row['upper_limit'])}"
    axes.fill_between(below, posterior.density(below), color=BLUE, label=label, **band_style())
    axes.set(xlim=(0, rates[-1]), xlabel=f"Rate [{row['unit']}]", ylabel="Posterior density", yticks=[])
    axes.set_ylim(bottom=0)
    axes.ticklabel_format(axis="x", scilimits=(-2, 4), useMathText=True)
    axes.legend(loc="upper right", frameon=False, fontsize="small")
    _name_threshold(axes, row["question"])
    return axes


def _name_threshold(axes: Axes, question: str) -> None:
    axes.set_title(f"False alarms at {question}", loc="left", fontsize="medium")
