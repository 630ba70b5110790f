import lal
import lalsimulation
import numpy as np
import pytest

import gwodds
from gwodds.models import InputError, gaussian_noise, sine_gaussian_wave


@pytest.fixture(scope="module")
def wave(small_network):
    return 1e-22 * np.asarray(sine_gaussian_wave(small_network.frequencies, 150.0, 5.0)) + 0j


def delayed(network, wave, time):
    return wave * np.exp(-2j * np.pi * network.frequencies * time)


def test_snrs_and_inner_products_are_lals():
    frequencies = np.arange(1.0, 1025.0)
    power = np.array([lalsimulation.SimNoisePSDaLIGOZeroDetHighPower(f) for f in frequencies])
    network = gwodds.make_network("H1,L1", psd=gwodds.Spectrum(frequencies, power), duration=1, f_max=1000)
    psd = lal.CreateREAL8FrequencySeries("", 0, 0, 1, lal.StrainUnit**2 * lal.SecondUnit, 1025)
    psd.data.data = np.append(1, power)

    def lals(wave):
        series = lal.CreateCOMPLEX16FrequencySeries("", 0, 0, 1, lal.StrainUnit * lal.SecondUnit, 1025)
        series.data.data = np.pad(wave, (20, 25))
        return lalsimulation.MeasureSNRFD(series, psd, 20, 1000)

    a = 1e-22 * np.asarray(sine_gaussian_wave(network.frequencies, 150.0, 5.0))
    b = delayed(network, 1e-22 * np.asarray(sine_gaussian_wave(network.frequencies, 170.0, 4.0)), 1e-3)
    expected = {"H1": lals(a), "L1": lals(2 * a), "network": np.sqrt(5) * lals(a)}
    assert gwodds.optimal_snr([a, 2 * a], network) == pytest.approx(expected)
    product = (lals(a + b) ** 2 - lals(a - b) ** 2) / 4
    assert gwodds.inner_product(a, b, network) == pytest.approx(
        {"H1": product, "L1": product, "network": 2 * product}
    )


def test_problem_bs_signal_has_bilbys_snr(problem_b):
    network, spec = problem_b.data.network, problem_b.spec
    signal = gwodds.Data.from_spectra(
        network, [problem_b.arrays[f"signal_fd_{name}"] for name in network.names]
    )
    assert gwodds.optimal_snr(signal) == pytest.approx(spec["optimal_snr"])


def test_the_snr_has_unit_variance_in_noise(small_network, wave):
    trials = gwodds.simulate(gaussian_noise, small_network, trials=1000)
    series = np.array([gwodds.snr_series(data, wave).values for data in list(trials)[:100]])
    assert [series.real.var(), series.imag.var()] == pytest.approx([1, 1], abs=0.03)
    each = np.array([list(gwodds.matched_filter_snr(data, wave).values()) for data in trials])
    assert each.var(axis=0) == pytest.approx([1, 1, 1], abs=3 * np.sqrt(2 / 1000))


def test_the_series_peaks_at_each_arrival_time_with_the_signals_phase(small_network, wave):
    times = np.array([[20], [-13]]) / 2048
    data = gwodds.Data(small_network, 1j * delayed(small_network, wave, times) * small_network.whitening)
    series = gwodds.snr_series(data, wave, sample_rate=2048)
    assert abs(series).idxmax("time").values == pytest.approx(times[:, 0])
    assert series.sel(detector="H1", time=20 / 2048).item() == pytest.approx(
        1j * gwodds.optimal_snr(data)["H1"]
    )


def test_a_models_signal_is_its_simulation(burst):
    trial = gwodds.simulate(burst.model, burst.data.network, values=burst.truth, noise=False)
    signal = gwodds.signal_at(burst.model, burst.data, burst.truth)
    assert signal.whitened == pytest.approx(trial.whitened[0])
    at_zero = gwodds.snr_series(burst.data, signal).sel(time=0, detector="L1").real
    assert at_zero == pytest.approx(gwodds.matched_filter_snr(burst.data, signal)["L1"])


def test_the_match_of_gaussians_in_white_noise():
    network = gwodds.make_network("H1,L1", psd="white", duration=1)
    a, b = (np.exp(-(((network.frequencies - centre) / 20) ** 2) / 2) for centre in (700, 720))
    assert gwodds.match(a, np.exp(1j) * delayed(network, b, 0.123456), network)["network"] == pytest.approx(
        np.exp(-1 / 4)
    )
    apart = gwodds.match(a, delayed(network, a, np.array([[0.0], [0.3]])), network)
    assert apart == pytest.approx({"H1": 1, "L1": 1, "network": 0.5})


def test_bad_waveforms_are_refused(small_network, wave):
    data = gwodds.Data(small_network, wave * small_network.whitening)
    other = gwodds.make_network("H1,L1", psd="white", duration=1, f_max=400)
    for arguments, message in [
        ((wave, wave), "need a network"),
        ((data, wave[1:]), "each of network.frequencies"),
        ((data, wave * np.nan), "NaN"),
        ((data, 0 * wave), "zero throughout"),
        ((data, wave, other), "networks differ"),
    ]:
        with pytest.raises(InputError, match=message):
            gwodds.match(*arguments)
