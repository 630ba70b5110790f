"""A sky prior of any shape, tabulated in cells, as the sites ``dec`` and ``ra``."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.typing import ArrayLike

RA_EDGES, DEC_EDGES = np.linspace(0, 2 * np.pi, 121), np.linspace(-np.pi / 2, np.pi / 2, 61)
RA_CENTRES, DEC_CENTRES = ((edges[1:] + edges[:-1]) / 2 for edges in (RA_EDGES, DEC_EDGES))


class _Histogram(dist.Distribution):  # type: ignore[misc]
    """Uniform within each cell between evenly spaced `edges`."""

    pytree_data_fields = ("edges", "log_masses")

    def __init__(self, edges: Any, log_masses: Array) -> None:
        self.edges, self.log_masses = edges, jax.nn.log_softmax(log_masses)
        super().__init__()

    @dist.constraints.dependent_property(is_discrete=False, event_dim=0)  # type: ignore[untyped-decorator]
    def support(self) -> Any:
        return dist.constraints.interval(self.edges[0], self.edges[-1])

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        return self.icdf(jax.random.uniform(key, sample_shape))

    @dist.util.validate_sample  # type: ignore[untyped-decorator]
    def log_prob(self, value: ArrayLike) -> Array:
        return self.log_masses[_cell(self.edges, value)] - jnp.log(self.edges[1] - self.edges[0])

    def cdf(self, value: ArrayLike) -> Array:
        return jnp.interp(value, self.edges, self._cumulative())

    def icdf(self, q: ArrayLike) -> Array:
        return jnp.interp(q, self._cumulative(), self.edges)

    def _cumulative(self) -> Array:
        return jnp.cumulative_sum(jnp.exp(self.log_masses), include_initial=True)


def _cell(edges: Any, value: ArrayLike) -> Array:
    return jnp.clip(jnp.floor((value - edges[0]) / (edges[1] - edges[0])).astype(int), 0, len(edges) - 2)


def sample_direction(log_density: Callable[[Any, Any], Array]) -> tuple[Array, Array]:
    """`log_density` of arrays of ra and dec is per unit solid angle, and need not be normalised."""
    ra, dec = np.meshgrid(RA_CENTRES, DEC_CENTRES)
    log_masses = log_density(ra.ravel(), dec.ravel()).reshape(ra.shape) + np.log(np.cos(dec))
    declination = numpyro.sample("dec", _Histogram(DEC_EDGES, jax.nn.logsumexp(log_masses, axis=1)))
    return numpyro.sample("ra", _Histogram(RA_EDGES, log_masses[_cell(DEC_EDGES, declination)])), declination
