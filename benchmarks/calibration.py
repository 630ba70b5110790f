"""A P-P test: over simulations from the prior, each true value's rank in its posterior should be uniform.

The true log-likelihood is ranked too, since a sampler that returned the prior would pass otherwise.
"""

import sys
import time
from collections import defaultdict
from functools import partial

import numpy as np
import numpyro.distributions as dist
from common import BINARY_PRIORS
from cyclopts import run
from scipy import stats

import gwodds
from gwodds.model_text import parse_prior
from gwodds.models import MODELS, make_network, with_priors


def main(
    trials: int = 200,
    model: str = "sine_gaussian",
    detectors: str = "H1,L1,V1",
    seed: int = 0,
    ess: int = 2000,
    waveform: str | None = None,
) -> None:
    """A binary takes problem C's priors on masses and distance."""
    priors = {"hrss": dist.LogUniform(1e-23, 1e-21)}
    if model.endswith("binary"):
        priors = {site: parse_prior(text) for site, text in BINARY_PRIORS.items() if "chi_" not in site}
    hypothesis = with_priors(partial(MODELS[model], **({"waveform": waveform} if waveform else {})), priors)
    network = make_network(detectors)
    noisy = gwodds.simulate(hypothesis, network, trials=trials, seed=seed)
    clean = gwodds.simulate(hypothesis, network, trials=trials, seed=seed, noise=False)
    ranks, failures, seconds = defaultdict(list), 0, []
    for trial, data in enumerate(noisy):
        began = time.process_time()
        result = gwodds.infer(hypothesis, data, seed=trial, ess=ess)
        seconds.append(time.process_time() - began)
        failures += not result.converged
        signal = clean.whitened[trial]
        true = np.vdot(signal, data.whitened - signal / 2).real
        ranks["log-likelihood"].append(
            np.mean(result.tree["sample_stats"]["log_likelihood_ratio"].values < true)
        )
        for name in result.priors:
            ranks[name].append(np.mean(result.samples[name] < noisy.parameters[name][trial]))
        print(
            f"{trial}: SNR {noisy.network_snr[trial]:.1f}, {seconds[-1]:.1f} CPU s, {result}", file=sys.stderr
        )
    p_values = {name: stats.kstest(values, "uniform").pvalue for name, values in ranks.items()}
    print(", ".join(f"{name} {p:.3f}" for name, p in p_values.items()))
    print(f"combined p {stats.combine_pvalues(list(p_values.values())).pvalue:.3f} (pass: above 0.01)")
    print(f"unconverged {failures} of {trials}; network SNR up to {noisy.network_snr.max():.0f}")
    print(
        "CPU s a trial: median {:.1f}, 90% {:.1f}, most {:.1f}".format(
            *np.quantile(seconds[1:], [0.5, 0.9, 1])
        )
    )


if __name__ == "__main__":
    run(main)
