"""The false-alarm probability of a statistic: the chance that noise reaches a threshold.

Trials of every kind are pooled, and weighted so that together they stand for noise. This is multiple
importance sampling with the balance heuristic (Veach and Guibas, SIGGRAPH 1995). No weight passes
1 / (noise trials), so it is never much worse than counting, and signal trials reach far beyond counting.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gwodds.inference.weights import Floats

type Indices = NDArray[np.intp]

FEWEST_COUNTED = 10  # noise trials expected past a threshold, for counting alone to measure it
FEWEST_EFFECTIVE = 30  # effective samples, wherever counting cannot
MOST_BIAS = 0.25  # of a false-alarm probability, from the error of ln B
ROUNDING = 1 - 1e-9  # a sum of weights may fall short of the probability that it equals


@dataclass(frozen=True)
class Background:
    """Weights that make pooled trials stand for noise. The pool is noise, then signal, then any excess."""

    sizes: tuple[int, ...]
    weights: Floats  # they sum to 1
    bias: Floats | None = None  # how far the error of ln B may have raised each weight
    stretches: int | None = None  # how many independent pieces of noise the trials were drawn from

    @classmethod
    def counted(cls, noise_trials: int, signal_trials: int, stretches: int | None = None) -> Self:
        """Only the noise trials count. This assumes nothing about the noise."""
        sizes = (noise_trials, signal_trials)
        return cls(sizes, np.repeat([1 / noise_trials, 0.0], sizes), stretches=stretches)

    @classmethod
    def weighted(cls, sizes: Sequence[int], log_ratios: Sequence[Floats], error: Floats) -> Self:
        """Every trial counts.

        Args:
            sizes: The number of trials in each group.
            log_ratios: For each group after noise, ln of its density over that of noise, at every pooled
                trial. The first is ln B.
            error: The stated error of ln B, at every pooled trial.
        """
        with np.errstate(over="ignore", invalid="ignore"):
            terms = [size * np.exp(ratio) for size, ratio in zip(sizes[1:], log_ratios, strict=True)]
            weights = 1 / (sizes[0] + sum(terms, np.zeros(len(error))))
            # Noise of variance s^2 in ln B raises the mean of 1 / B by exp(s^2) for a statistic that is
            # blind to that noise, and not at all for ln B itself. So it is bounded, and not corrected.
            spread = np.nan_to_num(terms[0] * weights * error, nan=np.inf, posinf=np.inf)
            weights /= weights.sum()
            return cls(tuple(sizes), weights, -weights * np.expm1(-(spread**2)))

    def dependence(self, trials: int) -> float:
        """The most by which reusing the same stretches of noise can multiply the variance of a mean."""
        return 1 + trials / self.stretches if self.stretches else 1.0

    @property
    def independent_trials(self) -> float:
        return self.sizes[0] / self.dependence(self.sizes[0])

    @property
    def counting_limit(self) -> float:
        """The smallest probability that the noise trials measure by themselves."""
        return min(FEWEST_COUNTED / self.independent_trials, 1.0)


class FalseAlarm(NamedTuple):
    probability: Floats
    error: Floats  # one standard deviation, with the bias
    bias: Floats  # the bound on it, as a share of the probability
    effective_samples: Floats


class Tail:
    """The chance that a statistic is at or above each of its values, in noise.

    Args:
        values: At every pooled trial.
        is_log_ratio: The statistic is the ln B behind the weights. Then no part of its tail can hide from the
            signal trials, and they need be no more than counting needs.

    Attributes:
        levels: The distinct values, from the largest down.
        ranks: Each pooled trial's place in `levels`.
        probabilities: Of noise at or above each level.
        deepest: The smallest probability that can be trusted.
        limit: Why no smaller one can.
    """

    def __init__(self, values: Floats, background: Background, *, is_log_ratio: bool = False) -> None:
        self.background = background
        negated, self.ranks = np.unique(-values, return_inverse=True)
        self.levels: Floats = -negated
        self.probabilities = np.minimum(self._accumulate(background.weights), 1.0)
        self.probabilities[-1] = 1.0
        self._squares = self._accumulate(background.weights**2)
        self._bias = None if background.bias is None else self._accumulate(background.bias)
        self.deepest, self.limit = self._trusted_depth(FEWEST_COUNTED if is_log_ratio else FEWEST_EFFECTIVE)

    def level_for(self, probabilities: ArrayLike) -> Indices:
        """The place of the highest level that noise reaches at least so often."""
        return np.asarray(np.searchsorted(self.probabilities, np.asarray(probabilities) * ROUNDING))

    def threshold(self, probabilities: ArrayLike) -> Floats:
        return np.asarray(self.levels[self.level_for(np.clip(probabilities, 1e-300, 1))])

    def trusts(self, probabilities: ArrayLike) -> NDArray[np.bool_]:
        return np.asarray(np.asarray(probabilities) >= self.deepest * ROUNDING)

    def false_alarm(self, thresholds: ArrayLike) -> FalseAlarm:
        """The estimate at any thresholds, trusted or not."""
        above = len(self.levels) - np.searchsorted(self.levels[::-1], thresholds)
        estimate = self.at_level(np.maximum(above - 1, 0))
        return FalseAlarm(*(np.where(above > 0, column, 0.0) for column in estimate))

    def at_level(self, places: Indices) -> FalseAlarm:
        probability, inside = self.probabilities[places], self._squares[places]
        dependence = self.background.dependence(self.background.sizes[0])
        variance = dependence * (
            inside * (1 - probability) ** 2 + (self._squares[-1] - inside) * probability**2
        )
        bias = np.zeros_like(probability) if self._bias is None else self._bias[places]
        return FalseAlarm(
            probability,
            np.sqrt(variance + (bias * (1 - probability)) ** 2),
            _divide(bias * (1 - probability), probability),
            _divide(probability**2, dependence * inside),
        )

    def _accumulate(self, weights: Floats) -> Floats:
        return np.cumsum(np.bincount(self.ranks, weights), dtype=np.float64)

    def _trusted_depth(self, fewest: int) -> tuple[float, str]:
        counted = self.background.counting_limit
        if self._bias is None:
            return counted, f"fewer than {FEWEST_COUNTED} independent noise trials would pass"
        # Trust ends at the first failure, though deeper levels may look well sampled: a few heavy trials are
        # the only sign of a part of the tail that the proposals miss, and past the last of them it is unseen.
        reason = f"the weighted trials are worth fewer than {fewest} samples"
        places = slice(int(self.level_for(counted)))
        probabilities = self.probabilities[places]
        scarce = probabilities**2 <= fewest * self._squares[places]
        biased = self._bias[places] > MOST_BIAS * probabilities
        failures = np.flatnonzero(scarce | biased)
        if not len(failures):
            return min(counted, float(self.probabilities[0])), "the statistic's largest value is tied"
        if not scarce[failures[-1]]:
            reason = f"the error of ln B may bias the estimate by over {MOST_BIAS:.0%}"
        return min(counted, float(self.probabilities[failures[-1] + 1])), reason


def _divide(numerator: Floats, denominator: Floats) -> Floats:
    return np.asarray(np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0))
