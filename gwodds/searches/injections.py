"""Simulated signals added to a chunk's own strain, and sought exactly as real ones are."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock
from typing import Any, NamedTuple

import jax
import numpy as np

from gwodds.inference.coincidence.background import event_times
from gwodds.inference.coincidence.events import SEPARATION, Events
from gwodds.inference.coincidence.hits import Triggers
from gwodds.inference.coincidence.slides import Ring
from gwodds.inference.weights import Floats
from gwodds.injection import add_in_place
from gwodds.inspiral import longest_inspiral
from gwodds.models import Model, Network
from gwodds.models.priors import base_name, presence_sites
from gwodds.models.sky import SIDEREAL_RATE
from gwodds.models.times import is_time, times_as_gps
from gwodds.searches.chunk import Chunk
from gwodds.searches.setting import at_time
from gwodds.simulation import Simulation, Simulator
from gwodds.strain import Strain

SNRS = (4.0, 64.0)  # of the network. The density falls as SNR^-2, so that most lie near threshold
_NEAR = 0.25  # seconds from an injection, within which an event is its own
_DEAF = 1e-6  # of the loudest draw, below which one lies outside the band and is left out
_AMPLITUDES = {"luminosity_distance": -1, "hrss": 1}  # and the power of each that the strain goes as
_DERIVED = ("redshift", "_source")  # which would not follow a change of distance
_ONE_AT_A_TIME = Lock()  # the first draw runs the model, and NumPyro's handlers are not safe in threads


class Injected(NamedTuple):
    rows: list[dict[str, Any]]
    times: Floats  # in the chunk
    triggers: list[Triggers]


@dataclass(frozen=True, eq=False)
class Injector:
    """Draws from `model`, in frames like `network`, each scaled to an SNR of its own."""

    model: Model
    network: Network
    seed: int

    @cached_property
    def simulator(self) -> Simulator:
        return Simulator(self.model, self.network, noise=False, constrained=True)

    def passes(self, chunk: Chunk, numbers: range) -> Iterator[Injected]:
        """As many times through the chunk as keep the injections apart."""
        ring = chunk.ring(0)
        if not (numbers and ring.length):
            return
        lead = longest_inspiral(self.simulator.program, self.network) or 0.0
        room = max(math.floor(ring.length / (lead + 3 * SEPARATION)), 1)
        for batch in np.array_split(numbers, math.ceil(len(numbers) / room)):
            yield self._pass(chunk, ring, int(batch[0]), len(batch))

    def _pass(self, chunk: Chunk, ring: Ring, first: int, count: int) -> Injected:
        rng, middle = np.random.default_rng([self.seed, first]), chunk.origin + chunk.seconds / 2
        times = ring.time((np.arange(count) + rng.random()) * ring.length / count)
        snrs = 1 / rng.uniform(1 / SNRS[1], 1 / SNRS[0], count)
        network = at_time(self.network, middle)
        with _ONE_AT_A_TIME:
            made = self.simulator.on(network)(jax.random.key(self.seed), range(first, first + count))
        drawn = Simulation(network, times_as_gps(made.parameters, network), made.whitened, made.snr)
        (audible,) = np.nonzero(drawn.network_snr > _DEAF * drawn.network_snr.max())
        colour = network.colour
        added = [strain.values.copy() if strain else None for strain in chunk.strains]
        rows = []
        for trial, time, snr in zip(audible, times[audible], snrs[audible], strict=True):
            spectra, gps = drawn.whitened[trial] * colour, chunk.origin + time
            heard = np.linalg.norm(spectra * self._whitening(chunk, ring, time), axis=1)
            scale = snr / np.linalg.norm(heard)
            for values, strain, spectrum in zip(added, chunk.strains, scale * spectra, strict=True):
                if strain and values is not None and strain.start < gps < strain.end:
                    add_in_place(values, strain, replace(network, reference_time=gps), spectrum)
            each = {f"snr_{name}": scale * own for name, own in zip(network.names, heard, strict=True)}
            rows.append(
                {
                    "time": gps,
                    "network_snr": snr,
                    **each,
                    **_moved(drawn.truth(int(trial)), scale, gps - middle),
                }
            )
        triggers = [
            detector.triggers_of(strain and Strain(values, strain.start, strain.sample_rate))  # type: ignore[arg-type]
            for detector, strain, values in zip(chunk.detectors, chunk.strains, added, strict=True)
        ]
        return Injected(rows, times[audible], triggers)

    def _whitening(self, chunk: Chunk, ring: Ring, time: float) -> Floats:
        """As it is at that time, and zero for a detector that is not observing."""
        rows, known = np.zeros(self.network.whitening.shape), chunk.templates.network.frequencies
        for index, detector in enumerate(chunk.detectors):
            if ring.is_live(index, np.array([time]))[0]:
                stretch = min(detector.stretches, key=lambda one: max(one.first - time, time - one.last))
                rows[index] = np.interp(self.network.frequencies, known, stretch.whitening)
        return rows * math.sqrt(chunk.templates.network.duration / self.network.duration)


def statistics_at(events: Events, times: Floats) -> Floats:
    """That of the best event near each time, or minus infinity."""
    near = np.abs(event_times(events) - times[:, None]) < _NEAR
    return np.asarray(np.max(np.where(near, events.statistic, -np.inf), axis=1, initial=-np.inf))


def _moved(truth: dict[str, Any], scale: float, later: float) -> dict[str, Any]:
    """The parameters of a draw that is made `scale` times louder and `later`, with the Earth."""
    moved = {}
    for name, value in truth.items():
        base = base_name(name)
        absent = not all(truth.get(site, 1) for site in presence_sites(name))
        if absent or np.ndim(value) or base == "present" or base.endswith(_DERIVED):
            continue
        if base == "ra":
            value = (value + SIDEREAL_RATE * later) % (2 * np.pi)
        moved[name if base in moved else base] = (
            value + later if is_time(name) else value * scale ** _AMPLITUDES.get(base, 0)
        )
    return moved
