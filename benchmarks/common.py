"""What the benchmarks share: the reference problem, test signals, and the measure of agreement."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np

import gwodds
from gwodds.inference.estimation import divergence
from gwodds.model_text import parse_prior
from gwodds.models import MODELS, Data, Spectrum, make_network, with_priors

ALLOWED_DIVERGENCE = divergence.ALLOWED_DIVERGENCE


class Problem(NamedTuple):
    """A signal in 4 s of H1, L1 and V1, simulated with LAL and bilby, and its reference answer."""

    name: str
    model_name: str
    priors: dict[str, str]
    evidence: str
    reference_ess: int

    @property
    def model(self):
        return with_priors(MODELS[self.model_name], {s: parse_prior(text) for s, text in self.priors.items()})

    @property
    def arrays(self):
        return np.load(shared() / f"problems/{self.name}.npz")

    @property
    def data(self) -> Data:
        arrays = self.arrays
        names = [str(name) for name in arrays["detectors"]]
        psd = {name: Spectrum(arrays["frequencies"], arrays[f"psd_{name}"]) for name in names}
        network = make_network(names, psd=psd, reference_time=float(arrays["start_gps"]) + 2)
        return Data.from_spectra(network, [arrays[f"strain_fd_{name}"] for name in names])


BINARY_PRIORS = {
    "chirp_mass": "PowerLaw(1, 20, 45)",
    "mass_ratio": "UniformInComponents(0.25, 1)",
    "chi_1": "Uniform(-0.9, 0.9)",
    "chi_2": "Uniform(-0.9, 0.9)",
    "luminosity_distance": "PowerLaw(2, 100, 4000)",
}
PRECESSING_PRIORS = {site: text for site, text in BINARY_PRIORS.items() if "chi_" not in site}
PROBLEMS = {
    "B": Problem("B", "sine_gaussian", {}, "89.52 +- 0.01", 4500),
    "C": Problem("C", "aligned_binary", BINARY_PRIORS, "168.98 +- 0.03", 6900),
}


def shared() -> Path:
    if not (folder := os.environ.get("GWODDS_TEST_DATA")):
        sys.exit("Set GWODDS_TEST_DATA to the folder that holds problems/ and data/.")
    return Path(folder).resolve()


def measure(command, folder, **environment):
    """CPU seconds, wall seconds and peak megabytes of a process."""
    began = time.perf_counter()
    with TemporaryFile("w+") as said:
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | environment, stdout=said, stderr=said
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            said.seek(0)
            raise subprocess.CalledProcessError(status, command, said.read())
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - began, usage.ru_maxrss / 1024


def at_snr(model, network, snr, seed, **values) -> gwodds.Simulation:
    """A draw from the prior, with its hrss scaled to give a network SNR."""
    drawn = gwodds.simulate(model, network, seed=seed, values=values | {"hrss": 1e-22})
    return gwodds.simulate(
        model, network, seed=seed, values=values | {"hrss": 1e-22 * snr / drawn.network_snr[0]}
    )


def excess_divergence(one, other, one_ess, other_ess, other_weights=None) -> float:
    """Jensen-Shannon divergence on 30 bins of equal probability, less the sample sizes' noise floor."""
    return divergence.jensen_shannon(one, other, one_ess, other_ess, other_weights).excess


def worst_marginal(samples, reference, ess, reference_ess) -> tuple[float, str]:
    weights = reference.get("weight")

    def size(name):
        """cogwheel draws the sky from a table, so its draws of problem C hold 588 places, worth 167."""
        if weights is None:
            return reference_ess
        shares = weights.groupby(reference[name]).sum() / weights.sum()
        return min(reference_ess, 1 / (shares @ shares))

    names = [name for name in reference if name in samples]
    return max((excess_divergence(samples[n], reference[n], ess, size(n), weights), n) for n in names)
