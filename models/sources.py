"""Turn a waveform into strain in the detectors, by giving it an amplitude, a time and a direction.

Every keyword takes a distribution, which is sampled as a site of that name, or a value.
A waveform is an array over ``network.frequencies``, with its own time origin at zero.
"""

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from jax.typing import ArrayLike

from gwodds.models.distributions import Cosine
from gwodds.models.errors import InputError
from gwodds.models.network import Network
from gwodds.models.priors import Prior, parameter
from gwodds.models.ranges import Checked, Range
from gwodds.models.signal import Signal, Source, Term
from gwodds.models.sky import EARTH_RADIUS_IN_SECONDS

HRSS_RANGE = (1e-23, 1e-20)
_LONGITUDE = Range(-4 * np.pi, 4 * np.pi, "it is in radians, from 0 to 2 pi. Convert degrees or hours.")
_LATITUDE = Range(-1.6, 1.6, "it is in radians, from -pi/2 to pi/2. Convert degrees, or bound the prior.")


def elliptical_source(
    network: Network,
    wave: ArrayLike,
    *,
    hrss: Prior = None,
    ellipticity: Prior = None,
    phase: Prior = None,
    ra: Prior = None,
    dec: Prior = None,
    psi: Prior = None,
    geocent_time: Prior = None,
) -> Signal:
    """``h+ = hrss exp(i phase) wave / sqrt(1 + ellipticity^2)`` and ``hx = -i ellipticity h+``.

    The defaults are hrss log-uniform from 1e-23 to 1e-20, the signed axis ratio uniform from -1 to 1,
    an isotropic sky, uniform angles, and a time uniform within the network's window.
    """
    amplitude = sample_hrss(hrss) * sample_phasor(phase)
    axis_ratio = parameter("ellipticity", dist.Uniform(-1.0, 1.0) if ellipticity is None else ellipticity)
    plus = amplitude / jnp.sqrt(1 + axis_ratio**2)
    cross = -1j * axis_ratio * plus
    return project(network, [wave], [plus], [cross], ra=ra, dec=dec, psi=psi, geocent_time=geocent_time)


def polarized_source(
    network: Network,
    plus: ArrayLike,
    cross: ArrayLike | None = None,
    *,
    hrss: Prior = None,
    ra: Prior = None,
    dec: Prior = None,
    psi: Prior = None,
    geocent_time: Prior = None,
) -> Signal:
    """``h+ = hrss plus`` and ``hx = hrss cross``, with no phase parameter; linear if `cross` is left out.

    The defaults are those of `elliptical_source`.
    """
    waves = [plus] if cross is None else [plus, cross]
    weights = sample_hrss(hrss) * np.eye(2, len(waves))
    return project(network, waves, *weights, ra=ra, dec=dec, psi=psi, geocent_time=geocent_time)


def project(
    network: Network,
    waves: ArrayLike | list[ArrayLike],
    plus: ArrayLike | list[ArrayLike],
    cross: ArrayLike | list[ArrayLike],
    *,
    ra: Prior = None,
    dec: Prior = None,
    psi: Prior = None,
    geocent_time: Prior = None,
) -> Signal:
    """The general source: ``h+ = sum_k plus[k] waves[k]`` and ``hx = sum_k cross[k] waves[k]``."""
    basis = as_basis(network, waves)
    ra = Checked().sample("ra", dist.Uniform(0.0, 2 * np.pi) if ra is None else ra, _LONGITUDE)
    dec = Checked().sample("dec", Cosine() if dec is None else dec, _LATITUDE)
    psi = parameter("psi", dist.Uniform(0.0, np.pi) if psi is None else psi)
    time = _time("geocent_time", geocent_time, network.window)
    f_plus, f_cross = network.antenna_patterns(ra, dec, psi, time)
    coefficient = jnp.outer(f_plus, jnp.asarray(plus)) + jnp.outer(f_cross, jnp.asarray(cross))
    if coefficient.shape[1] != len(basis):
        raise InputError(f"{len(basis)} waves need {len(basis)} coefficients, not {coefficient.shape[1]}.")
    everywhere = tuple(range(len(network.names)))
    arrival = time + network.delays(ra, dec, time)
    polarizations = jnp.stack([jnp.asarray(plus, complex), jnp.asarray(cross, complex)])
    source = Source(polarizations, jnp.stack([f_plus, f_cross]), time)
    term = Term("signal", everywhere, False, basis, coefficient.astype(complex), arrival, source=source)
    return Signal((term,))


def detector_source(
    network: Network,
    detector: str,
    wave: ArrayLike,
    *,
    hrss: Prior = None,
    phase: Prior = None,
    peak_time: Prior = None,
) -> Signal:
    """A glitch: the strain ``hrss exp(i phase) wave`` in one detector alone.

    By default it can be as loud as a signal and come at any time that a signal can reach the detector.
    Otherwise a glitch that only the signal hypothesis could reach would be called a signal.
    """
    if detector not in network.names:
        raise InputError(f"Detector {detector} is not among {', '.join(network.names)}.")
    coefficient = (sample_hrss(hrss) * sample_phasor(phase)).reshape(1, 1)
    arrival = _time("peak_time", peak_time, network.window + EARTH_RADIUS_IN_SECONDS).reshape(1)
    where = (network.names.index(detector),)
    return Signal((Term(detector, where, True, as_basis(network, [wave]), coefficient, arrival),))


def sample_hrss(prior: Prior) -> Array:
    return parameter("hrss", dist.LogUniform(*HRSS_RANGE) if prior is None else prior)


def sample_phasor(prior: Prior) -> Array:
    return jnp.exp(1j * parameter("phase", dist.Uniform(0.0, 2 * np.pi) if prior is None else prior))


def _time(name: str, prior: Prior, half_width: float) -> Array:
    return parameter(name, dist.Uniform(-half_width, half_width) if prior is None else prior)


def as_basis(network: Network, waves: ArrayLike | list[ArrayLike]) -> Array:
    basis = jnp.asarray(waves)
    if basis.ndim != 2 or basis.shape[1] != len(network.bins):
        raise InputError(
            f"A waveform needs one value for each of network.frequencies, shape ({len(network.bins)},), "
            f"not {basis.shape[1:]}."
        )
    return basis.astype(jnp.result_type(basis, np.float64))
