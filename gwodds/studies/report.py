"""One self-contained HTML page that tells what a study found."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gwodds import plots
from gwodds.page import Picture, drawing, embed, render_page
from gwodds.plots.canvas import WIDTH, as_text, new_figure
from gwodds.studies import report_tables as tables
from gwodds.studies.result import StudyResult
from gwodds.studies.summary import trial_counts

type Parts = Iterator[Picture | tables.Table]

_PANELS_ACROSS = 3
_FALSE_ALARM = "False-alarm probability per trial"


def study_report(result: StudyResult) -> str:
    """The page, which has no scripts and makes no requests. Write it to a file as UTF-8."""
    about, descriptions = result.about, result.about.get("statistics") or {}
    with drawing():
        sections = {
            "Comparison": list(_comparison(result)),
            "Sensitivity": list(_sensitivity(result)),
            "Thresholds": list(_thresholds(result)),
            "Rates": list(_rates(result)),
            "Checks": list(tables.checks(result)),
        }
    error = result.bayes_factor_error
    inputs = {
        "Signal": about["signal"],
        "Noise": about["noise"],
        "Time that a trial covers": f"{about['trial_duration']:g} s",
        "Error of ln B": f"{error:.2g} rms, where ln B is under 20" if error else None,
        "Seed": about["seed"],
        **(about.get("settings") or {}),
    }
    return render_page(
        "study_report.html.jinja",
        name=about["name"],
        headline=result.headline,
        is_refuted=result.is_refuted,
        trials=trial_counts(result),
        detectors=about["detectors"],
        cautions=result.cautions,
        sections={title: parts for title, parts in sections.items() if parts},
        inputs={label: _in_words(value) for label, value in inputs.items() if value not in (None, {}, [])},
        statistics={name: descriptions.get(name, "") for name in result.statistics},
    )


def _comparison(result: StudyResult) -> Parts:
    yield from tables.ranking(result)
    yield _picture(
        plots.roc(result),
        "ROC curves",
        "Bands hold 90% at each point. A curve ends where the trials no longer measure its false alarms.",
    )
    if len(result.differences):
        figure, panels = _panels(result.statistics[1:], share_y=True)
        for name, axes in panels.items():
            plots.differences(result, [name], axes=axes).set(xlabel="", ylabel="")
            axes.legend(handles=[], frameon=False)
            axes.set_title(as_text(name), fontsize="medium")
        figure.supxlabel(_FALSE_ALARM, fontsize="medium")
        figure.supylabel("Difference in detection probability", fontsize="medium")
        yield embed(
            figure,
            "Paired differences",
            f"Each statistic less {result.reference}, on the same trials and by plain counts. The bands hold "
            "every curve at every point at once, with 99% probability.",
        )


def _sensitivity(result: StudyResult) -> Parts:
    question, efficiency, volumes = result.main_question, result.efficiency, result.overall(result.volumes)
    if volumes.volume[volumes.question == question].notna().any():
        yield _picture(
            plots.volumes(result),
            "Sensitive volume",
            f"Ratios are to {result.reference} on the same trials, so they are the better known.",
        )
    measured = set(efficiency.against[efficiency.question == question])
    for against, words in {"hrss": "amplitude", "luminosity_distance": "distance"}.items():
        if against in measured:
            yield _picture(
                plots.efficiency(result, against=against),
                f"Efficiency against {words}",
                "Bands are one standard deviation.",
            )
    if "network_snr" in measured and "luminosity_distance" not in measured:
        yield _picture(
            plots.efficiency(result, against="network_snr"),
            "Efficiency against SNR",
            "The SNR is the signal's own, without noise. Bands are one standard deviation.",
        )
    yield from tables.members(result)


def _thresholds(result: StudyResult) -> Parts:
    yield from tables.thresholds(result)
    yield from tables.prior_odds(result)
    figure, panels = _panels(result.statistics, share_y=False)
    for name, axes in panels.items():
        plots.false_alarms(result, name, axes=axes).set(xlabel=as_text(name), ylabel="")
    figure.supylabel(_FALSE_ALARM, fontsize="medium")
    is_weighted = (result.tails.method == "weighted").any()
    yield embed(
        figure,
        "False alarms against threshold",
        "Bands hold 90%. "
        + (
            "Past the reach of the noise trials, the tails come from weighted trials. They hold under the "
            "noise model, and say nothing of real noise."
            if is_weighted
            else "These are plain counts of the noise trials."
        ),
    )


def _rates(result: StudyResult) -> Parts:
    yield from tables.rates(result)
    rates = result.rates
    if rates["median"][rates.statistic == result.reference].notna().any():
        yield _picture(
            plots.rate(result), "Rate", "The posterior from the count, for a prior flat in the rate."
        )


def _panels(names: Sequence[str], *, share_y: bool) -> tuple[Figure, dict[str, Axes]]:
    across, down = min(len(names), _PANELS_ACROSS), math.ceil(len(names) / _PANELS_ACROSS)
    figure = new_figure(1.15 * WIDTH, 1.0 + 1.8 * down)
    grid = figure.subplots(down, across, sharey=share_y, squeeze=False).ravel()
    for spare in grid[len(names) :]:
        spare.remove()
    return figure, dict(zip(names, grid, strict=False))


def _picture(axes: Axes, title: str, caption: str) -> Picture:
    figure = axes.get_figure(root=True)
    assert figure is not None
    return embed(figure, title, caption)


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_in_words(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_in_words, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)
