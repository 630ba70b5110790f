"""A binary's masses, spins and harmonics, in LAL's conventions. Masses are in solar masses."""

from math import factorial, pi, sqrt
from typing import Any

import jax.numpy as jnp
from jax import Array

SOLAR_MASS_IN_SECONDS = 4.925490947641267e-06
#: Half the (2, 2) harmonic seen face-on: the unit of `mode_polarizations`.
FACE_ON = sqrt(5 / (16 * pi))

_NO_SPIN = 1e-7


def component_masses(chirp_mass: Any, mass_ratio: Any) -> tuple[Any, Any]:
    heavier = chirp_mass * (1 + mass_ratio) ** 0.2 * mass_ratio**-0.6
    return heavier, mass_ratio * heavier


def chirp_mass_of(mass_1: Any, mass_2: Any) -> Any:
    return (mass_1 * mass_2) ** 0.6 / (mass_1 + mass_2) ** 0.2


def spin_components(
    chirp_mass: Any, mass_ratio: Any, f_ref: float, *angles: Any
) -> tuple[Array, list[Array], list[Array]]:
    """The orbit's inclination and each spin's (x, y, z), at `f_ref` and at zero phase.

    `angles` are a_1, a_2, tilt_1, tilt_2, phi_12, phi_jl and theta_jn. The result is that of LAL's
    SimInspiralTransformPrecessingNewInitialConditions, with its six rotations multiplied out.
    """
    a_1, a_2, tilt_1, tilt_2, phi_12, phi_jl, theta_jn = angles
    eta, squared = mass_ratio / (1 + mass_ratio) ** 2, mass_ratio**2
    speed = jnp.cbrt(pi * chirp_mass * eta**-0.6 * SOLAR_MASS_IN_SECONDS * f_ref)
    flat_1, flat_2 = a_1 * jnp.sin(tilt_1), a_2 * jnp.sin(tilt_2)
    # Precession angles turn rounding, such as that of sin(pi), into noise; and they need some spin to follow.
    flat_1, flat_2 = (jnp.where(jnp.abs(flat) < _NO_SPIN, 0.0, flat) for flat in (flat_1, flat_2))
    flat_1 = jnp.where(a_1 + a_2 < _NO_SPIN, _NO_SPIN, flat_1)
    chi_1, chi_2 = a_1 * jnp.cos(tilt_1), a_2 * jnp.cos(tilt_2)

    # The total angular momentum over mass_1 squared, with the orbit's along z and the first spin above x.
    j_x, j_y = flat_1 + squared * flat_2 * jnp.cos(phi_12), squared * flat_2 * jnp.sin(phi_12)
    j_z = mass_ratio / speed * (1 + speed**2 * (1.5 + eta / 6)) + chi_1 + squared * chi_2
    opening = jnp.arctan2(jnp.hypot(j_x, j_y), j_z)

    # The line of sight, with the orbit's angular momentum along z and the total above x.
    across, along = -jnp.sin(theta_jn) * jnp.sin(phi_jl), jnp.cos(theta_jn)
    n_x, n_y = across * jnp.cos(opening) + along * jnp.sin(opening), -jnp.sin(theta_jn) * jnp.cos(phi_jl)
    n_z = along * jnp.cos(opening) - across * jnp.sin(opening)

    azimuth = pi / 2 - jnp.arctan2(n_y, n_x) - jnp.arctan2(j_y, j_x)
    first = [flat_1 * jnp.cos(azimuth), flat_1 * jnp.sin(azimuth), chi_1]
    second = [flat_2 * jnp.cos(azimuth + phi_12), flat_2 * jnp.sin(azimuth + phi_12), chi_2]
    return jnp.arctan2(jnp.hypot(n_x, n_y), n_z), first, second


def mode_polarizations(degree: int, order: int, inclination: Any) -> tuple[Array, Array]:
    """What the modes (l, +-m) of a binary that does not precess give to h+ and hx.

    For (2, 2) that is (1 + cos^2) / 2 and -i cos of the inclination.
    """
    one, mirrored = (_harmonic(degree, m, inclination) / (2 * FACE_ON) for m in (order, -order))
    mirrored *= (-1) ** degree
    return one + mirrored, -1j * (one - mirrored)


def _harmonic(degree: int, m: int, theta: Any) -> Any:
    """The spherical harmonic of spin weight -2 at zero azimuth (Ajith et al., arXiv:0709.0093)."""
    cos, sin = jnp.cos(theta / 2), jnp.sin(theta / 2)
    top = factorial(degree + m) * factorial(degree - m) * factorial(degree + 2) * factorial(degree - 2)
    return sqrt(top * (2 * degree + 1) / (4 * pi)) * sum(
        (-1) ** k
        / (factorial(degree + m - k) * factorial(degree - 2 - k) * factorial(k) * factorial(k + 2 - m))
        * cos ** (2 * degree + m - 2 - 2 * k)
        * sin ** (2 * k + 2 - m)
        for k in range(max(0, m - 2), min(degree + m, degree - 2) + 1)
    )
