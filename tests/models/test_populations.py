from functools import partial

import lal
import lalsimulation
import numpy as np
import pytest
from numpyro import handlers
from scipy import stats

import gwodds
from gwodds import models
from gwodds.inference.branches import centre, find_branches
from gwodds.inference.program import read_model
from gwodds.inference.roles import find_roles
from gwodds.models import InputError

NETWORK = models.make_network(duration=0.5, f_max=512, window=0.02)
RATE = 8192
TIMES = np.arange(-2048, 2048) / RATE
RING = np.where(TIMES > 0, np.exp(-np.pi * 150 * TIMES / 4) * np.sin(2 * np.pi * 150 * TIMES), 0)


def trace(model, network=NETWORK, **values):
    return handlers.trace(handlers.seed(models.with_priors(model, values), 0)).get_trace(network)


def lal_series(values):
    series = lal.CreateREAL8TimeSeries("h", 0, 0, 1 / RATE, lal.StrainUnit, len(values))
    series.data.data = values
    return series


def polarizations(sites):
    """The time series h+ and hx, recovered from what three detectors see."""
    strain = sites["strain"]["fn"]
    term, network = strain.signal.terms[0], strain.network
    patterns = network.antenna_patterns(
        *(sites[name]["value"] for name in ("ra", "dec", "psi", "geocent_time"))
    )
    spectra = np.linalg.lstsq(np.transpose(patterns), np.asarray(term.coefficient))[0] @ np.asarray(
        term.basis
    )
    series = np.fft.irfft(np.pad(spectra, ((0, 0), (1, 1)))) * RATE
    return [lal_series(row) for row in np.fft.fftshift(series, axes=1)]


@pytest.mark.parametrize(
    ("model", "values"),
    [
        (models.physical_burst, {"frequency": 150.0, "Q": 3.0}),
        (partial(models.physical_waveforms, waveforms="RD100Q3", emission="axisymmetric"), {}),
        (partial(models.physical_waveforms, waveforms="GA0.5"), {}),
        (partial(models.physical_waveforms, waveforms=models.Waveform(TIMES, RING, np.roll(RING, 9))), {}),
    ],
)
def test_lal_measures_the_stated_energy_and_the_recorded_hrss(model, values):
    network = models.make_network(psd="white", duration=8, f_min=1 / 8, f_max=RATE / 2)
    model, flux = partial(model, energy=1e-3), 0.0
    inclined = "theta_jn" in trace(model, network)
    for cosine, weight in zip(*np.polynomial.legendre.leggauss(3), strict=True):
        angle = {"theta_jn": np.arccos(cosine)} if inclined else {}
        sites = trace(model, network, luminosity_distance=7.0, **values, **angle)
        waves = polarizations(sites)
        assert sites["hrss"]["value"] == pytest.approx(lalsimulation.MeasureHrss(*waves), rel=2e-3, abs=0)
        flux += weight / 2 * lalsimulation.MeasureEoverRsquared(*waves)
    # The band misses the ringdown's f^-2 tail of energy: 0.5%.
    assert flux * (7e6 * lal.PC_SI) ** 2 == pytest.approx(1e-3 * lal.MSUN_SI * lal.C_SI**2, rel=0.01)


@pytest.mark.parametrize(
    ("emission", "loudest"), [("isotropic", {}), ("axisymmetric", {"theta_jn": np.pi / 2})]
)
def test_a_table_keeps_its_own_amplitude(emission, loudest):
    table = models.Waveform(TIMES, 1e-21 * RING, distance=0.01)
    model = partial(models.physical_waveforms, waveforms=["SG100Q9", table], emission=emission)
    hrss = trace(model, waveform=1.0, luminosity_distance=0.04, **loudest)["hrss"]["value"]
    assert hrss == pytest.approx(1e-21 * np.sqrt(np.sum(RING**2) / RATE) / 4, rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("model", "farthest", "dimensions"), [(models.physical_burst, 50, 3), (models.galactic_burst, 0.02, 2)]
)
def test_sources_fill_their_space_and_few_are_loud_at_its_edge(model, farthest, dimensions):
    drawn = gwodds.simulate(model, NETWORK, trials=3000, noise=False)
    nearness = drawn.parameters["luminosity_distance"] / farthest
    assert stats.kstest(nearness**dimensions, "uniform").pvalue > 1e-3
    assert stats.kstest(np.cos(drawn.parameters["theta_jn"]), stats.uniform(-1, 2).cdf).pvalue > 1e-3
    assert 0.05 < np.mean(drawn.network_snr > 7) < 0.15
    assert np.mean(drawn.network_snr * nearness > 7) < 0.005


def test_the_fast_route_finds_the_roles_of_a_physical_source():
    program = read_model(models.physical_burst, NETWORK)
    (branch,) = find_branches(program, NETWORK)
    (roles,) = find_roles(program, NETWORK, branch.blocks[0], centre(program, branch))
    assert (roles.amplitude.site, roles.amplitude.power) == ("luminosity_distance", -1)
    assert roles.slow == program.columns(["frequency", "Q"])
    assert all([roles.phase, roles.polarization, roles.sky])


def test_the_injection_set_weighs_its_members_equally_inside_a_mixture():
    model = models.mixture(
        {"set": partial(models.injection_set, below=101), "cusp": models.cosmic_string_cusp}
    )
    sites = trace(model)
    # Three pulses; Q = 3, 8.9 and 100 at 70 Hz, and 8.9 at 100 Hz; one white-noise burst.
    np.testing.assert_allclose(sites["set.component"]["fn"].probs, np.array([3, 4, 1]) / 8)
    assert [len(sites[f"set.{family}.waveform"]["fn"].probs) for family in ("GA", "SG")] == [3, 4]
    assert sites["set.SG.hrss"]["fn"].icdf(1.0) * 1e20 == pytest.approx(1)


def test_one_long_waveform_among_many_is_never_wrapped_round():
    model = partial(models.handful, waveforms=["GA1", "SG70Q100", "GA1"], weights=[1, 1e-4, 1])
    with pytest.raises(InputError, match="wrap round"):
        gwodds.simulate(model, NETWORK)


def test_a_waveform_that_is_not_in_the_list_is_not_replaced_by_its_neighbour():
    assert np.isnan(trace(models.handful, waveform=5.0)["strain"]["fn"].mean).all()


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (models.injection_set, {}, r"ends at 512 Hz.*SG2000Q9.*WNB1000_10_100.*`below`"),
        (models.injection_set, {"below": 5}, "above 19 Hz"),
        (models.handful, {"waveforms": ["SG100Q9", "SG849Q9"]}, "below most of SG849Q9"),
        (models.handful, {"waveforms": "h.txt"}, "read_waveform"),
        (models.handful, {"waveforms": ["SG100Q1"]}, "Q from 2"),
        (models.handful, {"waveforms": []}, "empty"),
        (models.handful, {"weights": [1, 2]}, "5 waveforms needs as many weights"),
        (models.handful, {"waveforms": models.Waveform(TIMES, RING, RING), "elliptical": True}, "own hx"),
        (models.physical_burst, {"energy": 1e46}, "solar masses"),
        (models.physical_waveforms, {"emission": "beamed"}, "rotating, axisymmetric, isotropic"),
        (models.physical_waveforms, {"waveforms": models.Waveform(TIMES, RING)}, "no amplitude"),
    ],
)
def test_bad_settings_are_refused(model, settings, message):
    with pytest.raises(InputError, match=message):
        trace(partial(model, **settings))
