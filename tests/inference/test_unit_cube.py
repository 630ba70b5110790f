import jax
import numpy as np
import numpyro.distributions as dist
import pytest
from scipy import stats

from gwodds.inference.unit_cube import quantile
from gwodds.models import Cosine, InputError

UNITS = np.array([1e-4, 0.1, 0.5, 0.77, 0.9999])


@pytest.mark.parametrize(
    ("prior", "theirs"),
    [
        (dist.LogUniform(1e-23, 1e-20), stats.loguniform(1e-23, 1e-20)),
        (dist.TruncatedNormal(1.0, 2.0, low=0.0, high=3.0), stats.truncnorm(-0.5, 1, 1, 2)),
        (dist.Beta(2.0, 5.0), stats.beta(2, 5)),
        (dist.Gamma(3.0, 1e22), stats.gamma(3, scale=1e-22)),
        (dist.StudentT(4.0, -1.0, 2.0), stats.t(4, -1, 2)),
        (dist.Binomial(7, 0.3), stats.binom(7, 0.3)),
        (dist.DiscreteUniform(2, 8), stats.randint(2, 9)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_quantiles_match_scipy(prior, theirs):
    np.testing.assert_allclose(
        jax.jit(jax.vmap(lambda unit: quantile(prior, unit)))(UNITS), theirs.ppf(UNITS), rtol=1e-6
    )


def test_a_prior_with_only_a_density_is_tabulated():
    np.testing.assert_allclose(
        quantile(dist.VonMises(0.0, 3.0), UNITS), stats.vonmises(3).ppf(UNITS), atol=1e-4
    )


def test_an_inverted_cdf_has_the_right_derivative():
    slope = jax.grad(lambda unit: quantile(dist.Beta(2.0, 5.0), unit))(0.3)
    assert slope == pytest.approx(1 / stats.beta(2, 5).pdf(stats.beta(2, 5).ppf(0.3)))


def test_a_multivariate_normal_keeps_its_covariance():
    covariance = np.array([[2.0, 1.2], [1.2, 1.0]])
    drawn = quantile(
        dist.MultivariateNormal(np.zeros(2), covariance), np.random.default_rng(0).random((40_000, 2))
    )
    np.testing.assert_allclose(np.cov(drawn.T), covariance, atol=0.05)


def test_cosine_is_consistent_with_itself():
    prior = Cosine()
    np.testing.assert_allclose(prior.cdf(quantile(prior, UNITS)), UNITS)
    assert jax.grad(prior.cdf)(0.4) == pytest.approx(np.exp(prior.log_prob(0.4)))


def test_an_unsupported_prior_is_refused():
    with pytest.raises(InputError, match="Dirichlet"):
        quantile(dist.Dirichlet(np.ones(3)), np.full(3, 0.5))
