import json
import signal
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import xarray as xr
from filelock import FileLock

import gwodds
from gwodds.cli import main
from gwodds.models import (
    InputError,
    PowerLaw,
    bursty_noise,
    gaussian_burst,
    mixture,
    physical_burst,
    sine_gaussian,
    with_priors,
)
from gwodds.studies import runner, trial_maker
from gwodds.workers import pool

NETWORK = gwodds.make_network("H1,L1", duration=0.5, f_max=256, window=0.02)
BURST = with_priors(gaussian_burst, hrss=4e-23)
FILE = """
signal = "bursts"
trials = 300

[network]
detectors = "H1,L1"
duration = 0.5
f_max = 256
window = 0.02

[populations.bursts]
model = "gaussian_burst"
priors.hrss = 4e-23

[statistics]
older = ["energy"]
functions.power = "mine.py:power"
"""
# The function kills its process part of the way through, but only while a marker file exists.
MINE = """
import itertools, os, pathlib, signal
import numpy as np
from gwodds.studies import runner

calls, marker = itertools.count(), pathlib.Path(__file__).with_name("kill")
if marker.exists():
    runner.CHUNK_SECONDS = 0

def power(data):
    if marker.exists() and next(calls) > 500 and any(marker.parent.glob("*/*.chunks/*.h5")):
        os.kill(os.getpid(), signal.SIGKILL)
    return np.sum(np.abs(data.whitened) ** 2)
"""


def power(data):
    return np.sum(np.abs(data.whitened) ** 2)


STUDY = gwodds.Study(BURST, NETWORK, trials=300, older=["energy"], functions={"power": power})
QUICK = replace(STUDY, trials=20, older=[])


@pytest.fixture(scope="module")
def direct():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pool, "usable_cores", lambda: 1)
        return STUDY.run()


@pytest.fixture
def no_statistics(monkeypatch):
    """For tests of the simulation alone, whose Bayes factors would be slow to build."""
    monkeypatch.setattr(
        trial_maker, "Statistics", lambda study: type("Nothing", (), {"older": None, "takes_groups": False})
    )


def columns(result, trials=None):
    return {
        f"{node.path}/{name}": variable.to_numpy()[:trials]
        for node in result.tree.subtree
        for name, variable in node.data_vars.items()
    }


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_each_group_holds_what_it_should(direct):
    degrees, (noise, signals) = 2 * NETWORK.whitening.size, map(direct.trials, ("noise", "signal"))
    error = np.sqrt(2 * degrees / 300)
    assert direct.sizes == {"noise": 300, "signal": 300, "excess": 300}
    assert direct.is_optimal
    assert noise.power.is_unique
    assert noise.power.mean() == pytest.approx(degrees, abs=4 * error)
    assert np.mean(signals.power - signals.network_snr**2) == pytest.approx(degrees, abs=4 * error)
    assert abs(np.corrcoef(noise.power, signals.power)[0, 1]) < 0.25
    assert direct.trials("excess").energy.mean() > 1.5 * noise.energy.mean()
    assert direct.tree["signal/parameters"].amplitudes.shape == (300, 2, 4, 2)


def test_a_trial_depends_only_on_the_seed_and_its_number(direct, monkeypatch):
    monkeypatch.setattr(pool, "usable_cores", lambda: 3)
    np.testing.assert_equal(columns(STUDY.run()), columns(direct))
    monkeypatch.setattr(trial_maker, "_LARGEST_BATCH", 7)
    for name, values in columns(STUDY.run(trials=30)).items():
        np.testing.assert_allclose(values, columns(direct, 30)[name], rtol=1e-9, err_msg=name)
    assert not set(QUICK.run(seed=1).trials("noise").power) & set(direct.trials("noise").power)


def test_a_finished_study_is_extended_and_asked_anew(direct, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "CHUNK_SECONDS", 0)
    STUDY.run(trials=150, out=tmp_path, report=False)
    asked, lines = replace(STUDY, questions=gwodds.Questions(false_alarm_probabilities=[0.2])), []
    asked.run(out=tmp_path, resume=True, report=False, progress=lines.append)
    assert [line[:3] for line in lines if " of 300" in line] == ["256", "300"]
    np.testing.assert_equal(columns(gwodds.load_study(tmp_path)), columns(direct))
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["trials"]["noise"], summary["questions"]["false_alarm_probabilities"]) == (300, [0.2])
    assert sorted(contents(tmp_path)) == [".lock", "summary.json", "trials.nc"]


def test_a_killed_command_resumes_to_the_same_numbers(direct, tmp_path, capsys):
    for name, text in {"study.toml": FILE, "mine.py": MINE, "kill": ""}.items():
        (tmp_path / name).write_text(text)
    command = ["study", str(tmp_path / "study.toml"), "--out", str(out := tmp_path / "out"), "--no-report"]
    killed = subprocess.run([sys.executable, "-m", "gwodds", *command, "--trials", "1e5"])
    assert killed.returncode == -signal.SIGKILL
    with pytest.raises(InputError, match="not finished"):
        gwodds.load_study(out)
    (tmp_path / "kill").unlink()
    assert main(command) == 2
    assert "--resume" in capsys.readouterr().err
    assert main([*command, "--resume", "--trials", "500"]) == 0
    assert "500 noise, 500 signal" in capsys.readouterr().out
    np.testing.assert_equal(columns(gwodds.load_study(out), 256), columns(direct, 256))
    with xr.open_datatree(out / "trials.nc", engine="h5netcdf") as tree:
        assert len(set(tree["noise/statistics"].power.to_numpy())) == 500


