"""Factors and observed sites besides the strain reshape the prior, which must then be normalised again."""

import numpy as np

from gwodds.inference.program import Program
from gwodds.inference.weights import effective_size, log_mean_exp
from gwodds.models.errors import InputError
from gwodds.models.network import Network

_ENOUGH, _FEWEST = 20_000, 100  # effective draws
_BATCH, _MOST_DRAWS = 2**15, 2**20


def log_normalisation(rng: np.random.Generator, program: Program, network: Network) -> tuple[float, float]:
    """The log of those terms' prior mean, and its error."""
    if not program.other_terms:
        return 0.0, 0.0
    log_weights, size = np.empty(0), 0.0
    while size < _ENOUGH and len(log_weights) < _MOST_DRAWS:
        terms = program.describe(rng.random((_BATCH, program.dimension)), network).other_terms
        log_weights = np.append(log_weights, np.sum(terms, axis=0))
        size = effective_size(log_weights) if np.isfinite(log_weights.max()) else 0.0
    if size < _FEWEST:
        raise InputError(
            f"Too little of the prior meets {', '.join(program.other_terms)} to normalise it, or it is not a "
            "number. Narrow the priors to what it allows."
        )
    return float(log_mean_exp(log_weights)), float(np.sqrt(max(1 / size - 1 / len(log_weights), 0)))
