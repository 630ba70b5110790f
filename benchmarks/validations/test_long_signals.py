"""Signals that take long to compile or to simulate."""

import numpy as np
import pytest

import gwodds
from gwodds.models import (
    InputError,
    aligned_binary,
    make_network,
    white_noise_burst,
)
from tests.support.fake_strain import START


def test_a_long_binary_gets_a_longer_file_and_may_start_before_a_real_one():
    values = {"chirp_mass": 5.0, "mass_ratio": 1.0, "chi_1": 0.0, "chi_2": 0.0, "geocent_time": 0.0}
    settings = {"time": START + 8, "values": values, "f_min": 15}
    made = next(gwodds.simulate_strain(aligned_binary, ["H1"], sample_rate=512, noise=False, **settings))
    whole = made.strains["H1"]
    assert (whole.duration, whole.start) == (64, START + 8 - 48)
    silence = gwodds.Strain(np.zeros(512 * 12), START, 512)
    part = next(gwodds.inject(aligned_binary, {"H1": silence}, **settings)).strains["H1"].values
    np.testing.assert_allclose(part, whole.values[512 * 40 : 512 * 52], atol=0.02 * np.abs(part).max())
    with pytest.raises(InputError, match="Set the duration to"):
        next(
            gwodds.simulate_strain(
                aligned_binary, ["H1"], sample_rate=512, duration=32, **{**settings, "f_min": 10}
            )
        )


def test_the_largest_of_the_usual_set_simulates_and_its_evidence_is_refused():
    def model(network):
        white_noise_burst(network, frequency=1000, bandwidth=1000, duration=0.1)

    trial = gwodds.simulate(model, make_network("H1,L1", duration=1, f_max=2048), values={"hrss": 1e-21})
    assert trial.network_snr[0] > 5
    with pytest.raises(InputError, match="Gaussian coefficients, and the limit is"):
        gwodds.infer(model, trial[0])
