"""Redshift and distance, in Mpc, in the flat universe of Planck 2015 (arXiv:1502.01589, table 4)."""

from functools import cache
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.polynomial import Chebyshev

from gwodds.models.polynomials import polynomial_through

FARTHEST = 2.5e5  # a luminosity distance, at a redshift near 21

_HUBBLE_DISTANCE = 299_792.458 / 67.74
_MATTER, _PHOTONS = 0.3075, 5.389e-5
_NEUTRINO_MASS = 357.91  # 0.06 eV for one kind of the three, over their temperature today
_HORIZON = 14_450.0  # about where the comoving distance tends: what is left to it falls smoothly in the log
_HIGHEST_REDSHIFT, _DEGREE = 22.0, 26


def redshift(luminosity_distance: Any) -> Any:
    """The redshift at a luminosity distance of up to `FARTHEST`."""
    arrays = jnp if isinstance(luminosity_distance, Array) else np  # a prior's bounds need no compiling
    x = arrays.log1p(luminosity_distance / _HUBBLE_DISTANCE)
    return arrays.expm1(x * _fits()[0](x))


def comoving_distance(luminosity_distance: Any) -> Any:
    return luminosity_distance / (1 + redshift(luminosity_distance))


def luminosity_distance(comoving: Any) -> Array:
    """The inverse of `comoving_distance`."""
    x = -jnp.log1p(-comoving / _HORIZON)
    return jnp.asarray(comoving * jnp.exp(x * _fits()[1](x)))


def _radiation(stretch: Any) -> Any:
    """Photons and neutrinos (Komatsu et al., arXiv:1001.4538, eq. 26), where 1 + z is `stretch`."""
    massive = (1 + (0.3173 * _NEUTRINO_MASS / stretch) ** 1.83) ** (1 / 1.83)
    return _PHOTONS * (1 + 0.22710731766 * 3.046 / 3 * (2 + massive)) * stretch**4


@cache
def _fits() -> list[Any]:
    """ln(1 + z) / x as a polynomial in x, for the x of `redshift` and that of `luminosity_distance`."""

    def step(log_stretch: Any) -> Any:
        stretch = np.exp(log_stretch)
        density = _MATTER * (stretch**3 - 1) + _radiation(stretch) - _radiation(1.0) + 1
        return _HUBBLE_DISTANCE * stretch / np.sqrt(density)

    top = np.log1p(_HIGHEST_REDSHIFT)
    log_stretch = top * np.sin(np.linspace(0.01, np.pi / 2, 200)) ** 2
    comoving = Chebyshev.interpolate(step, 60, [0, top]).integ(lbnd=0)(log_stretch)
    scales = np.log1p(comoving * np.exp(log_stretch) / _HUBBLE_DISTANCE), -np.log1p(-comoving / _HORIZON)
    return [polynomial_through(x, log_stretch / x, _DEGREE) for x in scales]
