"""The closed form's speed, and its accuracy against a far finer lattice and against nested sampling."""

import time
from functools import partial
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import numpyro.distributions as dist
from cyclopts import App
from threadpoolctl import threadpool_limits

import gwodds
from gwodds.inference.detection import closed_form
from gwodds.inference.detection.bayes_factor import BayesFactor
from gwodds.models import (
    gaussian_burst,
    gaussian_noise,
    make_network,
    signal_of,
    white_noise_burst,
    with_priors,
)

BATCH = 128  # as in a study
FINE = [30, 3e4], [0.02, 20]  # the error aimed for, against ln B

app = App()


def case(model, loudest=1e-22, detectors="H1,L1,V1", duration=0.5, f_max=512, **priors):
    network = make_network(detectors, duration=duration, f_max=f_max)
    return with_priors(model, hrss=dist.LogUniform(loudest / 10, loudest), **priors), network


CASES = {
    "box": case(gaussian_burst, geocent_time=0.0),
    "two_detectors": case(gaussian_burst, detectors="H1,L1", geocent_time=0.0),
    "free_time": case(gaussian_burst),
    "white_noise": case(white_noise_burst, duration=1),
    "kilohertz": case(
        partial(white_noise_burst, frequency=1000, bandwidth=10), 2e-22, duration=1, f_max=1100
    ),
}


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def timed(statistic, whitened):
    began = time.process_time()
    results = [statistic(whitened[first : first + BATCH]) for first in range(0, len(whitened), BATCH)]
    return *np.hstack(results), 1e3 * (time.process_time() - began) / len(whitened)


@app.default
def lattice(cases: tuple[str, ...] = tuple(CASES), trials: int = 512) -> None:
    for name in cases:
        model, network = CASES[name]
        statistic = BayesFactor(model, network)
        noise, signals = (
            gwodds.simulate(one, network, trials=trials, seed=seed).whitened
            for seed, one in enumerate([gaussian_noise, model])
        )
        with patch.multiple(closed_form, _TOLERANCE=FINE, _TABLE_BYTES=2**31):
            fine, fine_error = BayesFactor(model, network)(signals)
        statistic(signals)  # builds the tables
        found, error, cost = timed(statistic, signals)
        print(f"{name}: {timed(statistic, noise)[2]:.2f} ms a noise trial, {cost:.2f} ms a signal trial")
        for low, high in pairwise([-np.inf, 0, 5, 15, 30, 100, np.inf]):
            if (chosen := (low < fine) & (fine <= high)).any():
                miss = (found - fine)[chosen]
                print(
                    f"  ln B {low:4} to {high:4}: {len(miss):4} trials, off by {rms(miss):.3f} rms",
                    f"(mean {miss.mean():+.3f}), stated {rms(error[chosen]):.3f},",
                    f"fine {rms(fine_error[chosen]):.3f}",
                    flush=True,
                )


@app.command
def nested(trials: int = 2) -> None:
    """Nested sampling sees only the plain log-density, and samples every amplitude."""
    model, network = case(
        partial(gaussian_burst, f_max=128), 5e-23, duration=0.25, f_max=256, geocent_time=0.0
    )

    def plain(network):
        gaussian_noise(network, signal_of(model, network).strain(network))

    for seed in range(trials):
        data = gwodds.simulate(model, network, seed=seed, values={"hrss": 3e-23})[0]
        (value,), (error,) = BayesFactor(model, network)(data.whitened[None])
        collapsed, sampled = gwodds.infer(model, data), gwodds.infer(plain, data, ess=500)
        found = {
            "closed form": (value, error),
            "collapsed": (collapsed.log_bayes_factor, collapsed.log_bayes_factor_error),
            "nested run": (sampled.diagnostics["nested_log_evidence"], sampled.diagnostics["nested_error"]),
            "nested, refined": (sampled.log_bayes_factor, sampled.log_bayes_factor_error),
        }
        print("; ".join(f"{name} {a:.2f} +- {b:.2f}" for name, (a, b) in found.items()), flush=True)


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):
        app()
