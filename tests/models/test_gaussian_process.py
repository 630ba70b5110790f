"""Gaussian-process bursts have the covariance and the hrss that they state."""

import jax
import lal
import lalsimulation
import numpy as np
import pytest
from numpyro.infer import Predictive

from gwodds.models import Box, InputError, gaussian_noise, gaussian_source, make_network
from gwodds.models.white_noise import white_noise_waves

USUAL_SET = [(100, 100, 0.1), (250, 100, 0.1), (1000, 10, 0.1), (1000, 1000, 0.1), (1000, 1000, 0.01)]


@pytest.mark.parametrize(("frequency", "bandwidth", "duration"), [(250, 100, 0.1), (1000, 10, 0.1)])
def test_white_noise_has_the_covariance_of_lal(frequency, bandwidth, duration):
    rng, rate, count = lal.gsl_rng("mt19937", 0), 4096, 600
    frequencies = frequency + bandwidth * np.linspace(-1, 1, 81)
    series = [
        lalsimulation.GenerateBandAndTimeLimitedWhiteNoiseBurst(
            duration, frequency, bandwidth, 0.0, 0.0, 1.0, 1 / rate, rng
        )
        for _ in range(count)
    ]
    samples = np.array([[polarization.data.data for polarization in pair] for pair in series])
    times = float(series[0][0].epoch) + np.arange(samples.shape[-1]) / rate
    samples = samples.reshape(2 * count, -1) / np.sqrt(np.mean(np.sum(samples**2, axis=-1)) / rate)
    angles = 2 * np.pi * np.outer(times, frequencies)
    spectra = (samples @ np.cos(angles) - 1j * (samples @ np.sin(angles))) / rate

    waves = white_noise_waves(frequencies, frequency, bandwidth, duration)
    expected = waves.T @ waves / len(waves)
    scatter = expected.max() / np.sqrt(len(spectra))
    assert np.abs(spectra.T @ spectra.conj() / len(spectra) - expected).max() < 4 * scatter
    assert np.abs(spectra.T @ spectra / len(spectra)).max() < 5 * scatter


@pytest.mark.parametrize("settings", [*USUAL_SET, (1000, 1000, 0.15), (100, 2 / np.pi, 1.0)])
def test_white_noise_has_unit_mean_energy(settings):
    step = 0.25
    waves = white_noise_waves(np.arange(step / 2, settings[0] + 3 * settings[1], step / 2)[::2], *settings)
    if settings[1] > 1:
        assert np.mean(2 * np.sum(waves**2, axis=1) * step) == pytest.approx(1, abs=0.003)
    else:
        assert len(waves) == 1  # the least area is a sine-Gaussian


@pytest.mark.parametrize("settings", [(100, 10, 0.01), (-5, 100, 0.1), (100, -100, -0.1), (1000, 1000, 1)])
def test_an_impossible_white_noise_burst_is_refused(settings):
    with pytest.raises(InputError, match="bandwidth times duration"):
        white_noise_waves([100.0], *settings)


@pytest.mark.parametrize("fixed_phase", [False, True])
def test_hrss_is_the_root_mean_square(fixed_phase):
    network = make_network("H1", duration=0.5, f_max=400, psd="white")

    def model(network):
        waves = Box(100, 228, 1 / 32).waves(network.frequencies)
        place = {"ra": 1.0, "dec": 0.5, "geocent_time": 0.0}
        gaussian_noise(network, gaussian_source(network, waves, fixed_phase=fixed_phase, hrss=1e-18, **place))

    strain = Predictive(model, num_samples=4000)(jax.random.key(0), network)["strain"][:, 0]
    energy = (
        2 * np.mean(np.sum((strain / network.whitening[0, :, None]) ** 2, axis=(1, 2))) / network.duration
    )
    response = np.sum(np.square(network.antenna_patterns(1.0, 0.5, 0.0))) / 2
    assert energy / response / 1e-36 == pytest.approx(1, abs=0.04)
