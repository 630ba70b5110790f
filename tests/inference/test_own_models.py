"""Models that the library does not have get the fast route with no more code, and the right answer."""

from functools import partial

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from scipy import stats

import gwodds
from gwodds.inference.plans import make_plan
from gwodds.inference.program import read_model
from gwodds.models import InputError, elliptical_source, gaussian_noise, polarized_source, sine_gaussian_wave
from tests.support.own_models import UNUSUAL_BURSTS, as_an_array, closed_form, linear_gaussian


@pytest.mark.parametrize("model", UNUSUAL_BURSTS)
def test_an_unusual_burst_takes_the_collapsed_route(model, small_network):
    assert make_plan(read_model(model, small_network), small_network, "auto").method == "collapsed"


@pytest.mark.parametrize(("dimension", "factored"), [(2, False), (8, True)])
def test_a_linear_gaussian_model_has_its_closed_form(
    dimension, factored, small_network, assert_same_evidence
):
    model = linear_gaussian(dimension, factored=factored)
    data = gwodds.simulate(model, small_network, seed=2)[0]
    result = gwodds.infer(model, data)
    assert result.method == ("exact" if factored else "nested")
    assert factored or "does not factor" in result.reason
    assert result.samples["weights"].shape[1:] == (dimension,)
    assert_same_evidence(result, (closed_form(data, dimension), 0.0))


def test_a_constant_likelihood_ends_with_no_evidence(small_network):
    def idle(network):
        numpyro.sample("unused", dist.Normal(3.0, 1.0))
        gaussian_noise(network, jnp.zeros(network.whitening.shape))

    result = gwodds.infer(idle, gwodds.simulate(gaussian_noise, small_network)[0], ess=50_000)
    assert (result.method, result.converged) == ("nested", True)
    assert abs(result.log_bayes_factor) < 3 * result.log_bayes_factor_error < 0.01
    assert result.samples["unused"].mean() == pytest.approx(3, abs=0.1)


def test_a_constraint_is_honoured_with_the_prior_still_normalised(small_network, assert_same_evidence):
    def model(network, constrained):
        gain = numpyro.sample("gain", dist.Uniform(0, 4 if constrained else 1))
        if constrained:
            numpyro.factor("faint", jnp.where(gain < 1, 0.0, -jnp.inf))
        wave = sine_gaussian_wave(network.frequencies, 100.0, 5.0)
        gaussian_noise(
            network, polarized_source(network, wave, hrss=gain * 3e-23, ra=1, dec=1, psi=0, geocent_time=0)
        )

    direct, constrained = partial(model, constrained=False), partial(model, constrained=True)
    data = gwodds.simulate(direct, small_network, values={"gain": 0.9})[0]
    result = gwodds.infer(constrained, data)
    assert "faint" in result.reason
    assert result.samples["gain"].max() < 1
    assert_same_evidence(result, gwodds.infer(direct, data))


def test_a_noise_model_of_ones_own_is_no_signal(small_network):
    def heavy_tailed(network):
        numpyro.sample("strain", dist.StudentT(5.0).expand((*network.whitening.shape, 2)).to_event(3))

    data = gwodds.simulate(gaussian_noise, small_network)[0]
    result = gwodds.infer(heavy_tailed, data)
    assert result.kind == "glitch"
    assert result.log_bayes_factor == pytest.approx(
        np.sum(stats.t(5).logpdf(data.strain) - stats.norm.logpdf(data.strain))
    )
    with pytest.raises(InputError, match="same band"):
        gwodds.infer(heavy_tailed, gwodds.simulate(gaussian_noise, gwodds.make_network(f_min={"V1": 30}))[0])


def test_a_model_that_reads_a_changed_global_is_read_again(small_network):
    gain = {"value": 1e-23}

    def known(network):
        wave = sine_gaussian_wave(network.frequencies, 100.0, 5.0)
        gaussian_noise(
            network, polarized_source(network, wave, hrss=gain["value"], ra=1, dec=1, psi=0, geocent_time=0)
        )

    for gain["value"] in (1e-23, 5e-23):
        clean = gwodds.simulate(known, small_network, noise=False)
        result = gwodds.infer(known, clean[0])
        assert result.method == "exact"
        assert result.log_bayes_factor == pytest.approx(clean.network_snr[0] ** 2 / 2)


def not_a_number(network):
    gaussian_noise(
        network,
        elliptical_source(
            network, sine_gaussian_wave(network.frequencies, 100.0, numpyro.sample("Q", dist.Uniform(-5, 5)))
        ),
    )


def uses_numpy(network):
    gaussian_noise(
        network,
        elliptical_source(
            network, np.exp(-network.frequencies / np.sqrt(numpyro.sample("x", dist.Uniform())))
        ),
    )


def gps_in_a_prior(network):
    wave = sine_gaussian_wave(network.frequencies, 100.0, 5.0)
    gaussian_noise(
        network, elliptical_source(network, wave, geocent_time=dist.Uniform(1126259461.9, 1126259462.1))
    )


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (not_a_number, "not a number at Q=-"),
        (uses_numpy, "jax.numpy"),
        (gps_in_a_prior, "GPS time in a prior"),
        (lambda network: None, "no 'strain' site"),
        (lambda network: gaussian_noise(network, network.frequencies), "needs shape"),
        (lambda network: elliptical_source(network, np.ones(3)), "one value for each"),
        (gwodds.models.add(gwodds.models.ringdown, gwodds.models.ringdown), "two sites named 'frequency'"),
        (gwodds.with_priors(gwodds.models.sine_gaussian, frequency=40.0, Q=100.0), "wrap round"),
    ],
)
def test_slips_in_a_model_get_a_message_about_the_model(model, message, small_network):
    with pytest.raises(InputError, match=message):
        gwodds.infer(model, gwodds.simulate(gaussian_noise, small_network)[0])


def test_a_route_that_cannot_take_the_model_is_refused(small_burst, small_network):
    data = gwodds.simulate(gaussian_noise, small_network)[0]
    with pytest.raises(InputError, match="signal is an array"):
        gwodds.infer(as_an_array(small_burst), data, method="collapsed")
    with pytest.raises(InputError, match="Fix the other free parameters"):
        gwodds.infer(small_burst, data, method="exact")
