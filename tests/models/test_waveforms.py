"""A model's errors of convention cancel between simulating and inferring, so these tests look outside."""

import lal
import lalsimulation
import numpy as np
import pytest
from numpyro import handlers

from gwodds import models
from gwodds.models.data import to_time_domain
from gwodds.models.noise import GaussianStrain

RATE = 16384
WHERE = {"ra": 2.1, "dec": -0.4, "psi": 0.9, "geocent_time": 0.0231}


def strain_site(model, network, values):
    return handlers.trace(handlers.seed(handlers.condition(model, values), 0)).get_trace(network)["strain"][
        "fn"
    ]


def injected_by_lal(network, plus, cross):
    """LAL's own projection of time-domain polarisations, whitened."""
    rows = []
    for series in (plus, cross):
        series.epoch += network.reference_time + WHERE["geocent_time"]
    for name in network.names:
        start = lal.LIGOTimeGPS(network.reference_time + network.start)
        strain = lal.CreateREAL8TimeSeries(
            name, start, 0, 1 / RATE, lal.StrainUnit, int(RATE * network.duration)
        )
        strain.data.data[:] = 0
        site = lal.Detector(lal.cached_detector_by_prefix[name])
        site.frDetector.xArmMidpoint = site.frDetector.yArmMidpoint = 1.0  # the long-wavelength limit
        arrived = lalsimulation.SimDetectorStrainREAL8TimeSeries(
            plus, cross, WHERE["ra"], WHERE["dec"], WHERE["psi"], site
        )
        lalsimulation.SimAddInjectionREAL8TimeSeries(strain, arrived, None)
        rows.append(np.fft.rfft(strain.data.data) / RATE)
    return models.Data.from_spectra(network, rows).strain


def mismatch(ours, theirs):
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


def test_sine_gaussian_matches_a_lal_injection():
    network = models.make_network()
    eccentricity = 0.8  # LAL's measure of the ellipse
    plus, cross = lalsimulation.SimBurstSineGaussian(9.0, 150.0, 1e-22, eccentricity, 0.7, 1 / RATE)
    values = {"frequency": 150.0, "Q": 9.0, "hrss": 1e-22, "ellipticity": 0.6, "phase": 2 * np.pi - 0.7}
    ours = strain_site(models.sine_gaussian, network, values | WHERE).mean
    assert mismatch(ours, injected_by_lal(network, plus, cross)) < 1e-3


def test_gaussian_pulse_matches_a_lal_injection():
    network = models.make_network()
    plus, cross = lalsimulation.SimBurstGaussian(2e-3, 1e-22, 1 / RATE)
    ours = strain_site(models.gaussian_pulse, network, {"width": 2e-3, "hrss": 1e-22} | WHERE).mean
    assert mismatch(ours, injected_by_lal(network, plus, cross)) < 1e-3


def test_ringdown_is_a_damped_sine_of_unit_energy():
    network = models.make_network("H1", psd="white", f_min=0.25, f_max=RATE / 2)
    times = network.start + np.arange(4 * RATE) / RATE
    expected = np.where(
        times > 0, np.exp(-np.pi * 120 * np.abs(times) / 6) * np.sin(2 * np.pi * 120 * times), 0
    )
    expected /= np.sqrt(np.sum(expected**2) / RATE)
    series = to_time_domain(network, models.ringdown_wave(network.frequencies, 120.0, 6.0), RATE)
    assert mismatch(series, expected - expected.mean()) < 1e-3


def test_the_likelihood_matches_the_reference_check_points(problem_b):
    data = problem_b.data
    noise = GaussianStrain(data.network, models.Signal()).log_prob(data.strain)
    for point in problem_b.spec["check_points"]:
        values = dict(point["parameters"])
        values["geocent_time"] -= data.network.reference_time
        signal = strain_site(models.sine_gaussian, data.network, values).log_prob(data.strain)
        assert signal - noise == pytest.approx(point["lnLR_bilby"], abs=1e-4)
    assert -np.sum(data.strain**2) / 2 == pytest.approx(problem_b.spec["noise_log_likelihood"])
