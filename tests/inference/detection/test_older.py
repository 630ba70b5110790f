import json
from functools import partial

import lal
import numpy as np
import numpyro.distributions as dist
import pytest
from scipy import linalg, stats

import gwodds
from gwodds import models
from gwodds.inference.detection.older import OLDER, OlderStatistics
from gwodds.models import Box, InputError

BOX = Box(64, 192, 1 / 32)
NETWORK = models.make_network(duration=0.25, f_max=320, window=0.03)
BURSTS = models.with_priors(models.gaussian_burst, hrss=dist.LogUniform(1e-23, 6e-23))
KNOWN_TIME = models.with_priors(BURSTS, geocent_time=0.0)
LIKELIHOODS = ("peak_energy", "standard_likelihood", "soft_constraint", "hard_constraint")


def noise(count, network=NETWORK, seed=0):
    return np.random.default_rng(seed).standard_normal((count, *network.whitening.shape, 2)) @ [1, 1j]


def by_definition(whitened, network, box, ra, dec, time, settings):
    """Each statistic [trial] at one direction and time, from LAL's responses and dense projectors."""
    sites = [lal.cached_detector_by_prefix[name] for name in network.names]
    gps = lal.LIGOTimeGPS(network.reference_time)
    sidereal = lal.GreenwichMeanSiderealTime(gps)
    patterns = np.array([lal.ComputeDetAMResponse(site.response, ra, dec, 0.3, sidereal) for site in sites])
    pixels, gains = [], []
    for detector, site in enumerate(sites):
        root, filters = linalg.polar(box.waves(network.frequencies) * network.whitening[detector], "left")[
            ::-1
        ]
        arrival = time + lal.TimeDelayFromEarthCenter(site.location, ra, dec, gps)
        pixels.append(whitened[:, detector] * np.exp(2j * np.pi * network.frequencies * arrival) @ filters.T)
        gains.append(np.diag(root))

    def form(x, matrix):
        return np.einsum("dt,de,et->t", x.conj(), matrix, x).real

    sums = 0
    for x, gain in zip(np.transpose(pixels, (2, 0, 1)), np.transpose(gains), strict=True):
        response = patterns * gain[:, None]
        axes, lengths, _ = np.linalg.svd(response)
        plus, cross = (np.abs(axes[:, p] @ x) ** 2 for p in (0, 1))
        regulator = settings.get("tikhonov_a", 0) ** 2 * np.eye(2)
        null = axes[:, min(2, len(x) - 1) :] @ axes[:, min(2, len(x) - 1) :].T
        sums += np.array(
            [
                form(x, np.eye(len(x))),
                plus + cross,
                plus + (lengths[1] / lengths[0]) ** 2 * cross,
                plus,
                form(x, response @ np.linalg.solve(response.T @ response + regulator, response.T)),
                form(x, null),
                form(x, np.diag(np.diag(null))),
            ]
        )
    return dict(zip((*LIKELIHOODS, "tikhonov", "null", "incoherent"), sums, strict=True))


@pytest.fixture(scope="module")
def known_time():
    return OlderStatistics(KNOWN_TIME, NETWORK, box=BOX)


@pytest.mark.parametrize("detectors", ["H1,L1", "H1,L1,V1,K1"])
def test_at_one_direction_each_statistic_is_its_definition(detectors):
    network = models.make_network(detectors, duration=0.25, f_max=320)
    model = models.with_priors(BURSTS, ra=1.0, dec=-0.4, geocent_time=0.01)
    older = OlderStatistics(model, network, box=BOX)
    whitened = gwodds.simulate(model, network, trials=48).whitened
    found, settings = older(whitened), older.settings
    exact = by_definition(whitened, network, BOX, 1.0, -0.4, 0.01, settings)

    total, coherent = exact["peak_energy"], exact["incoherent"] - exact["null"]
    excess = exact["null"] - 0.05 * total - settings["null_energy_limit"]
    veto = settings["incoherent_energy_factor"] * coherent * np.abs(coherent) / total
    exact |= {
        "energy": total,
        "null_energy": np.where(excess <= 0, total, -excess),
        "incoherent_energy": np.minimum(exact["tikhonov"], veto),
    }
    assert older.names == tuple(name for name in OLDER if name != "null_energy" or len(network.names) > 2)
    assert json.loads(json.dumps(settings))["energy_degrees_of_freedom"] == 8 * len(network.names)
    for name in older.names:
        assert found[name] == pytest.approx(exact[name], rel=3e-3, abs=0.1), name


def test_the_sky_grid_loses_little_to_the_true_direction(known_time):
    loud = gwodds.simulate(KNOWN_TIME, NETWORK, trials=64, values={"hrss": 1e-21})
    found = known_time(loud.whitened)
    truth = [
        by_definition(trial[None], NETWORK, BOX, ra, dec, 0.0, known_time.settings)
        for trial, ra, dec in zip(loud.whitened, loud.parameters["ra"], loud.parameters["dec"], strict=True)
    ]
    for name in (*LIKELIHOODS, "tikhonov"):
        ratios = found[name] / [each[name][0] for each in truth]
        assert ratios.min() > 0.9, name
        assert ratios.mean() > 0.98, name
    assert np.all(found["peak_energy"] <= np.sum(np.abs(loud.whitened) ** 2, axis=(1, 2)))
    assert np.all(found["null_energy"] > 0.9 * found["peak_energy"])  # loud signals pass the veto


