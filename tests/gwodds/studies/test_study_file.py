import re
from pathlib import Path

import numpy as np
import pytest

import gwodds
from gwodds.cli import main

DOCS = Path(__file__).parents[3] / "docs"
PULSE = 'signal = "gaussian_pulse"\n'
OWN = 'signal = "a"\n[populations.a]\n'
RING = OWN + 'model = "ringdown"\n'

FAULTS = [
    ("signal = ", "not valid TOML: .*end of document"),
    (PULSE + "trials = = 3", "not valid TOML: .*line 2"),
    ("trials = 3", "signal: this key is needed"),
    (PULSE + "trails = 3", "trails: unknown key. Did you mean 'trials'"),
    (PULSE + "trials = 2.5", "trials: should be a whole number"),
    (PULSE + "trials = true", "trials: should be a whole number"),
    (PULSE + "trials = 0", "trials must be a whole number from 1"),
    (PULSE + "seed = -1", "seed must be a whole number from 0"),
    (PULSE + "network = 3", "network: should be a table"),
    (PULSE + "[network]\ntrials = 3", "network.trials: unknown key. It belongs at the top"),
    (PULSE + "network.f_max = { V1 = 'high' }", r"network.f_max.V1: should be a number \(given: 'high'"),
    (PULSE + "network.f_max = nan", "network.f_max: should be a finite number"),
    (PULSE + "network.f_min = { K1 = 30 }", "network.f_min.K1: it is not among"),
    (PULSE + "network.f_min = 2000", "network: .*f_min < f_max"),
    (PULSE + "network.detectors = ['H1', 'LL1']", "network.detectors: .*Did you mean 'L1'"),
    (PULSE + "network.psd = 'whte'", "network.psd: .*Did you mean 'white'"),
    (PULSE + "network.asd.H1 = 'no.txt'", "network.asd.H1: .*no.txt does not exist"),
    (PULSE + "network.sites.X1 = { latitude = 1 }", "network.sites.X1.longitude: this key is needed"),
    (PULSE + "network = { duration = 0.25, window = 0.2 }", "network: A window .* does not fit"),
    ('signal = "ringdwn"', "signal: unknown model .*Did you mean 'ringdown'"),
    ('signal = "none.py:f"', "signal: .*none.py does not exist"),
    (OWN, "populations.a: give a model or a mixture"),
    (OWN + "model = 'b'\n[populations.b]\nmixture.a = 1", r"populations.b.mixture.a: .*\(a -> b -> a\)"),
    (OWN + "mixture.ringdown = -1", "populations.a.mixture.ringdown: should be greater than 0"),
    (RING + "priors.frequncy = 100", "populations.a.priors.frequncy: .*Did you mean 'frequency'"),
    (RING + "priors.Q = 'Unifrom(2, 3)'", "populations.a.priors.Q: Unifrom is not.*Did you mean 'Uniform'"),
    (RING + "priors.Q = true", "populations.a.priors.Q: .*not a number"),
    (RING + "priors.Q = []", "populations.a.priors.Q: "),
    (RING + "priors.hrss = -1e-22", "populations.a.priors.hrss: .*positive"),
    (RING + "priors.Q = 'Normal(3, 2)'", "populations.a.priors.Q: .*positive"),
    (
        OWN + "model = 'handful'\nsettings.waveforms = [{ file = 'h.txt', unit = 'cm' }]",
        "Did you mean 'units'",
    ),
    (
        OWN + "model = 'handful'\nsettings.waveforms = [{ file = 'h.txt' }]",
        "waveforms: .*h.txt does not exist",
    ),
    (
        PULSE + "[noise]\nmodel = 'bursty_noise'\nsettings.probabilty = 0.1",
        "noise.settings.probabilty: .*Did",
    ),
    (PULSE + "[noise]\nmodel = 'bursty_noise'\nsettings.probability = 'x'", "probability should be a number"),
    (PULSE + "[noise]\nmodel = 'bursty_noise'\nsettings.probability = 2", "noise.settings: The glitch prob"),
    (PULSE + "noise.exclude = [[1, 2]]", "noise.exclude: it applies to real strain"),
    (PULSE + "noise.exclude = [[1, 2, 3]]", r"noise.exclude\[0\]: "),
    (PULSE + "noise.strain.H1 = 'no.hdf5'", "noise.strain.H1: .*no.hdf5 does not exist"),
    (PULSE + "statistics.older = ['enrgy']", "statistics.older: .*Did you mean 'energy'"),
    (PULSE + "statistics.box = { f_min = 300, f_max = 60, duration = 1 }", "statistics.box: "),
    (PULSE + "statistics.bayes_factors.b.noise = 'gausian_noise'", "bayes_factors.b.noise: .*Did you mean"),
    (PULSE + "statistics.matched_filters.energy = 'ringdown'", "matched_filters.energy: that name is taken"),
    (PULSE + "statistics.functions.f = 'mine.py:absent'", "statistics.functions.f: .*no function 'absent'"),
    (PULSE + "statistics.functions.f = 'mine.py:two'", "statistics.functions.f: two must take one"),
    (PULSE + "questions.prior_ods = [1]", "questions.prior_ods: .*Did you mean 'prior_odds'"),
    (PULSE + "questions.false_alarm_rates = [10]", "questions: false_alarm_rates holds 10 Hz"),
]


