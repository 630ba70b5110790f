"""The Gaussian evidence at many places, from tables of each place's normal modes.

A place is a value of every site but the Gaussian amplitudes, the scale and a long time: usually a direction.
In the eigenvectors of its information, a mode with eigenvalue l and overlap b adds
``v b^2 / (1 + v l) - ln(1 + v l)`` to 2 ln B at the squared scale v. So every scale costs one small product.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np
import scipy.linalg
from jax import Array

from gwodds.inference.batching import in_batches
from gwodds.inference.completion import Completion
from gwodds.inference.gaussian import information
from gwodds.inference.weights import Floats

_BATCH = 64
_NEGLIGIBLE, _NOTHING = 9.0, -1e30  # in ln B


@dataclass(frozen=True, eq=False)
class Modes:
    """Where real and imaginary parts have the same modes, as `copies` = 2 says, those of one are kept."""

    completion: Completion
    gram: Any  # [coefficient, coefficient]
    norm: float  # by which the waves were divided
    copies: int
    amplitudes: Any  # those of one copy

    @classmethod
    def of(cls, completion: Completion, waves: Any, norm: float, probes: Floats) -> "Modes":
        gram = scipy.linalg.block_diag(*(waves.conj() @ waves.swapaxes(1, 2)))
        responses = _responses(completion, probes[:_BATCH])
        real, imaginary = responses.real.any(axis=(0, 2)), responses.imag.any(axis=(0, 2))
        if (
            np.isrealobj(gram)
            and np.all(real != imaginary)
            and np.array_equal(responses.real[:, real], responses.imag[:, imaginary])
        ):
            return cls(completion, gram, norm, 2, real)
        return cls(completion, gram, norm, 1, real | imaginary)

    def at(self, units: Floats) -> tuple[Floats, Floats]:
        """Eigenvalues [place, mode], and what takes one copy's overlaps to the modes' [place, mode, :]."""
        return in_batches(self._at, _BATCH, units)  # type: ignore[no-any-return]

    def _at(self, units: Floats) -> tuple[Floats, Floats]:
        responses = self.norm * _responses(self.completion, units)[:, self.amplitudes]
        responses = responses.real.copy() if self.copies == 2 else responses
        powers, vectors = np.linalg.eigh(information(responses, self.gram))
        if self.copies == 1:
            detectors = len(self.completion.program.terms[self.completion.roles[0].term].detectors)
            split = responses.reshape(*responses.shape[:2], detectors, -1)
            responses = np.concatenate([split.real, split.imag], axis=-1).reshape(*split.shape[:2], -1)
        return np.maximum(powers, 0), vectors.swapaxes(1, 2) @ responses

    def table(self, units: Floats, variances: Floats, weights: Floats) -> "ModeTable":
        powers, projections = self.at(units)
        widened = 1 + variances[:, None] * powers[:, None]
        offsets = np.log(weights) - self.copies / 2 * np.log(widened).sum(axis=-1)
        terms = np.concatenate([variances[:, None] / (2 * widened), offsets[..., None]], axis=-1)
        projections = np.pad(projections, ((0, 0), (0, 1), (0, 0)))
        return ModeTable(projections.astype(np.float32), terms.astype(np.float32))


@dataclass(frozen=True, eq=False)
class ModeTable:
    projections: Any  # [place, mode, overlap], with a last mode of zeros
    terms: Any  # [place, scale, mode]: what multiplies each mode's energy; and last, what is added

    def log_sum(self, overlaps: Any, log_weights: Any) -> Any:
        """The log of B, weighted and summed over the places and scales, for each column.

        `overlaps` are [copy, place, column, overlap], and `log_weights` [place, column].
        """
        places, columns = log_weights.shape
        energies = self.projections @ overlaps.swapaxes(2, 3)
        energies *= energies
        energies = energies.sum(axis=0)
        energies[:, -1] = 1
        logs = np.empty((self.terms.shape[1], places, columns), np.float32)
        np.matmul(self.terms, energies, out=logs.swapaxes(0, 1))
        peaks = logs.max(axis=0)
        weighted = peaks + log_weights
        top = np.maximum(weighted.max(axis=0), _NOTHING)
        kept = np.flatnonzero(weighted >= top - _NEGLIGIBLE)  # exponentials would cost more than all the rest
        ratios = logs.reshape(len(logs), -1).take(kept, axis=1)
        ratios -= peaks.ravel()[kept]
        sums = np.exp(ratios, out=ratios).sum(axis=0) * np.exp((weighted - top).ravel()[kept])
        with np.errstate(divide="ignore"):
            return top + np.log(np.bincount(kept % columns, sums, columns))


def _responses(completion: Completion, units: Floats) -> Any:
    return np.asarray(_compiled(completion.program, completion.roles, completion.network, units))


@partial(jax.jit, static_argnums=(0, 1))
def _compiled(program: Any, roles: Any, network: Any, units: Array) -> Array:
    return jax.vmap(lambda unit: Completion(program, roles, network).gaussian_responses(list(unit)))(units)
