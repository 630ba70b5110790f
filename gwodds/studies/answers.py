"""A study's tables, filled in one statistic at a time. What cannot be trusted is NaN, and `note` says why."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gwodds.inference.detection.bootstrap import Resampled, floored
from gwodds.inference.detection.efficiency import amplitude_at, bins_of, far_edge, range_of, sensitive_volume
from gwodds.inference.detection.roc import Roc, false_alarm_grid
from gwodds.inference.detection.tails import FEWEST_COUNTED, Tail
from gwodds.inference.weights import Floats
from gwodds.studies.finished_trials import EVERYONE, FinishedTrials
from gwodds.studies.questions import Questions

AXES = ("hrss", "luminosity_distance", "network_snr")
ROC_LEVEL = 0.9
_DEEPEST = 1e-14  # where ROC curves end, unless a question goes deeper
_LEVELS = {"hrss50": 0.5, "hrss90": 0.9}
_COLUMNS = {
    "roc": "false_alarm false_alarm_error effective_samples threshold detection error lower upper",
    "thresholds": "question false_alarm false_alarm_rate false_alarm_error bias effective_samples threshold "
    "error note",
    "detection": "question member trials detection error difference difference_error note",
    "efficiency": "question against value trials efficiency error",
    "amplitudes": "question member hrss50 hrss50_error hrss90 hrss90_error note",
    "volumes": "question member volume error range range_error ratio ratio_error chance_share is_lower_bound "
    "note",
}

type Rows = Iterator[dict[str, Any]]


def untrusted_note(tail: Tail) -> str:
    return f"not measured: below a false-alarm probability of {tail.deepest:.2g}, {tail.limit}"


def threshold_columns(tail: Tail, false_alarms: Floats) -> dict[str, Floats]:
    """The threshold for each probability, and how well that probability is known there."""
    estimate = tail.at_level(tail.level_for(false_alarms))
    relative = estimate.error / estimate.probability
    high, low = (tail.threshold(false_alarms * np.exp(sign * relative)) for sign in (-1, 1))
    with np.errstate(invalid="ignore"):
        columns = {
            "false_alarm_error": relative * false_alarms,
            "bias": estimate.bias,
            "effective_samples": estimate.effective_samples,
            "threshold": tail.threshold(false_alarms),
            "error": np.where(high == low, 0.0, (high - low) / 2),
        }
    return {name: np.where(tail.trusts(false_alarms), column, np.nan) for name, column in columns.items()}


class Answers:
    """Give `add` the reference statistic first: the others are paired with it."""

    def __init__(self, trials: FinishedTrials, questions: Questions) -> None:
        self._trials = trials
        asked = questions.false_alarms(trials.about["trial_duration"])
        self._labels, self._asked = list(asked), np.array(list(asked.values()))
        self._rows: dict[str, list[dict[str, Any]]] = {table: [] for table in _COLUMNS}
        self._references: dict[tuple[str, str], Resampled] = {}
        self._bins = {
            (axis, member): bins
            for axis in AXES
            if (values := trials.read("signal", "derived", axis)) is not None
            for member, own in trials.members.items()
            if (axis == "hrss" or member == EVERYONE) and (bins := bins_of(values, own))
        }
        weights, distances = (trials.read("signal", "derived", n) for n in ("volume_weight", AXES[1]))
        self._space = None
        if weights is not None and distances is not None:
            self._space = weights, far_edge(distances, trials.components)

    def add(self, name: str, tail: Tail) -> None:
        tables = {"roc": self._curve(tail), "thresholds": self._thresholds(tail)}
        if len(self._asked):
            roc = Roc(tail, self._asked)
            curves = {key: roc.mean_detected(bins.trials, bins.labels) for key, bins in self._bins.items()}
            tables |= {
                "detection": self._detection(tail, roc),
                "efficiency": self._efficiency(tail, curves),
                "amplitudes": self._amplitudes(tail, curves),
                "volumes": self._volumes(tail, roc),
            }
        for table, rows in tables.items():
            self._rows[table] += ({"statistic": name} | row for row in rows)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            table: pd.DataFrame(rows, columns=["statistic", *_COLUMNS[table].split()])
            for table, rows in self._rows.items()
        }

    def _curve(self, tail: Tail) -> Rows:
        grid = false_alarm_grid(max(tail.deepest, self._asked.min(initial=_DEEPEST)))
        detection = Roc(tail, grid).detection()
        error = np.where(grid < 1, self._error(tail, detection, self._trials.sizes["signal"]), 0.0)
        value, margin = np.clip(detection.value, 0, 1), ndtri((1 + ROC_LEVEL) / 2) * error
        columns = threshold_columns(tail, grid) | {"false_alarm": grid, "detection": value, "error": error}
        columns |= {"lower": np.maximum(value - margin, 0), "upper": np.minimum(value + margin, 1)}
        return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))

    def _thresholds(self, tail: Tail) -> Rows:
        columns, places = threshold_columns(tail, self._asked), tail.level_for(self._asked)
        for point, row in enumerate(self._answer(tail, columns)):
            asked, place = self._asked[point], places[point]
            above = tail.probabilities[place - 1] if place else 0.0
            tied = tail.probabilities[place] - above
            if not row["note"] and tied > 0.01 * asked and np.count_nonzero(tail.ranks == place) > 1:
                row["note"] = f"trials tie at this threshold, and {(asked - above) / tied:.3g} of them pass"
            yield row | {
                "false_alarm": asked,
                "false_alarm_rate": asked / self._trials.about["trial_duration"],
            }

    def _detection(self, tail: Tail, roc: Roc) -> Rows:
        for member, own in self._trials.members.items():
            detection = Resampled(*(part[..., 0] for part in roc.mean_detected(own)))
            reference = self._reference("detection", member, detection, tail.trusts(self._asked))
            difference = detection.minus(reference)
            is_own = not np.any(np.nan_to_num(difference.replicates))
            columns = {
                "detection": detection.value,
                "error": self._error(tail, detection, len(own)),
                "difference": difference.value,
                "difference_error": difference.error if is_own else self._error(tail, difference, len(own)),
            }
            yield from (row | {"member": member, "trials": len(own)} for row in self._answer(tail, columns))

    def _efficiency(self, tail: Tail, curves: dict[tuple[str, str], Resampled]) -> Rows:
        for (axis, member), curve in curves.items():
            if member != EVERYONE:
                continue
            bins = self._bins[axis, member]
            errors = self._error(tail, curve, bins.counts)
            for point in np.flatnonzero(tail.trusts(self._asked)):
                shared = {"question": self._labels[point], "against": axis}
                for row in zip(
                    bins.centres, map(int, bins.counts), curve.value[point], errors[point], strict=True
                ):
                    yield shared | dict(zip(("value", "trials", "efficiency", "error"), row, strict=True))

    def _amplitudes(self, tail: Tail, curves: dict[tuple[str, str], Resampled]) -> Rows:
        for (axis, member), curve in curves.items():
            if axis != "hrss":
                continue
            bins, columns = self._bins[axis, member], {}
            for name, level in _LEVELS.items():
                columns[name], columns[f"{name}_error"] = amplitude_at(level, bins, curve)
            for row, efficiency in zip(self._answer(tail, columns), curve.value, strict=True):
                if not row["note"] and (missing := [name for name in _LEVELS if np.isnan(row[name])]):
                    row["note"] = (
                        f"no {' or '.join(missing)}: efficiency runs from {efficiency[0]:.0%} at hrss "
                        f"{bins.centres[0]:.2g} to {efficiency[-1]:.0%} at {bins.centres[-1]:.2g}"
                    )
                yield row | {"member": member}

    def _volumes(self, tail: Tail, roc: Roc) -> Rows:
        if self._space is None:
            return
        weights, far = self._space
        for member, own in self._trials.members.items():
            if not np.isfinite(weights[own]).all():
                continue
            found = sensitive_volume(roc, own, weights, far)
            volume, trusted = found.volume, found.is_measured & tail.trusts(self._asked)
            ratio = volume.over(self._reference("volume", member, volume, trusted))
            with np.errstate(divide="ignore", invalid="ignore"):
                columns = {"volume": volume.value, "error": volume.error, "range": range_of(volume.value)}
                columns["range_error"] = columns["range"] * volume.error / (3 * volume.value)
            columns |= {"ratio": ratio.value, "ratio_error": ratio.error, "chance_share": found.chance_share}
            columns = {name: np.where(trusted, column, np.nan) for name, column in columns.items()}
            for point, row in enumerate(self._answer(tail, columns)):
                is_bound = bool(trusted[point] and found.is_lower_bound[point])
                if is_bound:
                    row["note"] = "a lower bound: the population's far edge still holds detections"
                elif not (row["note"] or trusted[point]):
                    row["note"] = f"not measured: fewer than {FEWEST_COUNTED} effective detections"
                yield row | {"member": member, "is_lower_bound": is_bound}

    def _answer(self, tail: Tail, columns: dict[str, Floats]) -> Rows:
        """A row for each question."""
        for point, (label, trusted) in enumerate(zip(self._labels, tail.trusts(self._asked), strict=True)):
            numbers = {name: float(column[point]) if trusted else np.nan for name, column in columns.items()}
            yield {"question": label, **numbers, "note": "" if trusted else untrusted_note(tail)}

    def _reference(self, table: str, member: str, own: Resampled, trusted: Any) -> Resampled:
        masked = Resampled(*(np.where(trusted, part, np.nan) for part in own))
        return self._references.setdefault((table, member), masked)

    @staticmethod
    def _error(tail: Tail, share: Resampled, trials: Any) -> Floats:
        return floored(share.error, trials / tail.background.dependence(trials))
