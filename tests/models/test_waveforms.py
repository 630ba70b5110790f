"""A model's errors of convention cancel between simulating and inferring, so these tests look outside."""

from functools import partial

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


def sites_of(model, network, values):
    return handlers.trace(handlers.seed(handlers.condition(model, values), 0)).get_trace(network)


def strain_site(model, network, values):
    return sites_of(model, network, values)["strain"]["fn"]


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


def times_of(series):
    return float(series.epoch) + series.deltaT * np.arange(series.data.length)


def test_cusp_matches_a_lal_injection():
    network = models.make_network(duration=16)
    plus, cross = lalsimulation.GenerateStringCusp(1e-21, 150.0, 1 / RATE)
    sites = sites_of(models.cosmic_string_cusp, network, {"amplitude": 1e-21, "f_high": 150.0} | WHERE)
    assert sites["hrss"]["value"] == pytest.approx(lalsimulation.MeasureHrss(plus, cross), rel=1e-3, abs=0)
    assert mismatch(sites["strain"]["fn"].mean, injected_by_lal(network, plus, cross)) < 1e-3


def test_a_handful_matches_lal_injections_of_its_names_and_tables():
    network = models.make_network(duration=1)
    elliptical = lalsimulation.SimBurstSineGaussian(5.0, 300.0, 1e-22, 0.8, 0.7, 1 / RATE)
    table = models.Waveform(times_of(elliptical[0]), *(series.data.data for series in elliptical))
    model = partial(models.handful, waveforms=["SG235Q8.9", "GA2.5", table])
    linear = lalsimulation.SimBurstSineGaussian(8.9, 235.0, 1e-22, 1.0, 0.0, 1 / RATE)
    for index, waves in enumerate(
        [linear, lalsimulation.SimBurstGaussian(2.5e-3, 1e-22, 1 / RATE), elliptical]
    ):
        ours = strain_site(model, network, {"waveform": index, "hrss": 1e-22} | WHERE).mean
        assert mismatch(ours, injected_by_lal(network, *waves)) < 1e-3


def test_a_rotating_source_turns_as_lals_binaries_do():
    network, theta_jn, sun = models.make_network(duration=1), 2.3, lal.MSUN_SI
    spins, rest = [0] * 6, (0, 0, 0, 0, 1.0, 16.0, 1024.0, 20.0, None, lalsimulation.IMRPhenomD)
    face_on, inclined = (
        [
            series.data.data[network.bins]
            for series in lalsimulation.SimInspiralChooseFDWaveform(
                40 * sun, 30 * sun, *spins, 1e25, angle, *rest
            )
        ]
        for angle in (0.0, theta_jn)
    )
    ours = models.physical_source(
        network, face_on[0], np.sqrt(0.8), luminosity_distance=1.0, theta_jn=theta_jn, phase=0.0, **WHERE
    )
    theirs = models.polarized_source(network, *inclined, hrss=1.0, **WHERE)
    assert mismatch(ours.strain(network), theirs.strain(network)) < 1e-9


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
