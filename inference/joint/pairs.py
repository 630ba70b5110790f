"""Weigh pairs of a signal's and a glitch's draws by the cross term, which is all that joins the two."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gwodds.inference.joint.pool import Pool
from gwodds.inference.weights import Floats, normalised, pareto_k, resample

_PARTNERS = 1024  # for each draw: enough that their scatter adds little to its weight's


class Pairs:
    """`weights` holds each pool's marginal posterior. Draws pair up within interleaved blocks."""

    def __init__(self, signals: Pool, glitches: Pool) -> None:
        self.pools = signals, glitches
        self._blocks = max(min(len(signals.units), len(glitches.units)) // _PARTNERS, 1)
        marginals = [np.empty(len(pool.units)) for pool in self.pools]
        totals, informations = np.empty((2, self._blocks))
        for block in range(self._blocks):
            own = slice(block, None, self._blocks)
            logs = self._log_weights(own, own)
            logs = np.maximum(logs - (top := logs.max()), -600)
            matrix = np.exp(logs)
            sums = matrix.sum(axis=1), matrix.sum(axis=0)
            for marginal, part in zip(marginals, sums, strict=True):
                marginal[own] = top + np.log(part)
            totals[block] = top + np.log(total := sums[0].sum())
            excess = np.vdot(matrix, logs) - sum(part @ np.log(part) for part in sums)
            informations[block] = excess / total + np.log(total)
        self.log_evidence = float(np.logaddexp.reduce(marginals[0]) + np.log(self._blocks))
        self.weights = [normalised(marginal) for marginal in marginals]
        self.tails = [pareto_k(marginal) for marginal in marginals]
        #: Between the signal and the glitch, in nats. One fit covers about exp(-it) of the posterior.
        self.mutual_information = float(normalised(totals) @ informations)

    @property
    def sizes(self) -> list[float]:
        """The effective size of each pool."""
        return [1 / (w @ w + pool.repetition(w)) for pool, w in zip(self.pools, self.weights, strict=True)]

    @property
    def error(self) -> float:
        return float(np.sqrt(sum(map(Pool.variance, self.pools, self.weights, strict=True))))

    def draw(self, rng: np.random.Generator, count: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Equally weighted pairs: a row of each pool."""
        with np.errstate(divide="ignore"):
            signals = resample(rng, np.log(self.weights[0]), count)
        glitches = np.empty_like(signals)
        for block in range(self._blocks):
            here = np.flatnonzero(signals % self._blocks == block)
            for rows in np.array_split(here, len(here) // _PARTNERS + 1):
                matrix = self._log_weights(signals[rows], slice(block, None, self._blocks))
                cumulative = np.cumsum(np.exp(matrix - matrix.max(axis=1, keepdims=True)), axis=1)
                chosen = np.sum(cumulative < cumulative[:, -1:] * rng.random((len(rows), 1)), axis=1)
                glitches[rows] = block + self._blocks * chosen
        return signals, glitches

    def _log_weights(self, rows: Any, columns: slice) -> Floats:
        signals, glitches = self.pools
        cross = signals.vectors[rows] @ glitches.vectors[columns].T
        return np.asarray(signals.log_weights[rows, None] + glitches.log_weights[columns] - cross)
