"""Hypotheses of a compact binary in Gaussian noise. Masses are in the detectors' frame."""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist

from gwodds.models.binary_priors import AlignedSpin, UniformComovingVolume, UniformInComponents
from gwodds.models.distributions import PowerLaw, Sine
from gwodds.models.network import Network
from gwodds.models.noise import gaussian_noise
from gwodds.models.ripple import approximant
from gwodds.models.sources import project


def aligned_binary(network: Network, *, waveform: str = "IMRPhenomXAS", f_ref: float = 20.0) -> None:
    """Two black holes whose spins lie along the orbit's axis."""
    chirp_mass = numpyro.sample("chirp_mass", PowerLaw(1, 5.0, 200.0))
    mass_ratio = numpyro.sample("mass_ratio", UniformInComponents(0.125))
    spins = [numpyro.sample(name, AlignedSpin(0.99)) for name in ("chi_1", "chi_2")]
    distance = numpyro.sample("luminosity_distance", UniformComovingVolume(10.0, 15_000.0))
    cosine = jnp.cos(numpyro.sample("theta_jn", Sine()))
    scale = jnp.exp(2j * numpyro.sample("phase", dist.Uniform(0.0, 2 * np.pi))) / distance
    waves = approximant(waveform, float(f_ref))(network, chirp_mass, mass_ratio, *spins)
    gaussian_noise(network, project(network, waves, [scale * (1 + cosine**2) / 2], [-1j * scale * cosine]))
