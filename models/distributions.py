"""Priors that NumPyro lacks: a handful of values, a power law, and isotropic angles."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from jax.typing import ArrayLike
from numpy.typing import NDArray

from gwodds.models.errors import InputError

_SAME = 1e-9  # relative, so that a value survives being printed and read back


def shares(weights: Sequence[float] | None, count: int, what: str) -> NDArray[np.float64]:
    """Probabilities in proportion to `weights`, or equal ones."""
    given = np.ones(count) if weights is None else numbers(weights, "The weights")
    if not (given.shape == (count,) and np.all(given >= 0) and given.sum() > 0):
        raise InputError(f"{what} needs as many weights, none of them negative and not all zero.")
    return np.asarray(given / given.sum())


def numbers(values: Any, what: str) -> NDArray[np.float64]:
    """A list of one or more finite numbers."""
    try:
        array = np.array(values, float)
    except TypeError, ValueError:
        array = np.empty(0)
    if array.ndim != 1 or not array.size or not np.isfinite(array).all():
        raise InputError(f"{what} must be a list of one or more finite numbers, not {values!r:.80}.")
    return array


def _matches(value: ArrayLike, values: ArrayLike) -> Array:
    return jnp.isclose(jnp.asarray(value)[..., None], values, rtol=_SAME, atol=0)


class _OneOf(dist.constraints.Constraint):  # type: ignore[misc]
    is_discrete = True

    def __init__(self, values: NDArray[np.float64]) -> None:
        self.values = values

    def __call__(self, value: ArrayLike) -> Array:
        return jnp.any(_matches(value, self.values), axis=-1)

    def feasible_like(self, prototype: ArrayLike) -> Array:
        return jnp.full(jnp.shape(prototype), self.values[0])

    def tree_flatten(self) -> Any:
        return (self.values,), (("values",), {})


class Choice(dist.Distribution):  # type: ignore[misc]
    """One of a handful of real `values`, with probabilities in proportion to `weights`."""

    arg_constraints = {"values": dist.constraints.real_vector, "weights": dist.constraints.simplex}  # noqa: RUF012
    has_enumerate_support = True

    def __init__(self, values: Sequence[float], weights: Sequence[float] | None = None) -> None:
        given = numbers(values, "The values of a Choice")
        order = np.argsort(given)  # so that quantiles rise
        self.values = given[order]
        self.weights = shares(weights, len(given), f"A Choice of {len(given)} values")[order]
        if (repeated := self.values[1:][np.diff(self.values) <= 2 * _SAME * np.abs(self.values[1:])]).size:
            raise InputError(f"A Choice has {repeated[0]:g} twice. Give it once, with a larger weight.")
        super().__init__()

    @dist.constraints.dependent_property(is_discrete=True, event_dim=0)  # type: ignore[untyped-decorator]
    def support(self) -> _OneOf:
        return _OneOf(self.values)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        return jax.random.choice(key, self.values, sample_shape, p=self.weights)

    def log_prob(self, value: ArrayLike) -> Array:
        return jnp.log(jnp.sum(_matches(value, self.values) * self.weights, axis=-1))

    def enumerate_support(self, expand: bool = True) -> Array:
        return jnp.asarray(self.values)


class PowerLaw(dist.Distribution):  # type: ignore[misc]
    """Density in proportion to ``x ** alpha`` from `low` to `high`.

    For a distance, alpha = 2 spreads sources through space, and alpha = 1 over the Galactic disc.
    NumPyro's ``DoublyTruncatedPowerLaw`` divides by zero when `low` is 0.
    """

    arg_constraints = dict.fromkeys(("alpha", "low", "high"), dist.constraints.real)

    def __init__(self, alpha: float, low: Any, high: Any) -> None:
        if alpha == -1:
            raise InputError("A power law with alpha = -1 is LogUniform(low, high): use that.")
        known = all(isinstance(end, int | float) for end in (low, high))  # not computed from other sites
        if known and not (0 <= low < high < np.inf and np.isfinite(alpha) and (low > 0 or alpha > -1)):
            raise InputError(
                f"A power law needs 0 <= low < high, and low > 0 if alpha < -1; not alpha = {alpha:g} "
                f"from {low:g} to {high:g}."
            )
        self.alpha, self.low, self.high = float(alpha), low * 1.0, high * 1.0
        super().__init__(jnp.broadcast_shapes(jnp.shape(low), jnp.shape(high)))

    @dist.constraints.dependent_property(is_discrete=False, event_dim=0)  # type: ignore[untyped-decorator]
    def support(self) -> Any:
        return dist.constraints.interval(self.low, self.high)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        return self.icdf(jax.random.uniform(key, sample_shape + self.batch_shape))

    @dist.util.validate_sample  # type: ignore[untyped-decorator]
    def log_prob(self, value: ArrayLike) -> Array:
        return self.alpha * jnp.log(value) + jnp.log((self.alpha + 1) / self._rise(self.high))

    def cdf(self, value: ArrayLike) -> Array:
        return jnp.asarray(self._rise(jnp.clip(value, self.low, self.high)) / self._rise(self.high))

    def icdf(self, q: ArrayLike) -> Array:
        power = self.alpha + 1
        return jnp.power((1 - q) * self.low**power + q * self.high**power, 1 / power)

    def _rise(self, value: Any) -> Any:
        return value ** (self.alpha + 1) - self.low ** (self.alpha + 1)


class Sine(dist.Distribution):  # type: ignore[misc]
    """Density sin(x) / 2 between 0 and pi: the inclination of a source whose axis points anywhere."""

    support = dist.constraints.interval(0.0, np.pi)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        return self.icdf(jax.random.uniform(key, sample_shape))

    @dist.util.validate_sample  # type: ignore[untyped-decorator]
    def log_prob(self, value: ArrayLike) -> Array:
        return jnp.log(jnp.sin(value) / 2)

    def cdf(self, value: ArrayLike) -> Array:
        return (1 - jnp.cos(value)) / 2

    def icdf(self, q: ArrayLike) -> Array:
        return jnp.arccos(1 - 2 * q)


class Cosine(dist.Distribution):  # type: ignore[misc]
    """Density cos(x) / 2 between -pi/2 and pi/2: the declination of an isotropic source."""

    support = dist.constraints.interval(-np.pi / 2, np.pi / 2)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        return self.icdf(jax.random.uniform(key, sample_shape))

    @dist.util.validate_sample  # type: ignore[untyped-decorator]
    def log_prob(self, value: ArrayLike) -> Array:
        return jnp.log(jnp.cos(value) / 2)

    def cdf(self, value: ArrayLike) -> Array:
        return (1 + jnp.sin(value)) / 2

    def icdf(self, q: ArrayLike) -> Array:
        return jnp.arcsin(2 * q - 1)
