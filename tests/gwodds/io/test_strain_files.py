import subprocess
import sys
import tracemalloc

import h5py
import numpy as np
import pytest
from gwpy.timeseries import TimeSeries

from gwodds.io import read_strain, write_strain
from gwodds.models import InputError
from gwodds.strain import Strain

START = 1126259447
VALUES = np.random.default_rng(0).normal(size=1024) * 1e-21
STRAIN = Strain(VALUES, START + 0.375, 256, "L1")


@pytest.fixture(params=[".hdf5", ".txt", ".txt.gz", ".gwf"])
def written(request, tmp_path):
    write_strain(STRAIN, path := tmp_path / f"strain{request.param}")
    return path


def assert_same(strain, values, start, sample_rate):
    np.testing.assert_array_equal(strain.values, values)
    assert (strain.start, strain.sample_rate) == (start, sample_rate)


def test_what_is_written_reads_back(written):
    assert_same(read_strain(written), VALUES, STRAIN.start, 256)
    assert read_strain(written).detector == "L1"
    with pytest.raises(InputError, match="is from L1, but is given as H1"):
        read_strain(written, "H1")


@pytest.mark.parametrize("suffix", [".hdf5", ".gwf"])
def test_gwpy_reads_what_is_written(tmp_path, suffix):
    strain = Strain(VALUES, START + 0.3999023, 4096, "L1")
    write_strain(strain, path := tmp_path / f"strain{suffix}")
    series = TimeSeries.read(path, *["L1:STRAIN"] * (suffix == ".gwf"))
    assert_same(strain, series.value, series.t0.value, series.sample_rate.value)
    assert_same(read_strain(path), VALUES, strain.start, 4096)


def test_a_span_is_clipped_to_the_file(written):
    assert_same(
        read_strain(written, span=(STRAIN.start + 1, START + 99)), VALUES[256:], STRAIN.start + 1, 256
    )
    assert_same(read_strain(written, span=(0, STRAIN.start + 2)), VALUES[:512], STRAIN.start, 256)
    with pytest.raises(InputError, match=r"covers GPS 1126259447\.375 to 1126259451\.375"):
        read_strain(written, span=(5, 6))


