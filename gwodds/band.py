"""Each detector's frequency band: defaults give way to what the data allow, explicit limits do not."""

import math
from dataclasses import dataclass, replace

import numpy as np

from gwodds.models.errors import InputError
from gwodds.models.network import DEFAULT_F_MAX, DEFAULT_F_MIN, first_bin
from gwodds.models.spectra import Spectrum
from gwodds.segment import Segment
from gwodds.strain import Strain

_UNFILTERED_SHARE = 0.8  # of the Nyquist frequency: where decimation filters, GWOSC's too, set in


@dataclass(frozen=True)
class Band:
    """The bins of a `duration` s segment with f_min <= f < f_max. A limit of None takes its default."""

    duration: float
    asked_min: float | None
    asked_max: float | None
    lowest: tuple[float, str] = (0.0, "")  # the tightest constraint so far, and its cause
    highest: tuple[float, str] = (math.inf, "")

    @property
    def f_min(self) -> float:
        return max(DEFAULT_F_MIN, self.lowest[0]) if self.asked_min is None else self.asked_min

    @property
    def f_max(self) -> float:
        return min(DEFAULT_F_MAX, self.highest[0]) if self.asked_max is None else self.asked_max

    @property
    def bins(self) -> range:
        return range(self._bin(self.f_min), self._bin(self.f_max))

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.asked_min is None and self.bins.start > self._bin(DEFAULT_F_MIN):
            notes.append(f"the band starts at {self.f_min:g} Hz, because {self.lowest[1]}.")
        if self.asked_max is None and self.bins.stop < self._bin(DEFAULT_F_MAX):
            notes.append(f"the band ends at {self.f_max:g} Hz, because {self.highest[1]}.")
        return notes

    def sampled_as(self, strain: Strain) -> "Band":
        cause = f"{strain.source} is sampled at {strain.sample_rate:g} Hz"
        return self._narrowed(self.lowest, (strain.sample_rate / 2, cause))

    def covered_by(self, spectrum: Spectrum) -> "Band":
        first, last = spectrum.band
        cause = f"{spectrum.source} covers {first:g} to {last:g} Hz"
        beyond_last = (math.floor(last * self.duration) + 1) / self.duration
        return self._narrowed((first, cause), (beyond_last, cause))

    def below_anti_alias_filter(self, segment: Segment) -> "Band":
        """Stop short of the Nyquist frequency if the noise, and so any signal, is cut down near it."""
        strain, run = segment.strain, segment.run
        limit = _UNFILTERED_SHARE * strain.sample_rate / 2
        if self.f_max <= limit:
            return self
        values = strain.values[run.start : run.stop]
        power = np.abs(np.fft.rfft(values * np.hanning(len(values)))) ** 2
        tenths = [np.median(part) for part in np.array_split(power, min(10, len(power)))]
        if tenths[-1] > 0.5 * np.median(tenths[-4:-2]):
            return self
        cause = f"{strain.source} is cut down by an anti-alias filter above {limit:g} Hz"
        return self._narrowed(self.lowest, (limit, cause))

    def _narrowed(self, lowest: tuple[float, str], highest: tuple[float, str]) -> "Band":
        band = replace(self, lowest=max(self.lowest, lowest), highest=min(self.highest, highest))
        if band.bins.start < self._bin(band.lowest[0]):
            raise InputError(f"The band cannot start at {band.f_min:g} Hz: {band.lowest[1]}. Raise f_min.")
        if band.bins.stop > self._bin(band.highest[0]):
            raise InputError(f"The band cannot reach {band.f_max:g} Hz: {band.highest[1]}. Lower f_max.")
        if len(band.bins) < 2:
            causes = "".join(f" ({cause})" for cause in dict.fromkeys((lowest[1], highest[1])) if cause)
            raise InputError(
                f"No band is left from {band.f_min:g} to {band.f_max:g} Hz{causes}. Set f_min and f_max."
            )
        return band

    def _bin(self, frequency: float) -> int:
        return first_bin(frequency, self.duration)
