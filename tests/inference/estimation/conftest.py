from types import SimpleNamespace

import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest

import gwodds
from gwodds.models import gaussian_noise, sine_gaussian_wave


@pytest.fixture(scope="session")
def burst(small_network, small_burst):
    """A loud sine-Gaussian whose `ra` and `psi` lie by the seams of their ranges."""
    values = {"hrss": 2e-22, "ra": 0.01, "psi": 3.13, "ellipticity": 0.4, "frequency": 140.0, "Q": 7.0}
    trial = gwodds.simulate(small_burst, small_network, seed=3, values=values)
    return SimpleNamespace(
        model=small_burst, data=trial[0], truth=trial.truth(), result=gwodds.infer(small_burst, trial[0])
    )


@pytest.fixture(scope="session")
def linear(small_network):
    """The lecture's apparatus as strain: a known wave of unknown amplitude, measured as 5 +- 1."""
    wave = np.tile(sine_gaussian_wave(small_network.frequencies, 150.0, 5.0), (2, 1))
    wave = wave / np.linalg.norm(wave * small_network.whitening)

    def model(network):
        gaussian_noise(network, numpyro.sample("amplitude", dist.Uniform(0.0, 20.0)) * wave)

    def measured(x):
        unit = wave * small_network.whitening
        noise = gwodds.simulate(gaussian_noise, small_network)[0].whitened
        return gwodds.Data(small_network, noise + (x - np.vdot(unit, noise).real) * unit)

    return SimpleNamespace(model=model, wave=wave, measured=measured)
