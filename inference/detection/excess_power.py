"""The energy in a fixed subspace of the data, and the noise with excess power that measures its far tail."""

from typing import Any

import numpy as np
from scipy.special import chdtri

from gwodds.inference.detection.older_box import Tiling, energy_needed
from gwodds.inference.detection.older_population import Sources
from gwodds.inference.weights import Floats, log_mean_exp
from gwodds.models.network import Network
from gwodds.models.pixels import whitened_pixels

_TAIL_PROBABILITIES = np.geomspace(1e-2, 1e-15, 14)
_TIMES_PER_BOX = 3


class ExcessPower:
    """`subspaces` holds orthonormal rows [vector, bin] for each detector."""

    def __init__(self, subspaces: list[Any]) -> None:
        self._duals = [np.ascontiguousarray(subspace.conj()) for subspace in subspaces]
        self.degrees_of_freedom = count = 2 * sum(len(subspace) for subspace in subspaces)
        self._factors = chdtri(count, _TAIL_PROBABILITIES) / count  # each puts the mean energy at a threshold

    def energy(self, whitened: Any) -> Floats:
        """x'x within the subspace. In Gaussian noise it is exactly chi-square."""
        parts = np.concatenate(self._coordinates(whitened), axis=1)
        return np.asarray(np.sum(parts.real**2 + parts.imag**2, axis=1))

    def inflate(self, noise: Any, uniform: Floats) -> Any:
        """Gaussian `noise`, with its variance in the subspace raised by the factor that `uniform` picks."""
        picks = np.minimum(uniform * len(self._factors), len(self._factors) - 1).astype(int)
        inside = [
            np.vecmat(coordinates, dual).conj()
            for coordinates, dual in zip(self._coordinates(noise), self._duals, strict=True)
        ]
        return noise + (np.sqrt(self._factors[picks]) - 1)[:, None, None] * np.stack(inside, axis=1)

    def log_ratio(self, whitened: Any) -> Floats:
        """ln of the density of what `inflate` makes, over that of the noise."""
        gains = np.outer(self.energy(whitened), 1 - 1 / self._factors)
        return log_mean_exp((gains - self.degrees_of_freedom * np.log(self._factors)) / 2)

    def _coordinates(self, whitened: Any) -> list[Any]:
        # One product for each trial, so that not even the rounding depends on the batch.
        rows = np.asarray(whitened).swapaxes(0, 1)
        return [np.matvec(dual, row) for dual, row in zip(self._duals, rows, strict=True)]


def excess_power(tiling: Tiling, sources: Sources, network: Network) -> ExcessPower:
    """The subspace of the band's pixels at the times when signals arrive, less what adds only noise."""
    band = tiling.band
    offset = (tiling.first + tiling.last - sources.times.min() - sources.times.max()) / 2
    filters = whitened_pixels(band, network).filters
    spectra, vectors = [], []
    for pixels, arrivals in zip(filters, (sources.delays.T + sources.times + offset), strict=True):
        counts, edges = np.histogram(arrivals, 1 + int(_TIMES_PER_BOX * np.ptp(arrivals) / band.duration))
        times = np.histogram(arrivals, edges, weights=arrivals)[0][counts > 0] / counts[counts > 0]
        shifts = np.exp(-2j * np.pi * np.outer(times, network.frequencies))
        used = np.abs(pixels).max(axis=0) > 1e-9
        atoms = (np.sqrt(counts[counts > 0])[:, None] * shifts)[:, None, used] * pixels[:, used]
        _, values, right = np.linalg.svd(atoms.reshape(len(times) * len(pixels), -1), full_matrices=False)
        spectra.append(values**2)
        vectors.append(np.zeros((len(right), len(used)), complex))
        vectors[-1][:, used] = right
    ranked = np.sort(np.concatenate(spectra))[::-1]
    least = ranked[np.argmax(np.cumsum(ranked) / energy_needed(2 * np.arange(1, len(ranked) + 1)))]
    return ExcessPower([rows[values >= least] for rows, values in zip(vectors, spectra, strict=True)])
