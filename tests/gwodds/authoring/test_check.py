"""`check` catches planted faults, and names the parameters behind them."""

import json
import re

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest

import gwodds
from gwodds.cli import main
from gwodds.models import (
    MODELS,
    gaussian_noise,
    polarized_source,
    ringdown_wave,
    sine_gaussian_wave,
    time_domain_wave,
)

NETWORK = gwodds.make_network("H1", duration=1, f_max=400, window=0.05)
PLACE = {"ra": 1.0, "dec": 0.9, "psi": 0.0, "geocent_time": 0.0}
FILE = """
import numpy, numpyro, numpyro.distributions as dist
from gwodds.models import *

def negative_q(network):
    numpyro.sample("forgotten", dist.Uniform(5, 1))
    frequency = numpyro.sample("frequency", dist.Uniform(90, 200))
    wave = sine_gaussian_wave(network.frequencies, frequency, numpyro.sample("Q", dist.Uniform(-5, 15)))
    psi = numpy.random.rand()
    gaussian_noise(network, polarized_source(network, wave, ra=1, dec=1, psi=psi, geocent_time=0))
"""


def uniform(name, low, high):
    return numpyro.sample(name, dist.Uniform(low, high))


def by_topic(findings):
    texts = {}
    for level, topic, text in findings:
        texts[level, topic] = texts.get((level, topic), "") + text
    return texts


def blamed(text, name):
    return [float(end) for end in re.search(rf"They have {name} from (\S+) to (\S*\d)", text).groups()]


def test_the_command_reports_a_nan_and_its_cause_and_writes_its_plot(tmp_path, capsys):
    (tmp_path / "own.py").write_text(FILE)
    options = ["--detectors=H1", "--duration=1", "--f-max=400", "--no-gradients", "--calibrate", "--out"]
    command = ["check", f"{tmp_path}/own.py:negative_q", *options, str(tmp_path / "out")]
    assert main(command) == 1
    printed, summary = capsys.readouterr().out, json.loads((tmp_path / "out/summary.json").read_text())
    found = by_topic(finding.values() for finding in summary["findings"])
    low, high = blamed(found["fault", "values"], "Q")
    assert -5 <= low < -4.5
    assert -0.5 < high < 0
    assert "numpy.random" in found["fault", "repeatable"]
    assert "`low` above `high`" in found["fault", "sites"]
    assert "does not depend on forgotten" in found["warning", "sites"]
    assert summary["graph"] == {
        "waveform": ["frequency", "Q"],
        "amplitudes": ["hrss"],
        "strain": ["waveform", "amplitudes"],
    }
    assert (summary["passed"], summary["calibration"], summary["route"]["method"]) == (
        False,
        None,
        "collapsed",
    )
    assert re.search(r"frequency +Hz +Uniform\(low=90, high=200\)", printed)
    assert (tmp_path / "out/prior.png").read_bytes().startswith(b"\x89PNG")
    assert main(command) == 2
    assert "already exists" in capsys.readouterr().err


def test_the_band_the_segment_a_gradient_and_the_normalisation_are_tested():
    def careless(network):
        frequency, delay, gain = uniform("frequency", 5, 500), uniform("delay", 0, 1), uniform("gain", -1, 1)
        wave = 3 * ringdown_wave(network.frequencies, frequency, frequency / 30)
        wave *= jnp.exp(
            -2j * np.pi * network.frequencies * delay + 1j * jnp.where(gain > 0, jnp.sqrt(gain), 0)
        )
        gaussian_noise(network, polarized_source(network, wave, hrss=dist.Uniform(1e-22, 2e-22), **PLACE))

    checked = gwodds.check(careless, NETWORK)
    found = by_topic(checked.findings)
    assert not checked.passed
    # The delay's corners, 0 and 1 s, both put the signal back in the middle of the segment.
    assert blamed(found["fault", "segment"], "delay") == pytest.approx([0.42, 0.57], abs=0.04)
    assert blamed(found["warning", "band"], "frequency") == pytest.approx([400, 500], abs=12)
    assert "with respect to gain is" in found["warning", "gradients"]
    assert blamed(found["warning", "gradients"], "gain") == pytest.approx([-1, 0], abs=0.1)
    assert re.search(r"true hrss is (2\.9\d to )?3 times", found["warning", "normalisation"])
    with pytest.raises(gwodds.InputError, match="wrap round"):
        gwodds.simulate(careless, NETWORK)


def test_a_cut_span_aliasing_faintness_and_the_slow_route_are_tested():
    def hasty(network):
        tau, frequency = (
            uniform("tau", 0.002, 0.03),
            numpyro.sample("frequency", gwodds.models.Choice([150, 3900])),
        )
        wave = time_domain_wave(
            network,
            lambda t: (
                jnp.exp(-((t / tau) ** 2)) * (jnp.cos(2 * np.pi * frequency * t) + 2 * jnp.cos(600 * t))
            ),
            span=(-0.04, 0.04),
        )
        gaussian_noise(
            network, polarized_source(network, wave, **PLACE | {"hrss": 1e-26, "geocent_time": tau})
        )

    checked = gwodds.check(hasty, NETWORK, gradients=False)
    found = by_topic(checked.findings)
    assert blamed(found["warning", "span"], "tau") == pytest.approx([0.022, 0.03], abs=0.004)
    assert "frequency = 3.9e+03" in found["warning", "sampling"]
    assert "ln B will be near 0" in found["warning", "snr"]
    assert "separate sites" in found["warning", "route"]
    assert "tau shapes the waveform and also sets its arrival time" in checked.route.reason


def test_a_sound_model_has_no_findings_and_its_known_snrs():
    wave = sine_gaussian_wave(NETWORK.frequencies, 150.0, 5.0)
    hrss = 1 / gwodds.optimal_snr(wave, NETWORK)["H1"]

    def known(network):
        source = gwodds.models.detector_source
        snr, its_wave = uniform("snr", 0, 20), sine_gaussian_wave(network.frequencies, 150.0, 5.0)
        gaussian_noise(network, source(network, "H1", its_wave, hrss=hrss * snr, phase=0, peak_time=0))

    checked = gwodds.check(gwodds.with_priors(known, snr=gwodds.models.Constraint(high=10)), NETWORK)
    assert [finding.topic for finding in checked.findings] == ["route"]
    assert checked.passed
    assert checked.summary()["snr"] == pytest.approx({"median": 5, "lower": 0.5, "upper": 9.5}, abs=0.6)


def test_models_lists_every_shipped_model_and_the_priors_of_those_named(capsys):
    assert main(["models", "--brief"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(MODELS)
    assert main(["models", "glitch"]) == 0
    assert re.search(r"H1\|L1\.frequency +Hz +Uniform\(low=40, high=500\)", capsys.readouterr().out)
    assert main(["models", "glich"]) == 2
    assert "Did you mean 'glitch'" in capsys.readouterr().err


def test_a_model_may_annotate_with_a_name_that_only_a_type_checker_imports(tmp_path, capsys):
    (path := tmp_path / "typed.py").write_text(
        "from gwodds.models import sine_gaussian\n\n"
        "def burst(network: Network, *, unused: Missing = 3) -> None:\n    sine_gaussian(network)\n"
    )
    assert main(["models", f"{path}:burst"]) == 0
    assert "settings: unused=3" in capsys.readouterr().out
