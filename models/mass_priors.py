"""Priors on the two masses, restated on the chirp mass and the mass ratio, which are what data measure."""

from functools import lru_cache
from numbers import Real
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array

from gwodds.models.binary_priors import Bounded
from gwodds.models.errors import InputError
from gwodds.models.orbits import chirp_mass_of, component_masses
from gwodds.models.priors import Prior
from gwodds.models.ranges import Extent, extent

_CHIRP_MASSES = 1025
_STEPS = np.linspace(0, 1, 129) ** 2  # through the mass ratios: their density is steepest at the low end


class Tabulated(Bounded):
    """A density that follows the straight lines through `heights` at rising `nodes`: a part of `masses`."""

    pytree_data_fields = ("nodes", "heights", "below")
    pytree_aux_fields = ("extent", "masses")

    def __init__(self, nodes: Any, heights: Any, reach: Extent, masses: "ComponentMasses") -> None:
        areas = jnp.cumsum(jnp.diff(nodes) * (heights[1:] + heights[:-1]) / 2)
        self.nodes, self.heights = jnp.asarray(nodes), heights / areas[-1]
        self.below, self.extent, self.masses = jnp.append(0.0, areas / areas[-1]), reach, masses
        super().__init__(nodes[0], nodes[-1])

    @dist.util.validate_sample  # type: ignore[untyped-decorator]
    def log_prob(self, value: Any) -> Array:
        return jnp.log(jnp.interp(value, self.nodes, self.heights, 0.0, 0.0))

    def cdf(self, value: Any) -> Array:
        value = jnp.clip(value, self.low, self.high)
        start, below, height, slope = self._cell(self.nodes, value)
        return jnp.asarray(below + (value - start) * (height + slope * (value - start) / 2))

    def icdf(self, q: Any) -> Array:
        start, below, height, slope = self._cell(self.below, q)
        there = jnp.sqrt(jnp.maximum(height**2 + 2 * slope * (q - below), 1e-300))
        return jnp.minimum(start + 2 * (q - below) / (height + there), self.high)

    def _cell(self, edges: Array, value: Any) -> tuple[Array, Array, Array, Array]:
        index = jnp.searchsorted(edges[1:-1], value, side="right", method="scan_unrolled")
        start, height = self.nodes[index], self.heights[index]
        slope = (self.heights[index + 1] - height) / (self.nodes[index + 1] - start)
        return start, self.below[index], height, slope


class ComponentMasses:
    """The product of priors on mass_1 and mass_2, where mass_1 is the heavier, normalised again."""

    def __init__(self, first: Any, second: Any) -> None:
        (low_1, high_1), (low_2, high_2) = _reach("mass_1", first), _reach("mass_2", second)
        if low_2 >= high_1:
            raise InputError("mass_1 is the heavier, but its prior lies below that of mass_2. Swap them.")
        low_1, high_2 = max(low_1, low_2), min(high_1, high_2)
        self.heavier, self.lighter = (low_1, high_1), (low_2, high_2)
        self.reach: Extent = chirp_mass_of(low_1, low_2), chirp_mass_of(high_1, high_2)
        nodes = np.geomspace(*self.reach, _CHIRP_MASSES)

        @jax.jit
        def tabulate(chirp_mass: Array) -> tuple[Array, Array]:
            ratios = jax.vmap(self._ratios)(chirp_mass)
            mass_1, mass_2 = component_masses(chirp_mass[:, None], ratios)
            mass_1, mass_2 = jnp.clip(mass_1, low_1, high_1), jnp.clip(mass_2, low_2, high_2)
            jacobian = mass_1**2 / chirp_mass[:, None]
            density = jnp.exp(first.log_prob(mass_1) + second.log_prob(mass_2)) * jacobian + 1e-150
            return jnp.trapezoid(density, ratios), density / jnp.trapezoid(density, _STEPS)[:, None]

        with jax.core.eval_context():
            marginal, self._rows = jax.device_get(tabulate(nodes))
        if not np.isfinite(self._rows).all():
            raise InputError("The priors of mass_1 and mass_2 need finite densities, at their ends too.")
        self._marginal = nodes, marginal

    def chirp_mass(self) -> Tabulated:
        return Tabulated(*self._marginal, self.reach, self)

    def mass_ratio(self, chirp_mass: Array) -> Tabulated:
        """The prior given the chirp mass."""
        place = jnp.log(chirp_mass / self.reach[0]) / np.log(self.reach[1] / self.reach[0])
        place = jnp.clip(place, 0, 1 - 1e-12) * (_CHIRP_MASSES - 1)
        one, other = jax.lax.dynamic_slice_in_dim(jnp.asarray(self._rows), place.astype(int), 2)
        reach = self.lighter[0] / self.heavier[1], min(self.lighter[1] / self.heavier[0], 1.0)
        return Tabulated(self._ratios(chirp_mass), one + place % 1 * (other - one), reach, self)

    def _ratios(self, chirp_mass: Array) -> Array:
        """Nodes through the mass ratios that keep both masses within their priors."""
        ratio = _companion(chirp_mass / np.array([*self.heavier, *self.lighter]))
        high = jnp.minimum(jnp.minimum(ratio[0], 1 / ratio[3]), 1.0)
        low = jnp.minimum(jnp.maximum(ratio[1], 1 / ratio[2]), high - 1e-9)
        return low + (high - low) * _STEPS


def _companion(share: Array) -> Array:
    """The other mass over this one, x, given the chirp mass over this one: x^3 / (1 + x) = share^5."""
    target = 5 * jnp.log(share)
    log_x = target / 2.5
    for _ in range(4):
        log_x -= (3 * log_x - jax.nn.softplus(log_x) - target) / (3 - jax.nn.sigmoid(log_x))
    return jnp.exp(log_x)


def _reach(name: str, prior: Prior) -> Extent:
    reach = extent(prior) if isinstance(prior, dist.Distribution) and not prior.is_discrete else None
    if reach is None or reach[0] == reach[1]:
        raise InputError(
            "mass_1 and mass_2 take two numbers, or two continuous distributions. For anything else, set "
            "chirp_mass and mass_ratio."
        )
    if not 0 < reach[0] < reach[1] < np.inf:
        raise InputError(
            f"The prior of {name} reaches from {reach[0]:g} to {reach[1]:g}, but a mass is positive and "
            "finite. Bound it, as in TruncatedNormal(1.35, 0.15, low=1, high=2)."
        )
    return reach


joint_prior = lru_cache(maxsize=8)(ComponentMasses)


def restated(chirp_mass: Array | None, mass_1: Prior, mass_2: Prior) -> Prior:
    """The prior of the chirp mass or, given that, of the mass ratio."""
    if not all(isinstance(mass, Real) for mass in (mass_1, mass_2)):
        for name, prior in (("mass_1", mass_1), ("mass_2", mass_2)):
            _reach(name, prior)
        joint = joint_prior(mass_1, mass_2)
        return joint.chirp_mass() if chirp_mass is None else joint.mass_ratio(chirp_mass)
    if not 0 < mass_2 <= mass_1 < np.inf:
        raise InputError(f"The masses need mass_1 >= mass_2 > 0, not {mass_1:g} and {mass_2:g}.")
    return chirp_mass_of(mass_1, mass_2) if chirp_mass is None else mass_2 / mass_1
