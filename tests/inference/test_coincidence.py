"""The search's statistic, on whitened frames with no conditioning."""

from itertools import combinations

import numpy as np
import numpyro.distributions as dist
import pytest

import gwodds
from gwodds.inference.coincidence.background import measure_background
from gwodds.inference.coincidence.events import Events, rank
from gwodds.inference.coincidence.glitch_rates import GlitchRates, Weighed
from gwodds.inference.coincidence.hits import Triggers
from gwodds.inference.coincidence.peaks import Peaks, find_peaks
from gwodds.inference.coincidence.slides import CELL, Ring
from gwodds.inference.coincidence.sources import read_sources
from gwodds.inference.coincidence.templates import make_templates
from gwodds.models import sine_gaussian, with_priors

TONE = with_priors(sine_gaussian, frequency=120.0, Q=6.0, hrss=dist.LogUniform(1e-23, 1e-21))


@pytest.fixture(scope="module")
def templates():
    network = gwodds.make_network("H1,L1,V1", duration=2.0, f_max=256)
    return make_templates(network, read_sources(TONE, network))


def peaks_of(templates, whitened, detector=0):
    network, whitening = templates.network, templates.network.whitening[detector]
    frame = whitened * np.exp(2j * np.pi * network.frequencies * network.start)
    return find_peaks(templates, frame[None], np.zeros(1), whitening, templates.norms(whitening))


def tone(templates, snr, time):
    network = templates.network
    wave = (
        np.asarray(gwodds.models.sine_gaussian_wave(network.frequencies, 120.0, 6.0)) * network.whitening[0]
    )
    return snr * wave / np.linalg.norm(wave) * np.exp(-2j * np.pi * network.frequencies * time)


@pytest.mark.parametrize("time", [0.0, 0.0137, -0.3021])
def test_a_peak_between_samples_has_the_signals_time_size_and_phase(templates, time):
    peaks = peaks_of(templates, tone(templates, 9 * np.exp(0.7j), time))
    assert peaks.time == pytest.approx([1 + time], abs=1e-4)
    assert abs(peaks.snr[0] - 9 * np.exp(0.7j)) < 0.15


def test_the_evidence_from_peaks_follows_the_full_bayes_factor(templates):
    network, rng = templates.network, np.random.default_rng(0)
    drawn = gwodds.simulate(TONE, network, trials=24, noise=False, values={"geocent_time": 0.0})
    noise = rng.normal(size=(*drawn.whitened.shape, 2)) @ [1, 1j]
    data, ours = drawn.whitened * (10 / drawn.network_snr)[:, None, None] + noise, []
    for trial in data:
        detectors = []
        for index, row in enumerate(trial):
            count = len((peaks := peaks_of(templates, row, index)).time)
            gaussian = Weighed(np.ones(count, np.float32), np.zeros(count))
            detectors.append(
                Triggers(peaks, gaussian, np.zeros(1), templates.norms(network.whitening[index])[None])
            )
        events = rank(templates, templates.sources, detectors, Ring(np.ones((3, 32), bool), 0))
        ours.append(events.statistic.max(initial=-np.inf))
    errors = np.subtract(
        ours, [gwodds.infer(TONE, gwodds.Data(network, one), ess=500).log_bayes_factor for one in data]
    )
    # A factor of two in the prior, or a wrong sign in a phase, would show in the median.
    assert abs(np.median(errors)) < 0.6
    assert np.mean(np.abs(errors) < 2) > 0.8


def test_a_glitch_counts_against_its_repeats_and_never_against_itself(templates):
    one = peaks_of(templates, tone(templates, 9.0, 0.0))
    repeats = Peaks.join([one._replace(time=one.time + later) for later in (0, 3, 6, 9)])
    alone, among = (GlitchRates.learn(templates, peaks, 64.0) for peaks in (one, repeats))
    assert (len(alone.times), len(among.times)) == (1, 4)
    unseen = GlitchRates.learn(templates, one.where([]), 64.0)
    assert alone.weigh(one).log_noise == pytest.approx(unseen.weigh(one).log_noise)
    assert among.weigh(one).log_noise > alone.weigh(one).log_noise + 1


@pytest.mark.parametrize(
    ("detectors", "seconds", "slides"), [(2, 30, 100), (3, 30, 99), (4, 5, 100), (3, 0.5, 9)]
)
def test_no_pair_of_detectors_has_the_same_lag_twice(detectors, seconds, slides):
    ring = Ring(np.ones((detectors, round(seconds / CELL)), bool), slides)
    assert len(ring.shifts) <= slides + 1
    for one, other in combinations(ring.shifts.T, 2):
        lags = np.sort((one - other) % ring.length)
        assert np.diff(lags, append=ring.length).min() > 0.199


def test_the_ring_skips_what_fewer_than_two_detectors_see():
    live = np.ones((3, 160), bool)
    live[0, 16:48] = live[1, 32:64] = False
    ring, times = Ring(live, 4), np.array([0.5, 1.9, 3.1, 9.9])
    assert ring.livetimes[0] == ring.length == 9
    assert ring.place(times) == pytest.approx([0.5, 1.9, 2.1, 8.9])
    assert ring.time(ring.place(times)) == pytest.approx(times)
    assert ring.is_live(2, np.array([-1, 1.5, 2.5, 10.5])).tolist() == [False, True, False, False]


def test_a_confident_signal_leaves_the_background_and_a_marginal_one_stays():
    rows = [(0, 20, 10, 10), (0, 5, 40, 40), *[(k, 8, 10, 20 + k) for k in (1, 2)], *[(3, 6, 40, 70)] * 3]
    slide, statistic, *times = np.array(rows, float).T
    events = Events(slide, statistic, slide, np.array(times), np.ones((2, len(rows))))
    found = measure_background(lambda: [(events, np.full(101, 100.0))], events.where(slide == 0), 100.0)
    assert found.confident.tolist() == [10]
    assert found.seconds == pytest.approx(1e4 * 0.98**2)
    assert found.false_alarm_rate(np.array([20, 5])) * found.seconds == pytest.approx([1, 4])
    assert found.threshold(1 / found.seconds) == pytest.approx(6.01)
    assert found.threshold(0.5 / found.seconds) is None


def test_a_short_noisy_chunk_counts_by_its_livetime_and_not_by_its_slides():
    def chunk(seconds, slides, each):
        slide = np.repeat(np.arange(1, slides + 1), each)
        ones = np.ones((2, len(slide)))
        return Events(slide, ones[0], 0 * slide, ones, ones), np.full(slides + 1, seconds)

    batches = [chunk(490.0, 1000, 1), chunk(10.0, 40, 4), chunk(0.25, 0, 0)]
    found = measure_background(lambda: batches, Events.join([], 2), 500.0)
    assert found.seconds == 490_400
    assert found.false_alarm_rate(1.0) == pytest.approx((1 + 4) / 500, rel=1e-3)
