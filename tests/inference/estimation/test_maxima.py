import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest

import gwodds
from gwodds.models import InputError, elliptical_source, gaussian_noise, sine_gaussian_wave
from gwodds.models.approximant import Approximant

SAMPLE = np.array([4.1, 6.3, 5.2, 3.4, 7.0])


def unknown_spread():
    mean = numpyro.sample("mean", dist.ImproperUniform(dist.constraints.real, (), ()))
    sigma = numpyro.sample("sigma", dist.LogUniform(0.01, 100.0))
    numpyro.sample("x", dist.Normal(mean, sigma), obs=SAMPLE)


def test_the_maxima_of_a_normal_sample_are_the_textbooks():
    squares = np.sum((SAMPLE - SAMPLE.mean()) ** 2)
    for maximum, count in (gwodds.maximum_likelihood, 5), (gwodds.maximum_posterior, 6):
        found = maximum(unknown_spread, climbs=2)
        assert found.values == pytest.approx({"mean": 5.2, "sigma": np.sqrt(squares / count)}, abs=1e-4)
        assert (found.converged, found.on_edge) == (True, [])
    profile = gwodds.maximum_likelihood(unknown_spread, fixed={"mean": 0.0}, climbs=1)
    assert profile.values == pytest.approx({"mean": 0, "sigma": np.sqrt(np.mean(SAMPLE**2))}, abs=1e-4)


def test_the_likelihoods_maximum_ignores_a_prior_however_far_off():
    def model():
        numpyro.sample("x", dist.Normal(numpyro.sample("mu", dist.Normal(0.0, 1.0)), 1.0))

    assert gwodds.maximum_likelihood(model, {"x": 30.0}).values["mu"] == pytest.approx(30, abs=1e-4)
    assert gwodds.maximum_posterior(model, {"x": 30.0}).values["mu"] == pytest.approx(15, abs=1e-4)


def test_edges_dependent_bounds_constraints_and_discrete_sites_hold():
    def model():
        top = numpyro.sample("top", dist.Uniform(0.0, 10.0))
        under = numpyro.sample("under", dist.Uniform(0.0, top))
        a, b = numpyro.sample("pair", dist.Uniform(0.0, 5.0).expand([2]))
        numpyro.factor("budget", jnp.where(jnp.hypot(a, b) <= 2.5, 0.0, -jnp.inf))
        level = jnp.array([0.0, 3.0, 9.0])[numpyro.sample("which", dist.Categorical(np.ones(3) / 3))]
        faint = numpyro.sample("faint", dist.HalfNormal(1.0))
        numpyro.sample("x", dist.Normal(jnp.stack([top, under, a, b, level, faint]), 0.1))

    found = gwodds.maximum_likelihood(model, {"x": [2.0, 4.0, 4.0, 3.0, 4.0, -1.0]}, climbs=3)
    assert np.hstack(list(found.values.values())) == pytest.approx([3, 3, 2, 1.5, 1, 0], abs=1e-3)
    assert found.on_edge == ["under", "faint", "budget"]


def test_an_angle_climbs_through_its_seam():
    def model():
        angle = numpyro.sample("angle", dist.Uniform(0.0, 2 * np.pi))
        numpyro.sample("x", dist.Normal(jnp.stack([jnp.cos(angle), jnp.sin(angle)]), 0.1))

    found = gwodds.maximum_likelihood(model, {"x": [np.cos(0.1), np.sin(0.1)]}, {"angle": 6.0})
    assert found.values["angle"] == pytest.approx(0.1, abs=1e-5)


def test_a_burst_without_noise_is_fitted_exactly_and_keeps_its_gps_time(burst):
    clean = gwodds.signal_at(burst.model, burst.data, burst.truth)
    sky = {name: burst.truth[name] for name in ("ra", "dec")}  # two detectors leave a ring of perfect fits
    found = gwodds.maximum_likelihood(burst.model, clean, burst.result, fixed=sky, climbs=2)
    assert found.log_likelihood == pytest.approx(gwodds.optimal_snr(clean)["network"] ** 2 / 2, abs=1e-4)
    assert found.values["geocent_time"] == pytest.approx(burst.truth["geocent_time"], abs=3e-6)
    assert found.values["hrss"] == pytest.approx(2e-22, rel=0.01, abs=0)


def test_each_maximum_beats_every_draw_and_the_other_maximum(burst):
    likely = gwodds.maximum_likelihood(burst.model, burst.data, burst.result, climbs=2)
    probable = gwodds.maximum_posterior(burst.model, burst.data, burst.result, climbs=2)
    assert likely.log_likelihood > burst.result.tree["sample_stats"]["log_likelihood_ratio"].max()
    assert likely.log_likelihood > probable.log_likelihood
    assert probable.log_likelihood + probable.log_prior > likely.log_likelihood + likely.log_prior
    signal = gwodds.signal_at(burst.model, burst.data, likely.values)
    snr = gwodds.matched_filter_snr(burst.data, signal)["network"]
    assert likely.log_likelihood == pytest.approx(snr**2 / 2, abs=1e-3)  # as it is at the best amplitude


def test_a_costly_waveform_is_climbed_without_its_gradient(burst):
    def wave(arguments, frequencies):
        return jax.lax.stop_gradient(sine_gaussian_wave(frequencies, *arguments))[None] + 0j

    def model(network):
        shape = [numpyro.sample(name, dist.Uniform(3.0, 200.0)) for name in ("frequency", "Q")]
        gaussian_noise(network, elliptical_source(network, costly(network, *shape)[0]))

    costly, clean = Approximant(wave), gwodds.signal_at(burst.model, burst.data, burst.truth)
    others = {name: value for name, value in burst.truth.items() if name not in ("frequency", "Q")}
    found = gwodds.maximum_likelihood(model, clean, {"frequency": 130.0, "Q": 5.0}, fixed=others)
    assert [found.values["frequency"], found.values["Q"]] == pytest.approx([140, 7], abs=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": {"y": 1.0}}, "no site 'y'"),
        ({"data": {"x": np.nan}}, "finite"),
        ({"data": gwodds.Data(gwodds.make_network("H1"), np.zeros((1, 4016)))}, "takes the network"),
        ({"fixed": {"sigm": 1.0}}, "no free parameter 'sigm'"),
        ({"start": {"mean": 1.0}}, "No value is given for sigma"),
        ({"start": {"mean": 1.0, "sigma": -1.0}}, "No starting point"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        gwodds.maximum_likelihood(unknown_spread, **options)
