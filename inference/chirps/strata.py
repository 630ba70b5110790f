"""A prior cut into strata along one column, each with the coarse bins that its own waveforms need."""

from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np

from gwodds.inference.approximants import compute_groups
from gwodds.inference.chirps.coarse_bins import CoarseBins
from gwodds.inference.weights import Floats
from gwodds.models.approximant import Approximant


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Strata:
    approximant: Approximant = field(metadata={"static": True})
    lead: int = field(metadata={"static": True})
    edges: Any  # between neighbours, in the lead column
    bins: tuple[CoarseBins, ...]

    def of(self, units: Floats) -> Any:
        return np.searchsorted(self.edges, units[:, self.lead])

    def each(self, function: Any, units: Floats, arguments: Floats, *others: Any) -> Any:
        """``function(bins, waves, *others)`` for the points of each stratum, joined in their first order."""
        which = self.of(units)
        groups = [(self.bins[index], np.flatnonzero(which == index)) for index in np.unique(which)]
        waves = compute_groups(
            self.approximant, [(arguments[rows], bins.frequencies) for bins, rows in groups]
        )
        parts = [
            function(bins, own, *(other[rows] for other in others))
            for (bins, rows), own in zip(groups, waves, strict=True)
        ]
        order = np.argsort(np.argsort(which, kind="stable"))
        return jax.tree.map(lambda *leaves: np.concatenate(leaves)[order], *parts)
