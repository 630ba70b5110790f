"""The parameters that follow from a binary's own, recorded as deterministic sites."""

from collections.abc import Mapping

import jax.numpy as jnp
import numpyro
from jax import Array

from gwodds.models.cosmology import redshift
from gwodds.models.orbits import component_masses


def record_derived(
    chirp_mass: Array, q: Array, distance: Array, spins: Mapping[str, Array], tides: Mapping[str, Array]
) -> tuple[Array, Array]:
    """Record them, and return the two spins' parts along the orbit's axis."""
    mass_1, mass_2 = component_masses(chirp_mass, q)
    derived = {"mass_1": mass_1, "mass_2": mass_2, "total_mass": mass_1 + mass_2}
    z = redshift(distance)
    for name, mass in {"chirp_mass": chirp_mass, **derived}.items():
        derived[f"{name}_source"] = mass / (1 + z)
    derived["redshift"] = z

    if "chi_1" in spins:
        chi_1, chi_2 = spins["chi_1"], spins["chi_2"]
    else:
        chi_1, chi_2 = (spins[f"a_{body}"] * jnp.cos(spins[f"tilt_{body}"]) for body in "12")
        flat_1, flat_2 = (jnp.abs(spins[f"a_{body}"] * jnp.sin(spins[f"tilt_{body}"])) for body in "12")
        derived["chi_p"] = jnp.maximum(flat_1, q * (4 * q + 3) / (4 + 3 * q) * flat_2)  # arXiv:1408.1810
    derived["chi_eff"] = (chi_1 + q * chi_2) / (1 + q)
    if tides:  # arXiv:0709.1915
        weighted = (1 + 12 * q) * tides.get("lambda_1", 0.0) + (q + 12) * q**4 * tides["lambda_2"]
        derived["lambda_tilde"] = 16 / 13 * weighted / (1 + q) ** 5
    for name, value in derived.items():
        numpyro.deterministic(name, value)
    return chi_1, chi_2
