"""What a study is asked. The answers come from finished trials, so asking again costs no new ones."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

from gwodds.models.errors import InputError

YEAR = 365.25 * 86400.0  # seconds


@dataclass(frozen=True, kw_only=True)
class Questions:
    """The thresholds at which to measure each statistic, and what is known of the sources' rate.

    Args:
        false_alarm_probabilities: Each is the chance that one trial of noise passes the threshold.
        false_alarm_rates: In Hz. By default, one a year and one a century.
        prior_odds: Of a signal in one trial. The Bayes factor's threshold is their inverse.
        rate_density: Events per Mpc^3 per year, for a population that has distances.
        event_rate: Events of the whole population per year, detected or not.
        observing_years: The length of the observation.
        observed_count: How many events passed the threshold in that time.
        this_strain_only: On real strain, describe that strain, as time slides do, and not the detectors.
    """

    false_alarm_probabilities: Sequence[float] = (1e-2, 1e-3, 1e-4)
    false_alarm_rates: Sequence[float] = (1 / YEAR, 1 / (100 * YEAR))
    prior_odds: Sequence[float] = (1.0, 1e-3, 1e-6)
    rate_density: float | None = None
    event_rate: float | None = None
    observing_years: float | None = None
    observed_count: int | None = None
    this_strain_only: bool = False

    def __post_init__(self) -> None:
        lists = {"false_alarm_probabilities": 1.0, "false_alarm_rates": math.inf, "prior_odds": math.inf}
        for name, limit in lists.items():
            values = getattr(self, name)
            if isinstance(values, str | dict) or not isinstance(values, Iterable):
                raise InputError(f"{name} must be a list of numbers (given: {values!r}).")
            object.__setattr__(self, name, tuple(dict.fromkeys(_positive(name, v, limit) for v in values)))
        for name in ("rate_density", "event_rate", "observing_years"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, _positive(name, value))
        if not isinstance(self.this_strain_only, bool):
            raise InputError(f"this_strain_only must be true or false (given: {self.this_strain_only!r}).")
        count: Any = self.observed_count
        if count is not None:
            if isinstance(count, bool) or not isinstance(count, Integral) or int(count) < 0:
                raise InputError(f"observed_count must be a whole number, 0 or more (given: {count!r}).")
            if self.observing_years is None:
                raise InputError("observed_count needs observing_years, the time in which it was counted.")
            object.__setattr__(self, "observed_count", int(count))

    def false_alarms(self, trial_duration: float) -> dict[str, float]:
        """The false-alarm probability of each threshold, by its label, for trials of that many seconds."""
        for rate in self.false_alarm_rates:
            if rate * trial_duration >= 1:
                raise InputError(
                    f"false_alarm_rates holds {rate:g} Hz, which is a false alarm or more in every trial of "
                    f"{trial_duration:g} s. Rates are in Hz: one a year is {1 / YEAR:.3g}."
                )
        by_rate = {_rate_label(rate): rate * trial_duration for rate in self.false_alarm_rates}
        return {f"p = {value:g}": value for value in self.false_alarm_probabilities} | by_rate

    def within(self, limit: float, trial_duration: float) -> "Questions":
        """These questions and, if every threshold is stricter than `limit`, a round one that is not."""
        if max(self.false_alarms(trial_duration).values(), default=1) >= limit or limit > 0.5:
            return self
        exponent = math.floor(math.log10(limit))
        added = min(value for step in (1, 2, 5, 10) if (value := float(f"{step}e{exponent}")) >= limit)
        return replace(self, false_alarm_probabilities=(added, *self.false_alarm_probabilities))


def _positive(name: str, value: Any, limit: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < limit:
        bounds = "positive and finite" if math.isinf(limit) else f"above 0 and below {limit:g}"
        raise InputError(f"{name} takes numbers that are {bounds} (given: {value!r}).")
    return float(value)


def _rate_label(rate: float) -> str:
    for unit, seconds in {"hour": 3600, "day": 86400, "year": YEAR, "century": 100 * YEAR}.items():
        if math.isclose(rate * seconds, 1, rel_tol=1e-4):
            return f"1 per {unit}"
    return f"{rate:g} Hz"
