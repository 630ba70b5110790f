"""Any model's prior as a map from the unit cube, so that samplers see a uniform prior and no coupling."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array
from jax.scipy.special import ndtri

from gwodds.models.errors import InputError

_TABLE_SIZE = 4097
_MOST_VALUES = 2**16


def quantile(prior: Any, unit: Array) -> Array:
    """The value, of the prior's shape, that uniform `unit` maps to."""
    if isinstance(prior, dist.Independent | dist.ExpandedDistribution | dist.MaskedDistribution):
        return quantile(prior.base_dist, unit)
    if isinstance(prior, dist.Delta):
        return jnp.broadcast_to(prior.v, unit.shape)
    if isinstance(prior, dist.MultivariateNormal):
        return jnp.asarray(prior.loc + jnp.einsum("...ij,...j->...i", prior.scale_tril, ndtri(unit)))
    if prior.has_enumerate_support:
        values, cumulative = discrete_table(prior, unit.ndim)
        return values[jnp.sum(unit >= cumulative[:-1], axis=0)]
    if prior.event_shape or prior.is_discrete:
        raise InputError(f"a {type(prior).__name__} prior is not supported. Build it from scalar sites.")
    try:
        return jnp.asarray(prior.icdf(unit))
    except NotImplementedError, ImportError:  # NumPyro leaves some to TensorFlow Probability
        return _invert(prior, unit)


def discrete_table(prior: Any, ndim: int = 0) -> tuple[Array, Array]:
    """A finite distribution's values [value] and their cumulative probabilities [value, *batch]."""
    with jax.ensure_compile_time_eval():
        values = jnp.ravel(prior.enumerate_support(expand=False))
    if len(values) > _MOST_VALUES:
        raise InputError(f"a discrete prior may have at most {_MOST_VALUES} values.")
    mass = jnp.exp(prior.log_prob(values.reshape(-1, *[1] * ndim)))
    cumulative = jnp.cumsum(mass, axis=0)
    return values, cumulative / cumulative[-1]


def cumulative_probability(prior: Any, value: Array) -> Array | None:
    """A scalar continuous prior's CDF, if NumPyro has it."""
    if prior.shape() or prior.is_discrete:
        return None
    try:
        return jnp.asarray(prior.cdf(value))
    except NotImplementedError, ImportError:
        return None


def _invert(prior: Any, unit: Array) -> Array:
    low, high = (getattr(prior.support, end, None) for end in ("lower_bound", "upper_bound"))
    try:
        prior.cdf(unit)
    except NotImplementedError, ImportError:
        if low is None or high is None or prior.batch_shape:
            raise InputError(
                f"a {type(prior).__name__} prior needs an icdf, a cdf or bounded support."
            ) from None
        return _tabulated_quantile(prior, unit, low, high)
    low, high = -1e300 if low is None else low, 1e300 if high is None else high
    root = jax.lax.stop_gradient(
        _bisect(prior.cdf, *jnp.broadcast_arrays(*jax.lax.stop_gradient((unit, low, high))))
    )
    # A Newton step of zero length gives the root its derivative.
    miss = unit - prior.cdf(root)
    density = jax.lax.stop_gradient(jnp.exp(prior.log_prob(root)))
    return jnp.asarray(root + (miss - jax.lax.stop_gradient(miss)) / jnp.maximum(density, 1e-300))


def _bisect(cdf: Callable[[Array], Array], unit: Array, low: Array, high: Array) -> Array:
    """Bisect on an arcsinh scale, which resolves 1e-23 as well as 1e3."""
    tiny = 1e-60

    def halve(_: int, ends: tuple[Array, Array]) -> tuple[Array, Array]:
        middle = (ends[0] + ends[1]) / 2
        below = jax.lax.stop_gradient(cdf(tiny * jnp.sinh(middle))) < unit
        return jnp.where(below, middle, ends[0]), jnp.where(below, ends[1], middle)

    ends = tuple(jnp.arcsinh(jnp.clip(end, -1e60, 1e60) / tiny) for end in (low, high))
    return tiny * jnp.sinh(sum(jax.lax.fori_loop(0, 56, halve, ends)) / 2)


def _tabulated_quantile(prior: Any, unit: Array, low: Array, high: Array) -> Array:
    edges = jnp.linspace(low, high, _TABLE_SIZE)
    mass = jnp.cumsum(jnp.exp(prior.log_prob((edges[1:] + edges[:-1]) / 2)))
    return jnp.interp(unit, jnp.concatenate([jnp.zeros(1), mass / mass[-1]]), edges)
