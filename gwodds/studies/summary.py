"""A study in brief: as a few sentences for people, and as plain data for programs."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import pandas as pd

from gwodds.inference.detection.tails import FEWEST_COUNTED
from gwodds.results import FORMAT_VERSION, versions
from gwodds.studies.verdict import BAND_LEVEL

if TYPE_CHECKING:
    from gwodds.studies.result import StudyResult

_MOST_ERROR = 0.3  # rms of ln B, above which its ranking of trials is visibly worse
_ROC_NAMES = {"error": "detection_error", "lower": "detection_lower", "upper": "detection_upper"}


def headline(result: "StudyResult") -> str:
    return " ".join(sentence for sentence in (_finding(result), _margin(result)) if sentence)


def describe(result: "StudyResult") -> str:
    """The headline and the detection probabilities, for a terminal."""
    lines = [f"{result.about['name']}: {trial_counts(result)}", headline(result)]
    if result.main_question:
        whole = result.overall(result.detection)
        table = whole.pivot(index="statistic", columns="question", values="detection")
        table = table.reindex(index=result.statistics, columns=whole.question.unique())
        lines += [
            "Detection probability (-: too few trials to set the threshold)",
            table.rename_axis(index=None, columns=None).to_string(na_rep="-", float_format="{:.4f}".format),
        ]
    return "\n".join(lines)


def trial_counts(result: "StudyResult") -> str:
    return _listed([f"{size:,} {group}" for group, size in result.sizes.items()]) + " trials"


def main_question(result: "StudyResult") -> str | None:
    depths = result.questions.false_alarms(result.about["trial_duration"])
    measured = result.overall(result.detection).dropna(subset="detection")
    volumes = result.overall(result.volumes).dropna(subset="volume")
    if len(with_volume := volumes.question[volumes.statistic == result.reference]):
        measured = measured[measured.question.isin(with_volume)]
    counts = measured.question.value_counts()
    return min(counts.index[counts == counts.max()], key=depths.__getitem__, default=None)


def cautions(result: "StudyResult") -> list[str]:
    checks, notes = result.checks, []
    for (check, name), _ in checks[~checks.passed.astype(bool)].groupby(["check", "statistic"], sort=False):
        notes.append(f"{name} fails the check {check}, so its false alarms are plain counts.")
    if result.is_refuted:
        notes.append("No trial is weighted by this Bayes factor, so all tails end where the noise trials do.")
    if result.main_question is None and len(result.thresholds):
        notes.append("There are too few independent noise trials to set any threshold.")
    if result.questions != result.asked:
        notes.append(
            "There are too few independent noise trials to count false alarms at any threshold that was "
            f"asked for, so p = {result.questions.false_alarm_probabilities[0]:g} is added."
        )
    if not result.bayes_factor_error <= _MOST_ERROR:
        notes.append(
            f"ln B has a sampling error of {result.bayes_factor_error:.2g} rms, so it detects less than the "
            "exact Bayes factor would."
        )
    if stretches := result.about.get("independent_stretches"):
        scope = (
            "The figures and errors describe only this strain, as time slides do: a glitch that it lacks "
            "could raise any false-alarm probability."
            if result.questions.this_strain_only
            else "Errors allow for their reuse, so false alarms are not measured below "
            f"{min(FEWEST_COUNTED / stretches, 1):.2g} with any number of trials. Give more strain, or "
            "set the question this_strain_only to count deeper."
        )
        notes.append(
            f"The noise is real strain, with {stretches:,} independent stretches, and no statistic is known "
            f"to be the best possible. {scope}"
        )
    volumes = result.volumes[result.volumes.question == result.main_question]
    if volumes.is_lower_bound.any():
        notes.append(
            "The population's far edge still holds detections, so some volumes are lower bounds and their "
            "ratios hold for this population only. Let it reach farther."
        )
    if (share := result.overall(volumes).chance_share.max()) > 0.1:
        notes.append(
            f"At {result.main_question}, up to {share:.0%} of a sensitive volume is noise that passes the "
            "threshold by chance, at any distance. A stricter threshold has less of it."
        )
    return [*notes, *result.about.get("notes", ())]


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
    if not verdict.below:
        return f"{first} Nor do these trials show that it beats any."
    return f"{first} It is shown to beat {len(verdict.below)} of the {others} other{'s' * (others > 1)}."


def _margin(result: "StudyResult") -> str:
    """The reference against the best of the rest."""
    question, thresholds = result.main_question, result.thresholds
    is_partial = thresholds.threshold[thresholds.question == question].isna().any()
    rest = "the best of the rest" + " that are measured there" * bool(is_partial)

    def rivals(table: pd.DataFrame, column: str) -> list[dict[str, Any]]:
        chosen = result.overall(table[(table.question == question) & (table.statistic != result.reference)])
        return list(chosen.dropna(subset=column).sort_values(column).tail(1).to_dict("records"))

    for best in rivals(result.volumes, "ratio"):
        return (
            f"With false alarms at {question}, {rest}, {best['statistic']}, reaches "
            f"{100 * best['ratio']:.1f} ± {100 * best['ratio_error']:.1f}% of its sensitive volume."
        )
    for best in rivals(result.detection, "difference"):
        return (
            f"With false alarms at {question}, it detects {best['detection'] - best['difference']:.1%} of "
            f"the signals, and {rest}, {best['statistic']}, {best['detection']:.1%} (the gap "
            f"is known to {100 * best['difference_error']:.2g} points)."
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
        "main_question": result.main_question,
        "trials": result.sizes,
        "log_bayes_factor_error": result.bayes_factor_error,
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
