"""The matched-filter bank: the largest network SNR of any signal in a population, at any amplitude."""

from typing import Any

import numpy as np

from gwodds.inference.batching import groups
from gwodds.inference.detection.bayes_factor import generators_of
from gwodds.inference.detection.parts import parts_of, read_cases
from gwodds.inference.detection.term_search import make_search
from gwodds.inference.weights import Floats
from gwodds.models.errors import InputError
from gwodds.models.network import Network
from gwodds.models.noise import Model

_ROUNDS = 2


class MatchedFilterBank:
    """It is coherent, and maximises over the model's own waveforms, times, directions and polarisations."""

    def __init__(self, signal: Model, network: Network) -> None:
        cases = read_cases(signal, network)
        parts = parts_of(cases)
        if not parts or any(len(case.parts) > 1 for case in cases):
            raise InputError("A matched-filter bank needs a population with one source in each trial.")
        for part in parts:
            if part.bank is None or any(
                site.shape
                for name, site in part.program.sites.items()
                if set(site.columns) & set(part.block.columns)
            ):
                raise InputError(
                    "No matched-filter bank can cover this population: its waveforms are random, or too "
                    "many, or do not come from one source such as elliptical_source."
                )
        self._searches = [make_search(part, greedy=True) for part in parts]

    def __call__(self, whitened: Any, rows: int = 1) -> Floats:
        """A GPU takes up to `rows` trials at once."""
        rows = min(search.rows(rows) for search in self._searches)
        return np.concatenate([self._best(group, rows) for group in groups(whitened, rows)])

    def _best(self, whitened: Any, rows: int) -> Floats:
        rngs, found = generators_of(whitened), []
        for search in self._searches:
            scores = search.scores(whitened, rows)
            found += [search.best_snr(rngs, scores) for _ in range(_ROUNDS)]
        return np.asarray(np.fmax.reduce(found, initial=0.0))
