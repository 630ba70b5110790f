"""The tables of a study's report, as text. Each function yields none if it would be empty."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from gwodds.plots.formatting import format_measured, format_odds
from gwodds.studies.result import StudyResult

_DASH = format_measured(float("nan"), 0)
_ERRORS = "Errors are one standard deviation, and a dash is what the trials do not measure."
_CHECKS = {
    "mean_in_noise": "The mean of B in noise is 1",
    "outnumbering": "Near B = L, signals outnumber noise L to 1",
    "noise_counts": "Weighted tails agree with the noise trials",
    "chi_square": "The energy's tail follows the chi-square law",
}


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str


def ranking(result: StudyResult) -> Iterator[Table]:
    question = result.main_question
    detection, volumes, amplitudes = (
        result.overall(table[table.question == question]).set_index("statistic")
        for table in (result.detection, result.volumes, result.amplitudes)
    )
    columns = {
        "Detected": _cells(detection, "detection", "error"),
        "Volume ratio": _cells(volumes, "ratio", "ratio_error"),
        "Range [Mpc]": _cells(volumes, "range", "range_error"),
        "hrss50 [10⁻²² /√Hz]": _cells(amplitudes, "hrss50", "hrss50_error", 1e-22),
        "hrss90 [10⁻²² /√Hz]": _cells(amplitudes, "hrss90", "hrss90_error", 1e-22),
    }
    order = detection.detection.sort_values(ascending=False, kind="stable").index
    caption = f"{_ERRORS} hrss50 and hrss90 need amplitudes on both sides of that efficiency."
    yield from _table(f"With false alarms at {question}", "Statistic", columns, order, caption)


def members(result: StudyResult) -> Iterator[Table]:
    question = result.main_question
    for title, table, value, error, unit in (
        ("Share detected", result.detection, "detection", "error", 1.0),
        ("hrss50 [10⁻²² /√Hz]", result.amplitudes, "hrss50", "hrss50_error", 1e-22),
        ("Range [Mpc]", result.volumes, "range", "range_error", 1.0),
    ):
        parts = table[table.question == question].drop(result.overall(table).index, errors="ignore")
        across, down = sorted(("member", "statistic"), key=lambda column: parts[column].nunique())
        columns = _columns(parts, across, down, value, error, unit)
        caption = f"With false alarms at {question}."
        yield from _table(f"{title}, by member", down.capitalize(), columns, parts[down].unique(), caption)


def thresholds(result: StudyResult) -> Iterator[Table]:
    tails = result.tails.set_index("statistic")
    columns = _columns(result.thresholds, "question", "statistic", "threshold", "error")
    missed = ", ".join(question for question, cells in columns.items() if cells.empty)
    columns["Measured down to p ="] = tails.deepest.map(format_odds)
    caption = f"{_ERRORS} A Bayes factor's threshold is on ln B."
    caption += f" No statistic is measured at {missed}." if missed else ""
    yield from _table("Threshold", "Statistic", columns, result.statistics, caption)
    columns = _columns(result.overall(result.detection), "question", "statistic", "detection", "error")
    caption = "Errors include those of the thresholds."
    yield from _table("Share detected", "Statistic", columns, result.statistics, caption)


def prior_odds(result: StudyResult) -> Iterator[Table]:
    table = result.odds_thresholds
    table.index = table.prior_odds.map(format_odds)
    columns = {
        "Threshold on ln B": table.threshold.map(lambda value: format_measured(value, 0)),
        "False-alarm probability": _cells(table, "false_alarm", "false_alarm_error"),
        "Detected": _cells(table, "detection", "error"),
    }
    caption = "Past this threshold, a signal is likelier than noise under the Bayes factor's two hypotheses."
    yield from _table("For prior odds of a signal in one trial", "Prior odds", columns, table.index, caption)


def rates(result: StudyResult) -> Iterator[Table]:
    table, count = result.rates, result.questions.observed_count
    table = table[table.statistic == result.reference]
    answered = table.unit[table[["events_per_year", "median"]].notna().any(axis=1)]
    for unit, own in (table[table.unit.isin(answered)] if len(answered) else table).groupby(
        "unit", sort=False
    ):
        own = own.set_index("question")
        columns = {
            "False alarms a year": own.false_alarms_per_year.map(format_odds),
            "Expected detections a year": _cells(own, "events_per_year", "events_error"),
        }
        for label, column in {"Rate: 5%": "lower", "Median": "median", "95%": "upper"}.items():
            columns[label] = own[column].dropna().map(format_odds)
        columns["90% upper limit"] = own.upper_limit.dropna().map(format_odds)
        caption = f"For {result.reference}."
        if count is not None:
            caption += (
                f" The count is {count} in {result.questions.observing_years:g} yr: read the row of the "
                "threshold that it passed."
            )
        for note, noted in own[own.note != ""].groupby("note", sort=False):
            caption += f" At {', '.join(noted.index)}: {note}."
        yield from _table(f"Events {unit}", "False alarms at", columns, own.index, caption)


def checks(result: StudyResult) -> Iterator[Table]:
    rows = []
    for check, own in result.checks.groupby("check", sort=False):
        failed = ", ".join(own.statistic[~own.passed].unique())
        rows.append((_CHECKS[check], str(len(own)), f"FAILED by {failed}" if failed else "passed"))
    if rows:
        caption = "They follow from the trials themselves. summary.json holds each comparison."
        yield Table("Identities that must hold", ("Check", "Comparisons", "Outcome"), rows, caption)


def _cells(table: pd.DataFrame, value: str, error: str, unit: float = 1.0) -> pd.Series:
    table = table.dropna(subset=value)
    texts = [format_measured(*pair) for pair in zip(table[value] / unit, table[error] / unit, strict=True)]
    if value == "range":
        texts = ["≥ " * bound + text for bound, text in zip(table.is_lower_bound, texts, strict=True)]
    return pd.Series(texts, table.index, dtype=object)


def _columns(
    table: pd.DataFrame, across: str, down: str, value: str, error: str, unit: float = 1.0
) -> dict[str, pd.Series]:
    groups = table.set_index(down).groupby(across, sort=False)
    return {label: _cells(own, value, error, unit) for label, own in groups}


def _table(
    title: str, corner: str, columns: dict[str, pd.Series], order: Sequence[str], caption: str
) -> Iterator[Table]:
    filled = {label: cells.dropna().to_dict() for label, cells in columns.items() if cells.notna().any()}
    if filled:
        rows = [[name, *(cells.get(name, _DASH) for cells in filled.values())] for name in order]
        yield Table(title, [corner, *filled], rows, caption)
