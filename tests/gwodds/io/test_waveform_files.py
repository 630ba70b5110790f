import lal
import numpy as np
import pytest

from gwodds import InputError, read_waveform

TIMES = np.arange(400) / 4096
ENVELOPE = 1e-21 * np.exp(-(((TIMES - 0.05) / 0.01) ** 2))
PLUS, CROSS = ENVELOPE * np.cos(1200 * TIMES), ENVELOPE * np.sin(1200 * TIMES) / 2
CENTIMETRES = 1e4 * lal.PC_SI * 100  # in 10 kpc


def written(folder, header, columns):
    np.savetxt(path := folder / "h.txt", np.transpose(columns), header=header, delimiter=",", comments="")
    return path


@pytest.mark.parametrize(
    ("header", "columns", "options"),
    [
        ("", [TIMES, PLUS, CROSS], {"distance": "10 kpc"}),
        ("Model s15 here", [TIMES, PLUS, CROSS], {"distance": 0.01}),
        ("# strain at 10kpc\ntime,h+,hx", [TIMES, PLUS, CROSS], {}),
        ("# D = 1.0e4 pc\nh_cross,h_plus,radius,t [ms]", [CROSS, PLUS, TIMES, TIMES * 1e3], {}),
        (
            "time after bounce (ms),DH+ (CM),DHX (CM)",
            [TIMES * 1e3, PLUS * CENTIMETRES, CROSS * CENTIMETRES],
            {},
        ),
        (
            "",
            [TIMES * 1e3, PLUS * CENTIMETRES / 100, CROSS * CENTIMETRES / 100],
            {"units": "m", "time_unit": "ms"},
        ),
        ("a,b,c,d", [PLUS, TIMES, TIMES, CROSS], {"columns": [1, "a", "d"], "distance": 0.01}),
        ("hp,hc", [PLUS, CROSS], {"sample_rate": 4096, "distance": 0.01}),
    ],
)
def test_every_layout_gives_the_same_strain(tmp_path, header, columns, options):
    waveform = read_waveform(written(tmp_path, header, columns), origin=0.0, **options)
    frequencies = np.array([170.0, 200.0])
    expected = np.array([PLUS, CROSS]) @ np.exp(-2j * np.pi * np.outer(TIMES, frequencies)) / 4096
    np.testing.assert_allclose(waveform.strength / 0.01 * waveform.spectrum(frequencies), expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("header", "columns", "options", "message"),
    [
        ("", [PLUS], {}, "sample_rate"),
        ("", [TIMES, PLUS, CROSS, PLUS], {}, "not clear"),
        ("time,amplitude,phase", [TIMES, ENVELOPE, TIMES], {}, "not clear"),
        ("frequency,real,imaginary", [TIMES, PLUS, CROSS], {}, "not clear"),
        ("", [TIMES, PLUS], {"columns": [0, 2]}, "not clear"),
        ("", [TIMES, PLUS], {"sample_rate": 4096}, "rises like a time"),
        ("", [TIMES, PLUS], {"units": "cm"}, "distance times strain"),
        ("", [TIMES, PLUS], {"units": "km"}, "strain, cm, m"),
        ("", [TIMES, PLUS], {"distance": "10"}, "10 kpc"),
        ("# at 10 kpc", [TIMES, PLUS], {"distance": 10}, "header says 0.01 Mpc"),
        ("# at 10 kpc, seen to 1 Mpc", [TIMES, PLUS], {}, "0.01 and 1 Mpc"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, header, columns, options, message):
    with pytest.raises(InputError, match=message):
        read_waveform(written(tmp_path, header, columns), **options)


def test_a_supernova_matches_the_direct_sum_over_its_uneven_rows(shared):
    path = shared / "data/formats/supernova-9a.txt.gz"
    waveform = read_waveform(path, units="cm", origin=0.0)
    times, *strain = np.loadtxt(path).T
    omega = 2j * np.pi * np.linspace(30.0, 1000.0, 50)
    # Each row's departure from the final memory, which starts as a step at the first row.
    departure = np.array(strain) - np.mean(np.array(strain)[:, -100:], axis=1, keepdims=True)
    direct = np.trapezoid(departure[:, None] * np.exp(-omega[:, None] * times), times)
    direct -= departure[:, :1] * np.exp(-omega * times[0]) / omega
    ours = waveform.strength * waveform.spectrum(omega.imag / (2 * np.pi)) * 100 * CENTIMETRES
    assert np.linalg.norm(ours - direct) < 0.01 * np.linalg.norm(direct)
