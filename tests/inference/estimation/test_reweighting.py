import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from scipy import stats

import gwodds
from gwodds.inference import NotConvergedWarning
from gwodds.models import InputError, PowerLaw, gaussian_noise, project, sine_gaussian, sine_gaussian_wave


def known_wave(network):
    """Linear and Gaussian: the exact route takes it, and any normal prior has a closed form."""
    amplitude = 1e-23 * numpyro.sample("amplitude", dist.Normal(0.0, 8.0))
    wave = sine_gaussian_wave(network.frequencies, 150.0, 5.0)
    gaussian_noise(
        network, project(network, [wave], [amplitude], [0.0], ra=1.0, dec=0.3, psi=0.2, geocent_time=0.0)
    )


@pytest.fixture(scope="module")
def measured(small_network):
    """A result for the amplitude, whose measurement is 4.5 of its errors; and that error."""
    unit = gwodds.signal_at(known_wave, small_network, {"amplitude": 1.0}).whitened
    sigma = 1 / np.linalg.norm(unit)
    return gwodds.infer(known_wave, gwodds.Data(small_network, 4.5 * sigma * unit)), sigma


def test_the_closed_form(measured):
    result, sigma = measured
    found = gwodds.reweight(result, known_wave, {"amplitude": dist.Normal(3 * sigma, sigma)})
    exact = stats.norm.logpdf(4.5, 3, 2**0.5) - stats.norm.logpdf(4.5)
    assert found.log_bayes_factor == pytest.approx(exact, abs=3 * found.log_bayes_factor_error)
    assert 0.005 < found.log_bayes_factor_error < 0.03
    draws = found.samples["amplitude"] / sigma
    assert (draws.mean(), draws.std()) == pytest.approx((3.75, 0.5**0.5), abs=3 / np.sqrt(found.ess))
    assert found.ess < 0.7 * result.ess


def test_a_constraint_is_normalised(measured):
    def positive(network):
        with numpyro.handlers.trace() as sites:
            known_wave(network)
        numpyro.factor("positive", jnp.where(sites["amplitude"]["value"] > 0, 0.0, -jnp.inf))

    result, _ = measured
    found = gwodds.reweight(result, known_wave, positive)
    assert found.log_bayes_factor - result.log_bayes_factor == pytest.approx(np.log(2), abs=0.02)
    with pytest.warns(NotConvergedWarning, match="no support, in positive"):
        gwodds.reweight(found, positive, known_wave)


def test_a_saved_result_agrees_with_a_direct_run(burst, tmp_path, assert_same_evidence):
    priors = {"hrss": PowerLaw(-4, 5e-23, 1e-20), "Q": dist.TruncatedNormal(6.0, 0.6, low=3.0, high=12.0)}
    gwodds.save_result(burst.result, tmp_path / "old.nc")
    found = gwodds.reweight(gwodds.load_result(tmp_path / "old.nc"), burst.model, priors)
    direct = gwodds.infer(gwodds.with_priors(burst.model, priors), burst.data)
    assert abs(direct.log_bayes_factor - burst.result.log_bayes_factor) > 0.5
    assert_same_evidence(found, direct)
    assert found.priors == direct.priors
    for name in "hrss", "Q", "geocent_time", "network_snr":
        distance = stats.ks_2samp(found.samples[name], direct.samples[name]).statistic
        assert distance < 1.95 * np.sqrt(1 / found.ess + 1 / direct.ess)  # p = 0.001
    gwodds.save_result(found, tmp_path / "new.nc")
    assert repr(gwodds.load_result(tmp_path / "new.nc")) == repr(found)
    assert burst.result.priors["Q"].startswith("Uniform")


def test_too_few_survivors_are_reported(measured):
    result, sigma = measured
    with pytest.warns(NotConvergedWarning, match="effective draws of .* survive"):
        found = gwodds.reweight(result, known_wave, {"amplitude": dist.Uniform(0.0, 2.2 * sigma)})
    assert np.isnan(found.log_bayes_factor_error)


def test_weight_where_no_draw_went_is_reported(measured):
    """Every draw has the same weight, yet most of the evidence comes from amplitudes near zero."""
    result, sigma = measured
    parts = dist.Normal(0.0, np.array([1e-3 * sigma, 8.0]))
    spike = dist.MixtureSameFamily(dist.Categorical(np.array([1 - 1e-4, 1e-4])), parts)
    with pytest.warns(NotConvergedWarning, match="no draw reached"):
        gwodds.reweight(result, known_wave, {"amplitude": spike})


def test_a_prior_beyond_the_old_support_is_reported(burst):
    with pytest.warns(NotConvergedWarning, match=r"no support, in frequency, so ln B is only a lower limit"):
        found = gwodds.reweight(burst.result, burst.model, {"frequency": dist.Uniform(80.0, 320.0)})
    assert found.diagnostics["prior_outside"] == pytest.approx(0.5, abs=0.02)
    tails = gwodds.reweight(burst.result, burst.model, {"frequency": dist.Normal(140.0, 12.0)})
    assert tails.converged
    assert "no support, in frequency" in tails.notes[-1]


def test_what_is_not_a_change_of_prior_is_refused(measured, burst):
    result, _ = measured

    def silent(network):
        with numpyro.handlers.block(hide=["strain"]), numpyro.handlers.seed(rng_seed=0):
            known_wave(network)
        gaussian_noise(network)

    def by_noise(network):
        gwodds.with_priors(known_wave, amplitude=dist.Normal(0.0, 1e23 / network.whitening.max()))(network)

    for priors, message in [
        ({"amplitude": 3.0}, "cannot add or fix"),
        ({"amplitude": dist.Uniform(500.0, 600.0)}, "None of the result's draws"),
        (silent, "another likelihood"),
        (by_noise, "depend on the noise"),
    ]:
        with pytest.raises(InputError, match=message):
            gwodds.reweight(result, known_wave, priors)
    with pytest.raises(InputError, match="did not give the result: its prior on"):
        gwodds.reweight(burst.result, sine_gaussian, {"Q": dist.Uniform(4.0, 10.0)})
