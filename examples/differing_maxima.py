"""The joint posterior peaks at one amplitude, and the amplitude's own posterior at another.

A wave of known shape and unknown phase arrives with an SNR of 2. The priors are flat, so the joint maximum
is the likelihood's, at 2. But a fainter wave fits over a wider range of phases. Integrating them out leaves
exp(-snr^2 / 2) I0(2 snr), which peaks at 1.66 and has a mean of 1.71.
"""

import numpyro
import numpyro.distributions as dist

import gwodds
from gwodds.models import detector_source, gaussian_noise, sine_gaussian_wave

network = gwodds.make_network("H1", duration=1, f_max=400)
wave = sine_gaussian_wave(network.frequencies, 150.0, 5.0)
snr_per_hrss = gwodds.optimal_snr(wave, network)["H1"]


def unknown_phase(network):
    snr = numpyro.sample("snr", dist.Uniform(0.0, 10.0))
    gaussian_noise(network, detector_source(network, "H1", wave, hrss=snr / snr_per_hrss, peak_time=0.0))


data = gwodds.signal_at(unknown_phase, network, {"snr": 2.0, "phase": 0.1})
result = gwodds.infer(unknown_phase, data, ess=20_000)
posterior = gwodds.Posterior(result)
estimates = {
    "maximum likelihood": gwodds.maximum_likelihood(unknown_phase, data, result).values["snr"],
    "joint maximum posterior": gwodds.maximum_posterior(unknown_phase, data, result).values["snr"],
    "marginal maximum posterior": posterior.marginal_maximum("snr"),
    "Bayes estimator": posterior.bayes_estimate().values["snr"],
}
for name, snr in estimates.items():
    print(f"{name:28}{snr:.2f}")
print("highest density", posterior.highest_density("snr"))
