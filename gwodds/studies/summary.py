"""A study in brief: as a few sentences for people, and as plain data for programs."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import pandas as pd

from gwodds.results import FORMAT_VERSION, versions
from gwodds.studies.finished_trials import EVERYONE
from gwodds.studies.verdict import BAND_LEVEL

if TYPE_CHECKING:
    from gwodds.studies.result import StudyResult

_ROC_NAMES = {"error": "detection_error", "lower": "detection_lower", "upper": "detection_upper"}


def headline(result: "StudyResult") -> str:
    return " ".join(sentence for sentence in (_finding(result), _margin(result)) if sentence)


def main_question(result: "StudyResult") -> str | None:
    """The strictest threshold at which every statistic is measured, or failing that the most of them."""
    measured = result.thresholds.dropna(subset="threshold")
    if measured.empty:
        return None
    tally = measured.groupby("question").agg(count=("statistic", "size"), depth=("false_alarm", "min"))
    return str(tally.sort_values(["count", "depth"], ascending=[False, True]).index[0])


def cautions(result: "StudyResult") -> list[str]:
    """What a reader must know before using the numbers."""
    checks, notes = result.checks, []
    for (check, name), _ in checks[~checks.passed.astype(bool)].groupby(["check", "statistic"], sort=False):
        notes.append(f"{name} fails the check {check}, so its false alarms are plain counts.")
    if result.is_refuted:
        notes.append("No trial is weighted by this Bayes factor, so all tails end where the noise trials do.")
    if stretches := result.about.get("independent_stretches"):
        notes.append(
            f"The noise is real strain, with {stretches:,} independent stretches. Errors allow for their "
            "reuse, and no statistic is known to be the best possible."
        )
    volumes = result.volumes[result.volumes.question == main_question(result)]
    if volumes.is_lower_bound.any():
        notes.append(
            "The population's far edge still holds detections, so some volumes are lower bounds and their "
            "ratios hold for this population only. Let it reach farther."
        )
    if (share := volumes.chance_share[volumes.member == EVERYONE].max()) > 0.1:
        notes.append(
            f"At {main_question(result)}, up to {share:.0%} of a sensitive volume is noise that passes the "
            "threshold by chance, at any distance. A stricter threshold has less of it."
        )
    return notes


def _finding(result: "StudyResult") -> str:
    verdict, others = result.verdict, len(result.statistics) - 1
    reference = "the Bayes factor" if result.reference in ("optimal", "bayes_factor") else result.reference
    bands = f"paired, simultaneous {BAND_LEVEL:.0%} bands"
    if result.is_refuted:
        grounds = f"{_listed(verdict.above)} beat it ({bands})" if verdict.above else "it fails its checks"
        return f"The Bayes factor is wrong for these trials: {grounds}."
    if not others:
        return f"The only statistic is {reference}, so nothing is compared."
    if verdict.deepest is None:
        return "There are too few independent noise trials to compare the statistics."
    depth = f"down to a false-alarm probability of {verdict.deepest:.2g}"
    if verdict.above:
        first = f"At some thresholds {_listed(verdict.above)} beat {reference} ({bands}, {depth})."
    else:
        first = f"No statistic beats {reference} ({bands}, {depth})."
    return (
        f"{first} At some threshold it beats {len(verdict.below)} of the {others} other{'s' * (others > 1)}."
    )


def _margin(result: "StudyResult") -> str:
    """The reference against the best of the rest."""
    question = main_question(result)

    def rivals(table: pd.DataFrame, column: str) -> list[dict[str, Any]]:
        chosen = (
            (table.question == question) & (table.member == EVERYONE) & (table.statistic != result.reference)
        )
        return list(table[chosen].dropna(subset=column).sort_values(column).tail(1).to_dict("records"))

    for best in rivals(result.volumes, "ratio"):
        return (
            f"At {question}, the best of the rest, {best['statistic']}, reaches {100 * best['ratio']:.1f} ± "
            f"{100 * best['ratio_error']:.1f}% of its sensitive volume."
        )
    for best in rivals(result.detection, "difference"):
        return (
            f"At {question}, it detects {best['detection'] - best['difference']:.1%} of the signals, and the "
            f"best of the rest, {best['statistic']}, {best['detection']:.1%} (the gap is known to "
            f"{100 * best['difference_error']:.2g} points)."
        )
    return ""


def _listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]


def summarize(result: "StudyResult") -> dict[str, Any]:
    # Where the Bayes factor is not optimal, the word is not used even to deny it.
    about = {key: value for key, value in result.about.items() if key not in ("optimal", "statistics")}
    checks = result.checks
    summary = {
        "format_version": FORMAT_VERSION,
        "headline": headline(result),
        "cautions": cautions(result),
        **about,
        "questions": asdict(result.questions),
        "trials": result.sizes,
        "verdict": result.verdict._asdict()
        | ({"optimal": not result.is_refuted} if result.is_optimal else {}),
        "checks_passed": bool(checks.passed.all()) if len(checks) else None,
        "checks": checks.to_dict("records"),
        "odds_thresholds": result.odds_thresholds.to_dict("records"),
        "statistics": {name: _describe(result, name) for name in result.statistics},
        "versions": versions(),
    }
    return {key: _plain(value) for key, value in summary.items()}


def _describe(result: "StudyResult", name: str) -> dict[str, Any]:
    def own(table: pd.DataFrame) -> pd.DataFrame:
        return table[table.statistic == name].drop(columns="statistic")

    curves = own(result.efficiency).groupby(["question", "against"], sort=False)
    return {
        "description": (result.about.get("statistics") or {}).get(name, ""),
        **own(result.roc).rename(columns=_ROC_NAMES).to_dict("list"),
        "tail": own(result.tails).to_dict("records")[0],
        "difference": own(result.differences).to_dict("list"),
        "thresholds": own(result.thresholds).to_dict("records"),
        "detection_at_thresholds": own(result.detection).to_dict("records"),
        "amplitudes": own(result.amplitudes).to_dict("records"),
        "volumes": own(result.volumes).to_dict("records"),
        "rates": own(result.rates).to_dict("records"),
        "efficiency": [
            {"question": question, "against": axis, **curve.iloc[:, 2:].to_dict("list")}
            for (question, axis), curve in curves
        ],
    }


def _plain(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
