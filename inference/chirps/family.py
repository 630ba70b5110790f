"""The waveforms of one term whose basis is an approximant's, and the distance between neighbouring ones."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtr

from gwodds.inference.approximants import ROW, compute_waves
from gwodds.inference.chart import probit
from gwodds.inference.program import Program
from gwodds.inference.roles import Roles
from gwodds.inference.weights import Floats
from gwodds.models.approximant import Approximant
from gwodds.models.network import Network

_STEP = 1e-6


@dataclass(frozen=True, eq=False)
class Family:
    program: Program
    network: Network
    roles: Roles

    @property
    def approximant(self) -> Approximant:
        assert self.roles.call is not None
        return self.program.approximants[self.roles.call]

    def inputs(self, units: Floats) -> tuple[Floats, Any]:
        """The approximant's arguments, and how the first detector mixes its waves [point, wave]."""
        assert self.roles.call is not None
        described = self.program.describe(units, self.network)
        mixes = described.terms[self.roles.term].coefficient[:, 0]
        return described.arguments[self.roles.call], mixes / (
            np.abs(mixes).max(axis=1, keepdims=True) + 1e-300
        )

    def waves_at(self, units: Floats) -> Any:
        return partial(compute_waves, self.approximant, self.inputs(units)[0])

    def metric(self, units: Floats) -> Floats:
        """Of unit-norm waveforms with a free phase and time, in the slow columns' probits."""
        slow, band = list(self.roles.slow), self.network.frequencies
        moved = np.repeat(units[:, None], len(slow) + 1, axis=1)
        moved[:, 1 + np.arange(len(slow)), slow] = ndtr(probit(units[:, slow]) + _STEP)
        arguments, mixes = self.inputs(moved.reshape(-1, units.shape[1]))
        # A derivative is smooth however fast the phase turns, so a few frequencies integrate it.
        edges = np.geomspace(band[0], band[-1], ROW + 1)
        power = np.cumsum(np.sum((self.network.whitening / self.network.whitening.max()) ** 2, axis=0))
        centres, weights = np.sqrt(edges[1:] * edges[:-1]), np.sqrt(np.diff(np.interp(edges, band, power)))
        waves = np.einsum("pkf,pk->pf", compute_waves(self.approximant, arguments, centres), mixes) * weights
        waves = (waves / (np.linalg.norm(waves, axis=1, keepdims=True) + 1e-300)).reshape(len(units), -1, ROW)
        own = waves[:, :1]
        vectors = np.concatenate(
            [1j * own, 1j * own * centres / band[-1], (waves[:, 1:] - own) / _STEP], axis=1
        )
        upper = np.linalg.qr(
            np.nan_to_num(np.concatenate([vectors.real, vectors.imag], axis=2)).swapaxes(1, 2), "r"
        )
        return np.asarray(upper[:, 2:, 2:].swapaxes(1, 2) @ upper[:, 2:, 2:])
