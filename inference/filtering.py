"""Noise-weighted inner products of a signal's bases with the data and with each other."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gwodds.models.data import Data
from gwodds.models.network import Network
from gwodds.models.signal import Term, computed_once, spline_weights

_LANES = 64


class Quadratic(NamedTuple):
    """The log-likelihood ratio ``Re(c* . overlap) - c* . gram . c / 2`` for flattened coefficients c."""

    overlap: Array
    gram: Array

    @classmethod
    def by_detector(cls, overlap: Array, gram: Array) -> "Quadratic":
        """For one term, from [detector, basis] and [detector, basis, basis]."""
        blocks = gram[:, :, None, :] * np.eye(len(gram))[:, None, :, None]
        return cls(overlap.ravel(), blocks.reshape(overlap.size, -1))

    def match(self, coefficient: Array) -> Array:
        """The complex inner product of the signal with the data."""
        return jnp.sum(coefficient.conj() * self.overlap)

    def apply(self, coefficient: Array) -> Array:
        return jnp.sum(self.gram * coefficient, axis=-1)

    def less(self, coefficient: Array) -> "Quadratic":
        """The form for the data with this signal taken out."""
        return Quadratic(self.overlap - self.apply(coefficient), self.gram)

    def snr_squared(self, coefficient: Array) -> Array:
        return jnp.sum(coefficient.conj() * self.apply(coefficient)).real

    def log_likelihood(self, coefficient: Array) -> Array:
        return self.match(coefficient).real - self.snr_squared(coefficient) / 2


class Filtered(NamedTuple):
    """The data as every waveform needs them. A compiled loop would lay them out again for each."""

    values: Any  # whitened twice, [detector, bin]
    lanes: tuple[list[Any], ...]  # of those, for each term's detectors

    @classmethod
    def of(cls, data: Data, detectors: Sequence[Sequence[int]]) -> "Filtered":
        values = data.whitened * np.asarray(data.network.whitening)
        lanes = tuple(_lanes(np, values[list(own)]) for own in detectors)
        return jax.device_put(cls(values, lanes))  # type: ignore[no-any-return]


def quadratic_form(terms: Sequence[Term], network: Network, filtered: Filtered) -> Quadratic:
    """The likelihood as a function of all `terms`' coefficients, ordered by term, detector and basis."""
    overlap, rows = [], []
    for term, lanes in zip(terms, filtered.lanes, strict=True):
        if term.transfer is not None:
            lanes = _lanes(jnp, filtered.values[np.array(term.detectors)] * _transfer(term, network).conj())
        overlap.append(_fourier_sum(network, term.basis.conj(), lanes, term.arrival).ravel())
        rows.append([_gram(network, term, other) for other in terms])
    return Quadratic(jnp.concatenate(overlap), jnp.block(rows))


def _gram(network: Network, left: Term, right: Term) -> Array:
    same_detector = np.equal.outer(left.detectors, right.detectors)
    shape = (len(left.detectors), len(left.basis), len(right.basis))
    products = (left.basis.conj()[:, None] * right.basis).reshape(-1, len(network.bins))
    weight = jnp.asarray(network.whitening)[np.array(left.detectors)] ** 2
    if left is right:
        weight *= jnp.abs(_transfer(left, network)) ** 2
        sums = weight @ products.real.T + (1j * weight @ products.imag.T if _has_imaginary(left) else 0)
    elif same_detector.any():
        weight *= _transfer(left, network).conj() * (same_detector @ _transfer(right, network))
        sums = _fourier_sum(
            network, products, _lanes(jnp, weight), left.arrival - same_detector @ right.arrival
        )
    else:
        sums = jnp.zeros(shape)
    gram = sums.reshape(shape)[:, :, None, :] * same_detector[:, None, :, None]
    return gram.reshape(shape[0] * shape[1], -1).astype(complex)


def _transfer(term: Term, network: Network) -> Any:
    if term.transfer is None:
        return np.ones((len(term.detectors), 1))
    return term.transfer @ spline_weights(term.knots, network.frequencies)


def _has_imaginary(term: Term) -> bool:
    return jnp.iscomplexobj(term.basis) and len(term.basis) > 1


def _lanes(xp: Any, array: Any) -> list[Any]:
    """The real part of [row, bin], and any imaginary one, as [step, row, lane]."""
    padded = xp.pad(array, ((0, 0), (0, -array.shape[-1] % _LANES)))
    lanes = padded.reshape(len(array), -1, _LANES).swapaxes(0, 1)
    return [lanes.real, lanes.imag] if xp.iscomplexobj(array) else [lanes]


def _fourier_sum(network: Network, waves: Array, weights: list[Array], times: Array) -> Array:
    """``sum_f waves[k, f] weights[d, f] exp(2 pi i f times[d])``, as [d, k], for weights in `_lanes`.

    Horner's rule, run in parallel lanes and in real arithmetic, needs almost no sines and vectorises.
    """
    bins = np.array([network.bins.start, 1, 8, _LANES])
    angles = 2 * np.pi / network.duration * bins[:, None, None, None] * times[:, None, None]
    *phasors, stride = computed_once(jax.lax.complex(jnp.cos(angles), jnp.sin(angles)))
    cos, sin = stride.real, stride.imag

    def step(total: tuple[Array, ...], row: tuple[list[Array], list[Array]]) -> tuple[Any, None]:
        real, imaginary = total
        sums = [real * cos - imaginary * sin, real * sin + imaginary * cos]
        for i, wave in enumerate(row[0]):
            for j, weight in enumerate(row[1]):
                sums[(i + j) % 2] += (-1 if i + j == 2 else 1) * wave * weight[:, None]
        return tuple(sums), None

    zero = jnp.zeros((len(times), len(waves), _LANES))
    (real, imaginary), _ = jax.lax.scan(step, (zero, zero), (_lanes(jnp, waves), weights), reverse=True)
    total = jax.lax.complex(real, imaginary)
    for phasor in phasors[:0:-1]:  # the same rule across the lanes, eight at a time
        total = reduce(lambda high, low: high * phasor + low, jnp.split(total, 8, axis=-1)[::-1])
    return jnp.asarray(total * phasors[0])[..., 0]
