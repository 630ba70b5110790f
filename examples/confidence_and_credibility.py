"""Confidence and credibility, for a Gaussian measurement of a quantity that cannot be negative.

Far from the boundary all four intervals agree. Near it they part: a confidence interval holds every true
value 90% of the time, and a credible interval does so only on average over the prior.
"""

import numpy as np
import numpyro
import numpyro.distributions as dist

import gwodds


def apparatus():
    truth = numpyro.sample("truth", dist.Uniform(0.0, 10.0))
    numpyro.sample("x", dist.Normal(truth, 1.0))


belt = gwodds.ConfidenceBelt(apparatus, {"x": 5.0}, "truth", np.linspace(0, 10, 101))
for x in 5.0, 0.5, -2.0:
    posterior = belt.posterior({"x": x})
    print(f"x = {x}")
    print("  Neyman, central ", belt.interval({"x": x}))
    print("  Feldman-Cousins ", belt.interval({"x": x}, "feldman-cousins"))
    print("  equal-tailed    ", posterior.equal_tailed("truth"))
    print("  highest density ", posterior.highest_density("truth"))

coverage = belt.coverage(trials=4000)
prior = coverage.pop("prior")
print("\nHow often each holds the true value:", coverage.iloc[[0, 2, 5, 10, 20, 30, 50]].round(3), sep="\n")
print("\nOn average over the prior:", (prior @ coverage).round(3).to_string(), sep="\n")
