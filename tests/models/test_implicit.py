import jax
import numpy as np
import pytest
from numpyro import handlers
from scipy import stats

from gwodds import models, plots
from gwodds.inference.detection.older import OlderStatistics
from gwodds.models import Box, InputError, Spectrum, implicit_population
from gwodds.models.sky_table import DEC_CENTRES, RA_CENTRES
from gwodds.plots.canvas import off_screen

BOX = Box(96, 192, 1 / 32)
LEVELS = {"H1": 1e-46, "L1": 2e-46, "V1": 5e-46}
FLAT = {name: Spectrum(np.array([1.0, 1e3]), np.full(2, level)) for name, level in LEVELS.items()}
NETWORK = models.make_network(psd=FLAT, duration=0.25, f_max=320)
PLACE = {"ra": RA_CENTRES[20], "dec": DEC_CENTRES[22], "geocent_time": 0.0}
DATA = 1.5 * np.random.default_rng(0).standard_normal((200, *NETWORK.whitening.shape, 2))


def sites_at(model, values):
    return handlers.trace(handlers.substitute(handlers.seed(model, 0), values)).get_trace(NETWORK)


def exact_at(model):
    """At a place: ln B of `DATA`, from the covariance of the model's own strain; and ln of the sky prior."""

    @jax.jit
    def linearised(place):
        def mean(amplitudes):
            return sites_at(model, place | {"amplitudes": amplitudes})["strain"]["fn"].mean.ravel()

        sites = sites_at(model, place)
        prior = sum(sites[name]["fn"].log_prob(place[name]) for name in ("ra", "dec"))
        return jax.jacfwd(mean)(sites["amplitudes"]["value"]), prior

    def at(place):
        matrix, prior = (np.asarray(part) for part in linearised(place))
        matrix, data = matrix.reshape(len(matrix), -1), DATA.reshape(len(DATA), -1)
        precision, overlaps = np.eye(matrix.shape[1]) + matrix.T @ matrix, data @ matrix
        fit = np.sum(overlaps * np.linalg.solve(precision, overlaps.T).T, axis=1)
        return (fit - np.linalg.slogdet(precision)[1]) / 2, prior - np.log(np.cos(place["dec"])), fit / 2

    return at


@pytest.fixture(scope="module")
def older():
    return OlderStatistics(models.with_priors(models.gaussian_burst, PLACE), NETWORK, box=BOX)


@pytest.mark.parametrize(
    ("name", "snr"),
    [
        ("energy", 0.7),
        ("peak_energy", 3.0),
        ("standard_likelihood", 1e3),
        ("soft_constraint", 0.01),
        ("hard_constraint", 1.0),
        ("tikhonov", None),
    ],
)
def test_the_bayes_factor_ranks_as_the_statistic_and_the_sky_prior_cancels_the_rest(older, name, snr):
    a = older.settings["tikhonov_a"] if snr is None else None
    at = exact_at(implicit_population(name, BOX, snr=snr, a=a))
    values, log_bayes = older(DATA @ [1, 1j]), at(PLACE)[0]
    agreement = {other: stats.spearmanr(log_bayes, values[other]).statistic for other in values}
    control = "hard_constraint" if name != "hard_constraint" else "soft_constraint"
    assert agreement[name] > 0.9999 > agreement[control]

    places = [PLACE | {"ra": RA_CENTRES[i], "dec": DEC_CENTRES[j]} for i, j in ((3, 5), (50, 31), (99, 48))]
    offsets = [log_bayes[0] + prior - fit[0] for log_bayes, prior, fit in map(at, places)]
    assert np.ptp(offsets) < 2e-3


@pytest.mark.parametrize("name", ["standard_likelihood", "soft_constraint"])
def test_away_from_its_limit_a_population_ranks_otherwise(older, name):
    log_bayes = exact_at(implicit_population(name, BOX, snr=2.0))(PLACE)[0]
    assert stats.spearmanr(log_bayes, older(DATA @ [1, 1j])[name]).statistic < 0.999


def test_directions_are_drawn_from_their_density():
    model = implicit_population("tikhonov", BOX)

    def draw(key):
        sites = handlers.trace(handlers.seed(model, key)).get_trace(NETWORK)
        ra, dec = sites["ra"], sites["dec"]
        return ra["fn"].log_prob(ra["value"]) + dec["fn"].log_prob(dec["value"]), dec["value"]

    log_density, dec = jax.jit(jax.vmap(draw))(jax.random.split(jax.random.key(0), 20_000))
    areas = np.cos(dec) * np.exp(-log_density)
    assert areas.mean() == pytest.approx(4 * np.pi, abs=4 * stats.sem(areas))
    assert stats.sem(areas) < 1


def test_the_plot_shows_a_soft_constraint_source_louder_where_the_network_is_deaf():
    with off_screen():
        figure = plots.implicit_prior({"soft": implicit_population("soft_constraint", BOX)}, NETWORK)
    density, amplitude = (axes.collections[0].get_array() for axes in figure.axes[:2])
    patterns = np.array(jax.vmap(NETWORK.antenna_patterns, (0, None, None))(RA_CENTRES, DEC_CENTRES[40], 0.0))
    sensitivity = np.sum(patterns**2 / list(LEVELS.values()), axis=(0, 2))
    assert np.allclose(density, 1, atol=0.05)
    assert stats.spearmanr(amplitude[40], sensitivity).statistic < -0.8


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("incoherent_energy", {}, "No population is known"),
        ("soft_constraint", {"a": 1e22}, "Only tikhonov"),
        ("tikhonov", {"snr": 0.0}, "snr must be a positive number"),
    ],
)
def test_a_population_that_does_not_exist_is_refused(name, options, message):
    with pytest.raises(InputError, match=message):
        implicit_population(name, BOX, **options)
