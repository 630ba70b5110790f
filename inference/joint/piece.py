"""A piece of a model: how to integrate it on any data, and its strain at its draws."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gwodds.inference.approximants import compute_waves
from gwodds.inference.batching import in_batches, rows_within
from gwodds.inference.chirps.nodes import find_carriers, find_nodes, interpolation
from gwodds.inference.estimate import Estimate
from gwodds.inference.program import Program
from gwodds.inference.weights import Floats
from gwodds.models.approximant import Approximant
from gwodds.models.data import Data
from gwodds.models.network import Network
from gwodds.models.signal import Signal

type Sample = Callable[[np.random.Generator, Data, int], Estimate]  # to an effective size

_BATCH_BINS, _LARGEST_BATCH = 2**19, 32
_MEMBERS = 48  # draws, to which a costly waveform's nodes are fitted


@dataclass(frozen=True, eq=False)
class Piece:
    program: Program
    columns: tuple[int, ...]  # of its sites, in the whole model's unit cube
    sample: Sample

    def strains(self, network: Network, units: Floats, accuracy: float | None = None) -> Iterator[Any]:
        """Batches [draw, detector, bin] of strain, times the largest whitening.

        With a relative `accuracy`, costly waveforms are interpolated. The draws must be in random order.
        """
        program = self.program
        size = rows_within(_BATCH_BINS, len(network.bins), _LARGEST_BATCH)
        arguments = program.describe(units, network).arguments if program.approximants else []
        sources = [
            _source(*call, network, accuracy) for call in zip(program.approximants, arguments, strict=True)
        ]
        for first in range(0, len(units), size):
            rows = slice(first, first + size)
            waves = [source(own[rows]) for source, own in zip(sources, arguments, strict=True)]
            yield in_batches(partial(_strains, program, network), size, units[rows], *waves)

    def mean_strain(self, network: Network, units: Floats) -> Any:
        return sum(batch.sum(axis=0) for batch in self.strains(network, units)) / len(units)


def relative_whitening(network: Network) -> Floats:
    """What whitens a piece's `strains`."""
    return np.asarray(network.whitening / network.whitening.max())


def _source(
    approximant: Approximant, arguments: Floats, network: Network, accuracy: float | None
) -> Callable[[Floats], Any]:
    band = network.frequencies
    if accuracy is None or len(arguments) <= _MEMBERS:
        return partial(compute_waves, approximant, frequencies=band)
    members = np.unique([*range(_MEMBERS), *arguments.argmin(axis=0), *arguments.argmax(axis=0)])
    waves_at = partial(compute_waves, approximant, arguments[members])
    carriers = find_carriers(waves_at, network)
    nodes = find_nodes(waves_at, network, carriers, 1.0, accuracy)
    spread = interpolation(band[nodes], band)

    def interpolated(own: Floats) -> Any:
        envelopes = compute_waves(approximant, own, band[nodes]) * carriers[:, nodes].conj()
        columns = np.ascontiguousarray(envelopes.reshape(-1, len(nodes)).T)
        return (spread @ columns.view(float)).view(complex).T.reshape(len(own), -1, len(band)) * carriers

    return interpolated


@partial(jax.jit, static_argnums=0)
def _strains(program: Program, network: Network, units: Array, *waves: Array) -> Array:
    silence = jnp.zeros(network.whitening.shape, complex)

    def of_point(point: Any) -> Array:
        select = partial(program.select, unit=point[0], network=network, waves=point[1])

        def of_term(index: int) -> Array:
            return Signal((select(lambda run: run.signal.terms[index]),)).strain(network)

        total = Signal(unfactored=select(lambda run: run.signal.unfactored)).strain(network)
        for index, present in enumerate(select(lambda run: [term.present for term in run.signal.terms])):
            total += jax.lax.cond(present, partial(of_term, index), lambda: silence)
        return total * jnp.max(network.whitening)

    strains: Array = jax.lax.map(of_point, (units, list(waves)))
    return strains
