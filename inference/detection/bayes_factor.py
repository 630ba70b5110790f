"""The Bayes factor as a detection statistic: ln B for many trials, each only as precisely as matters."""

import math
import zlib
from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np

from gwodds.inference.batching import groups
from gwodds.inference.detection.closed_form import closed_form
from gwodds.inference.detection.evidence import Known, Rounds, Sampled
from gwodds.inference.detection.overlaps import Piece, Residual
from gwodds.inference.detection.parts import Part, both, overlap, parts_of, read_cases
from gwodds.inference.detection.term_search import TermSearch, make_search
from gwodds.inference.weights import Floats
from gwodds.models.errors import InputError
from gwodds.models.network import Network
from gwodds.models.noise import Model, gaussian_noise

# The error in ln B that is aimed for, against ln B. Noise reaches 30 less than once in 10^13 trials.
_TOLERANCE = np.array([-1e6, -5, 20, 35, 1e9]), np.array([1e5, 0.15, 0.15, 0.4, 3e8])
_SLOW_ROUTE_FACTOR = 3.0  # integrating afresh costs a hundred searches, so it waits for a larger error
_MOST_DOUBT = 0.06
_SEED_BINS = 16


class BayesFactor:
    """ln B of a signal against noise, with its error, for whitened data [trial, detector, bin].

    All that does not depend on the data is built here, once. A trial's value depends on its data alone.

    Args:
        signal: The signal hypothesis, in Gaussian noise.
        network: The trials' network.
        noise: The noise hypothesis.
        signal_in_noise: Whether a signal comes with the same glitches as noise does. If not, the statistic
            is B(signal) / B(noise), the rare-glitch approximation.
    """

    def __init__(
        self, signal: Model, network: Network, noise: Model = gaussian_noise, *, signal_in_noise: bool = True
    ) -> None:
        alone, background = read_cases(signal, network), read_cases(noise, network)
        self._hypotheses = both(alone, background) if signal_in_noise else alone, background
        parts = parts_of(alone + background)
        is_lone = len(alone) == len(parts) == len(alone[0].parts) == 1 and not alone[0].log_probability
        self._lone: Any = parts[0] if is_lone else None
        tangled = parts_of([case for cases in self._hypotheses for case in cases if overlap(case.parts)])
        signals = [part.program.provenance.signal for part in tangled]
        if any(signal is None or signal.tail is not None for signal in signals):
            raise InputError(
                "A model with a noise distribution of its own cannot be added to another. If the signal "
                "model already holds that noise, set signal_in_noise to false."
            )
        self._closed_forms = {
            part: form
            for part in parts
            if part.is_simple
            and part not in tangled  # a closed form has no draws to take from the data
            and (form := closed_form(part.program, network, part.block, part.centre, part.roles))
        }
        self._searches: dict[Part, TermSearch] = {
            part: make_search(part, greedy=False)
            for part in parts
            if part not in self._closed_forms and part.bank
        }
        slow = len(parts) - len(self._closed_forms) - len(self._searches)
        routes = {
            "closed form": self._closed_forms,
            f"{sum(len(search.templates) for search in self._searches.values()):,} templates": self._searches,
            "a full integral in every trial (slow)": slow,
        }
        self.route = ", ".join(name for name, used in routes.items() if used) or "no parameters"

    @property
    def takes_groups(self) -> bool:
        """Whether its trials are worked on together, and not one by one."""
        return self._lone in self._closed_forms or self._lone in self._searches

    def __call__(self, whitened: Any, rows: int = 1) -> tuple[Floats, Floats]:
        """A GPU takes up to `rows` trials at once."""
        if self._lone in self._closed_forms:
            return self._closed_forms[self._lone](np.asarray(whitened))
        if self._lone in self._searches:
            rows = self._searches[self._lone].rows(rows)
            found = np.hstack([self._alone(self._lone, group, rows) for group in groups(whitened, rows)])
            return found[0], found[1]
        whitened = np.asarray(whitened)
        known = {part: np.stack(form(whitened), axis=1) for part, form in self._closed_forms.items()}
        results = np.empty((2, len(whitened)))
        for trial, data in enumerate(whitened):
            results[:, trial] = self._trial(data, {part: Known(*rows[trial]) for part, rows in known.items()})
        return results[0], results[1]

    def _alone(self, part: Part, whitened: Any, rows: int) -> Floats:
        """One part against Gaussian noise needs no sums, so its trials can take their rounds together."""
        rounds = Rounds(generators_of(whitened), part, self._searches[part], whitened, rows)
        trials = np.arange(len(whitened))
        while len(trials):
            rounds.repeat(trials)
            excess = rounds.error / np.interp(rounds.log_value, *_TOLERANCE)
            trials = np.flatnonzero((excess > 1) & rounds.can_repeat)
        found = np.stack([rounds.log_value, rounds.error])
        for trial in np.flatnonzero(excess > _SLOW_ROUTE_FACTOR):
            found[:, trial] = self._trial(np.asarray(whitened)[trial], {})
        return found

    def _trial(self, whitened: Any, evidences: dict[Part, Any]) -> tuple[float, float]:
        (rng,) = generators_of(whitened[None])
        sides = [
            Residual(rng, partial(self._estimate, rng), whitened, cases, evidences)
            for cases in self._hypotheses
        ]
        while True:
            signal, noise = (_Sum(list(side.pieces())) for side in sides)
            doubt, settle = max(signal.doubts + noise.doubts, key=lambda pair: pair[0], default=(0, None))
            if doubt > _MOST_DOUBT and settle:
                settle()
                continue
            log_value = signal.log_value - noise.log_value
            effects = {
                one: abs(signal.effect(one) - noise.effect(one)) for one in signal.shares | noise.shares
            }
            error = math.hypot(*effects.values(), sum(size for size, _ in signal.doubts + noise.doubts) / 2)
            tolerance = float(np.interp(log_value, *_TOLERANCE))
            if error <= tolerance or not _improve(effects, tolerance):
                return log_value, error

    def _estimate(self, rng: np.random.Generator, part: Part, whitened: Any) -> Sampled:
        return Sampled(rng, part, self._searches.get(part), whitened)