@pytest.mark.parametrize("damage", ["missing", "empty", "cut", "binary", "words"])
def test_a_damaged_file_gets_one_message(written, damage, capfd):
    content = written.read_bytes()
    written.unlink()
    if damage != "missing":
        spoilt = {
            "cut": content[: len(content) // 2],
            "binary": VALUES.tobytes(),
            "words": b"<html>404</html>",
        }
        written.write_bytes(spoilt.get(damage, b""))
    with pytest.raises(InputError, match=written.name):
        read_strain(written)
    assert capfd.readouterr().err == ""


def test_only_the_span_of_a_huge_file_is_read(tmp_path):
    with h5py.File(path := tmp_path / "huge.hdf5", "w") as file:
        samples = file.create_dataset("strain/Strain", (16384 * 16384,), float, chunks=(16384,))
        samples.attrs.update(Xstart=START, Xspacing=1 / 16384)
    tracemalloc.start()
    assert read_strain(path, span=(START + 9000, START + 9008)).duration == 8
    with pytest.raises(InputError, match="over the limit"):
        read_strain(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e7


TIMES = np.arange(1024) / 256


@pytest.mark.parametrize(
    ("name", "columns", "header", "options"),
    [
        ("a.txt", [VALUES], "", {"start": START, "sample_rate": 256}),
        (f"L-L1_TEST-{START}-4.txt", [VALUES], "strain", {}),
        ("a.csv", [START + TIMES, VALUES], "time,strain", {}),
        ("a.csv", [np.round(START + TIMES, 4), VALUES], "", {}),
        ("a.csv", [TIMES, VALUES], "", {"start": START}),
        ("a.csv", [START + TIMES, -VALUES, VALUES], "gps,h1,l1", {}),
    ],
)
def test_text_takes_its_timing_from_wherever_it_is(tmp_path, name, columns, header, options):
    np.savetxt(tmp_path / name, np.transpose(columns), delimiter=",", header=header, comments="")
    assert_same(read_strain(tmp_path / name, "L1", **options), VALUES, START, 256)


@pytest.mark.parametrize(
    ("name", "columns", "options", "message"),
    [
        ("a.txt", [VALUES], {}, "start or sample rate"),
        (f"L-L1_TEST-{START}-4.txt", [VALUES[:-4]], {}, "sample rate"),
        (f"H-H1_TEST-{START}-4.txt", [VALUES], {}, "is from H1"),
        ("a.txt", [START + TIMES + (TIMES > 2), VALUES], {}, "not evenly spaced"),
        ("a.txt", [START + TIMES, VALUES], {"start": START + 1}, "starts at GPS"),
        ("a.txt", [START + TIMES, VALUES], {"sample_rate": 512}, "sampled at 256"),
        ("a.txt", [START + TIMES, VALUES, VALUES], {}, "3 columns"),
    ],
)
def test_unclear_text_is_refused(tmp_path, name, columns, options, message):
    np.savetxt(tmp_path / name, np.transpose(columns))
    with pytest.raises(InputError, match=message):
        read_strain(tmp_path / name, "L1", **options)


def test_files_are_joined_in_time_order(tmp_path):
    def part(first, stop, values=VALUES, shift=0.0):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.hdf5"
        write_strain(Strain(values[first:stop], START + first / 256 + shift, 256), path)
        return path

    expected = VALUES.copy()
    expected[400:600] = np.nan
    assert_same(read_strain([part(600, 1024), part(0, 300), part(200, 400)]), expected, START, 256)
    with pytest.raises(InputError, match="different strain"):
        read_strain([part(0, 300), part(200, 400, -VALUES)])
    with pytest.raises(InputError, match="same instants"):
        read_strain([part(0, 300), part(300, 400, shift=0.001)])


def test_frames_without_the_extra_name_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "lalframe", None)
    with pytest.raises(InputError, match=r"'\.\[gwf\]'"):
        write_strain(STRAIN, tmp_path / "strain.gwf")


def test_frames_leave_matplotlib_alone(tmp_path):
    script = (
        "import gwodds, matplotlib.projections; before = matplotlib.rcParams['axes.grid'];"
        "gwodds.write_strain(gwodds.Strain([0.0] * 16, 1e9, 16, 'H1'), 'strain.gwf');"
        "assert matplotlib.projections.get_projection_class() is matplotlib.axes.Axes;"
        "assert matplotlib.rcParams['axes.grid'] == before"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_the_usual_path_avoids_slow_imports():
    code = "import sys, gwodds.io, gwodds.conditioning; print({'gwpy', 'scipy.signal'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_real_files_match_gwpy(shared):
    stem = shared / "data/GW150914/H-H1_LOSC_4_V2-1126259446-32"
    expected = TimeSeries.read(f"{stem}.hdf5", format="hdf5.gwosc").value
    for suffix in (".hdf5", ".gwf"):
        assert_same(read_strain(f"{stem}{suffix}", "h1"), expected, 1126259446, 4096)
    series = TimeSeries.read(path := shared / "data/GW190521/V1_data_32s.hdf5")
    assert_same(read_strain(path), series.value, series.t0.value, 4096)


@pytest.mark.parametrize(("event", "start"), [("GW170814", 1186741846), ("GW190521", 1242442952)])
def test_real_text_with_and_without_a_header(shared, event, start):
    strain = read_strain(path := shared / f"data/{event}/V-V1_GWOSC_4KHZ_R1-{start}-32.txt.gz")
    assert_same(strain, np.loadtxt(path), start, 4096)
    assert strain.detector == "V1"


@pytest.mark.parametrize("suffix", ["gwf", "hdf"])
def test_the_channel_is_found_or_listed(shared, suffix):
    path = shared / f"data/formats/HLV-HW100916-968654552-1.{suffix}"
    assert_same(read_strain(path, "V1"), TimeSeries.read(path, "V1:h_16384Hz").value, 968654552, 16384)
    assert read_strain(path, channel="L1:LDAS-STRAIN").detector == "L1"
    for options in ({}, {"detector": "K1"}, {"channel": "H1:OTHER"}):
        with pytest.raises(InputError, match="H1:LDAS-STRAIN, L1:LDAS-STRAIN"):
            read_strain(path, **options)


def test_a_frame_without_strain_lists_its_channels(shared):
    with pytest.raises(InputError, match=r"no strain channel.*mag_bias"):
        read_strain(shared / "data/formats/V1-no-strain-channel.gwf", "V1")
