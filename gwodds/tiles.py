"""How loud whitened strain is at each moment, by the best of a bank of brief sine-Gaussians."""

import math
from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from gwodds.whitening import Whitened

_QS = (3.0, 10.0)  # blips, and longer thumps
_STEP = 1 / 64  # seconds
_SIDE = 1.0  # seconds


@dataclass(frozen=True, eq=False)
class Loudness:
    """The highest SNR of any tile at each of `times`. In Gaussian noise it is near 3, and seldom over 5.5."""

    times: NDArray[np.float64]
    snr: NDArray[np.float64]

    @classmethod
    def of(cls, white: Whitened, first: float = -math.inf, last: float = math.inf) -> "Loudness":
        """Between two times, in seconds from the reference time."""
        first, last = max(first, white.ends[0]), min(last, white.ends[1])
        start, stop = (round((end - white.ends[0]) * white.rate) for end in (first, last))
        length = scipy.fft.next_fast_len(stop - start, real=True)
        seconds = length / white.rate
        # Scaled so that noise has unit variance in each bin's real and imaginary parts.
        spectrum = scipy.fft.rfft(white.series[start:stop], length) / white.rate
        spectrum *= math.sqrt(white.duration / seconds)
        low, high = (edge / white.duration * seconds for edge in (white.bins.start, white.bins.stop))
        steps = scipy.fft.next_fast_len(math.ceil(seconds / _STEP))
        loudest = np.zeros(steps)
        for q in _QS:
            for centre in np.geomspace(low, high, 2 + int(q / 1.5 * math.log(high / low))):
                reach = 4 * centre / q
                bins = np.arange(math.ceil(max(centre - reach, low)), math.ceil(min(centre + reach, high)))
                bins = bins[bins < len(spectrum)]
                tile = np.exp(-((q / 2 * (bins / centre - 1)) ** 2))
                count = steps * scipy.fft.next_fast_len(1 + len(bins) // steps)
                matched = scipy.fft.ifft(spectrum[bins] * tile / np.linalg.norm(tile), count, norm="forward")
                np.maximum(loudest, np.abs(matched).reshape(steps, -1).max(axis=1), out=loudest)
        times = first + (np.arange(steps) + 0.5) * seconds / steps
        return cls(times[times < last], loudest[times < last])

    def between(self, first: float, last: float) -> NDArray[np.float64]:
        return self.snr[slice(*np.searchsorted(self.times, [first, last]))]

    def peak(self, first: float, last: float) -> float:
        return float(self.between(first, last).max(initial=0))

    def beside(self, first: float, last: float) -> float:
        """The usual SNR just before or just after a stretch, whichever is higher."""
        sides = self.between(first - _SIDE, first), self.between(last, last + _SIDE)
        return max((float(np.median(side)) for side in sides if side.size), default=0.0)
