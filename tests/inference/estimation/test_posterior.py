import numpy as np
import pytest
from scipy import optimize, stats

import gwodds
from gwodds.models import InputError

COUNT, GPS, TURN = 10_000, 1126259462.0, 2 * np.pi
AREA = -TURN * np.log(0.1)  # of a standard normal pair's 90% region


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_skewed_posterior_has_its_own_peak_mean_and_intervals(rng):
    law = stats.gamma(3)
    posterior = gwodds.Posterior({"x": 1e-22 * law.rvs(COUNT, rng)})
    tail = optimize.minimize_scalar(lambda p: law.ppf(p + 0.9) - law.ppf(p), bounds=(0, 0.1)).x
    assert posterior.marginal_maximum("x") * 1e22 == pytest.approx(2, abs=0.25)
    assert posterior.bayes_estimate().values["x"] * 1e22 == pytest.approx(3, abs=0.06)
    for found, first in (posterior.equal_tailed("x"), 0.05), (posterior.highest_density("x"), tail):
        assert np.ravel(found.pieces) * 1e22 == pytest.approx(law.ppf([first, first + 0.9]), abs=0.15)


def test_separate_modes_get_separate_pieces_whatever_their_widths(rng):
    draws = np.concatenate([rng.normal(0, 1e-3, COUNT // 2), rng.normal(50, 1, COUNT // 2)])
    narrow, wide = gwodds.Posterior({"x": draws}).highest_density("x").pieces
    assert -0.01 < narrow[0] < -0.003 < 0.003 < narrow[1] < 0.01  # its true ends lie beyond every draw
    assert wide == pytest.approx(50 + stats.norm.ppf([0.1, 0.9]), abs=0.1)


def test_a_posterior_that_peaks_at_an_edge_gives_an_upper_limit(rng):
    posterior = gwodds.Posterior({"x": rng.exponential(1, COUNT)})
    assert posterior.marginal_maximum("x") == pytest.approx(0, abs=0.05)
    (piece,) = posterior.highest_density("x").pieces
    assert piece[0] < 1e-3
    assert piece[1] == pytest.approx(np.log(10), abs=0.1)


@pytest.mark.parametrize(("name", "period"), [("phase", TURN), ("H1.psi", np.pi), ("hour", 24.0)])
def test_an_angle_across_its_seam_is_one_peak(rng, name, period):
    offsets = rng.normal(0, 0.2, COUNT)
    draws = {name: (0.1 + offsets) % period, "other": 2 * offsets + rng.normal(size=COUNT)}
    posterior = gwodds.Posterior(draws, periods={"hour": 24.0} if name == "hour" else None)
    estimate = posterior.bayes_estimate()
    assert estimate.values[name] == pytest.approx(0.1 + offsets.mean())
    assert estimate.covariance == pytest.approx(np.cov(offsets, draws["other"], bias=True))
    assert posterior.marginal_maximum(name) == pytest.approx(0.1, abs=0.04)
    for found in posterior.equal_tailed(name), posterior.highest_density(name):
        assert np.ravel(found.pieces) == pytest.approx(
            period + stats.norm.interval(0.9, 0.1, 0.2) * np.ones(2), abs=0.02
        )
        assert [value in found for value in (0.0, 0.3, period - 0.1, 1.0)] == [True, True, True, False]
    region = posterior.region(name, "other")
    assert region.area == pytest.approx(0.2 * AREA, rel=0.06)
    assert region.contains([0.05, period - 0.05, 1.5], 0.0).tolist() == [True, True, False]


def test_gps_times_keep_their_digits(rng):
    offsets = rng.normal(0.01, 1e-5, COUNT)
    posterior = gwodds.Posterior({"geocent_time": GPS + offsets})
    estimate, found = posterior.bayes_estimate(), posterior.highest_density("geocent_time")
    assert estimate.values["geocent_time"] - GPS == pytest.approx(offsets.mean(), abs=2.4e-7)
    assert estimate.errors["geocent_time"] == pytest.approx(offsets.std(), rel=1e-3)
    assert found.width == pytest.approx(2 * 1.645e-5, rel=0.04)
    assert "[1126259462.00998" in repr(found)


def test_a_discrete_parameter_gives_its_likeliest_values(rng):
    posterior = gwodds.Posterior({"k": rng.choice(4, COUNT, p=[0.3, 0.03, 0.65, 0.02])})
    assert (posterior.marginal_maximum("k"), posterior.highest_density("k").pieces) == (2, ((0, 0), (2, 2)))


PAIRS = {
    "thin ridge": (lambda a, b: (a, 3 * a + 0.01 * b), 0.01 * AREA),
    "corner": (lambda a, b: (np.abs(a), np.abs(b)), AREA / 4),
    "two modes": (lambda a, b: (a + 10 * (np.arange(len(a)) % 2), b), 2 * AREA),
}


@pytest.mark.parametrize("shape", PAIRS)
def test_a_region_has_the_true_area_and_holds_new_draws(rng, shape):
    make, area = PAIRS[shape]
    region = gwodds.Posterior(dict(zip("xy", make(*rng.normal(size=(2, COUNT))), strict=True))).region(
        "x", "y"
    )
    assert region.area == pytest.approx(area, rel=0.06)
    assert region.contains(*make(*rng.normal(size=(2, 10 * COUNT)))).mean() == pytest.approx(0.9, abs=0.012)


def test_a_sky_region_goes_over_the_pole(rng):
    east, north = rng.normal(0, np.radians(1), (2, COUNT))
    posterior = gwodds.Posterior(
        {"ra": np.arctan2(east, north) % TURN, "dec": np.pi / 2 - np.hypot(east, north)}
    )
    region = posterior.region("ra", "dec")
    assert region.area == pytest.approx(AREA, rel=0.06)
    assert region.contains(1.0, np.radians([90, 88, 87.7])).tolist() == [True, True, False]
    assert posterior.region("dec", "ra").contains(np.pi / 2, 4.0)


def test_a_result_brings_its_priors_edges_and_angles(burst):
    posterior, expected = gwodds.Posterior(burst.result), burst.result.intervals()
    assert list(posterior.bayes_estimate().values) == list(burst.result.priors)
    for name in "frequency", "geocent_time":
        assert posterior.equal_tailed(name).pieces[0] == pytest.approx(expected[name][1:], abs=3e-7)
    for name in "ra", "psi", "phase", "ellipticity", "hrss", "geocent_time":
        found = posterior.highest_density(name)
        assert np.mean([draw in found for draw in burst.result.samples[name]]) == pytest.approx(
            0.9, abs=0.005
        )
        assert found.width <= 1.02 * posterior.equal_tailed(name).width
        assert found.period == {"ra": pytest.approx(TURN), "psi": np.pi, "phase": TURN}.get(name)


def test_bad_input_is_refused(rng):
    posterior = gwodds.Posterior({"x": rng.normal(size=100), "k": np.arange(100) % 2})
    with pytest.raises(InputError, match="There are of: x, k"):
        posterior.equal_tailed("y")
    with pytest.raises(InputError, match="between 0 and 1"):
        posterior.highest_density("x", 90)
    with pytest.raises(InputError, match="two continuous"):
        posterior.region("x", "k")
    with pytest.raises(InputError, match="same number"):
        gwodds.Posterior({"x": np.zeros(100), "y": np.zeros(99)})
