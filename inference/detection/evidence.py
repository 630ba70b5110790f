"""One part's evidence in a trial: a quick estimate first, and better ones only when they are asked for."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gwodds.inference.detection.parts import Part
from gwodds.inference.detection.term_search import Generators, Indices, Tally, TermSearch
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


class Rounds:
    """A part's evidence in each of a group of trials: the mean of rounds of its search."""

    def __init__(self, rngs: Generators, part: Part, search: TermSearch, whitened: Any, rows: int) -> None:
        assert part.bank is not None
        self._rngs, self._bank, self._search = rngs, part.bank, search
        self._scores = search.scores(whitened, rows)
        self._tallies = np.zeros((len(rngs), _MOST_ROUNDS, len(Tally._fields)))
        self._tallies[..., 0], self._counts = -np.inf, np.zeros(len(rngs), int)
        self.log_value, self.error = np.empty((2, len(rngs)))
        self.can_repeat = np.ones(len(rngs), bool)

    def repeat(self, trials: Indices) -> list[Any]:
        """Add a round for these trials, and return its draws."""
        tallies, draws = self._search.weigh(self._rngs, self._scores, trials)
        if not np.all(tallies[:, 0] < np.inf):
            raise InputError("The model's likelihood is not a number somewhere in its prior.")
        self._tallies[trials, self._counts[trials]] = tallies
        self._counts[trials] += 1
        each, count = Tally(*self._tallies[trials].transpose(2, 0, 1)), self._counts[trials]
        top = each.top.max(axis=1)
        scale = np.exp(each.top - top[:, None])
        total = np.vecdot(scale, each.mean) + 1e-150
        even = 1 / (count * self._search.proposer.kept)
        scatter = np.sqrt(np.maximum(np.vecdot(scale**2, each.squares) / total**2 - even, 0.1 * even))
        scatter *= 1 + 3 * scatter**2  # a few heavy draws hide how many more were missed
        coarseness = self._bank.error(np.vecdot(scale, each.snr) / total)
        self.log_value[trials] = top + np.log(total / count)
        self.error[trials] = np.sqrt(scatter**2 + coarseness**2 + _TABLE_ERROR**2)
        self.can_repeat[trials] = (count < _MOST_ROUNDS) & (scatter > coarseness / 2)
        return draws


class Sampled:
    """In one trial: `Rounds`; or, with no search or on request, the integral that `infer` takes."""

    def __init__(
        self, rng: np.random.Generator, part: Part, search: TermSearch | None, whitened: Any
    ) -> None:
        self._rng, self._part, self._whitened = rng, part, whitened
        self._drawn: list[Any] = []
        self.can_integrate = True
        if search is None:
            self.integrate()
        else:
            self._rounds = Rounds([rng], part, search, whitened[None], 1)
            self.repeat()

    def repeat(self) -> None:
        rounds = self._rounds
        self._drawn += rounds.repeat(np.arange(1))
        self.log_value, self.error = float(rounds.log_value[0]), float(rounds.error[0])
        self.can_repeat = bool(rounds.can_repeat[0])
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
        log_weights, snrs, units = map(np.concatenate, zip(*self._drawn, strict=True))
        return self._draw(log_weights.ravel(), snrs.ravel(), units.reshape(snrs.size, -1))

    def _draw(self, log_weights: Floats, snrs: Floats, units: Floats) -> Draws:
        order = np.argsort(snrs)
        chosen = order[np.sort(resample(self._rng, np.maximum(log_weights[order], -1e300), DRAWS))]
        return Draws(snrs[chosen], units[chosen])
