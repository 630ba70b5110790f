"""Compare hypotheses: Bayes factors, posterior odds under stated prior odds, and a verdict."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gwodds.inference.result import Kind, Result
from gwodds.inference.weights import normalised
from gwodds.models.errors import InputError
from gwodds.models.glitches import GLITCH_PROBABILITY

NOISE = "gaussian_noise"
# Against Gaussian noise, for a window of 0.2 s: one signal in about six hours, and one glitch in 20 s.
SIGNAL_PRIOR_ODDS = 1e-5
GLITCH_PRIOR_ODDS = GLITCH_PROBABILITY
VERDICT_PROBABILITY = 0.95

type Verdict = Kind | Literal["unclear"]


@dataclass(frozen=True)
class Odds:
    """Results on the same data, by name, with each one's prior odds against Gaussian noise."""

    results: dict[str, Result]
    prior_odds: dict[str, float]

    def log_bayes_factor(self, one: str, other: str = NOISE) -> tuple[float, float]:
        """ln B of `one` against `other`, and its error."""
        (first, first_error), (second, second_error) = self._evidence(one), self._evidence(other)
        return first - second, float(np.hypot(first_error, second_error))

    def log_posterior_odds(self, one: str, other: str = NOISE) -> float:
        prior = {NOISE: 1.0} | self.prior_odds
        return self.log_bayes_factor(one, other)[0] + float(np.log(prior[one] / prior[other]))

    @property
    def probabilities(self) -> dict[str, float]:
        """The posterior probability of each hypothesis, Gaussian noise included."""
        names = list(dict.fromkeys([*self.prior_odds, NOISE]))
        shares = normalised(np.array([self.log_posterior_odds(name) for name in names]))
        return dict(zip(names, shares.tolist(), strict=True))

    @property
    def kind_probabilities(self) -> dict[Kind, float]:
        """The posterior probability of a signal, a glitch and noise, for those that were tested."""
        totals: dict[Kind, float] = {}
        for name, probability in self.probabilities.items():
            kind = self.results[name].kind if name in self.results else "noise"
            totals[kind] = totals.get(kind, 0.0) + probability
        return totals

    @property
    def verdict(self) -> Verdict:
        """The kind whose probability is 95% or more, if there is one and every result has converged."""
        kind, probability = max(self.kind_probabilities.items(), key=lambda item: item[1])
        converged = all(result.converged for result in self.results.values())
        return kind if converged and probability >= VERDICT_PROBABILITY else "unclear"

    def _evidence(self, name: str) -> tuple[float, float]:
        if name in self.results:
            return self.results[name].log_bayes_factor, self.results[name].log_bayes_factor_error
        if name != NOISE:
            raise InputError(f"No result is named {name!r}. There are: {', '.join([*self.results, NOISE])}.")
        return 0.0, 0.0


def compare(
    results: Iterable[Result] | Mapping[str, Result],
    prior_odds: float | Mapping[str, float] = SIGNAL_PRIOR_ODDS,
) -> Odds:
    """Weigh hypotheses against each other and against Gaussian noise.

    `prior_odds`, against Gaussian noise, is one number that the signal hypotheses share equally, or a
    mapping by name. Hypotheses that it leaves out share their kind's default.
    """
    pairs = list(results.items()) if isinstance(results, Mapping) else [(r.model, r) for r in results]
    named = dict(pairs)
    if len(named) < len(pairs):
        raise InputError("Two results have the same name. Give them as a mapping from names to results.")
    strains = [
        result.tree["observed_data"]["whitened_strain"].sortby("detector") for result in named.values()
    ]
    if not all(strain.equals(strains[0]) for strain in strains):
        raise InputError("The results are for different data, so their Bayes factors do not compare.")

    given = dict(prior_odds) if isinstance(prior_odds, Mapping) else {}
    totals = {
        "signal": SIGNAL_PRIOR_ODDS if isinstance(prior_odds, Mapping) else prior_odds,
        "glitch": GLITCH_PRIOR_ODDS,
    }
    if unknown := set(given) - set(named):
        raise InputError(f"Prior odds are given for {', '.join(unknown)}, but there is no such result.")
    kinds = Counter(result.kind for result in named.values())
    shared = {name: totals[r.kind] / kinds[r.kind] for name, r in named.items() if r.kind != "noise"}
    odds = shared | given
    if not all(0 < value < np.inf for value in odds.values()):
        raise InputError("Prior odds must be positive numbers.")
    return Odds(named, odds)
