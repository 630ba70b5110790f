"""A burst simulated with LAL and bilby, against a reference made by other samplers."""

import arviz as az
import numpy as np
import pandas as pd
import pytest

import gwodds
from benchmarks.common import ALLOWED_DIVERGENCE, PROBLEMS, worst_marginal
from gwodds.models import Data, make_network, sine_gaussian


@pytest.fixture(scope="module")
def result(problem_b):
    return gwodds.infer(sine_gaussian, problem_b.data, ess=10_000)


def test_the_evidence_is_the_reference(result):
    assert (result.method, result.converged) == ("collapsed", True)
    assert result.log_bayes_factor == pytest.approx(89.52, abs=0.1)
    assert result.log_bayes_factor_error <= 0.05


def test_every_marginal_is_the_reference(result, problem_b):
    reference = pd.read_csv(problem_b.posterior)
    assert result.ess >= 10_000
    assert (
        worst_marginal(result.samples, reference, result.ess, PROBLEMS["B"].reference_ess)[0]
        < ALLOWED_DIVERGENCE
    )


def test_arviz_reads_the_posterior(result):
    table = az.summary(result.tree, var_names=["frequency", "Q"], kind="stats", round_to="none")
    assert table.loc["frequency", "mean"] == pytest.approx(result.samples["frequency"].mean())


def test_the_order_of_the_detectors_changes_nothing(result, problem_b, assert_same_evidence):
    names = ["V1", "H1", "L1"]
    arrays = problem_b.arrays
    psd = {name: gwodds.Spectrum(arrays["frequencies"], arrays[f"psd_{name}"]) for name in names}
    data = Data.from_spectra(make_network(names, psd=psd), [arrays[f"strain_fd_{name}"] for name in names])
    other = gwodds.infer(sine_gaussian, data)
    assert_same_evidence(other, result)
    assert np.median(other.samples["delay_H1_L1"]) == pytest.approx(
        np.median(result.samples["delay_H1_L1"]), abs=5e-5
    )