def generators_of(whitened: Any) -> list[np.random.Generator]:
    """Random numbers that depend only on each trial's data, so that a statistic is a function of them."""
    # A few bins, and too coarsely for a GPU's rounding to matter.
    some = np.ascontiguousarray(whitened[..., :: -(-whitened.shape[-1] // _SEED_BINS)], np.complex64)
    return [np.random.default_rng(zlib.crc32(row.data)) for row in some]


def _improve(effects: dict[Any, float], tolerance: float) -> bool:
    """Work on the estimate whose error matters most, among those that are worth it."""
    for estimate, effect in sorted(effects.items(), key=lambda pair: -pair[1]):
        if estimate.can_repeat and effect > tolerance / 2:
            estimate.repeat()
            return True
        if estimate.can_integrate and effect > _SLOW_ROUTE_FACTOR * tolerance:
            estimate.integrate()
            return True
    return False


class _Sum:
    """A hypothesis's evidence, and how it depends on the estimates behind it."""

    def __init__(self, pieces: list[Piece]) -> None:
        self.log_value = float(np.logaddexp.reduce([piece.log_value for piece in pieces]))
        self.shares: dict[Any, float] = defaultdict(lambda: -math.inf)  # their logs
        for piece in pieces:
            for factor in piece.factors:
                self.shares[factor] = np.logaddexp(self.shares[factor], piece.log_value - self.log_value)
        self.shares = dict(self.shares)
        self.doubts = [
            (math.exp(min(piece.log_doubt - self.log_value, 0)), piece.settle)
            for piece in pieces
            if piece.settle
        ]

    def effect(self, estimate: Any) -> float:
        """The error that an estimate causes. It looks two errors up, where a small share may be large."""
        share = min(self.shares.get(estimate, -math.inf), 0)
        others = math.log(max(-math.expm1(share), 1e-300))
        return float(np.logaddexp(others, share + 2 * estimate.error)) / 2
