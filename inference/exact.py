"""The exact route: a sum over the settings of finite sites, with Gaussian amplitudes integrated out."""

import numpy as np

from gwodds.inference.estimate import Estimate, Request, evaluate
from gwodds.inference.integrands import Integrand, Point
from gwodds.inference.weights import Floats, resample


def exact_sum(
    rng: np.random.Generator, integrand: Integrand, units: Floats, probabilities: Floats, request: Request
) -> Estimate:
    """`units` holds every setting of the sampled columns. The draws are independent."""
    positions = units[:, integrand.sampled]
    points = evaluate(integrand, positions, np.full((len(units), 1, integrand.variates), 0.5))
    log_terms = points.log_weight[:, 0] + np.log(probabilities)
    chosen, spent = resample(rng, log_terms, request.draws), len(units)
    if integrand.variates:
        points = evaluate(integrand, positions[chosen], rng.random((len(chosen), 1, integrand.variates)))
        chosen, spent = np.arange(len(chosen)), spent + len(chosen)
    draws = Point(*(leaf[chosen, 0] for leaf in points))
    return Estimate(float(np.logaddexp.reduce(log_terms)), 0.0, draws, request.draws, spent)
