"""A GPU's way of batching a study, run on the CPU."""

import numpy as np
import pytest

import gwodds
from tests.support.devices import pretend_gpu


def test_a_study_in_a_gpus_groups_has_the_cpus_trials(monkeypatch, small_burst, small_network):
    study = gwodds.Study(small_burst, small_network, older=["energy"], trials=40)
    in_turn = study.run()
    pretend_gpu(monkeypatch, 32, small_network)
    at_once = study.run()
    for group in ("noise", "signal"):
        one, other = (result.trials(group) for result in (in_turn, at_once))
        assert other["energy"].to_numpy() == pytest.approx(one["energy"], rel=1e-6)
        for name in ("optimal", "matched_filter"):  # single precision may tip a resampling either way
            gaps = np.abs(other[name] - one[name]) / (1 + np.abs(one[name]))
            for batch in (gaps[:32], gaps[32:]):  # a full one, and a padded one
                assert np.quantile(batch, 0.75) < 1e-3
