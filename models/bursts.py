"""Hypotheses of one short gravitational-wave burst in Gaussian noise."""

import numpyro
import numpyro.distributions as dist
from jax import Array

from gwodds.models.network import Network
from gwodds.models.noise import gaussian_noise
from gwodds.models.sources import elliptical_source, polarized_source
from gwodds.models.waveforms import gaussian_pulse_wave, ringdown_wave, sine_gaussian_wave


def sample_sine_gaussian(network: Network) -> Array:
    """A sine-Gaussian of unknown frequency and Q: the shape that signals and glitches share."""
    frequency = numpyro.sample("frequency", dist.Uniform(40.0, 500.0))
    q = numpyro.sample("Q", dist.Uniform(2.0, 30.0))
    return sine_gaussian_wave(network.frequencies, frequency, q)


def sine_gaussian(network: Network) -> None:
    """An elliptically polarised sine-Gaussian."""
    gaussian_noise(network, elliptical_source(network, sample_sine_gaussian(network)))


def gaussian_pulse(network: Network) -> None:
    """A linearly polarised Gaussian pulse."""
    width = numpyro.sample("width", dist.LogUniform(1e-4, 4e-3))
    gaussian_noise(network, polarized_source(network, gaussian_pulse_wave(network.frequencies, width)))


def ringdown(network: Network) -> None:
    """An elliptically polarised damped sinusoid."""
    frequency = numpyro.sample("frequency", dist.Uniform(40.0, 500.0))
    q = numpyro.sample("Q", dist.Uniform(2.0, 20.0))
    gaussian_noise(network, elliptical_source(network, ringdown_wave(network.frequencies, frequency, q)))
