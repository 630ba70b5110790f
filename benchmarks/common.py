"""What the benchmarks share: the reference problem, test signals, and the measure of agreement."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import gwodds
from gwodds.models import Data, Spectrum, make_network

REFERENCE_LOG_BAYES_FACTOR, REFERENCE_ERROR = 89.52, 0.01
REFERENCE_ESS = 4500
ALLOWED_DIVERGENCE = 0.005  # nat, above the noise floor
_BINS = 30


def shared() -> Path:
    if not (folder := os.environ.get("GWODDS_TEST_DATA")):
        sys.exit("Set GWODDS_TEST_DATA to the folder that holds problems/ and data/.")
    return Path(folder).resolve()


def measure(command, folder, **environment):
    """CPU seconds, wall seconds and peak megabytes of a process."""
    began = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, cwd=folder, env=os.environ | environment, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - began, usage.ru_maxrss / 1024


def problem_b(folder: Path) -> Data:
    """A sine-Gaussian of network SNR 15 in H1, L1 and V1, simulated with LAL and bilby."""
    arrays = np.load(folder / "problems/B.npz")
    names = [str(name) for name in arrays["detectors"]]
    psd = {name: Spectrum(arrays["frequencies"], arrays[f"psd_{name}"]) for name in names}
    network = make_network(names, psd=psd, reference_time=float(arrays["start_gps"]) + 2)
    return Data.from_spectra(network, [arrays[f"strain_fd_{name}"] for name in names])


def at_snr(model, network, snr, seed, **values) -> gwodds.Simulation:
    """A draw from the prior, with its hrss scaled to give a network SNR."""
    drawn = gwodds.simulate(model, network, seed=seed, values=values | {"hrss": 1e-22})
    return gwodds.simulate(
        model, network, seed=seed, values=values | {"hrss": 1e-22 * snr / drawn.network_snr[0]}
    )


def excess_divergence(one, other, one_ess, other_ess) -> float:
    """Jensen-Shannon divergence on 30 bins of equal probability, less the sample sizes' noise floor."""
    edges = np.quantile(np.concatenate([one, other]), np.linspace(0, 1, _BINS + 1))
    p, q = (np.histogram(draws, edges)[0] / len(draws) + 1e-300 for draws in (one, other))
    divergence = np.sum(p * np.log(2 * p / (p + q)) + q * np.log(2 * q / (p + q))) / 2
    return float(divergence - (_BINS - 1) / 8 * (1 / one_ess + 1 / other_ess))


def worst_marginal(samples, reference, ess, reference_ess) -> tuple[float, str]:
    return max(
        (excess_divergence(samples[name], reference[name], ess, reference_ess), name) for name in reference
    )
