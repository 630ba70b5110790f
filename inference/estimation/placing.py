"""Run a NumPyro model with its sites at chosen values, and read its densities in its own parameters."""

from collections.abc import Callable, Collection
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from numpyro.primitives import Messenger

from gwodds.inference.unit_cube import quantile
from gwodds.inference.weights import Floats
from gwodds.models.errors import InputError

type Choose = Callable[[str, Any, tuple[int, ...]], Any]  # a site's value, from its name, prior and shape


class Placed(Messenger):  # type: ignore[misc]
    """`place` sets the latent sites, and `observe` those in `data_sites`.

    With `adopt`, the sites that the model itself observes are data too. Factors never are.
    """

    def __init__(self, place: Choose, observe: Choose, data_sites: Collection[str], adopt: bool) -> None:
        super().__init__()
        self.place, self.observe, self.data_sites, self.adopt = place, observe, data_sites, adopt
        self.latent: dict[str, Any] = {}
        self.data: dict[str, Any] = {}
        self.factors: dict[str, Any] = {}
        self.derived: dict[str, Any] = {}

    def process_message(self, msg: dict[str, Any]) -> None:
        if msg["type"] == "deterministic":
            self.derived[msg["name"]] = msg
        if msg["type"] != "sample":
            return
        name, prior = msg["name"], msg["fn"]
        shape = prior.shape(msg["kwargs"].get("sample_shape", ()))
        if name in self.data_sites:
            self.data[name] = msg
            msg.update(value=self.observe(name, prior, shape), is_observed=True)
        elif msg["value"] is None:
            self.latent[name] = msg
            value = jnp.asarray(self.place(name, prior, shape))
            kind = jax.eval_shape(prior.sample, jax.random.key(0)).dtype if prior.is_discrete else float
            msg["value"] = value.astype(kind)
        elif not msg["is_observed"]:
            self.derived[name] = msg
        else:
            (self.data if self.adopt and not isinstance(prior, dist.Unit) else self.factors)[name] = msg

    @property
    def values(self) -> dict[str, Array]:
        return {name: jnp.asarray(msg["value"]) for name, msg in (self.latent | self.derived).items()}

    @property
    def log_priors(self) -> dict[str, Array]:
        return {name: log_density(msg) for name, msg in (self.latent | self.factors).items()}

    @property
    def log_likelihood(self) -> Array:
        return sum(map(log_density, self.data.values()), jnp.zeros(()))


def log_density(msg: dict[str, Any]) -> Array:
    """Minus infinity outside the support, where many of NumPyro's densities go on being finite."""
    prior, value = msg["fn"], jnp.asarray(msg["value"])
    inside = isinstance(prior, dist.MaskedDistribution) or jnp.all(prior.support(value))
    scale = 1 if msg["scale"] is None else msg["scale"]
    return jnp.where(inside, jnp.sum(prior.log_prob(value) * scale), -np.inf)


def bounds(prior: Any, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The ends of each element's range. Those of a discrete prior are NaN: it has no range to move in."""
    support = element_support(prior)
    ends = [getattr(support, end, far) for end, far in (("lower_bound", -np.inf), ("upper_bound", np.inf))]
    low, high = (
        jnp.broadcast_to(jnp.asarray(np.nan if prior.is_discrete else end, float), shape) for end in ends
    )
    return low, high


def element_support(prior: Any) -> Any:
    support = prior.support
    while isinstance(support, dist.constraints.independent):
        support = support.base_constraint
    return support


def box_frame(low: Any, high: Any) -> tuple[Array, Array]:
    """Origin and unit of coordinates in which a range is 0 to 1, 0 upwards, or everything.

    So a prior whose bounds depend on other sites is still a box to an optimiser.
    """
    has_low, has_high = jnp.isfinite(low), jnp.isfinite(high)
    origin = jnp.where(has_low, low, jnp.where(has_high, high, 0.0))
    return origin, jnp.where(has_high, jnp.where(has_low, high - low, -1.0), 1.0)


def draw(prior: Any, shape: tuple[int, ...], key: Array, uniform: Array | None = None) -> Array:
    """A draw, at the quantiles `uniform` if the distribution has them."""
    if uniform is not None and isinstance(prior, dist.Poisson):
        return _count_at(prior, uniform)
    if uniform is not None:
        try:
            return quantile(prior, uniform)
        except InputError:
            pass
    try:
        return jnp.asarray(prior.sample(key, shape[: len(shape) - len(prior.shape())]))
    except NotImplementedError:  # an improper prior: any value will do, to start from
        return jnp.asarray(dist.biject_to(prior.support)(jax.random.uniform(key, shape, float, -2, 2)))


def _count_at(prior: Any, uniform: Array) -> Array:
    """Poisson quantiles, by bisection. A belt on counts jumps by a whole count if a probability is off."""

    def halve(ends: tuple[Array, Array]) -> tuple[Array, Array]:
        middle = (ends[0] + ends[1]) // 2
        below = (middle < 0) | (prior.cdf(middle) < uniform)
        return jnp.where(below, middle, ends[0]), jnp.where(below, ends[1], middle)

    most = jnp.broadcast_to(prior.mean + 7 * jnp.sqrt(prior.variance) + 7, uniform.shape).astype(int)
    return jax.lax.while_loop(lambda ends: jnp.any(ends[1] - ends[0] > 1), halve, (0 * most - 1, most))[1]


def strata(rng: np.random.Generator, count: int, shape: tuple[int, ...]) -> Floats:
    """A Latin hypercube [count, *shape]: each element takes the middle of every one of `count` strata."""
    middles = (np.arange(count) + 0.5) / count
    return rng.permuted(np.broadcast_to(middles, (*shape, count)), axis=-1).transpose(-1, *range(len(shape)))
