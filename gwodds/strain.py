"""One detector's strain as evenly spaced samples, whatever it was read from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gwodds.models.detectors import Detector, find_detectors
from gwodds.models.errors import InputError

MAX_SAMPLES = 2**27  # 1 GiB: 8192 s at 16 kHz
MAX_SAMPLE_RATE = 2**20


@dataclass(frozen=True, eq=False, init=False)
class Strain:
    """Samples from GPS time `start`, at `sample_rate` in Hz. NaN marks missing data.

    `values` is a read-only float64 copy of what was given. `source` names the strain in messages.
    """

    values: NDArray[np.float64]
    start: float
    sample_rate: float
    detector: str | None
    source: str

    def __init__(
        self,
        values: ArrayLike,
        start: float,
        sample_rate: float,
        detector: str | None = None,
        source: str = "the strain",
    ) -> None:
        try:
            given, start, sample_rate = np.asanyarray(values), float(start), float(sample_rate)
        except TypeError, ValueError:
            raise InputError(f"{source}: the samples, start and sample rate must be numbers.") from None
        if given.ndim != 1 or not given.size or given.dtype.kind not in "fiu":
            raise InputError(
                f"{source}: needs one row of real samples, not {given.dtype} of shape {given.shape}."
            )
        check_sampling(start, sample_rate, source)
        check_size(given.size, source)
        samples = np.array(given, float)
        if np.ma.is_masked(given):
            samples[np.ma.getmaskarray(given)] = np.nan
        samples.flags.writeable = False
        vars(self).update(
            values=samples, start=start, sample_rate=sample_rate, detector=detector, source=source
        )

    @property
    def duration(self) -> float:
        return len(self.values) / self.sample_rate

    @property
    def end(self) -> float:
        """The GPS time one sample after the last."""
        return self.start + self.duration

    def without(self, spans: Sequence[Sequence[float]]) -> "Strain":
        """With the samples in these GPS spans marked as missing."""
        if not len(spans):
            return self
        mask = np.zeros(len(self.values), bool)
        for first, last in np.maximum(np.subtract(spans, self.start) * self.sample_rate, 0):
            mask[math.floor(first) : math.ceil(last)] = True
        values = np.ma.masked_array(self.values, mask)
        return Strain(values, self.start, self.sample_rate, self.detector, self.source)


def as_strain(series: Any) -> Strain:
    """A `Strain` as it is, or a gwpy ``TimeSeries`` converted to one."""
    if isinstance(series, Strain):
        return series
    try:
        values, start, sample_rate = series.value, series.t0.to_value("s"), series.sample_rate.to_value("Hz")
    except AttributeError, ValueError:
        raise InputError(
            f"This {type(series).__name__} does not say when it starts or how fast it is sampled. "
            "Give an evenly sampled gwpy TimeSeries, or write Strain(array, start, sample_rate)."
        ) from None
    name = str(series.name or series.channel or "")
    return Strain(values, start, sample_rate, channel_detector(name), name or "the time series")


def channel_detector(channel: str) -> str | None:
    """The prefix of a channel name such as ``H1:GWOSC-4KHZ_R1_STRAIN``."""
    prefix, colon, _ = channel.partition(":")
    return prefix if colon and prefix.isalnum() else None


def check_label(label: str | None, found: str | None, source: str) -> None:
    """Refuse data from one detector given as another's: the sky position would be silently wrong."""
    if label and found and label.upper() != found.upper():
        raise InputError(
            f"{source} is from {found}, but is given as {label}. Correct the label, or give {label}'s data."
        )


def check_sampling(start: float, sample_rate: float, source: str) -> None:
    if not math.isfinite(start):
        raise InputError(f"{source}: the start must be a GPS time, not {start}.")
    if not 1 <= sample_rate <= MAX_SAMPLE_RATE:
        raise InputError(
            f"{source}: the sample rate must be from 1 to {MAX_SAMPLE_RATE} Hz, not {sample_rate:g}."
        )


def check_size(samples: int, source: str) -> None:
    if samples > MAX_SAMPLES:
        raise InputError(
            f"{source}: {samples:.4g} samples are over the limit of {MAX_SAMPLES:,}. Take a shorter span."
        )


def gps_range(start: float, end: float) -> str:
    """A stretch of time as messages give it, to the millisecond."""
    return f"GPS {round(start, 3):.13g} to {round(end, 3):.13g}"


def sites_of(strains: Mapping[Any, Any]) -> tuple[Detector, ...]:
    if not isinstance(strains, Mapping):
        raise InputError('Give the strain by detector, as in {"H1": strain}.')
    if len(sites := find_detectors(list(strains))) != len(strains):
        raise InputError("Give each interferometer of ET its own strain, as E1, E2 and E3.")
    return sites


def sites_and_strains(strains: Mapping[Any, Any]) -> tuple[tuple[Detector, ...], dict[str, Strain]]:
    """The detectors that the keys name, and the strain of each by its name."""
    sites = sites_of(strains)
    series = {site.name: as_strain(strain) for site, strain in zip(sites, strains.values(), strict=True)}
    for name, strain in series.items():
        check_label(name, strain.detector, strain.source)
    return sites, series