@pytest.mark.parametrize(("text", "message"), FAULTS)
def test_a_fault_is_named_and_nothing_is_written(text, message, tmp_path, capsys):
    (tmp_path / "study.toml").write_text(text)
    (tmp_path / "mine.py").write_text("def two(a, b): pass")
    assert main(["study", str(tmp_path / "study.toml"), "--out", str(tmp_path / "out")]) == 2
    assert re.search(f"study.toml.*{message}", capsys.readouterr().err, re.DOTALL)
    assert not (tmp_path / "out").exists()


def test_a_file_as_people_write_it_means_what_it_says(tmp_path):
    text = """
        signal = "either"
        trials = 1e4
        [network]
        detectors = ["h1", "x1"]
        sites.x1 = { latitude = 10, longitude = -20, x_azimuth = 0, y_azimuth = 90 }
        psd = { h1 = "A+", X1 = "White" }
        f_min = { x1 = 30 }
        f_max = 256
        window = 0.02
        [populations.sine_gaussian]
        model = "sine_gaussian"
        priors = { frequency = 50, Q = 3, hrss = ["1e-22", 2e-22] }
        [populations.long]
        model = "sine_gaussian"
        priors.Q = 15
        [populations.either]
        mixture = { sine_gaussian = 3, long = 1 }
        priors.long.dec = 0.5
    """
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    study = gwodds.read_study(tmp_path / "mine.toml")
    network = study.network
    assert (study.name, study.trials, network.names, network.duration) == ("mine", 10_000, ("H1", "X1"), 0.5)
    assert set(network.whitening[1, network.frequencies < 30]) == {0}
    assert network.whitening[1, -1] == pytest.approx(np.sqrt(8) / 1e-23)
    drawn = gwodds.simulate(study.signal, network, trials=400).parameters
    assert drawn["long.present"].mean() == pytest.approx(0.25, abs=0.07)
    assert [set(drawn[site]) for site in ("long.Q", "long.frequency", "long.dec")] == [{15}, {50}, {0.5}]
    assert set(drawn["long.hrss"]) == {1e-22, 2e-22}
    assert np.ptp(drawn["sine_gaussian.dec"]) > 2


def test_the_manuals_tables_have_only_known_keys(tmp_path):
    from gwodds.studies.schema import read_tables

    for block in re.findall(r"```toml\n(.*?)```", (DOCS / "studies.md").read_text("utf-8"), re.DOTALL):
        (tmp_path / "study.toml").write_text(block if block.startswith("name") else PULSE + block)
        read_tables(tmp_path / "study.toml")
