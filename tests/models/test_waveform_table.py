import numpy as np
import pytest
from scipy.special import erf

from gwodds.models import InputError, Waveform

FREQUENCIES = np.geomspace(10.0, 1000.0, 300)  # on no FFT's grid
EVEN = np.arange(2048) / 4096
UNEVEN = 0.3 + 0.2 * np.sinh(np.linspace(-3, 3, 900)) / np.sinh(3)


def tone(times):
    return np.exp(-(((times - 0.3) / 0.01) ** 2)) * np.cos(2 * np.pi * 200 * (times - 0.3))


def strain(waveform):
    return waveform.strength * waveform.spectrum(FREQUENCIES)[0]


@pytest.mark.parametrize("times", [EVEN, EVEN.round(5), UNEVEN, np.repeat(EVEN, 2)], ids=range(4))
def test_the_spectrum_is_the_fourier_transform_about_the_centre(times):
    exact = times if times is UNEVEN else np.round(times * 4096) / 4096
    expected = 1e-21 * 0.01 * np.sqrt(np.pi) / 2 * np.exp(-((np.pi * 0.01 * (FREQUENCIES - 200)) ** 2))
    ours = strain(Waveform(times, 1e-21 * tone(exact), distance=1))
    np.testing.assert_allclose(ours, expected, atol=1e-3 * expected.max())


def test_the_origin_can_be_chosen():
    centred, late = (Waveform(EVEN, tone(EVEN), origin=origin) for origin in (0.3, 0.28))
    shift = np.exp(-2j * np.pi * FREQUENCIES * 0.02)
    np.testing.assert_allclose(late.spectrum(FREQUENCIES), centred.spectrum(FREQUENCIES) * shift, atol=1e-9)


def test_memory_has_the_spectrum_of_its_own_rise_and_of_no_other_step():
    memory = Waveform(EVEN, 1e-21 * (1 + erf((EVEN - 0.3) / 0.002)) / 2, distance=1)
    expected = 1e-21 * np.exp(-((np.pi * 0.002 * FREQUENCIES) ** 2)) / (2j * np.pi * FREQUENCIES)
    np.testing.assert_allclose(strain(memory), expected, atol=1e-5 * np.abs(expected).max())


def test_an_oscillation_that_is_cut_off_does_not_leak():
    ours = np.abs(strain(Waveform(EVEN, 1e-21 * np.cos(2 * np.pi * 701 * EVEN), distance=1)))
    step = 1e-21 / (2 * np.pi * FREQUENCIES)
    assert np.all((ours < 0.01 * step)[FREQUENCIES < 200])


def test_there_is_nothing_above_half_the_sample_rate():
    assert not Waveform(EVEN, tone(EVEN)).spectrum(np.array([2049.0, 4096.0 - 200])).any()


@pytest.mark.parametrize(
    ("times", "plus", "options", "message"),
    [
        (EVEN, tone(EVEN)[1:], {}, "one length"),
        (EVEN, tone(EVEN) * 1j, {}, "real numbers"),
        (EVEN[:5], EVEN[:5], {}, "5 rows"),
        (EVEN[::-1], tone(EVEN), {}, "Times must rise"),
        (EVEN, np.where(EVEN == 0.25, np.nan, tone(EVEN)), {}, "row 1025"),
        (EVEN, 0 * EVEN, {}, "never changes"),
        (1000 * EVEN, tone(EVEN), {}, "its unit"),
        (EVEN + (EVEN > 0.3), tone(EVEN), {}, "gap"),
        (EVEN[1229:], tone(EVEN[1229:]), {}, "cut off where it is loud"),
        (EVEN, tone(EVEN), {"distance": 0.01}, "no strain"),
        (EVEN, tone(EVEN), {"origin": 300}, "origin must be"),
    ],
)
def test_bad_tables_are_refused(times, plus, options, message):
    with pytest.raises(InputError, match=message):
        Waveform(times, plus, **options)
