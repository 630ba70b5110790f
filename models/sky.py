"""How a plane wave from a direction on the sky reaches each detector, in LAL's conventions."""

import warnings

import erfa
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

SPEED_OF_LIGHT = 299_792_458.0  # m/s
EARTH_RADIUS_IN_SECONDS = 6_378_137.0 / SPEED_OF_LIGHT
SIDEREAL_RATE = 7.292115855306589e-5  # rad/s

_GPS_EPOCH_JULIAN_DATE = 2444244.5
_TAI_MINUS_GPS = 19.0


def sidereal_time(gps: float) -> float:
    """Greenwich mean sidereal time in radians, taking UT1 to be UTC as LAL does."""
    days, seconds = divmod(gps + _TAI_MINUS_GPS, 86400.0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", erfa.ErfaWarning)  # future dates may gain a leap second
        ut1 = erfa.utcut1(*erfa.taiutc(_GPS_EPOCH_JULIAN_DATE + days, seconds / 86400.0), 0.0)
    return float(erfa.gmst82(*ut1))


def delays(positions: ArrayLike, longitude: ArrayLike, dec: ArrayLike) -> Array:
    """Arrival time at `positions` [detector, 3] (metres) less that at the Earth's centre, in seconds.

    `longitude` is the source's right ascension less the sidereal time.
    """
    cos_dec = jnp.cos(dec)
    towards = jnp.stack([cos_dec * jnp.cos(longitude), cos_dec * jnp.sin(longitude), jnp.sin(dec)])
    return -jnp.sum(positions * towards, axis=-1) / SPEED_OF_LIGHT


def antenna_patterns(
    tensors: ArrayLike, longitude: ArrayLike, dec: ArrayLike, psi: ArrayLike
) -> tuple[Array, Array]:
    """F+ and Fx for response `tensors` [detector, 3, 3] (Anderson et al., gr-qc/0008066, appendix B)."""
    cos_lon, sin_lon, sin_dec = jnp.cos(longitude), jnp.sin(longitude), jnp.sin(dec)
    west = jnp.stack([sin_lon, -cos_lon, jnp.zeros_like(cos_lon)])
    north = jnp.stack([-sin_dec * cos_lon, -sin_dec * sin_lon, jnp.cos(dec)])
    plus = jnp.sum(tensors * (jnp.outer(west, west) - jnp.outer(north, north)), axis=(-2, -1))
    cross = 2 * jnp.sum(tensors * jnp.outer(west, north), axis=(-2, -1))
    cos, sin = jnp.cos(2 * psi), jnp.sin(2 * psi)
    return cos * plus + sin * cross, cos * cross - sin * plus
