"""Populations of bursts for Monte-Carlo studies: the usual handful, and physical ones."""

import math
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist

from gwodds.models.distributions import Choice, PowerLaw
from gwodds.models.errors import InputError
from gwodds.models.network import Network
from gwodds.models.noise import gaussian_noise
from gwodds.models.physical import hrss_at_1_mpc, mean_gain, physical_source
from gwodds.models.shapes import Shape, Shapes, as_shapes, joint_span, sample_shape
from gwodds.models.sources import elliptical_source, polarized_source
from gwodds.models.waveform_table import Waveform
from gwodds.models.waveforms import sine_gaussian_rms_frequency, sine_gaussian_wave

_HANDFUL = ("SG100Q9", "SG153Q9", "SG235Q9", "SG235Q3", "GA1")
_ENERGY = 1e-4  # solar masses
_FARTHEST = 50.0  # Mpc, at that energy
_FAINTEST_HRSS = 1.6e-23  # where design sensitivity finds next to nothing


def handful(
    network: Network,
    *,
    waveforms: Shapes = _HANDFUL,
    weights: Sequence[float] | None = None,
    elliptical: bool = False,
) -> None:
    """One of a handful of waveforms, at one of a handful of amplitudes, anywhere on the sky.

    Each is a name, such as ``"SG235Q9"``, or a `Waveform`. It is injected as it stands, unless `elliptical`
    gives it a random phase and ellipticity.
    """
    shapes = as_shapes(waveforms)
    _, waves = sample_shape(network, shapes, weights)
    if elliptical and len(waves) > 1:
        raise InputError("A waveform with its own hx cannot be made elliptical. Give h+ alone.")
    source = elliptical_source if elliptical else polarized_source
    signal = source(network, *waves, hrss=Choice([2.5e-23, 5e-23, 1e-22]))
    gaussian_noise(network, signal.spanning(*joint_span(shapes)))


def physical_burst(network: Network, *, energy: float = _ENERGY) -> None:
    """Rotating sources, spread through space, that radiate `energy` solar masses as a sine-Gaussian."""
    _rotating_burst(network, energy, PowerLaw(2, 0.0, _FARTHEST * math.sqrt(_checked(energy) / _ENERGY)))


def galactic_burst(network: Network, *, energy: float = 1e-11) -> None:
    """`physical_burst`, with the distances of a disc of radius 20 kpc."""
    _rotating_burst(network, _checked(energy), PowerLaw(1, 0.0, 0.02))


def physical_waveforms(
    network: Network,
    *,
    waveforms: Shapes = _HANDFUL,
    weights: Sequence[float] | None = None,
    energy: float | None = None,
    emission: str = "isotropic",
) -> None:
    """The waveforms of `handful`, from sources spread through space: see `physical_source`.

    Each radiates `energy` solar masses. Without that, a table keeps its own amplitude, as seen from its
    loudest side, and a named shape radiates 1e-4.
    """
    shapes = as_shapes(waveforms)
    strengths = np.array([_strength(shape, energy, emission) for shape in shapes])
    index, waves = sample_shape(network, shapes, weights)
    distance = PowerLaw(2, 0.0, float(strengths.max()) / _FAINTEST_HRSS)
    strength = jnp.asarray(strengths)[index]
    signal = physical_source(network, waves, strength, luminosity_distance=distance, emission=emission)
    gaussian_noise(network, signal.spanning(*joint_span(shapes)))


def _rotating_burst(network: Network, energy: float, distance: PowerLaw) -> None:
    frequency = numpyro.sample("frequency", dist.Uniform(80.0, 200.0))
    q = numpyro.sample("Q", dist.Uniform(3.0, 15.0))
    wave = sine_gaussian_wave(network.frequencies, frequency, q)
    strength = hrss_at_1_mpc(energy, sine_gaussian_rms_frequency(frequency, q))
    gaussian_noise(network, physical_source(network, wave, strength, luminosity_distance=distance))


def _strength(shape: Shape, energy: float | None, emission: str) -> object:
    if energy is None and shape.strength is not None:
        return shape.strength * mean_gain(emission)
    if energy is None and isinstance(shape, Waveform):
        raise InputError(
            f"{shape.name} has a shape but no amplitude. State its `units` or `distance`, or an `energy`."
        )
    return hrss_at_1_mpc(_ENERGY if energy is None else _checked(energy), shape.rms_frequency)


def _checked(energy: float) -> float:
    if not (isinstance(energy, int | float) and 0 < energy < 1e12):
        raise InputError(f"The energy is a positive number of solar masses, such as 1e-4, not {energy!r}.")
    return energy
