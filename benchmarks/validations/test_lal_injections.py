"""A wrong convention can fit a signal perfectly, so the angles themselves must come back."""

import numpy as np
import pytest

import gwodds
from tests.support.lal_binaries import ANGLES, SOURCE, assert_centred, injected, with_known_source


def test_psi_phase_and_inclination_come_back_from_equal_masses():
    model, data, truth = injected("IMRPhenomXAS", 60, SOURCE | ANGLES | {"mass_ratio": 1.0})
    result = gwodds.infer(with_known_source(model, truth), data, ess=500)
    psi, phase, theta_jn = (result.samples[name] - truth[name] for name in ANGLES)
    assert result.converged
    assert_centred(theta_jn, 0.05)
    # The dominant mode is the same with phase + pi, and with both angles + pi / 2.
    assert_centred(4 * psi, 0.3)
    assert_centred(2 * (phase + psi), 0.3)
    distance = result.samples["luminosity_distance"]
    assert np.median(distance) == pytest.approx(truth["luminosity_distance"], abs=distance.std() / 2)


def test_an_envelope_ten_percent_high_moves_the_distance(tmp_path):
    np.savetxt(
        path := tmp_path / "envelope.txt", [[f, 1.1, 0, 1.099, -1e-3, 1.101, 1e-3] for f in (10, 2000)]
    )
    model, data, truth = injected("IMRPhenomXAS", 60, SOURCE | ANGLES)
    oriented = gwodds.with_priors(with_known_source(model, truth), ANGLES)
    scaled = gwodds.with_calibration(oriented, gwodds.read_calibration(path), nodes=4)
    distance = gwodds.infer(scaled, data, ess=500).samples["luminosity_distance"]
    assert np.median(distance) == pytest.approx(truth["luminosity_distance"] / 1.1, rel=0.01)
