"""A term's overlaps with the data at finely spaced arrival times, and where each place reads them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gwodds.inference.weights import Floats

_STEPS_PER_CYCLE = 48
_FEWEST_STEPS = 128  # across the range of the arrivals, however narrow it is
_LEAST_POWER = 1e-10  # of the strongest bin's


@dataclass(frozen=True, eq=False)
class Band:
    """The whitened waves [detector, wave, bin] in the `bins` where they have any power."""

    bins: Any
    frequencies: Floats
    waves: Any

    @classmethod
    def of(cls, waves: Any, frequencies: Floats) -> "Band":
        power = np.sum(np.abs(waves) ** 2, axis=(0, 1))
        (bins,) = np.nonzero(power >= _LEAST_POWER * power.max())
        return cls(bins, frequencies[bins], waves[..., bins])

    def spread_about(self, frequency: float | None = None) -> float:
        """The root-mean-square distance of the power from a frequency, by default from its mean."""
        power = np.sum(np.abs(self.waves) ** 2, axis=(0, 1)) + 1e-300
        centre = np.average(self.frequencies, weights=power) if frequency is None else frequency
        return float(np.sqrt(np.average((self.frequencies - centre) ** 2, weights=power)))

    @property
    def slice_length(self) -> float:
        """About the time over which the waves' envelopes change."""
        return 1 / max(4 * self.spread_about(), 1.0)


class Series:
    """For places with `arrivals` [place, detector], and a time whose prior has the cumulative `shifts`.

    That time is cut into slices, counted at the detectors and not at the Earth's centre, so that a signal
    fills only a few. Each place has its own instant in a slice.
    """

    def __init__(self, band: Band, arrivals: Floats, shifts: tuple[Floats, Floats] | None) -> None:
        self.band, self.shifts = band, shifts
        self.step = 1 / (_STEPS_PER_CYCLE * band.spread_about(0.0))
        self.stride, self.slices = 0, 1
        self.offsets = np.zeros(len(arrivals))  # what each place adds to its arrivals, in the first slice
        if shifts is None:
            self.step = min(self.step, np.ptp(arrivals, axis=0).max() / _FEWEST_STEPS or self.step)
        else:
            self.stride = math.ceil(band.slice_length / self.step)
            loudness = np.sum(np.abs(band.waves) ** 2, axis=(1, 2)) + 1e-300
            lag = np.rint((arrivals - arrivals[0]) @ loudness / loudness.sum() / self.step)
            instants = np.floor(np.arange(len(arrivals)) * np.sqrt(2) % 1 * self.stride)
            steps = instants - lag
            self.offsets = shifts[0][0] + (steps - steps.max() + self.stride - 0.5) * self.step
            self.slices = int((shifts[0][-1] - self.offsets.min()) / (self.stride * self.step)) + 1
        arrivals = arrivals + self.offsets[:, None]
        self.earliest = arrivals.min(axis=0)
        self.samples = np.rint((arrivals - self.earliest) / self.step).astype(np.intp)  # [place, detector]
        self.length = int(self.samples.max()) + (self.slices - 1) * self.stride + 1
        self.bytes_per_trial = 8 * band.waves[..., 0].size * self.length
        self.bytes_of_tables = 8 * self.length * len(band.bins) + 4 * len(arrivals) * self.slices

    def log_time_weights(self, places: slice) -> Floats:
        """The prior weight of each place's instant in each slice, [place, slice]."""
        shift = self.offsets[places, None] + np.arange(self.slices) * self.stride * self.step
        if self.shifts is None:
            return np.zeros_like(shift)
        before, after = (np.interp(shift + side * self.step, *self.shifts) for side in (-0.5, 0.5))
        with np.errstate(divide="ignore"):
            return np.asarray(np.log((after - before) * self.stride))

    @cached_property
    def _phasors(self) -> Any:
        """[sample, (cosine, sine) x bin]."""
        angles = 2 * np.pi * self.step * np.outer(np.arange(self.length), self.band.frequencies)
        return np.hstack([np.cos(angles), np.sin(angles)], dtype=np.float32)

    @cached_property
    def _filters(self) -> Any:
        """[(cosine, sine), detector, (real, imaginary), wave, bin]: only a product's real part counts."""
        start = np.exp(2j * np.pi * np.outer(self.earliest, self.band.frequencies))
        turns = np.array([[1, -1j], [1j, 1]])[:, None, :, None, None]
        return (turns * (self.band.waves.conj() * start[:, None])[:, None]).astype(np.complex64)

    def overlaps(self, whitened: Any) -> Any:
        """[trial, sample, detector, (real, imaginary), wave], from `whitened` [trial, detector, bin]."""
        shape = self._filters.shape[1:-1]
        series = np.empty((len(whitened), self.length, math.prod(shape)), np.float32)
        for data, out in zip(whitened[..., self.band.bins].astype(np.complex64), series, strict=True):
            products = np.concatenate((self._filters * data[:, None, None]).real, axis=-1)
            np.matmul(self._phasors, products.reshape(out.shape[1], -1).T, out=out)
        return series.reshape(*series.shape[:2], *shape)
