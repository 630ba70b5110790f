"""The batched Bayes factor against `infer`, which uses no bank, pool or table, on the same trials."""

import warnings
from functools import partial
from typing import Literal

import numpy as np
import numpyro.distributions as dist
from cyclopts import run

import gwodds
from gwodds.inference.detection.bayes_factor import BayesFactor
from gwodds.models import add, bursty_noise, gaussian_noise, make_network, sine_gaussian, with_priors

_ESS = 400
_NEAR_THRESHOLD = 20


def reference(model, data):
    result = gwodds.infer(model, data, ess=_ESS)
    return result.log_bayes_factor if result.converged else np.nan


def main(noise: Literal["gaussian", "bursty"] = "gaussian", trials: int = 60, seed: int = 0) -> None:
    """Half of the trials hold a signal. Only those with ln B under 20 are compared."""
    warnings.simplefilter("ignore")
    if noise == "gaussian":
        network, signal, background = make_network(), sine_gaussian, gaussian_noise
        source = with_priors(signal, {"hrss": dist.LogUniform(3e-23, 1.2e-22)})
    else:
        network = make_network("H1,L1", duration=1, f_max=512)
        shape = {"frequency": dist.Uniform(60.0, 300.0), "Q": dist.Uniform(3.0, 12.0)}
        source = signal = with_priors(sine_gaussian, shape | {"hrss": dist.LogUniform(2e-23, 1e-22)})
        glitches = partial(bursty_noise, probability=0.3)
        background = with_priors(glitches, shape | {"hrss": dist.LogUniform(1e-23, 6e-23)})
    statistic, both = BayesFactor(signal, network, background), add(signal, noise=background)
    rows = []
    for label, model in {"noise": background, "signal": add(source, noise=background)}.items():
        drawn = gwodds.simulate(model, network, trials=2 * trials, seed=seed + len(rows))
        values, errors = statistic(drawn.whitened)
        for trial in np.flatnonzero(values < _NEAR_THRESHOLD)[: trials // 2]:
            expected = reference(both, drawn[trial]) - reference(background, drawn[trial])
            rows.append((values[trial] - expected, errors[trial]))
            print(f"{label:6} {values[trial]:7.2f} +- {errors[trial]:.2f}, infer {expected:7.2f}", flush=True)
    miss, error = np.array([row for row in rows if np.isfinite(row[0])]).T
    print(
        f"{len(miss)} of {len(rows)} references converged. Mean difference {miss.mean():.3f}, "
        f"rms {np.sqrt(np.mean(miss**2)):.3f}, worst {np.abs(miss).max():.2f}; "
        f"rms over stated error {np.sqrt(np.mean((miss / error) ** 2)):.2f}"
    )


if __name__ == "__main__":
    run(main)
