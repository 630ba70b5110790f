"""A finished study: its trials, and all that follows from them."""

from dataclasses import fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from gwodds.inference.detection.free_checks import against_counts, chi_square_tail
from gwodds.inference.detection.rates import RatePosterior
from gwodds.inference.detection.tails import Background, Tail
from gwodds.inference.weights import Floats
from gwodds.models.errors import InputError
from gwodds.studies.answers import Answers, threshold_columns, untrusted_note
from gwodds.studies.event_rates import odds_table, posterior_of, rate_table, strictest_rate
from gwodds.studies.finished_trials import EVERYONE, FinishedTrials
from gwodds.studies.questions import Questions
from gwodds.studies.summary import cautions, describe, headline, main_question, summarize
from gwodds.studies.verdict import (
    CHECK_COLUMNS,
    Verdict,
    bayes_factor_checks,
    check_rows,
    paired_differences,
    verdict_of,
)


class _Table:
    """One of the tables, which are all made when the first is asked for."""

    def __init__(self, description: str) -> None:
        self.__doc__ = description

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, result: "StudyResult | None", owner: type) -> pd.DataFrame:
        return self if result is None else result._tables[self._name].copy()


class StudyResult:
    """What a study measured, as pandas tables. A number that cannot be trusted is NaN, and `note` says why.

    Args:
        tree: The trials, as in a study's trials.nc. It may be lazy, and must then stay open.
        questions: To ask in place of those that the trials were stored with.
    """

    tails = _Table("How each statistic's false alarms were measured, and how deep they can be trusted.")
    roc = _Table("Detection against false-alarm probability, with a 90% band at each point.")
    thresholds = _Table("The threshold for each false-alarm probability and rate in the questions.")
    odds_thresholds = _Table("The Bayes factor's threshold for each of the prior odds, and its effects.")
    detection = _Table("The detection probability at each threshold, for the population and its members.")
    efficiency = _Table("The detection probability against hrss, distance and network SNR.")
    amplitudes = _Table("hrss50 and hrss90, for the population and its members.")
    volumes = _Table("Sensitive volume in Mpc^3, range in Mpc, and the volume over the reference's.")
    rates = _Table("The expected events a year, and the rate's posterior and upper limit from a count.")
    checks = _Table("The identities that hold if the Bayes factor and the weights are right.")

    def __init__(self, tree: xr.DataTree, questions: Questions | None = None) -> None:
        self._trials = FinishedTrials(tree, questions)
        self.tree = tree
        self.about = self._trials.about
        self.asked = self._trials.asked
        self.questions = self.asked.within(
            self._trials.counted().counting_limit, self.about["trial_duration"]
        )
        self.statistics = self._trials.names
        self.reference = self._trials.reference
        self.is_optimal = self._trials.is_optimal
        self.sizes = self._trials.sizes

    def ask(self, **questions: Any) -> "StudyResult":
        """The same trials, with some fields of `Questions` changed."""
        known = [field.name for field in fields(Questions)]
        if unknown := sorted(set(questions) - set(known)):
            raise InputError(f"There is no question {unknown[0]!r}. There are: {', '.join(known)}.")
        return StudyResult(self.tree, replace(self.asked, **questions))

    def trials(self, group: str = "signal") -> pd.DataFrame:
        """A row for each trial of a group, with its statistics and every parameter that is one number."""
        return self._trials.frame(group)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Each statistic's detection probability less the reference's, with simultaneous 99% bands."""
        with threadpool_limits(1, "blas"):
            return paired_differences(self._trials)

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.differences, self.reference)

    @property
    def is_refuted(self) -> bool:
        """Whether the trials show that a Bayes factor which should be optimal is wrong."""
        failed = not all(row["passed"] for row in self._bayes_factor_checks)
        return self.is_optimal and (failed or bool(self.verdict.above))

    @property
    def headline(self) -> str:
        return headline(self)

    @property
    def cautions(self) -> list[str]:
        """What a reader must know before using the numbers."""
        return cautions(self)

    @cached_property
    def main_question(self) -> str | None:
        """The strictest threshold at which the most statistics are measured; None if none is."""
        return main_question(self)

    @cached_property
    def bayes_factor_error(self) -> float:
        """The rms of the stated error of ln B, over the trials in which ln B is under 20."""
        errors = self._trials.error()[self._trials.statistic(self.reference) < 20]
        return float(np.sqrt(np.mean(errors**2))) if len(errors) else 0.0

    def overall(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of a table that are about the whole population, and not about a member of it."""
        return table[table.member == EVERYONE]

    def false_alarm(self, statistic: str, thresholds: ArrayLike) -> pd.DataFrame:
        """The chance that noise is at or above each threshold."""
        values, tail = _numbers(thresholds, "Thresholds"), self._measure(statistic)[0]
        estimate = tail.false_alarm(values)
        trusted = tail.trusts(estimate.probability)
        columns = {name: np.where(trusted, column, np.nan) for name, column in estimate._asdict().items()}
        notes = np.where(trusted, "", untrusted_note(tail))
        return pd.DataFrame(
            {"threshold": values, "false_alarm": columns.pop("probability"), **columns, "note": notes}
        )

    def threshold(self, statistic: str, false_alarms: ArrayLike) -> pd.DataFrame:
        """The threshold that noise reaches with each probability."""
        values = _numbers(false_alarms, "False-alarm probabilities")
        if not np.all((values > 0) & (values <= 1)):
            raise InputError(f"False-alarm probabilities must be above 0, and 1 at most (given: {values}).")
        tail = self._measure(statistic)[0]
        notes = np.where(tail.trusts(values), "", untrusted_note(tail))
        return pd.DataFrame({"false_alarm": values, **threshold_columns(tail, values), "note": notes})

    def rate(
        self, statistic: str | None = None, question: str | None = None, basis: str | None = None
    ) -> dict[str, Any]:
        """A row of `rates` that has a posterior: by default the Bayes factor's strictest."""
        if self.questions.observed_count is None:
            raise InputError("A rate's posterior needs the questions observed_count and observing_years.")
        return strictest_rate(
            self.rates, statistic=statistic or self.reference, question=question, basis=basis
        )

    def rate_posterior(
        self, statistic: str | None = None, question: str | None = None, basis: str | None = None
    ) -> RatePosterior:
        """The posterior behind that row, with its `density` and `quantiles`."""
        return posterior_of(self.rate(statistic, question, basis), self.questions)

    def degrees_of_freedom(self, statistic: str) -> float | None:
        """Of the chi-square law that a statistic must follow in this study's noise, if there is one."""
        # Only Gaussian noise has inflated trials, and only there does the law hold.
        holds = statistic == "energy" and "excess" in self.sizes
        return (self.about.get("settings") or {}).get("energy_degrees_of_freedom") if holds else None

    def summary(self) -> dict[str, Any]:
        """Plain data for summary.json."""
        return summarize(self)

    def __repr__(self) -> str:
        return describe(self)

    @cached_property
    def _bayes_factor_checks(self) -> list[dict[str, Any]]:
        return bayes_factor_checks(self._trials)

    def _background(self) -> Background:
        return self._trials.weighted() if self.is_optimal and not self.is_refuted else self._trials.counted()

    def _measure(self, name: str, background: Background | None = None) -> tuple[Tail, list[dict[str, Any]]]:
        background = background or self._background()
        values = self._trials.statistic(name, len(background.sizes))
        tail, checks = Tail(values, background, is_log_ratio=name == self.reference), []
        is_weighted = background.bias is not None
        if is_weighted:
            checks += check_rows("noise_counts", name, [against_counts(tail)])
        if degrees := self.degrees_of_freedom(name):
            checks += check_rows("chi_square", name, chi_square_tail(tail, degrees))
        if is_weighted and not all(row["passed"] for row in checks):
            tail = Tail(self._trials.statistic(name), self._trials.counted())
        return tail, checks

    @cached_property
    def _tables(self) -> dict[str, pd.DataFrame]:
        answers, background = Answers(self._trials, self.questions), self._background()
        checks, tails = list(self._bayes_factor_checks), []
        for name in self.statistics:
            tail, own_checks = self._measure(name, background)
            checks += own_checks
            method = "counted" if tail.background.bias is None else "weighted"
            tails.append({"statistic": name, "method": method, "deepest": tail.deepest, "limit": tail.limit})
            with threadpool_limits(1, "blas"):  # the matrices are small, so threads would only spin
                answers.add(name, tail)
            if name == self.reference:
                odds = odds_table(self._trials, self.questions, tail)
            del tail  # or two would be in memory at once
        tables = answers.tables()
        return tables | {
            "tails": pd.DataFrame(tails),
            "odds_thresholds": odds,
            "rates": rate_table(tables, self.questions),
            "checks": pd.DataFrame(checks, columns=CHECK_COLUMNS),
        }


def _numbers(values: ArrayLike, what: str) -> Floats:
    try:
        numbers = np.asarray(values, dtype=np.float64).ravel()
    except TypeError, ValueError:
        numbers = np.array([np.nan])
    if np.isnan(numbers).any():
        raise InputError(f"{what} must be numbers (given: {values!r}).")
    return numbers
