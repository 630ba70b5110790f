"""Stationary Gaussian noise: the distribution of the ``"strain"`` site, and so the likelihood."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.typing import ArrayLike

from gwodds.models.network import Network
from gwodds.models.precision import require_double_precision
from gwodds.models.signal import Signal

STRAIN = "strain"

type Model = Callable[[Network], Any]


class GaussianStrain(dist.Distribution):  # type: ignore[misc]
    """Whitened strain [detector, bin, (real, imaginary)]: `signal` plus unit normal noise in the band."""

    support = dist.constraints.independent(dist.constraints.real, 3)
    pytree_data_fields = ("network", "signal")

    def __init__(self, network: Network, signal: Signal) -> None:
        self.network, self.signal = network, signal
        super().__init__(event_shape=(*network.whitening.shape, 2))

    @property
    def mean(self) -> Array:
        whitened = self.signal.strain(self.network) * self.network.whitening
        return jnp.stack([whitened.real, whitened.imag], axis=-1)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        noise = jax.random.normal(key, sample_shape + self.event_shape)
        return self.mean + jnp.where(self._in_band, noise, 0)

    def log_prob(self, value: ArrayLike) -> Array:
        residual = jnp.where(self._in_band, value - self.mean, 0)
        squares = jnp.einsum("...dfp,...dfp->...", residual, residual)
        return -squares / 2 - jnp.sum(self._in_band) * np.log(2 * np.pi)

    @property
    def _in_band(self) -> ArrayLike:
        return self.network.whitening[..., None] > 0


def gaussian_noise(network: Network, signal: Signal | ArrayLike | None = None) -> Array:
    """End a model: the strain is `signal` plus Gaussian noise. By itself, this is the noise hypothesis.

    `signal` comes from a source, or is an array [detector, bin] of Fourier-transformed strain in 1/Hz.
    An array hides the structure that the fast route needs.
    """
    require_double_precision()
    strain: Array = numpyro.sample(STRAIN, GaussianStrain(network, Signal.of(signal)))
    return strain
