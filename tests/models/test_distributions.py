import jax
import numpy as np
import pytest
from numpyro.infer import Predictive
from scipy import stats

from gwodds import models
from gwodds.inference.unit_cube import quantile
from gwodds.models import Choice, InputError, PowerLaw, Sine

UNITS = (np.arange(1000) + 0.5) / 1000


def test_a_choice_has_its_weights_however_it_is_drawn():
    prior = Choice([4e-22, 1e-22, 2e-22], weights=[5, 2, 3])
    model = models.with_priors(models.gaussian_pulse, hrss=prior)
    network = models.make_network("H1", duration=0.5, f_max=64)
    drawn = Predictive(model, num_samples=4000, return_sites=["hrss"])(jax.random.key(0), network)["hrss"]

    values, counts = np.unique(drawn, return_counts=True)
    assert values.tolist() == [1e-22, 2e-22, 4e-22]
    assert stats.chisquare(counts, [800, 1200, 2000]).pvalue > 1e-3
    np.testing.assert_array_equal(quantile(prior, UNITS), np.repeat(values, [200, 300, 500]))
    np.testing.assert_allclose(np.exp(prior.log_prob(np.array([*values, 3e-22, 0]))), [0.2, 0.3, 0.5, 0, 0])


@pytest.mark.parametrize(
    ("prior", "reference"),
    [
        (PowerLaw(2, 1, 50), stats.truncpareto(-3, 50)),
        (PowerLaw(1, 0, 0.015), stats.powerlaw(2, scale=0.015)),
        (Sine(), stats.anglit(np.pi / 2, 2)),
    ],
)
def test_continuous_priors_match_scipy(prior, reference):
    values = reference.ppf(UNITS)
    np.testing.assert_allclose(quantile(prior, UNITS), values)
    np.testing.assert_allclose(prior.cdf(values), UNITS)
    np.testing.assert_allclose(prior.log_prob(values), reference.logpdf(values))


@pytest.mark.parametrize(
    ("family", "arguments", "message"),
    [
        (Choice, ([],), "one or more finite numbers"),
        (Choice, (1e-22,), "must be a list"),
        (Choice, ([1, 2, 1],), "1 twice"),
        (Choice, ([1, 2], [1]), "as many weights"),
        (Choice, ([1, 2], [1, -1]), "negative"),
        (PowerLaw, (2, 5, 1), "low < high"),
        (PowerLaw, (-2, 0, 1), "low > 0"),
    ],
)
def test_impossible_priors_are_refused(family, arguments, message):
    with pytest.raises(InputError, match=message):
        family(*arguments)
