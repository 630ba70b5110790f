import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[3] / "examples"


def test_the_joint_and_marginal_maxima_differ_as_the_closed_form_says():
    estimates = runpy.run_path(str(EXAMPLES / "differing_maxima.py"))["estimates"]
    assert estimates["joint maximum posterior"] == pytest.approx(2, abs=1e-4)
    assert estimates["marginal maximum posterior"] == pytest.approx(1.663, abs=0.15)
    assert estimates["Bayes estimator"] == pytest.approx(1.713, abs=0.02)
