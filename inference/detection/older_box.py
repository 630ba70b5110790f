"""The time-frequency box in which an energy detector finds the most of a population."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.fft
from scipy.special import chdtri

from gwodds.inference.detection.older_population import Examples, Sources
from gwodds.inference.weights import Floats
from gwodds.models.box import Box
from gwodds.models.network import Network

_FALSE_ALARM = 1e-5  # at one direction, which is about 1e-3 over the sky
_PIXEL_COUNTS = (1, 2, 3, 4, 5, 6, 8, 11, 16, 22, 32, 45, 64, 90, 128, 181, 256)
_LEFT_OUT = 0.01  # of the population, at each end of the band


@dataclass(frozen=True)
class Tiling:
    """Where to look: in each of `boxes`, all of one shape, centred on each time from `first` to `last`."""

    boxes: tuple[Box, ...]
    first: float  # at the Earth's centre
    last: float

    @property
    def band(self) -> Box:
        return Box(self.boxes[0].f_min, self.boxes[-1].f_max, self.boxes[0].duration)


def energy_needed(degrees_of_freedom: Any, places: Any = 1.0) -> Floats:
    """The squared SNR that a chi-square test finds half of the time, if it looks in so many places."""
    return np.asarray(chdtri(degrees_of_freedom, _FALSE_ALARM / places) - degrees_of_freedom + 1)


def given_tiling(box: Box, sources: Sources) -> Tiling:
    return Tiling((box,), *_time_span(sources))


def best_tiling(examples: Examples, sources: Sources, network: Network) -> Tiling:
    """Try each shape of box, both at its best frequency and sliding in frequency, and keep the best."""
    first, last = _time_span(sources)
    power = np.sum(np.abs(examples.whitened) ** 2, axis=2)
    loudest = np.arange(len(power)), power.argmax(axis=1)
    shift = 2j * np.pi * network.frequencies
    signals = examples.whitened[loudest] * np.exp(np.outer(examples.arrivals[loudest], shift))
    signals *= np.sqrt(power.sum(axis=1) / power[loudest])[:, None]

    # A waveform's energy need not be centred on its time origin. A window lets the box follow each signal.
    weights = _found(power.sum(axis=1), energy_needed(4))
    centres = _middle_times(signals, network)
    offset = float(np.quantile(centres, 0.5, weights=weights, method="inverted_cdf"))
    centres = np.clip(centres, offset - (last - first) / 2, offset + (last - first) / 2)
    signals *= np.exp(np.outer(centres, shift))

    streams = min(len(network.names), 2)
    options = (
        option
        for band in _bands(signals, weights, network)
        for option in _options(signals, band, network, streams, last - first)
    )
    return Tiling(max(options, key=lambda option: option[0])[1], first + offset, last + offset)


def _time_span(sources: Sources) -> tuple[float, float]:
    first, last = np.quantile(sources.times, [1e-4, 1 - 1e-4]).round(7) + 0.0
    return float(first), float(last)


def _found(energy: Floats, needed: Floats) -> Floats:
    """A smooth chance of detection. For weak signals it grows as the volume within reach."""
    volume = energy / needed * np.sqrt(energy / needed)
    return np.asarray(volume / (1 + volume))


def _middle_times(signals: Any, network: Network) -> Floats:
    size = 4 * signals.shape[1]
    energy = np.cumsum(np.abs(scipy.fft.fftshift(scipy.fft.ifft(signals, size), axes=1)) ** 2, axis=1)
    return np.asarray((np.argmax(energy >= energy[:, -1:] / 2, axis=1) / size - 0.5) * network.duration)


def _bands(signals: Any, weights: Floats, network: Network) -> Iterator[Box]:
    """For each duration, a box that covers the population's whole spectrum."""
    power = np.abs(signals) ** 2
    spectrum = np.cumsum((weights / power.sum(axis=1)) @ power)
    low, high = network.frequencies[np.searchsorted(spectrum / spectrum[-1], [1e-3, 1 - 1e-3])]
    lowest, highest = network.bins.start / network.duration, network.bins.stop / network.duration
    for duration in network.duration * 2 ** -np.arange(0, 24, 0.5):
        f_min, f_max = max(lowest, low - 1 / duration), min(highest, high + 1 / duration)
        count = min(math.ceil((f_max - f_min) * duration), math.floor((highest - f_min) * duration))
        if 1 <= count <= 2 * _PIXEL_COUNTS[-1]:
            yield Box(float(f_min), float(f_min + count / duration), float(duration))


def _options(
    signals: Any, band: Box, network: Network, streams: int, window: float
) -> Iterator[tuple[float, tuple[Box, ...]]]:
    """The share of signals found, and the boxes that find them, for each box as long as `band`."""
    width = 1 / band.duration
    waves = np.stack([band.waves(network.frequencies - shift) for shift in (0, width / 2)], axis=1)
    waves = waves.reshape(-1, waves.shape[2])[:-1] * np.sqrt(2 / network.duration)  # at every half pixel
    pixels = (signals.real @ waves.T) ** 2 + (signals.imag @ waves.T) ** 2
    below = np.pad(pixels, ((0, 0), (2, 0)))
    for half in (below[:, ::2], below[:, 1::2]):
        np.cumsum(half, axis=1, out=half)
    times = 1 + 2 * window / band.duration

    for count in (count for count in _PIXEL_COUNTS if count <= len(band.centres)):
        held = below[:, 2 * count :] - below[:, : -2 * count]  # [signal, the box's lowest half pixel]
        fixed = _found(held, energy_needed(2 * streams * count, times))
        spans = [(int(fixed.sum(axis=0).argmax()),) * 2]
        spans.append(
            np.quantile(
                held.argmax(axis=1),
                [_LEFT_OUT, 1 - _LEFT_OUT],
                weights=fixed.max(axis=1),
                method="inverted_cdf",
            ).tolist()
        )
        for first, last in spans:
            steps = range(first, last + 1, max(1, count // 2))
            places = times * (1 + 2 * (last - first) / np.sqrt(4 * count))
            found = _found(held[:, steps].max(axis=1), energy_needed(2 * streams * count, places))
            edges = (band.f_min + step * width / 2 for step in steps)
            yield float(found.mean()), tuple(Box(edge, edge + count * width, band.duration) for edge in edges)
