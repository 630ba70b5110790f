import numpy as np
import pytest

import gwodds
from gwodds.models import InputError, Spectrum, gaussian_noise, sine_gaussian

START, RATE = 1200000000.0, 2048


@pytest.fixture(scope="module")
def coloured():
    """64 s of design noise in H1 and L1, made with NumPy alone."""
    frequencies = np.fft.rfftfreq(64 * RATE, 1 / RATE)
    asd = np.sqrt(Spectrum.design("H1")(np.maximum(frequencies, 12)))
    white = np.random.default_rng(0).normal(size=(2, 64 * RATE)) * np.sqrt(RATE / 2)
    rows = np.fft.irfft(np.fft.rfft(white) * asd)
    return {name: gwodds.Strain(row, START, RATE) for name, row in zip(("H1", "L1"), rows, strict=True)}


@pytest.fixture(scope="module")
def hanford(shared):
    return gwodds.read_strain(shared / "data/GW150914/H-H1_LOSC_4_V2-1126259446-32.hdf5")


def stretches(real, count=2000):
    return real.cut(np.random.default_rng(1).random((count, len(real.detectors))))


def test_stretches_are_white_in_every_bin_and_the_spectrum_is_found(coloured):
    real = gwodds.real_noise(coloured, duration=0.25, f_min={"L1": 40}, f_max=256)
    whitened, starts = stretches(real)
    in_band = real.network.whitening > 0
    power = np.mean(np.abs(whitened) ** 2, axis=0) / 2
    assert not power[~in_band].any()
    assert power[in_band].mean() == pytest.approx(1, abs=0.04)
    assert np.abs(power[in_band] - 1).max() < 4 / np.sqrt(real.independent_stretches)
    design = gwodds.make_network("H1,L1", duration=0.25, f_min={"L1": 40}, f_max=256)
    errors = (real.network.whitening[in_band] / design.whitening[in_band]) - 1
    # Of an amplitude, from 60 s that are averaged over 8% of the frequency, or 16 Hz at most.
    scatter = 0.5 / np.sqrt(60 * np.minimum(0.08 * design.frequencies, 16))
    assert 0.75 < np.sqrt(np.mean((errors / np.broadcast_to(scatter, in_band.shape)[in_band]) ** 2)) < 1.3
    assert abs(errors.mean()) < 0.015
    assert abs(np.corrcoef(starts["H1.start"], starts["L1.start"])[0, 1]) < 0.1
    assert real.independent_stretches == 4 * 60
    assert not real.notes


def test_gaps_dropouts_and_excluded_spans_are_never_used(coloured):
    values = coloured["H1"].values.copy()
    values[15 * RATE : 16 * RATE] = np.nan
    values[30 * RATE : 31 * RATE] = 0
    values[45 * RATE] = 1e-17
    strain = {"H1": gwodds.Strain(values, START, RATE)}
    real = gwodds.real_noise(strain, exclude=[(START + 44.9, START + 45.1)], duration=0.5, f_max=256)
    whitened, starts = stretches(real)
    first = starts["H1.start"] - START
    for low, high in ((15, 16), (30, 31), (44.9, 45.1)):
        assert not np.any((first + 0.5 > low) & (first < high))
    assert np.all(np.histogram(first, [0, 15, 30, 45, 64])[0] > 300)
    assert np.abs(whitened).max() < 7
    with pytest.raises(InputError, match=r"H1: GPS 120000004.* times the power"):
        gwodds.real_noise(strain, duration=0.5, f_max=256)


def test_a_wrong_spectrum_is_noted(coloured):
    design = Spectrum.design("H1")
    real = gwodds.real_noise(coloured, psd={"L1": Spectrum(design.frequencies, design.psd / 2)}, f_max=256)
    assert [note[:2] for note in real.notes] == ["L1"]
    assert real.record["L1"]["whitened_variance"] == pytest.approx(2, rel=0.03)


def test_real_stretches_have_unit_variance(hanford):
    real = gwodds.real_noise({"H1": hanford}, exclude=[(1126259462.0, 1126259463.0)], duration=0.5, f_max=512)
    assert np.mean(np.abs(stretches(real)[0]) ** 2) / 2 == pytest.approx(1, abs=0.05)


def test_a_simulated_signal_is_what_an_injection_into_the_raw_strain_becomes(hanford):
    time = 1126259455.0
    values = {"frequency": 130, "Q": 4, "hrss": 3e-22, "ra": 1, "dec": 0.8, "psi": 0.3, "phase": 1}
    values |= {"ellipticity": 0.5, "geocent_time": 0.0}
    (injected,) = gwodds.inject(sine_gaussian, {"H1": hanford}, time, values=values)
    clean, loud = (
        gwodds.real_noise({"H1": strain}, duration=0.5, f_max=512)
        for strain in (hanford, injected.strains["H1"])
    )
    (white,) = clean.detectors
    place = ((time - 0.25 - white.starts[0]) * white.rate + 0.5) / (len(white.runs[0]) - white.rate // 2 + 1)
    (with_signal, starts), (without, _) = (real.cut(np.array([[place]])) for real in (loud, clean))
    assert starts["H1.start"] == [time - 0.25]

    psd = white.spectrum(0.5)
    network = gwodds.make_network("H1", psd=psd, duration=0.5, f_max=512, reference_time=time)
    model = gwodds.simulate(sine_gaussian, network, values=values, noise=False)
    found = np.vdot(model.whitened, with_signal - without).real / model.network_snr[0]
    assert model.network_snr[0] > 15
    assert found == pytest.approx(model.network_snr[0], rel=0.03)
    assert np.linalg.norm(with_signal - without) == pytest.approx(found, rel=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude": [(5.0, 6.0)]}, "where there is no strain"),
        ({"exclude": [(START + 2, START + 1)]}, r"spans \[start, end\]"),
        ({"exclude": [(START + 5, START + 60)]}, "H1: .* has no 8 s"),
        ({"f_max": 2000}, "Lower f_max"),
        ({"duration": 0.3, "f_max": 256}, "multiple of 1/512"),
        ({"duration": 64, "f_max": 256}, "at most 60 s of unbroken"),
    ],
)
def test_strain_that_cannot_serve_is_refused(coloured, options, message):
    with pytest.raises(InputError, match=message):
        gwodds.Study(gaussian_noise, gwodds.real_noise({"H1": coloured["H1"]}, **options))