def clipped_at(limit):
    return lambda data: min(power(data), limit)


class Scaled:
    def __init__(self, factor):
        self.factor = factor

    def __call__(self, data):
        return self.factor * power(data)


def test_a_changed_study_never_joins_the_old_trials(tmp_path):
    first = replace(QUICK, functions={"clipped": clipped_at(1e9), "scaled": Scaled(1)})
    first.run(out=tmp_path, report=False)
    before = contents(tmp_path)
    changes = [
        {"seed": 1},
        {"functions": first.functions | {"clipped": clipped_at(1e8)}},  # the same in every trial so far
        {"functions": first.functions | {"scaled": Scaled(2)}},  # which no fingerprint sees
        {"signal": with_priors(gaussian_burst, hrss=5e-23)},
    ]
    for change in changes:
        with pytest.raises(InputError, match="cannot be resumed"):
            replace(first, **change).run(out=tmp_path, resume=True, trials=40)
    with pytest.raises(InputError, match="already holds 20 trials"):
        first.run(out=tmp_path, resume=True, trials=10)
    with FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="Another run is writing"):
        first.run(out=tmp_path, overwrite=True)
    with pytest.raises(InputError, match="fails in noise trial 0"):
        replace(first, functions={"f": lambda data: 1 / 0}).run(out=tmp_path, overwrite=True)
    assert contents(tmp_path) == before
    assert QUICK.run(out=tmp_path, overwrite=True, trials=10, report=False).sizes["noise"] == 10


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda data: np.nan, "functions.mine is NaN in noise trial 0"),
        (lambda data: data.whitened[0], "one real number.* array"),
        (lambda data: None, "one real number.* None"),
    ],
)
def test_a_bad_function_stops_the_first_batch(function, message, tmp_path):
    with pytest.raises(InputError, match=message):
        replace(QUICK, functions={"mine": function}).run(trials=10**6, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_statistic_that_the_network_cannot_have_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"statistics\.older: null_energy needs 3"):
        replace(QUICK, older=["null_energy"]).run(out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.usefixtures("no_statistics")
def test_signals_get_the_same_glitches_as_noise_but_not_in_their_snr():
    noise = with_priors(partial(bursty_noise, probability=0.3), hrss=1e-20, frequency=100.0, Q=5.0)
    maker = trial_maker.TrialMaker(gwodds.Study(BURST, NETWORK, noise=noise))
    for group in ("noise", "signal"):
        whitened, record = maker.simulate(group, range(500))
        present = record["parameters/noise.H1.present"] == 1
        np.testing.assert_array_equal(np.linalg.norm(whitened[:, 0], axis=1) > 500, present)
        np.testing.assert_array_equal(np.isfinite(record["parameters/noise.H1.hrss"]), present)
        assert present.mean() == pytest.approx(0.3, abs=0.07)
    assert record["derived/network_snr"].max() < 50


@pytest.mark.usefixtures("no_statistics")
def test_a_mixture_has_one_amplitude_distance_and_volume_for_each_trial():
    members = {
        "ball": with_priors(physical_burst, luminosity_distance=PowerLaw(2, 0.0, 10.0)),
        "disc": with_priors(physical_burst, luminosity_distance=PowerLaw(1, 0.0, 2.0)),
        "plain": with_priors(sine_gaussian, hrss=1e-22, frequency=100.0, Q=5.0),
    }
    maker = trial_maker.TrialMaker(gwodds.Study(mixture(members), NETWORK))
    _, record = maker.simulate("signal", range(100))
    ball, disc, plain = (record["parameters/component"] == index for index in range(3))
    weight, distance = record["derived/volume_weight"], record["derived/luminosity_distance"]
    assert weight[ball] == pytest.approx(4 / 3 * np.pi * 10**3)
    assert weight[disc] == pytest.approx(2 * np.pi * 2**2 * distance[disc])
    assert np.isnan(weight[plain]).all()
    assert set(record["derived/hrss"][plain]) == {1e-22}


def test_nothing_is_called_optimal_on_real_strain(tmp_path):
    noise = np.random.default_rng(0).normal(size=(2, 16 * 1024)) * 1e-22
    strains = {name: gwodds.Strain(row, 1e9, 1024) for name, row in zip(NETWORK.names, noise, strict=True)}
    real = gwodds.real_noise(strains, duration=0.5, f_max=256, window=0.02)
    result = replace(STUDY, network=real).run(trials=100, out=tmp_path, report=False)
    assert (result.reference, result.is_optimal) == ("bayes_factor", False)
    assert result.sizes == {"noise": 100, "signal": 100}
    assert result.about["independent_stretches"] == 26
    assert "optimal" not in (tmp_path / "summary.json").read_text()
    assert result.trials("signal")["noise.H1.start"].between(1e9 + 1.5, 1e9 + 14).all()
