"""A study's tables about rates and odds: what to expect, and what a count implies."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from gwodds.inference.detection.bootstrap import floored
from gwodds.inference.detection.rates import RatePosterior
from gwodds.inference.detection.tails import FEWEST_COUNTED, Tail
from gwodds.models.errors import InputError
from gwodds.studies.answers import untrusted_note
from gwodds.studies.finished_trials import EVERYONE, FinishedTrials
from gwodds.studies.questions import YEAR, Questions

_UNITS = {"population": "per year", "volume": "per Mpc³ per year"}
_QUANTILES = {"lower": 0.05, "median": 0.5, "upper": 0.95, "upper_limit": 0.9}
_ODDS_COLUMNS = "prior_odds threshold false_alarm false_alarm_error false_alarm_rate detection error note"
_RATE_COLUMNS = (
    "statistic question basis unit sensitivity sensitivity_error events_per_year events_error "
    "false_alarms_per_year false_alarms_error background lower median upper upper_limit note"
)


def odds_table(trials: FinishedTrials, questions: Questions, tail: Tail) -> pd.DataFrame:
    rows = list(_odds_rows(trials, questions, tail)) if trials.bayes_factor else []
    return pd.DataFrame(rows, columns=_ODDS_COLUMNS.split())


def _odds_rows(trials: FinishedTrials, questions: Questions, tail: Tail) -> Iterator[dict[str, Any]]:
    """The Bayes factor's threshold is the inverse of the prior odds: past it, a signal is the likelier."""
    signal = np.split(trials.statistic(trials.reference), [trials.sizes["noise"]])[1]
    independent = len(signal) / tail.background.dependence(len(signal))
    for odds in questions.prior_odds:
        threshold = 0.0 - np.log(odds)
        estimate, detection = tail.false_alarm(threshold), float(np.mean(signal >= threshold))
        trusted = bool(tail.trusts(estimate.probability))
        false_alarm, error = (float(number) if trusted else np.nan for number in estimate[:2])
        yield {
            "prior_odds": odds,
            "threshold": threshold,
            "false_alarm": false_alarm,
            "false_alarm_error": error,
            "false_alarm_rate": false_alarm / trials.about["trial_duration"],
            "detection": detection,
            "error": float(floored(np.sqrt(detection * (1 - detection) / independent), independent)),
            "note": "" if trusted else f"false alarms {untrusted_note(tail)}",
        }


def rate_table(tables: dict[str, pd.DataFrame], questions: Questions) -> pd.DataFrame:
    """A row for each threshold, with rates counted over the whole population or per unit volume."""
    thresholds = tables["thresholds"].set_index(["statistic", "question"]).to_dict("index")
    bases = {
        "population": (tables["detection"].rename(columns={"detection": "value"}), questions.event_rate),
        "volume": (tables["volumes"].rename(columns={"volume": "value"}), questions.rate_density),
    }
    rows = []
    for basis, (table, rate) in bases.items():
        if rate is None and questions.observed_count is None:
            continue
        whole = table[table.member == EVERYONE].to_dict("records")
        if rate is not None and not whole:
            note = "not measured: rate_density needs a distance for every member of the population"
            whole = [
                {"statistic": s, "question": q, "value": np.nan, "error": np.nan, "note": note}
                for s, q in thresholds
            ]
        for found in whole:
            threshold = thresholds[found["statistic"], found["question"]]
            false_alarms = YEAR * threshold["false_alarm_rate"]
            relative_error = threshold["false_alarm_error"] / threshold["false_alarm"]
            row = {
                "statistic": found["statistic"],
                "question": found["question"],
                "basis": basis,
                "unit": _UNITS[basis],
                "sensitivity": found["value"],
                "sensitivity_error": found["error"],
                "events_per_year": found["value"] * (rate or np.nan),
                "events_error": found["error"] * (rate or np.nan),
                "false_alarms_per_year": false_alarms,
                "false_alarms_error": false_alarms * relative_error,
                "background": false_alarms * (questions.observing_years or np.nan),
                "note": found["note"],
            }
            rows.append(row | _limits(row, found.get("trials"), questions))
    return pd.DataFrame(rows, columns=_RATE_COLUMNS.split())


def strictest_rate(rates: pd.DataFrame, **wanted: str | None) -> dict[str, Any]:
    """Of the rows with the wanted values, that with the fewest false alarms, and by volume if it can."""
    for column, value in wanted.items():
        known, rates = rates[column].unique(), rates if value is None else rates[rates[column] == value]
        if rates.empty:
            raise InputError(f"The study has no rate for the {column} {value!r}. It has: {', '.join(known)}.")
    rows = rates.sort_values(["false_alarms_per_year", "basis"], ascending=[True, False])
    for row in rows.dropna(subset="median").to_dict("records"):
        return dict(row)
    raise InputError(f"The count gives no posterior at {rows.question.iloc[0]} ({rows.note.iloc[0]}).")


def posterior_of(row: dict[str, Any], questions: Questions) -> RatePosterior:
    count, years = questions.observed_count, questions.observing_years
    assert count is not None
    assert years is not None
    return RatePosterior(
        count,
        years * row["sensitivity"],
        years * row["false_alarms_per_year"],
        exposure_error=years * row["sensitivity_error"],
        background_error=years * row["false_alarms_error"],
    )


def _limits(row: dict[str, Any], trials: int | None, questions: Questions) -> dict[str, Any]:
    count = questions.observed_count
    if count is None or np.isnan(row["sensitivity"]):
        return {}
    if trials and trials * row["sensitivity"] < FEWEST_COUNTED:
        return {"note": f"no limit: fewer than {FEWEST_COUNTED} signal trials were detected"}
    try:
        quantiles = posterior_of(row, questions).quantiles(list(_QUANTILES.values()))
    except InputError:
        return {"note": f"no limit: a count of {count} is far below the false alarms expected"}
    return dict(zip(_QUANTILES, quantiles, strict=True))
