"""Every shipped model is a plain NumPyro generative model."""

from functools import partial

import jax
import numpy as np
import numpyro.distributions as dist
import pytest
from numpyro import handlers
from scipy import stats

from gwodds import models
from gwodds.models import InputError
from tests.support.stock_numpyro import (
    NETWORK,
    assert_simulates_conditions_and_scores,
    predict,
)

SLOW_TO_COMPILE = ("aligned_binary", "precessing_binary", "neutron_stars")  # the benchmarks run these
EVERY_MODEL = {name: model for name, model in models.MODELS.items() if name not in SLOW_TO_COMPILE} | {
    "injection_set": partial(models.injection_set, below=101),
    "sum": models.add(signal=models.sine_gaussian, noise=models.bursty_noise),
    "mixture": models.mixture({"a": models.ringdown, "b": models.gaussian_pulse}, [1, 3]),
}


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_stock_numpyro_simulates_conditions_and_scores(name):
    assert_simulates_conditions_and_scores(EVERY_MODEL[name])


def test_the_sky_is_isotropic():
    dec = predict(models.sine_gaussian, 2000, ["dec"])["dec"]
    assert stats.kstest(np.sin(dec), stats.uniform(-1, 2).cdf).pvalue > 1e-3


@pytest.mark.parametrize(("model", "quiet"), [(models.bursty_noise, 1), (models.glitch, 0)])
def test_glitches_come_to_detectors_independently(model, quiet):
    network, count = models.make_network(duration=1, f_max=64), 20_000
    sites = [f"{name}.present" for name in network.names]
    drawn = predict(partial(model, probability=0.3), count, sites, network)
    patterns = np.bincount(sum(drawn[site] * 2**bit for bit, site in enumerate(sites)), minlength=8)
    glitching = np.array([pattern.bit_count() for pattern in range(8)])
    expected = 0.3**glitching * 0.7 ** (3 - glitching) * np.where(glitching, 1, quiet)
    np.testing.assert_allclose(patterns / count, expected / expected.sum(), atol=0.012)
    assert bool(patterns[0]) == bool(quiet)


def mean_strain(model, values):
    return (
        handlers.trace(handlers.seed(handlers.substitute(model, values), 0))
        .get_trace(NETWORK)["strain"]["fn"]
        .mean
    )


def test_sums_add_signals_and_mixtures_choose_one():
    members = {"a": models.ringdown, "b": models.gaussian_pulse}
    values = {site: draws[0] for site, draws in predict(models.add(**members), 1).items()}
    alone = [
        mean_strain(
            model, {site[2:]: value for site, value in values.items() if site.startswith(f"{prefix}.")}
        )
        for prefix, model in members.items()
    ]
    np.testing.assert_allclose(mean_strain(models.add(**members), values), sum(alone), atol=1e-9)
    np.testing.assert_allclose(
        mean_strain(models.mixture(members), values | {"component": 1}), alone[1], atol=1e-9
    )
    assert predict(EVERY_MODEL["mixture"], 4000, ["component"])["component"].mean() == pytest.approx(
        0.75, abs=0.03
    )


def test_priors_are_replaced_by_name_in_every_scope():
    model = models.with_priors(models.glitch, {"frequency": dist.Uniform(60, 70), "L1.frequency": 100.0})
    drawn = predict(model, 50, ["H1.frequency", "L1.frequency"])
    assert np.all((drawn["H1.frequency"] > 60) & (drawn["H1.frequency"] < 70))
    assert np.all(drawn["L1.frequency"] == 100)


def test_a_misspelt_prior_is_refused():
    with pytest.raises(InputError, match=r"no parameter 'frequncy'.*frequency"):
        predict(models.with_priors(models.sine_gaussian, frequncy=100.0), 1)


@pytest.mark.parametrize("weights", [[1], [1, -1], [0, 0]])
def test_bad_mixture_weights_are_refused(weights):
    with pytest.raises(InputError, match="weights"):
        models.mixture({"a": models.ringdown, "b": models.glitch}, weights)


def test_single_precision_is_refused():
    with jax.enable_x64(False), pytest.raises(InputError, match="double precision"):
        handlers.seed(models.gaussian_noise, 0)(NETWORK)
