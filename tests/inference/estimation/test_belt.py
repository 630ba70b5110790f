import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from scipy import stats

import gwodds
from gwodds.models import InputError

LECTURE = (5 - 1.64485, 5 + 1.64485)
# Feldman and Cousins (1998), at 90%: a Gaussian's mean that cannot be negative, and a Poisson mean.
GAUSSIAN = {
    -3.0: (0, 0.26), -2.0: (0, 0.40), -1.0: (0, 0.81), 0.0: (0, 1.64), 1.0: (0, 2.64), 1.3: (0.02, 2.94),
    1.5: (0.22, 3.14), 2.0: (0.58, 3.64), 2.5: (0.95, 4.14), 3.0: (1.37, 4.64),
}  # fmt: skip
POISSON = {0: (0, 2.44), 1: (0.11, 4.36), 2: (0.53, 5.91), 3: (1.10, 7.42)}
GRID = np.concatenate([np.arange(0, 2, 0.025), np.arange(2, 12.1, 0.125)])


def apparatus():
    numpyro.sample("x", dist.Normal(numpyro.sample("mu", dist.Uniform(0.0, 20.0)), 1.0))


@pytest.fixture(scope="module", params=["plain", "strain"])
def case(request, linear):
    """A belt, and how to make data that measure x."""
    if request.param == "plain":
        return gwodds.ConfidenceBelt(apparatus, {"x": 5.0}, "mu", GRID, trials=2000), lambda x: {"x": x}
    belt = gwodds.ConfidenceBelt(linear.model, linear.measured(5.0), "amplitude", GRID, trials=2000)
    return belt, linear.measured


def test_the_lectures_interval(case):
    belt, _ = case
    assert belt.interval().pieces[0] == pytest.approx(LECTURE, abs=1e-3)
    assert belt.interval(ordering="feldman-cousins").pieces[0] == pytest.approx(LECTURE, abs=2e-3)
    assert belt.posterior().equal_tailed(belt.parameter).pieces[0] == pytest.approx(LECTURE, abs=1e-4)


def test_the_lectures_interval_to_its_last_digit():
    def wide():
        numpyro.sample("x", dist.Normal(numpyro.sample("mu", dist.Uniform(-50.0, 50.0)), 2.0), obs=5.0)

    found = gwodds.ConfidenceBelt(wide, None, "mu", np.linspace(-15, 25, 41)).interval()
    assert (np.ravel(found.pieces) - 5) / 2 == pytest.approx([-1.64485, 1.64485], abs=5e-6)


def test_feldman_and_cousins_gaussian_table(case):
    belt, measured = case
    for x, published in GAUSSIAN.items():
        assert np.ravel(belt.interval(measured(x), "feldman-cousins").pieces) == pytest.approx(
            published, abs=0.01
        )
    assert not belt.interval(measured(-2.0))
    assert belt.interval(measured(-1.0)).pieces[0] == pytest.approx((0, 0.64485), abs=2e-3)


def test_feldman_and_cousins_poisson_table():
    def counter():
        numpyro.sample("n", dist.Poisson(numpyro.sample("mu", dist.Uniform(0.0, 50.0))))

    belt = gwodds.ConfidenceBelt(
        counter, {"n": 0}, "mu", np.append(np.arange(0, 8, 0.1), np.arange(8, 17.0)), trials=1000
    )
    for count, published in POISSON.items():
        found = belt.interval({"n": count}, "feldman-cousins")
        assert (found.lower, found.upper) == pytest.approx(published, abs=0.1)  # the grid's step
        assert found.lower <= published[0] + 0.005 < published[1] - 0.005 <= found.upper


def test_confidence_covers_everywhere_and_credibility_on_average():
    def model():
        numpyro.sample(
            "x", dist.Normal(numpyro.sample("mu", dist.TruncatedNormal(0, 1.0, low=0, high=4)), 1.0)
        )

    table = gwodds.ConfidenceBelt(model, {"x": 0.0}, "mu", np.linspace(0, 4, 41)).coverage(trials=4000)
    error = np.sqrt(0.09 / 4000)
    assert np.abs(table[["central", "feldman_cousins"]] - 0.9).max(axis=None) < 4 * error
    assert (table.prior @ table[["equal_tailed", "highest_density"]]).tolist() == pytest.approx(
        [0.9] * 2, abs=0.01
    )
    # The posterior is N(x / 2, 1 / 2) cut to the range, and its upper end passes 2.5 at this x.
    xs = np.linspace(0, 6, 601)
    uppers = stats.truncnorm.ppf(0.95, -xs / 2**0.5, (8 - xs) / 2**0.5, xs / 2, 0.5**0.5)
    assert table.equal_tailed.iloc[25] == pytest.approx(
        stats.norm.sf(np.interp(2.5, uppers, xs) - 2.5), abs=0.025
    )
    assert table.equal_tailed.iloc[0] == 0
    assert table.highest_density.iloc[0] > 0.9


def offset_apparatus():
    mu, offset = (
        numpyro.sample("mu", dist.Uniform(0.0, 50.0)),
        numpyro.sample("offset", dist.Normal(0.0, 0.8)),
    )
    numpyro.sample("x", dist.Normal(mu + offset, 0.6))


def test_other_sites_are_held_or_drawn_from_their_priors():
    given = (offset_apparatus, {"x": 5.0}, "mu", np.linspace(0, 10, 26))
    held = gwodds.ConfidenceBelt(*given, fixed={"offset": 1.0})
    assert held.interval().pieces[0] == pytest.approx(stats.norm.interval(0.9, 4, 0.6), abs=1e-3)
    drawn = gwodds.ConfidenceBelt(*given, statistic=lambda data: data["x"])
    assert drawn.interval().pieces[0] == pytest.approx(LECTURE, abs=0.1)
    assert drawn.interval({"x": -1.0}, "feldman-cousins").pieces[0] == pytest.approx(GAUSSIAN[-1.0], abs=0.15)
    with pytest.raises(InputError, match="what to do with offset"):
        gwodds.ConfidenceBelt(*given)


def test_a_belt_on_a_statistic_of_strain(linear):
    def snr(data):
        return gwodds.matched_filter_snr(data, linear.wave)["network"]

    grid = np.linspace(2, 8, 9)
    belt = gwodds.ConfidenceBelt(
        linear.model, linear.measured(5.0), "amplitude", grid, statistic=snr, trials=1000
    )
    assert belt.interval().pieces[0] == pytest.approx(LECTURE, abs=0.2)


def test_a_grid_that_cannot_give_the_answer_is_refused(case):
    belt, measured = case
    for x in 11.0, 30.0:
        with pytest.raises(InputError, match="Widen the grid"):
            belt.interval(measured(x))
    with pytest.raises(InputError, match="Widen the grid"):
        belt.interval(measured(9.5), "feldman-cousins")
    assert belt.coverage([11.0], trials=100).equal_tailed.isna().all()


@pytest.mark.parametrize(
    ("grid", "message"),
    [(np.linspace(0, 20, 6), "too coarse"), (np.linspace(-1, 3, 9), "outside what the prior")],
)
def test_a_bad_grid_is_refused(grid, message):
    with pytest.raises(InputError, match=message):
        gwodds.ConfidenceBelt(apparatus, {"x": 5.0}, "mu", grid)
