"""The three routes on the shipped burst, and what holds of any Bayes factor."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import numpyro.distributions as dist
import pytest
from scipy import stats

import gwodds
from gwodds.inference import NotConvergedWarning
from gwodds.models import Data, gaussian_noise, with_priors
from tests.support.interruptions import broken_and_resumed
from tests.support.known_burst import BURST


@pytest.mark.parametrize("method", ["nested", "nuts"])
def test_a_general_sampler_resumes_and_agrees_on_two_parameters(
    small_burst, data, method, assert_same_evidence
):
    known = {name: value for name, value in BURST.items() if name not in ("frequency", "hrss")}
    model = with_priors(small_burst, known, ellipticity=1.0, psi=0.0, phase=0.0)
    strain = gwodds.simulate(model, data.network, values={"frequency": 140.0, "hrss": 5e-23})[0]
    fast, found = gwodds.infer(model, strain), broken_and_resumed(model, strain, method=method, ess=1000)
    assert (fast.method, found.method) == ("collapsed", method)
    assert_same_evidence(found, fast)
    for name in fast.priors:
        assert stats.ks_2samp(found.samples[name], fast.samples[name]).statistic < 0.08, name


def test_a_seed_fixes_the_result(small_burst, data):
    first, again, other = (gwodds.infer(small_burst, data, seed=seed, ess=200) for seed in (1, 1, 2))
    assert first.posterior.equals(again.posterior)
    assert not first.posterior.equals(other.posterior)


def test_another_process_gets_the_same_numbers_though_it_used_jax_first(data, collapsed, tmp_path):
    script = f"""
import jax.numpy as jnp; jnp.ones(3).sum()
import gwodds, numpy, numpyro.distributions as dist
network = gwodds.make_network("H1,L1", duration=1, f_max=400, window=0.05)
shape = dict(frequency=dist.Uniform(80.0, 200.0), Q=dist.Uniform(3.0, 12.0))
model = gwodds.with_priors(gwodds.models.sine_gaussian, shape)
data = gwodds.simulate(model, network, values={BURST})[0]
result = gwodds.infer(model, data, ess=10_000)
numpy.savez("theirs", whitened=data.whitened, evidence=result.log_bayes_factor, **result.samples)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    ours = {"whitened": data.whitened, "evidence": collapsed.log_bayes_factor, **collapsed.samples}
    with np.load(tmp_path / "theirs.npz") as theirs:
        np.testing.assert_equal(dict(theirs), ours)


def test_doubling_the_window_round_a_loud_signal_costs_ln_2(
    small_burst, data, collapsed, assert_same_evidence
):
    wider = gwodds.infer(small_burst, Data(replace(data.network, window=0.1), data.whitened))
    assert_same_evidence(wider, (collapsed.log_bayes_factor - np.log(2), collapsed.log_bayes_factor_error))


def test_a_prior_far_below_the_noise_has_no_evidence(small_burst, data):
    result = gwodds.infer(with_priors(small_burst, hrss=dist.LogUniform(1e-30, 1e-28)), data)
    assert result.converged
    assert abs(result.log_bayes_factor) < 3 * result.log_bayes_factor_error < 0.06


def test_a_very_loud_signal_is_found(small_burst, small_network):
    trial = gwodds.simulate(small_burst, small_network, values=BURST | {"hrss": 4e-21})
    result = gwodds.infer(small_burst, trial[0])
    assert trial.network_snr[0] > 800
    assert result.converged
    for name in ("frequency", "Q"):
        assert (
            abs(result.samples[name].mean() - BURST[name])
            < 4 * result.samples[name].std()
            < 0.01 * BURST[name]
        )


@pytest.mark.parametrize("method", ["collapsed", "nested"])
def test_a_run_that_is_cut_short_says_so_and_states_no_error(small_burst, data, method):
    with pytest.warns(NotConvergedWarning):
        result = gwodds.infer(small_burst, data, method=method, max_evaluations=1000)
    assert not result.converged
    assert np.isnan(result.log_bayes_factor_error)
    assert "NOT CONVERGED" in repr(result)
    assert gwodds.compare([result]).verdict == "unclear"


def test_a_posterior_against_the_edge_of_its_prior_is_noted(small_burst, small_network, collapsed):
    outside = gwodds.simulate(small_burst, small_network, values=BURST | {"frequency": 230.0, "hrss": 1e-22})[
        0
    ]
    assert any(
        "frequency leans on the upper edge" in note for note in gwodds.infer(small_burst, outside).notes
    )
    assert collapsed.notes == []


def test_the_reconstruction_follows_the_signal(small_burst, small_network, collapsed):
    clean = gwodds.simulate(small_burst, small_network, values=BURST, noise=False)[0]
    true = gwodds.infer(gaussian_noise, clean).tree["observed_data"]["whitened_strain"].values
    median = collapsed.tree["observed_data"]["whitened_signal"].sel(quantile=0.5).values
    assert np.vdot(true, median) / np.linalg.norm(true) / np.linalg.norm(median) > 0.95
    assert collapsed.tree["observed_data"]["whitened_strain"].std() == pytest.approx(1, abs=0.15)