def test_a_coarse_sky_grid_is_refined_or_reported(known_time, monkeypatch):
    monkeypatch.setattr("gwodds.inference.detection.older.POOL", 2**12)  # as at four times the frequency
    refined = OlderStatistics(KNOWN_TIME, NETWORK, ["hard_constraint"], box=BOX)
    assert refined.settings["directions"] > 0.85 * known_time.settings["directions"]
    assert refined.notes == known_time.notes == []
    wide = models.make_network(duration=0.25, f_max=640, window=0.03)
    coarse = OlderStatistics(KNOWN_TIME, wide, ["hard_constraint"], box=Box(512, 576, 1 / 32))
    assert "too coarse" in coarse.notes[0]


def test_a_trial_does_not_depend_on_its_batch(known_time):
    whitened = noise(13)
    together, alone = known_time(whitened), known_time(whitened[10:11].copy())
    assert all(together[name][10] == alone[name][0] for name in OLDER)


def test_energy_is_chi_square_down_to_the_far_tail(known_time):
    excess, whitened = known_time.excess, noise(20_000)
    law = stats.chi2(excess.degrees_of_freedom)
    assert stats.kstest(excess.energy(whitened), law.cdf).pvalue > 1e-3

    inflated = excess.inflate(whitened, np.random.default_rng(1).random(len(whitened)))
    energy, weights = excess.energy(inflated), np.exp(-excess.log_ratio(inflated))
    for probability in (1e-2, 1e-6, 1e-10, 1e-13):
        terms = weights * (energy > law.isf(probability)) / probability
        assert stats.sem(terms) < 0.05
        assert terms.mean() == pytest.approx(1, abs=4 * stats.sem(terms))


def test_the_box_that_made_the_population_is_found():
    network = models.make_network(duration=0.25, f_max=320, psd="white")
    model = models.with_priors(models.gaussian_burst, geocent_time=0.0)
    settings = OlderStatistics(model, network, ["energy"]).settings
    assert settings["box"]["duration"] == pytest.approx(BOX.duration, rel=0.42)
    assert [settings["box"]["f_min"], settings["box"]["f_max"]] == pytest.approx([64, 192], abs=16)
    assert settings["times"] == pytest.approx([0, 0], abs=0.003)


def test_the_box_follows_a_signal_in_time_and_frequency():
    def late(network):
        wave = models.sine_gaussian_wave(network.frequencies, models.priors.parameter("f", band), 9.0)
        delayed = wave * np.exp(-2j * np.pi * network.frequencies * 0.025)
        models.gaussian_noise(network, models.elliptical_source(network, delayed))

    band = dist.Uniform(100.0, 270.0)
    older = OlderStatistics(late, NETWORK, ["energy", *LIKELIHOODS])
    silent = gwodds.simulate(late, NETWORK, trials=64, noise=False)
    found = older(silent.whitened)
    assert older.settings["times"] == pytest.approx([-0.005, 0.055], abs=0.002)
    assert older.settings["bandwidth"] < 100
    for name in ("energy", "peak_energy", "standard_likelihood"):
        held = found[name] / silent.network_snr**2
        assert held.max() < 1.001
        assert np.median(held) > 0.8, name


def test_the_incoherent_energy_vetoes_glitches():
    priors = {"frequency": dist.Uniform(100.0, 160.0), "Q": 6.0, "hrss": dist.LogUniform(5e-23, 1e-21)}
    bursty = models.with_priors(partial(models.bursty_noise, probability=0.03), priors, peak_time=0.0)
    signal = models.with_priors(KNOWN_TIME, hrss=1e-22)
    older = OlderStatistics(signal, NETWORK, box=BOX, noise=bursty)
    background = older(gwodds.simulate(bursty, NETWORK, trials=512).whitened)
    foreground = older(gwodds.simulate(signal, NETWORK, trials=128).whitened)
    found = {name: np.mean(foreground[name] > np.quantile(background[name], 0.98)) for name in OLDER}
    assert found["tikhonov"] < 0.1
    assert found["incoherent_energy"] > 0.6


def test_a_direction_that_is_no_site_is_found_from_its_delays():
    def pointed(network):
        source = models.gaussian_source(network, BOX.waves(network.frequencies), ra=1.0, dec=-0.4)
        models.gaussian_noise(network, source)

    model = models.with_priors(pointed, geocent_time=0.0)
    older = OlderStatistics(model, NETWORK, ["standard_likelihood"], box=BOX)
    silent = gwodds.simulate(model, NETWORK, trials=8, noise=False)
    assert older.settings["directions"] < 20
    assert np.all(older(silent.whitened)["standard_likelihood"] > 0.9 * silent.network_snr**2)


@pytest.mark.parametrize(
    ("detectors", "options", "message"),
    [
        ("H1,L1", {"names": ["null_energy"]}, "null_energy needs 3 or more detectors"),
        ("H1", {"names": ["tikhonov"]}, "tikhonov needs 2 or more detectors"),
        ("H1,L1", {"names": ["energies"]}, "no older statistic 'energies'"),
        ("H1,L1,V1", {"box": Box(300, 600, 0.02)}, "does not fit in the data"),
    ],
)
def test_what_cannot_be_computed_is_refused(detectors, options, message):
    with pytest.raises(InputError, match=message):
        OlderStatistics(KNOWN_TIME, models.make_network(detectors, duration=0.25, f_max=320), **options)
