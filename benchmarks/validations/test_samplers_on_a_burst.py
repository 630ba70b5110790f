"""The three routes on all nine parameters of the shipped burst."""

from dataclasses import replace

import numpy as np
import numpyro.distributions as dist
import pytest
from numpyro import handlers
from scipy import stats

import gwodds
from gwodds.inference.estimate import Request
from gwodds.inference.importance import ImportanceSampler
from gwodds.inference.nuts import nuts_sample
from gwodds.inference.plans import make_plan
from gwodds.inference.program import read_model
from gwodds.inference.routes import prepare
from gwodds.models import sine_gaussian
from tests.support.interruptions import broken_and_resumed
from tests.support.known_burst import BURST


def test_nested_sampling_resumes_and_agrees(small_burst, data, collapsed, assert_same_evidence):
    nested = broken_and_resumed(small_burst, data, method="nested")
    assert nested.method == "nested"
    assert_same_evidence(nested, collapsed)
    assert_same_evidence(
        collapsed, (nested.diagnostics["nested_log_evidence"], nested.diagnostics["nested_error"])
    )
    for name in collapsed.samples:
        assert stats.ks_2samp(nested.samples[name], collapsed.samples[name]).statistic < 0.08, name


def test_nuts_resumes_agrees_and_names_the_source_of_its_evidence(small_burst, data, collapsed):
    nuts = broken_and_resumed(small_burst, data, method="nuts", ess=1000)
    assert (nuts.method, nuts.log_bayes_factor_source, nuts.converged) == ("nuts", "collapsed", True)
    assert nuts.posterior.sizes["chain"] == 4
    for name in collapsed.samples:
        assert stats.ks_2samp(nuts.samples[name], collapsed.samples[name]).statistic < 0.08, name


def test_nuts_finds_the_weights_of_modes_whatever_the_start_and_the_pilot(small_burst, data, collapsed):
    rng, program = np.random.default_rng(0), read_model(small_burst, data.network)
    plan, request = make_plan(program, data.network, "nuts"), Request.of(1000, 10**7)
    integrand, found = prepare(rng, program, data, plan, plan.branches[0].blocks[0])
    pilot = ImportanceSampler(rng, integrand, found.seeds).run(request)
    column, cut = program.sites["dec"].columns.start, np.quantile(collapsed.samples["dec"], 0.9)

    def in_minor_part(draws):
        return np.arcsin(2 * draws.unit[:, column] - 1) > cut

    minor = np.flatnonzero(in_minor_part(pilot.draws))
    rows = np.concatenate([np.arange(pilot.draws.unit.shape[0]), *[minor] * 10])
    skewed = replace(pilot, draws=type(pilot.draws)(*(leaf[rows] for leaf in pilot.draws)))
    chains = nuts_sample(rng, integrand, skewed, request, start=pilot.draws.position[minor[:4]])
    assert in_minor_part(chains.draws).mean() == pytest.approx(0.1, abs=0.03)


def test_the_stated_error_is_the_scatter(small_burst, data):
    results = [gwodds.infer(small_burst, data, seed=seed, ess=500) for seed in range(40)]
    scatter = np.std([result.log_bayes_factor for result in results], ddof=1)
    assert 0.75 < scatter / np.sqrt(np.mean([result.log_bayes_factor_error**2 for result in results])) < 1.3


def test_a_narrow_band_burst_under_the_default_priors_scatters_as_stated(assert_same_evidence):
    network = gwodds.make_network("H1,L1", duration=2, f_max=600)
    narrow = gwodds.simulate(sine_gaussian, network, values=BURST | {"frequency": 70.0, "Q": 28.0})[0]
    results = [gwodds.infer(sine_gaussian, narrow, seed=seed) for seed in range(20)]
    values, errors = np.transpose([(each.log_bayes_factor, each.log_bayes_factor_error) for each in results])
    assert all(result.converged for result in results)
    low, high = stats.chi2(19).interval(0.999)
    assert low < 19 * values.var(ddof=1) / np.mean(errors**2) < high

    # A prior that just holds the peak leaves nothing to search for, and differs by a known factor.
    close = gwodds.infer(gwodds.with_priors(sine_gaussian, frequency=dist.Uniform(65.0, 75.0)), narrow)
    assert_same_evidence(close, (values.mean() + np.log(460 / 10), errors.mean() / np.sqrt(20)))


def test_a_conditioned_parameter_is_a_fixed_one(small_burst, small_network):
    data = gwodds.simulate(small_burst, small_network, values={"hrss": 6e-23, "geocent_time": 0.0}, seed=4)[0]
    conditioned = gwodds.infer(handlers.condition(small_burst, {"Q": 6.0, "geocent_time": 0.0}), data)
    fixed = gwodds.infer(gwodds.with_priors(small_burst, Q=6.0, geocent_time=0.0), data)
    assert conditioned.log_bayes_factor == pytest.approx(fixed.log_bayes_factor)
