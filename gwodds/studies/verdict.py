"""Whether any statistic beats the reference, and whether the Bayes factor passes its checks.

Both use plain counts of the noise trials. Weights of 1 / B would make any B look best, however wrong it was.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gwodds.inference.detection.bootstrap import BAND_REPLICATES, simultaneous_margins
from gwodds.inference.detection.free_checks import FAILURE_CHANCE, Comparison, mean_in_noise, outnumbering
from gwodds.inference.detection.roc import Roc, false_alarm_grid
from gwodds.inference.detection.tails import Tail
from gwodds.studies.finished_trials import FinishedTrials

BAND_LEVEL = 0.99
CHECK_COLUMNS = ["check", "statistic", *Comparison._fields, "passed"]


class Verdict(NamedTuple):
    """Which ROC curves leave the simultaneous 99% band about the reference's, and on which side."""

    reference: str
    above: tuple[str, ...]
    below: tuple[str, ...]
    deepest: float | None  # the smallest false-alarm probability compared; None if there was none


def paired_differences(trials: FinishedTrials) -> pd.DataFrame:
    background, others = trials.counted(), trials.names[1:]
    grid = false_alarm_grid(background.counting_limit)[:-1]
    columns = ["statistic", "false_alarm", "difference", "lower", "upper"]
    if not (len(grid) and others):
        return pd.DataFrame([], columns=columns)
    reference, *curves = (
        Roc(Tail(trials.statistic(name), background), grid, BAND_REPLICATES).detection()
        for name in trials.names
    )
    differences = [curve.minus(reference) for curve in curves]
    size = trials.sizes["signal"]
    margins = simultaneous_margins(differences, size / background.dependence(size), BAND_LEVEL)
    value, margin = np.concatenate([curve.value for curve in differences]), np.concatenate(margins)
    data = [np.repeat(others, len(grid)), np.tile(grid, len(others)), value, value - margin, value + margin]
    return pd.DataFrame(dict(zip(columns, data, strict=True)))


def verdict_of(differences: pd.DataFrame, reference: str) -> Verdict:
    above, below = (
        tuple(str(name) for name in differences.statistic[outside].unique())
        for outside in (differences.lower > 0, differences.upper < 0)
    )
    deepest = float(differences.false_alarm.min()) if len(differences) else None
    return Verdict(reference, above, below, deepest)


def bayes_factor_checks(trials: FinishedTrials) -> list[dict[str, Any]]:
    if not trials.is_optimal:
        return []
    count, error = trials.sizes["noise"], trials.error()
    noise, signal = np.split(trials.statistic(trials.reference), [count])
    return [
        *check_rows("mean_in_noise", trials.reference, mean_in_noise(noise, signal, error[count:])),
        *check_rows("outnumbering", trials.reference, outnumbering(noise, signal, error)),
    ]


def check_rows(check: str, statistic: str, comparisons: Iterable[Comparison]) -> list[dict[str, Any]]:
    return [
        {"check": check, "statistic": statistic, **row._asdict(), "passed": row.p_value >= FAILURE_CHANCE}
        for row in comparisons
    ]
