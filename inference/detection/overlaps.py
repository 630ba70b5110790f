"""The evidence for parts that share a detector, such as a signal and a glitch, in one trial.

Their evidences do not multiply, because both could claim the same power. Split the integral by which part
has the highest SNR: it is that part's evidence, times the posterior mean of the others' evidence in what it
leaves, with their SNRs held below its own. That is exact. It costs new searches, so it is done only where
the plain product is in doubt.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gwodds.inference.detection.evidence import DRAWS, Sampled
from gwodds.inference.detection.parts import Case, Part, overlap, parts_of
from gwodds.inference.weights import Floats, log_mean_exp, normalised

_FAINT = 3.0  # below this SNR a part claims no power, unless its evidence is above 1
_NEVER = -1e12  # the log of zero, which survives sums
_MOST_RESIDUALS = 6
_WIDEST_SCATTER = 6.0
_UNSEEN = 0.2  # the error from two parts that split one burst between them, which few draws reach
_CLEAN_FIT = 0.5  # the largest error in ln B at which a part's draws leave no power behind


class Piece(NamedTuple):
    """One term of a hypothesis's evidence, and the estimates to which it is in proportion."""

    log_value: float
    factors: tuple[Any, ...]
    log_doubt: float = -math.inf  # of as much of it as may be power that is claimed twice
    settle: Callable[[], None] | None = None


@dataclass
class Residual:
    """Data with the loudest parts taken out, and the cases for the parts that are left."""

    rng: np.random.Generator
    estimate: Callable[[Part, Any], Any]  # a part's evidence in some data
    whitened: Any
    cases: list[Case]
    evidences: dict[Part, Any]
    ceiling: float = math.inf  # on the SNR of any part
    _beneath: dict[Part, "Remainder"] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for part in parts_of(self.cases):
            if part not in self.evidences:
                self.evidences[part] = self.estimate(part, self.whitened)
        self._tangled = [case for case in self.cases if overlap(case.parts)]
        self._plain = [case for case in self.cases if not overlap(case.parts)]

    def pieces(self) -> Iterator[Piece]:
        for log_probability, parts in self._plain:
            factors = tuple(self.evidences[part] for part in parts)
            yield Piece(log_probability + sum(map(self._under_ceiling, factors)), factors)
        for part in parts_of(self._tangled):
            if part in self._beneath:
                yield from self._beneath[part].pieces()
            else:
                yield from self._as_product(part)

    def _under_ceiling(self, evidence: Any) -> float:
        return float(evidence.log_value if self.ceiling == math.inf else _below(evidence, self.ceiling))

    def _rest(self, loudest: Part) -> list[Case]:
        return [
            Case(log_probability, tuple(part for part in parts if part is not loudest))
            for log_probability, parts in self._tangled
            if loudest in parts
        ]

    def _as_product(self, loudest: Part) -> Iterator[Piece]:
        first, cases = self.evidences[loudest], self._rest(loudest)
        snr = first.draws.snr
        own = np.where(snr < self.ceiling, first.log_value, _NEVER)
        plain, least, most = {}, {}, {}
        for part in parts_of(cases):
            plain[part] = _below(other := self.evidences[part], snr)
            least[part] = np.minimum(_below(other, np.minimum(snr, _FAINT)), 0)
            # A part that fits the same power has no draws where it would lie once that power is gone.
            most[part] = np.maximum(plain[part], 0) if other.log_value > 2 else plain[part]
        for log_probability, parts in cases:
            value, low, high = (
                log_probability + float(log_mean_exp(own + sum(bound[part] for part in parts)))
                for bound in (plain, least, most)
            )
            doubt = high + math.log(max(-math.expm1(min(low - high, 0)), 1e-300))
            factors = (first, *(self.evidences[part] for part in parts))
            yield Piece(value, factors, doubt, lambda: self._look_beneath(loudest))

    def _look_beneath(self, loudest: Part) -> None:
        first = self.evidences[loudest]
        while first.error > _CLEAN_FIT and first.can_repeat:
            first.repeat()
        if first.error > _CLEAN_FIT and first.can_integrate:
            first.integrate()
        self._beneath[loudest] = Remainder(self, loudest, self._rest(loudest))


class Remainder:
    """The cases in which one part is the loudest, by the residuals of a few of its posterior draws."""

    can_integrate = False

    def __init__(self, above: Residual, loudest: Part, cases: list[Case]) -> None:
        self._above, self._loudest, self._cases = above, loudest, cases
        self._residuals: list[tuple[float, Residual]] = []
        self.error, self.can_repeat, self._has_room = 0.0, False, True
        self.repeat()

    def repeat(self) -> None:
        above, parts = self._above, parts_of(self._cases)
        snr, units = above.evidences[self._loudest].draws
        if not np.any(snr < above.ceiling):
            self._has_room = False
            return
        # Favour the draws that leave room for the others, and divide that out again.
        room = {part: np.clip(_below(above.evidences[part], snr), -3, 0) for part in parts}
        favour = np.logaddexp.reduce([p + sum(room[part] for part in case) for p, case in self._cases])
        chances = normalised(np.where(snr < above.ceiling, favour, -np.inf))
        drawn = above.rng.choice(DRAWS, p=chances)
        untouched = {p: above.evidences[p] for p in parts if not p.detectors & self._loudest.detectors}
        left = above.whitened - self._loudest.whitened(units[drawn])
        residual = Residual(above.rng, above.estimate, left, self._cases, untouched, float(snr[drawn]))
        self._residuals.append((-math.log(DRAWS * chances[drawn]), residual))

    def pieces(self) -> Iterator[Piece]:
        first, count = self._above.evidences[self._loudest], len(self._residuals)
        totals, inherited = [], list(self._above.evidences.values())
        for log_weight, residual in self._residuals:
            scale, pieces = first.log_value + log_weight - math.log(count), list(residual.pieces())
            totals.append(scale + np.logaddexp.reduce([piece.log_value for piece in pieces]))
            for value, factors, doubt, settle in pieces:
                yield Piece(scale + value, (first, self, *factors), scale + doubt, settle)
        if count > 1:
            # Weights whose logs scatter by s have a mean that a few draws miss by up to s^2 / 2.
            spread = float(np.std(np.maximum(totals, max(totals) - _WIDEST_SCATTER), ddof=1))
            scatter = math.hypot(spread / math.sqrt(count), spread**2 / 4)
        else:  # one residual shows no scatter, which is small unless something is left in it
            left = [e for _, one in self._residuals for e in one.evidences.values() if e not in inherited]
            scatter = 0.5 * any(evidence.log_value > 3 for evidence in left)
        self.error = math.hypot(scatter, _UNSEEN)
        self.can_repeat = self._has_room and scatter > _UNSEEN and count < _MOST_RESIDUALS


def _below(evidence: Sampled, snr: Floats | float) -> Any:
    """The log of the part of an evidence that comes from lower SNRs."""
    count = np.searchsorted(evidence.draws.snr, snr)
    return np.where(count > 0, evidence.log_value + np.log(np.maximum(count, 1) / DRAWS), _NEVER)
