import numpy as np
import numpyro.distributions as dist
import pytest

import gwodds
from gwodds.models import make_network, sine_gaussian, with_priors
from tests.support.known_burst import BURST


@pytest.fixture(scope="session")
def small_network():
    """A tenth of the usual bins, so that nested sampling is quick."""
    return make_network("H1,L1", duration=1, f_max=400, window=0.05)


@pytest.fixture(scope="session")
def small_shape():
    return {"frequency": dist.Uniform(80.0, 200.0), "Q": dist.Uniform(3.0, 12.0)}


@pytest.fixture(scope="session")
def small_burst(small_shape):
    return with_priors(sine_gaussian, small_shape)


@pytest.fixture(scope="module")
def data(small_burst, small_network):
    return gwodds.simulate(small_burst, small_network, values=BURST)[0]


@pytest.fixture(scope="module")
def collapsed(small_burst, data):
    return gwodds.infer(small_burst, data, ess=10_000)


@pytest.fixture(scope="session")
def assert_same_evidence():
    def check(result, other):
        """`other` is a result, or a value and its error."""
        value, error = (
            other if isinstance(other, tuple) else (other.log_bayes_factor, other.log_bayes_factor_error)
        )
        assert result.converged
        assert abs(result.log_bayes_factor - value) <= 3 * np.hypot(result.log_bayes_factor_error, error)

    return check
