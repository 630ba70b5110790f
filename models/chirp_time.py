"""How long a binary's signal lasts in a network's band, without computing its waveform."""

from collections.abc import Collection
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gwodds.models.network import Network
from gwodds.models.orbits import SOLAR_MASS_IN_SECONDS

LEFT_OUT = 1e-3  # of the squared SNR

_CELLS = 256
_MERGER = 0.03  # frequency times mass, up to which every binary's spectrum is near f^(-7/3) or above it
_BEFORE, _AFTER = 150.0, 150.0  # masses: the plunge that the series misses, and the ringdown


def signal_span(
    network: Network, chirp_mass: Any, mass_ratio: Any, chi_1: Any, chi_2: Any, orders: Collection[int] = (2,)
) -> tuple[Array, Array]:
    """Seconds from the merger between which all of the squared SNR lies, but for about `LEFT_OUT`.

    `orders` are the m of the waveform's harmonics: a higher one enters the band earlier.
    """
    eta = mass_ratio / (1 + mass_ratio) ** 2
    mass = chirp_mass * eta**-0.6 * SOLAR_MASS_IN_SECONDS
    edges, gathered = _gathered(network)
    allowed = LEFT_OUT * jnp.interp(_MERGER / mass, edges, gathered)
    lowest = _passing(allowed, edges, gathered)
    speed = jnp.cbrt(np.pi * mass * lowest)
    # Each harmonic's power over the dominant one's at the same frequency, over all directions.
    powers = {3: 0.79 * (1 - 4 * eta) * speed**2, 4: 0.56 * (1 - 3 * eta) ** 2 * speed**4}
    for order in set(orders) & set(powers):
        share = allowed / (powers[order] + 1e-12)
        lowest = jnp.minimum(lowest, 2 / order * _passing(share, edges, gathered))
    return -mass * (_chirp_time(mass * lowest, mass_ratio, chi_1, chi_2) + _BEFORE), mass * _AFTER


def _gathered(network: Network) -> tuple[Any, Array]:
    """Rising frequencies, and an inspiral's squared SNR below each, up to a factor."""
    bins = network.bins
    ends = np.unique(np.geomspace(bins.start, bins.stop, _CELLS).round().astype(int))
    cell = np.repeat(np.arange(1, len(ends)), np.diff(ends))
    power = jnp.sum(jnp.square(network.whitening), axis=0) * network.frequencies ** (-7 / 3)
    return ends / network.duration, jnp.cumsum(jax.ops.segment_sum(power, cell, len(ends), True))


def _passing(level: Array, edges: Any, gathered: Array) -> Array:
    return jnp.interp(level / gathered[-1], gathered / gathered[-1], edges)


def _chirp_time(frequency: Array, mass_ratio: Any, chi_1: Any, chi_2: Any) -> Array:
    """To second post-Newtonian order, in units of the mass (Poisson and Will, gr-qc/9502040, eq. 3.3)."""
    eta, speed = mass_ratio / (1 + mass_ratio) ** 2, jnp.cbrt(np.pi * frequency)
    spin_orbit = 113 / 12 * (chi_1 + mass_ratio * chi_2) / (1 + mass_ratio) - 19 / 6 * eta * (chi_1 + chi_2)
    series = (
        1
        + (743 / 252 + 11 / 3 * eta) * speed**2
        - 8 / 5 * (4 * np.pi - spin_orbit) * speed**3
        + (3058673 / 508032 + 5429 / 504 * eta + 617 / 72 * eta**2) * speed**4
    )
    return jnp.asarray(5 / (256 * eta) * speed**-8 * jnp.maximum(series, 0))
