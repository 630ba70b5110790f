"""The statistics that came before the Bayes factor, each given the population's band, window and sky."""

import math
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import jax
import numpy as np

from gwodds.inference.detection.excess_power import excess_power
from gwodds.inference.detection.older_box import best_tiling, given_tiling
from gwodds.inference.detection.older_grid import make_grid
from gwodds.inference.detection.older_population import CHUNK, POOL, draw_examples, draw_sources
from gwodds.inference.detection.older_scan import Constants, scan
from gwodds.inference.detection.older_tuning import tune
from gwodds.inference.program import read_model
from gwodds.inference.weights import Floats
from gwodds.models.box import Box
from gwodds.models.errors import InputError
from gwodds.models.network import Network
from gwodds.models.noise import Model, gaussian_noise

# The fewest detectors that each needs, and what it is.
_STATISTICS = {
    "energy": (1, "Energy in the band, over all of the window"),
    "peak_energy": (1, "Energy in the loudest time-frequency box"),
    "standard_likelihood": (2, "Standard likelihood: the energy that two polarisations can explain"),
    "null_energy": (3, "Energy in the loudest box whose Gursel-Tinto null energy is like noise"),
    "soft_constraint": (2, "Soft constraint: each polarisation's energy, weighted by its sensitivity"),
    "hard_constraint": (2, "Hard constraint: the energy in the dominant polarisation"),
    "tikhonov": (2, "Tikhonov-regularised likelihood"),
    "incoherent_energy": (
        2,
        "Tikhonov likelihood, vetoed unless the null energy is below its incoherent part",
    ),
}
OLDER = tuple(_STATISTICS)
_MOST_MISSED = 0.03  # of the directions, beyond the reach of the sky grid


def supported(network: Network, names: Iterable[str] | None = None) -> tuple[str, ...]:
    """`names`, checked; by default, all the statistics that the network has enough detectors for."""
    count = len(network.names)
    if names is None:
        return tuple(name for name, (fewest, _) in _STATISTICS.items() if fewest <= count)
    chosen = tuple(dict.fromkeys([names] if isinstance(names, str) else names))
    for name in chosen:
        if name not in _STATISTICS:
            raise InputError(f"There is no older statistic {name!r}. There are: {', '.join(OLDER)}.")
        if (fewest := _STATISTICS[name][0]) > count:
            raise InputError(
                f"{name} needs {fewest} or more detectors, and the network has {count}. Leave it out."
            )
    return chosen


class OlderStatistics:
    """Call it on whitened data [trial, detector, bin], from any thread, for each statistic's values [trial].

    Args:
        signal: The population, whose prior gives the sky, the window and the box, and tunes the constants.
        network: That of the data.
        names: Some of `OLDER`. By default, all that the network supports.
        box: The time-frequency box, about the arrival time. By default, the best for the population.
        noise: The noise in which the constants are tuned.
    """

    def __init__(
        self,
        signal: Model,
        network: Network,
        names: Iterable[str] | None = None,
        *,
        box: Box | None = None,
        noise: Model = gaussian_noise,
    ) -> None:
        self.names = supported(network, names)
        self.descriptions = {name: _STATISTICS[name][1] for name in self.names}
        self._shape = network.whitening.shape
        program = read_model(signal, network)
        sources, examples = draw_sources(program, network, POOL), draw_examples(program, network)
        tiling = best_tiling(examples, sources, network) if box is None else given_tiling(box, sources)
        self.excess = excess_power(tiling, sources, network)
        others = draw_sources(program, network, CHUNK, even=False)
        grid, missed = make_grid(tiling, sources, others, network)
        if missed > _MOST_MISSED:  # high frequencies resolve the gaps between the draws
            grid, missed = make_grid(tiling, draw_sources(program, network, 4 * POOL), others, network)
        self.notes = []
        if missed > _MOST_MISSED and any(_STATISTICS[name][0] > 1 for name in self.names):
            self.notes.append(
                f"At these frequencies the older statistics' sky grid is too coarse: {missed:.0%} of the "
                "directions may lose over a tenth of their energy, so those statistics could do better."
            )
        self._grid = jax.device_put(grid)
        self._constants = Constants(*np.ones((3, 1)))
        self.settings: dict[str, Any] = {
            "box": asdict(tiling.band),
            "bandwidth": tiling.boxes[0].f_max - tiling.boxes[0].f_min,
            "times": [tiling.first, tiling.last],
            "directions": grid.lag_indices.shape[1],
            "energy_degrees_of_freedom": self.excess.degrees_of_freedom,
        }
        if set(self.names) & set(Constants._fields):
            self._constants = tune(self._grid, examples, read_model(noise, network), network)
            a2, null_limit, factor = (float(value[0]) for value in self._constants)
            self.settings |= {
                "tikhonov_a": math.sqrt(a2) * grid.gain,
                "null_energy_limit": null_limit,
                "incoherent_energy_factor": factor,
            }

    def __call__(self, whitened: Any) -> dict[str, Floats]:
        if np.shape(whitened)[1:] != self._shape or not len(whitened):
            raise InputError(
                f"The data have shape {np.shape(whitened)}; the network needs trials of shape {self._shape}."
            )
        values = scan(self._grid, self._constants, whitened) if set(self.names) - {"energy"} else {}
        if "energy" in self.names:
            values["energy"] = self.excess.energy(whitened)
        return {name: values[name].reshape(-1) for name in self.names}
