"""NumPyro's own tools on the models that are slower to compile."""

import pytest

from gwodds import models
from tests.support.stock_numpyro import (
    assert_nuts_samples_near_the_truth,
    assert_simulates_conditions_and_scores,
)


def test_it_simulates_conditions_and_scores_a_binary():
    assert_simulates_conditions_and_scores(models.aligned_binary)


@pytest.mark.parametrize("model", [models.sine_gaussian, models.ringdown])
def test_its_nuts_samples_near_the_truth(model):
    assert_nuts_samples_near_the_truth(model)


def test_stock_nuts_samples_near_the_truth():
    assert_nuts_samples_near_the_truth(models.gaussian_pulse)
