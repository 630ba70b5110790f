import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest

import gwodds
from gwodds.models import InputError


def test_a_bursts_matrix_is_the_inner_product_of_its_differences(burst):
    fisher = gwodds.fisher_matrix(burst.model, burst.data.network, burst.truth)
    steps = {"frequency": 1e-3, "hrss": 1e-25, "geocent_time": 2.0**-18, "dec": 1e-4}

    def slope(name):
        moved = (burst.truth | {name: burst.truth[name] + sign * steps[name]} for sign in (1, -1))
        up, down = (gwodds.signal_at(burst.model, burst.data, at).whitened for at in moved)
        return (up - down).ravel() / (2 * steps[name])

    slopes, rows = np.array([slope(name) for name in steps]), [fisher.names.index(name) for name in steps]
    scale = np.sqrt(np.outer(fisher.matrix.diagonal(), fisher.matrix.diagonal()))[np.ix_(rows, rows)]
    assert fisher.matrix[np.ix_(rows, rows)] / scale == pytest.approx(
        (slopes @ slopes.conj().T).real / scale, abs=1e-4
    )

    # Two detectors give two amplitudes, phases and times: too few for seven parameters of the source.
    assert len(fisher.degeneracies) == 1
    assert "SINGULAR" in repr(fisher)
    assert fisher.errors["ra"] == np.inf
    spread = gwodds.Posterior(burst.result).bayes_estimate().errors
    assert fisher.errors["frequency"] == pytest.approx(spread["frequency"], rel=0.15)


def test_a_normal_sample_has_the_textbooks_information():
    def model():
        mean, sigma = (numpyro.sample(name, dist.Uniform(0.0, 10.0)) for name in ("mean", "sigma"))
        numpyro.sample("x", dist.Normal(mean, sigma), obs=np.zeros(8))

    fisher = gwodds.fisher_matrix(model, None, {"mean": 1.0, "sigma": 2.0})
    assert fisher.matrix == pytest.approx(np.diag([8 / 4, 16 / 4]))
    assert (fisher.exact, fisher.singular) == (True, False)


def test_any_other_noise_is_simulated():
    def model():
        numpyro.sample("x", dist.Cauchy(numpyro.sample("mu", dist.Normal()), 2.0))

    fisher = gwodds.fisher_matrix(model, {"x": np.zeros(3)}, {"mu": 0.5})
    assert fisher.matrix[0, 0] == pytest.approx(3 / (2 * 2.0**2), rel=0.03)
    assert not fisher.exact


def degenerate():
    a, b, c, _ = (numpyro.sample(name, dist.Normal()) for name in ("a", "b", "c", "idle"))
    total = numpyro.deterministic("total", a + 1e22 * b)
    numpyro.sample("x", dist.Normal(jnp.stack([total + jnp.sqrt(c), total]), 1.0), obs=np.zeros(2))


AT = {"a": 0.0, "b": 0.0, "c": 0.25, "idle": 0.0}


def test_a_singular_matrix_names_what_is_lost_and_keeps_the_rest():
    fisher = gwodds.fisher_matrix(degenerate, None, AT)
    assert fisher.errors == pytest.approx({"a": np.inf, "b": np.inf, "c": np.sqrt(2), "idle": np.inf})
    idle, pair = sorted(fisher.degeneracies, key=len)
    assert (idle, list(pair)) == ({"idle": 1}, ["a", "b"])
    assert pair["a"] / pair["b"] == pytest.approx(-1e22)
    assert not gwodds.fisher_matrix(degenerate, None, AT, ["a", "c"]).singular


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"c": 0.0}, "no finite derivative"),
        ({"total": 1.0}, "fixed or derived"),
        ({"d": 1.0}, "parameter 'd'"),
    ],
)
def test_bad_values_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        gwodds.fisher_matrix(degenerate, None, AT | change)
