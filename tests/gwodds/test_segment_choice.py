"""Segments for binaries."""

import re
from functools import partial

import numpy as np
import pytest

import gwodds
from gwodds.models import InputError, PowerLaw, aligned_binary, sine_gaussian, wavelets
from gwodds.segment_choice import Room, condition_to_fit
from tests.support.fake_strain import DESIGN, START, burst, noise


def choose(strains, time, *models, duration=None, f_min=None, psd=None, **priors):
    named = {model.__name__: model for model in (aligned_binary, *models)}
    prepare = partial(gwodds.condition, strains, time, psd=psd, f_min=f_min)
    room = Room.of(strains.values(), time, duration, 0.1)
    return condition_to_fit(prepare, named, priors, room, gate=True, may_raise_f_min=not f_min)[0]


def simulated(seconds):
    return {name: gwodds.Strain(noise(seed, seconds), START, 4096) for seed, name in enumerate(["H1", "L1"])}


def newtonian_seconds(chirp_mass, frequency):
    return 5 / 256 * (chirp_mass * 4.925e-6) ** (-5 / 3) * (np.pi * frequency) ** (-8 / 3)


@pytest.mark.parametrize(
    ("pattern", "time"),
    [
        ("GW150914/*.gwf", 1126259462.4),
        ("GW150914/*.txt.gz", 1126259462.4),
        ("GW151226/*.hdf5", 1135136350.6),
        ("GW170814/[HL]*.txt.gz", 1186741861.5),
        ("GW190521/[HL]*.hdf5", 1242442967.4),
    ],
)
def test_the_default_prior_fits_the_usual_open_data_file(shared, pattern, time):
    paths = {f"{path.name[0]}1": path for path in sorted((shared / "data").glob(pattern))}
    conditioned = choose({name: gwodds.read_strain(path, name) for name, path in paths.items()}, time)
    network = conditioned.data.network
    assert network.duration == 16
    assert network.frequencies[0] <= 21
    assert -network.start > newtonian_seconds(5, 22)
    assert np.mean(np.abs(conditioned.data.whitened) ** 2, axis=1) / 2 == pytest.approx(1, abs=0.07)


def test_a_burst_shares_the_segment(shared):
    paths = sorted((shared / "data/GW151226").glob("*.hdf5"))
    strains = {strain.detector: strain for strain in map(gwodds.read_strain, paths)}
    assert choose(strains, 1135136350.6, sine_gaussian).data.network.duration == 16


def test_a_file_of_one_segment_is_used_whole_under_a_shorter_taper():
    conditioned = choose(simulated(4), START + 2, psd=DESIGN, chirp_mass=PowerLaw(1, 21, 45))
    assert (conditioned.data.network.duration, conditioned.data.network.start, conditioned.notes) == (
        4,
        -2,
        (),
    )
    assert conditioned.flat[0] < -newtonian_seconds(21, 21) - 0.1


def test_a_refusal_names_remedies_that_work_and_are_not_wasteful():
    attempt = partial(choose, simulated(32), START + 15, psd=DESIGN)
    with pytest.raises(InputError, match=r"the strain has only 14\.9 s") as refusal:
        attempt(f_min=20)
    chirp_mass, f_min = map(float, re.search(r"at ([\d.]+) or above.* (\d+) Hz", str(refusal.value)).groups())
    assert newtonian_seconds(chirp_mass, 20) == pytest.approx(14.9, rel=0.2)
    assert newtonian_seconds(5, f_min) == pytest.approx(14.9, rel=0.2)
    attempt(chirp_mass=PowerLaw(1, chirp_mass, 200), f_min=20)

    # A default band gives way by itself, if a little is enough.
    conditioned = attempt()
    assert conditioned.data.network.frequencies[0] == f_min
    assert f"The band starts at {f_min:g} Hz" in conditioned.notes[0]


@pytest.mark.parametrize(
    ("offset", "duration", "message"),
    [
        (10, None, r"only 9\.9 s.*chirp_mass at 6\.[7-9]\d? or above, or raise f_min to 2\d Hz"),
        (20, 4, r"the 4 s segment holds 3\.3 s\. Set the duration to 32 s"),
    ],
)
def test_a_signal_that_cannot_fit_is_refused(offset, duration, message):
    with pytest.raises(InputError, match=message):
        choose(simulated(32), START + offset, duration=duration, psd=DESIGN)


@pytest.mark.parametrize("before", [0, 16, np.nan])
def test_the_time_must_be_in_the_segment(before):
    with pytest.raises(InputError, match="between 0 and the duration"):
        gwodds.condition(simulated(32), START + 16, duration=16, before=before)


@pytest.mark.parametrize(("model", "gates"), [(wavelets, 1), (sine_gaussian, 0)])
def test_wavelets_are_spared_a_glitch_beside_the_window(model, gates):
    time, strains = START + 16, simulated(32)
    glitch = burst(START, 4096, peak=time + 0.5, amplitude=1e-20)
    strains["L1"] = gwodds.Strain(strains["L1"].values + glitch, START, 4096)
    prepare, room = partial(gwodds.condition, strains, time), Room.of(strains.values(), time, None, 0.1)
    conditioned, _ = condition_to_fit(prepare, {"model": model}, {}, room, gate=True, may_raise_f_min=True)
    assert len(conditioned.gates) == gates
