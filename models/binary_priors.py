"""Priors of compact binaries: on the mass ratio, on an aligned spin, and on the distance."""

from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from scipy.special import hyp2f1

from gwodds.models import cosmology
from gwodds.models.errors import InputError
from gwodds.models.polynomials import polynomial_through

_TINY = 1e-300


class Bounded(dist.Distribution):  # type: ignore[misc]
    """A scalar distribution from `low` to `high`, which is drawn by its ``icdf``."""

    arg_constraints = dict.fromkeys(("low", "high"), dist.constraints.real)

    def __init__(self, low: Any, high: Any) -> None:
        self.low, self.high = low * 1.0, high * 1.0
        super().__init__()

    @dist.constraints.dependent_property(is_discrete=False, event_dim=0)  # type: ignore[untyped-decorator]
    def support(self) -> Any:
        return dist.constraints.interval(self.low, self.high)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Any:
        return self.icdf(jax.random.uniform(key, sample_shape))


class _UniformIn(Bounded):
    """Uniform in `measure`, a monotonic function of the value."""

    def measure(self, value: Any) -> Any:
        raise NotImplementedError

    def value_at(self, measure: Any) -> Any:
        raise NotImplementedError

    @dist.util.validate_sample  # type: ignore[untyped-decorator]
    def log_prob(self, value: Any) -> Array:
        value = jnp.asarray(value, float)
        slope = jax.jvp(self.measure, (value,), (jnp.ones_like(value),))[1]
        first, last = self._ends()
        return jnp.log(slope / (last - first))

    def cdf(self, value: Any) -> Array:
        first, last = self._ends()
        return jnp.asarray((self.measure(jnp.clip(value, self.low, self.high)) - first) / (last - first))

    def icdf(self, q: Any) -> Array:
        first, last = self._ends()
        return jnp.clip(self.value_at(first + q * (last - first)), self.low, self.high)

    def _ends(self) -> tuple[Any, Any]:
        return self.measure(self.low), self.measure(self.high)


class UniformInComponents(_UniformIn):
    """The mass ratio q from `low` to `high`, with density in proportion to (1 + q)^(2/5) q^(-6/5).

    With ``PowerLaw(1, ...)`` on the chirp mass, the prior is uniform in the two masses.
    """

    def __init__(self, low: float, high: float = 1.0) -> None:
        if not 0 < low < high <= 1:
            raise InputError(
                f"UniformInComponents is a prior on the mass ratio, lighter over heavier, and needs "
                f"0 < low < high <= 1; not {low:g} to {high:g}. The chirp mass takes PowerLaw(1, low, high)."
            )
        super().__init__(low, high)

    def measure(self, value: Any) -> Any:
        return value**-0.2 * _ratio_fits()[0](value)

    def value_at(self, measure: Any) -> Any:
        nearly = measure**-5.0
        return nearly * _ratio_fits()[1](nearly)


@cache
def _ratio_fits() -> tuple[Any, Any]:
    q = np.sin(np.linspace(0, np.pi / 2, 64)) ** 2
    factor = hyp2f1(-0.4, -0.2, 0.8, -q)  # the density's integral is -5 q^(-1/5) times this
    return polynomial_through(q, factor, 12), polynomial_through(q / factor**5, factor**5, 14)


class UniformComovingVolume(_UniformIn):
    """The luminosity distance, from `low` to `high` Mpc, of sources that fill comoving space evenly."""

    def __init__(self, low: float, high: float) -> None:
        if not 0 <= low < high <= cosmology.FARTHEST:
            raise InputError(
                f"UniformComovingVolume needs 0 <= low < high <= {cosmology.FARTHEST:g} Mpc, "
                f"not {low:g} to {high:g}."
            )
        super().__init__(low, high)

    def measure(self, value: Any) -> Any:
        return cosmology.comoving_distance(value) ** 3

    def value_at(self, measure: Any) -> Array:
        return cosmology.luminosity_distance(jnp.cbrt(measure))


class AlignedSpin(Bounded):
    """The part along the orbit's axis of a spin that points anywhere, with a size uniform up to `high`.

    The density is ln(high / |chi|) / (2 high).
    """

    def __init__(self, high: float = 0.99) -> None:
        if not 0 < high <= 1:
            raise InputError(f"AlignedSpin takes the largest spin, above 0 and at most 1, not {high:g}.")
        super().__init__(-high, high)

    @dist.util.validate_sample  # type: ignore[untyped-decorator]
    def log_prob(self, value: Any) -> Array:
        return jnp.log(self._depth(value) / (2 * self.high))

    def cdf(self, value: Any) -> Array:
        value = jnp.clip(value, self.low, self.high)
        return jnp.asarray(0.5 + value / (2 * self.high) * (1 + self._depth(value)))

    def icdf(self, q: Any) -> Array:
        # Solve depth - ln(1 + depth) = target, by Newton's method from the series at small depth.
        target = -jnp.log(jnp.clip(jnp.abs(2 * q - 1), _TINY, 1 - 1e-15))
        depth = jnp.sqrt(2 * target) + 2 * target / 3
        for _ in range(3):
            depth -= (depth - jnp.log1p(depth) - target) * (1 + 1 / depth)
        return jnp.asarray((2 * q - 1) * self.high / (1 + depth))

    def _depth(self, value: Any) -> Array:
        return -jnp.log(jnp.clip(jnp.abs(value) / self.high, _TINY, 1))
