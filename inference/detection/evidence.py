"""One part's evidence in one trial: a quick estimate first, and better ones only when they are asked for."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gwodds.inference.detection.parts import Part
from gwodds.inference.detection.term_search import TermSearch
from gwodds.inference.weights import Floats, resample
from gwodds.models.errors import InputError

DRAWS = 128
_MOST_ROUNDS = 16
_TABLE_ERROR = 0.07  # of the bank's weights, the pool and the series, which more rounds cannot reduce


class Draws(NamedTuple):
    """Equally weighted posterior draws, from the quietest up."""

    snr: Floats
    units: Floats


class Known:
    """An evidence that nothing can improve."""

    can_repeat = can_integrate = False

    def __init__(self, log_value: float, error: float) -> None:
        self.log_value, self.error = log_value, error


class Sampled:
    """The mean of rounds of a search; or, with no search or on request, the integral that `infer` takes."""

    def __init__(
        self, rng: np.random.Generator, part: Part, search: TermSearch | None, whitened: Any
    ) -> None:
        self._rng, self._part, self._search, self._whitened = rng, part, search, whitened
        self._rounds: list[Any] = []
        self.can_integrate = True
        if search is None:
            self.integrate()
        else:
            self._scores = search.scores(whitened)
            self.repeat()

    def repeat(self) -> None:
        assert self._search is not None
        assert self._part.bank is not None
        self._rounds.append(self._search.weigh(self._rng, self._scores))
        ancestors, log_weights, snrs = (np.stack([one[k] for one in self._rounds]) for k in range(3))
        if not (top := max(log_weights.max(), -1e300)) < np.inf:
            raise InputError("The model's likelihood is not a number somewhere in its prior.")
        weights = np.exp(log_weights - top)
        total = weights.sum() + 1e-300
        self.log_value = float(top + math.log(total / weights.size))
        # Candidates with one ancestor move together, so they count as a single draw.
        families = ancestors + self._search.proposer.particles * np.arange(len(ancestors))[:, None]
        shares = np.bincount(families.ravel(), weights.sum(axis=-1).ravel()) / total
        scatter = math.sqrt(max(shares @ shares - 1 / ancestors.size, 0.1 / ancestors.size))
        scatter *= 1 + 3 * scatter**2  # a few heavy draws hide how many more were missed
        coarseness = self._part.bank.error(float(np.vdot(weights, snrs) / total))
        self.error = math.hypot(scatter, coarseness, _TABLE_ERROR)
        self.can_repeat = len(self._rounds) < _MOST_ROUNDS and scatter > coarseness / 2
        self.__dict__.pop("draws", None)

    def integrate(self) -> None:
        found = self._part.integrate(self._rng, self._whitened)
        self.log_value, self.error = found.log_evidence, max(found.error, float(bool(found.problems)))
        self.can_repeat = self.can_integrate = False
        self.draws = self._draw(
            np.zeros(len(found.draws.unit)), np.sqrt(found.draws.snr_squared), found.draws.unit
        )

    @cached_property
    def draws(self) -> Draws:
        log_weights, snrs, units = (np.stack([one[k] for one in self._rounds]) for k in (1, 2, 3))
        return self._draw(log_weights.ravel(), snrs.ravel(), units.reshape(snrs.size, -1))

    def _draw(self, log_weights: Floats, snrs: Floats, units: Floats) -> Draws:
        order = np.argsort(snrs)
        chosen = order[np.sort(resample(self._rng, np.maximum(log_weights[order], -1e300), DRAWS))]
        return Draws(snrs[chosen], units[chosen])
