import lal
import lalsimulation
import numpy as np
import pytest

from gwodds.models import InputError, Spectrum, make_network

FREQUENCIES = np.linspace(10, 2000, 200)


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("H1", "aLIGODesignSensitivityT1800044"),
        ("A+", "aLIGOAPlusDesignSensitivityT1800042"),
        ("V1", "AdVO4T1800545"),
        ("K1", "KAGRA80MpcT1800545"),
        ("E2", "EinsteinTelescopeP1600143"),
        ("CE", "CosmicExplorerP1600143"),
    ],
)
def test_design_curves_match_lal(name, theirs):
    series = lal.CreateREAL8FrequencySeries("psd", 0, 0, 1.0, lal.DimensionlessUnit, 2049)
    getattr(lalsimulation, f"SimNoisePSD{theirs}")(series, 10.0)
    ratio = Spectrum.design(name)(np.arange(20, 2000)) / series.data.data[20:2000]
    assert np.quantile(np.abs(ratio - 1), 0.98) < 1e-3  # at lines, LAL interpolates the logarithm


def test_an_asd_given_as_a_psd_is_refused():
    with pytest.raises(InputError, match="looks like an ASD"):
        Spectrum(FREQUENCIES, np.full(200, 1e-23))


def test_a_psd_given_as_an_asd_is_refused():
    with pytest.raises(InputError, match="looks like a PSD"):
        Spectrum.from_asd(FREQUENCIES, np.full(200, 1e-46))


def test_a_psd_lost_to_float32_is_refused():
    with pytest.raises(InputError, match="float32"):
        Spectrum(FREQUENCIES, np.full(200, 1e-47, np.float32))


def test_a_table_is_never_extrapolated():
    with pytest.raises(InputError, match="covers 10 to 2000 Hz"):
        make_network("H1", psd=Spectrum(FREQUENCIES, np.full(200, 1e-46)), f_min=5)


@pytest.mark.parametrize("bad", [0.0, np.nan, np.inf, -1e-46])
def test_a_bad_row_is_refused_only_inside_the_band(bad):
    spectrum = Spectrum(FREQUENCIES, np.where(FREQUENCIES == 500, bad, 1e-46))
    np.testing.assert_allclose(make_network("H1", psd=spectrum, f_max=480).whitening, 1e23)
    with pytest.raises(InputError, match=r"not finite at 490\.25 Hz"):
        make_network("H1", psd=spectrum)


def test_each_detector_has_its_own_band():
    network = make_network("H1,V1", f_min={"v1": 30})
    assert network.frequencies[0] == 20
    assert network.frequencies[np.argmax(network.whitening[1] > 0)] == 30


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"detectors": "G1"}, "no design spectrum for 'G1'"),
        ({"f_min": {"K1": 30}}, "not among"),
        ({"f_min": 2000}, "f_min < f_max"),
        ({"window": 3}, "does not fit"),
        ({"duration": -1}, "duration"),
        ({"duration": 1e6}, "over the limit"),
    ],
)
def test_bad_networks_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        make_network(**options)
