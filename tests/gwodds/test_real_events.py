"""The command on open data, with nothing but files and a time."""

import json

import pytest

from gwodds.cli import main


@pytest.fixture
def analyze(shared, tmp_path):
    def run(pattern, time, *options):
        strain = [
            word
            for path in sorted((shared / "data").glob(pattern))
            for word in ("--strain", f"{path.name[2:4]}={path}")
        ]
        assert (
            main(["analyze", *strain, "--time", str(time), "--out", str(tmp_path), "--no-report", *options])
            == 0
        )
        return json.loads((tmp_path / "summary.json").read_text())

    return run


def test_gw150914_is_a_signal_that_came_to_livingston_first(analyze):
    summary = analyze("GW150914/*.hdf5", 1126259462.4)
    signal, glitch = summary["models"].values()
    assert (summary["verdict"], signal["method"]) == ("signal", "collapsed")
    assert 86 < signal["log_bayes_factor"] < 96  # 87 to 95 by other codes, as the spectrum varies
    in_each = sum(part["log_bayes_factor"] for part in glitch["parts"].values())
    assert signal["log_bayes_factor"] - in_each == pytest.approx(9, abs=2)
    assert 0.0068 < signal["parameters"]["delay_H1_L1"]["median"] < 0.0075  # the published 90% interval


def test_gw150914_with_the_published_spectra(analyze, shared):
    psd = str(shared / "data/GW150914/GWTC1_GW150914_PSDs.dat")
    summary = analyze("GW150914/*.hdf5", 1126259462.4, "--model", "sine_gaussian", "--psd", psd)
    assert summary["models"]["sine_gaussian"]["log_bayes_factor"] == pytest.approx(94.8, abs=1)


def test_the_blip_before_gw170814_is_a_glitch_in_livingston(analyze):
    summary = analyze("GW170814/[HL]-*.txt.gz", 1186741855.769)
    parts = summary["models"]["glitch"]["parts"]
    assert summary["verdict"] == "glitch"
    assert parts["L1"]["log_bayes_factor"] > 100 > 3 > parts["H1"]["log_bayes_factor"]


def test_a_quiet_second_is_noise(analyze):
    assert analyze("GW150914/*.hdf5", 1126259455.0)["verdict"] == "noise"
