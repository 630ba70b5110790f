"""Points that cover the unit cube more evenly than random ones."""

import numpy as np

from gwodds.inference.weights import Floats


def lattice(rng: np.random.Generator, count: int, dimension: int) -> Floats:
    """Evenly spread points of the unit cube: a Kronecker sequence with a random start."""
    root = 2.0
    for _ in range(40):
        root = (1 + root) ** (1 / (dimension + 1))
    steps = np.outer(np.arange(count), root ** -np.arange(1.0, dimension + 1))
    return np.asarray((rng.random(dimension) + steps) % 1)
