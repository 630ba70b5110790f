"""Binaries against LAL and bilby. Waveforms that are slow to compile are in benchmarks/waveforms.py."""

import json

import jax
import numpy as np
import pytest
from numpyro import handlers

from gwodds import models
from gwodds.models import Data, Spectrum


def test_the_check_points_of_problem_c(shared):
    spec, arrays = json.loads((shared / "problems/C.json").read_text()), np.load(shared / "problems/C.npz")
    names = spec["detectors"]
    psd = {name: Spectrum(arrays["frequencies"], arrays[f"psd_{name}"]) for name in names}
    network = models.make_network(names, psd=psd, reference_time=spec["start_gps"] + 2)
    data = Data.from_spectra(network, [arrays[f"strain_fd_{name}"] for name in names]).strain

    @jax.jit
    def log_likelihood_ratio(values):
        model = handlers.substitute(models.aligned_binary, values | {"strain": data})
        signal = handlers.trace(model).get_trace(network)["strain"]["fn"].mean
        return ((data - signal / 2) * signal).sum()

    for point in spec["check_points"]:
        values = point["parameters"]
        values["geocent_time"] -= network.reference_time
        assert log_likelihood_ratio(values) == pytest.approx(point["lnLR_lal_only"], abs=1e-4)
