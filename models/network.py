"""The detectors, their noise, and the stretch of time and band in which a model lives."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from numpy.typing import NDArray

from gwodds.models import sky
from gwodds.models.detectors import Detector, find_detectors
from gwodds.models.errors import InputError
from gwodds.models.spectra import Spectrum

DEFAULT_F_MIN, DEFAULT_F_MAX = 20.0, 1024.0
MAX_BINS = 2**23
_LONGEST_WINDOW_SHARE = 0.45


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Network:
    """What a model takes as its argument. Make one with `make_network`.

    Times inside a model are seconds from `reference_time`. Only the static fields decide what is compiled,
    so events that share detectors, duration and band share compiled code.
    """

    names: tuple[str, ...] = field(metadata={"static": True})
    duration: float = field(metadata={"static": True})
    bins: range = field(metadata={"static": True})  # indices into the segment's real FFT
    whitening: NDArray[np.float64]  # [detector, bin]: sqrt(4 / (duration * PSD)); zero outside the band
    positions: NDArray[np.float64]  # [detector, 3], metres
    tensors: NDArray[np.float64]  # [detector, 3, 3]
    reference_time: float  # GPS
    sidereal_time: float  # at the reference time, radians
    start: float  # of the segment, seconds from the reference time
    window: float  # half-width of the default arrival-time prior, seconds

    @property
    def frequencies(self) -> NDArray[np.float64]:
        """The band's bins, in Hz."""
        return np.arange(self.bins.start, self.bins.stop) / self.duration

    @property
    def colour(self) -> NDArray[np.float64]:
        """What undoes the whitening, [detector, bin]; zero outside a detector's band."""
        whitening = np.asarray(self.whitening)
        return np.asarray(np.divide(1, whitening, out=np.zeros_like(whitening), where=whitening > 0))

    def delays(self, ra: ArrayLike, dec: ArrayLike, time: ArrayLike = 0.0) -> Array:
        """Each detector's arrival time less that at the Earth's centre, in seconds."""
        return sky.delays(self.positions, self._longitude(ra, time), dec)

    def antenna_patterns(
        self, ra: ArrayLike, dec: ArrayLike, psi: ArrayLike, time: ArrayLike = 0.0
    ) -> tuple[Array, Array]:
        """Each detector's F+ and Fx."""
        return sky.antenna_patterns(self.tensors, self._longitude(ra, time), dec, psi)

    def _longitude(self, ra: ArrayLike, time: ArrayLike) -> ArrayLike:
        return ra - self.sidereal_time - sky.SIDEREAL_RATE * time


def per_detector[T](
    setting: T | Mapping[str, T], names: Iterable[str], default: T, what: str
) -> dict[str, T]:
    """One value for each detector, from a single value or from a mapping that may leave some out."""
    if not isinstance(setting, Mapping):
        return dict.fromkeys(names, setting)
    values = dict.fromkeys(names, default)
    spelling = {name.upper(): name for name in values}
    for name, value in setting.items():
        if name.upper() not in spelling:
            raise InputError(f"{what} is given for {name}, which is not among {', '.join(values)}.")
        values[spelling[name.upper()]] = value
    return values


type SpectrumLike = Spectrum | str | None


def make_network(
    detectors: str | Iterable[str | Detector] = ("H1", "L1", "V1"),
    *,
    psd: SpectrumLike | Mapping[str, SpectrumLike] = None,
    duration: float = 4.0,
    f_min: float | Mapping[str, float] = DEFAULT_F_MIN,
    f_max: float | Mapping[str, float] = DEFAULT_F_MAX,
    reference_time: float = 1126259462.0,
    start: float | None = None,
    window: float = 0.1,
) -> Network:
    """Describe an observation.

    Args:
        detectors: Names, or `Detector` objects for sites of your own.
        psd: A `Spectrum`, ``"white"`` or a design curve's name, for all detectors or by name.
            By default each detector has its own design curve.
        duration: Of the segment, in seconds.
        f_min: The band is f_min <= f < f_max, in Hz, for all detectors or by name.
        f_max: See `f_min`.
        reference_time: The GPS time from which a model's times are counted.
        start: The segment's start, in seconds from `reference_time`. By default it is centred there.
        window: Half-width of the default prior on arrival time, in seconds.
    """
    sites = find_detectors(detectors)
    names = tuple(site.name for site in sites)
    lows, highs = (
        per_detector(f_min, names, DEFAULT_F_MIN, "f_min"),
        per_detector(f_max, names, DEFAULT_F_MAX, "f_max"),
    )
    given: dict[str, Any] = per_detector(psd, names, None, "A spectrum")
    start = -duration / 2 if start is None else start
    check_times(duration, reference_time, start, window)
    bands = {name: _band(name, lows[name], highs[name], duration) for name in names}
    bins = range(min(band.start for band in bands.values()), max(band.stop for band in bands.values()))

    whitening = np.zeros((len(names), len(bins)))
    for row, (name, band) in zip(whitening, bands.items(), strict=True):
        power = as_spectrum(given[name], name)(np.arange(band.start, band.stop) / duration)
        row[band.start - bins.start : band.stop - bins.start] = np.sqrt(4 / (duration * power))
    return Network(
        names=names,
        duration=float(duration),
        bins=bins,
        whitening=whitening,
        positions=np.array([site.position for site in sites]),
        tensors=np.array([site.tensor for site in sites]),
        reference_time=float(reference_time),
        sidereal_time=sky.sidereal_time(reference_time),
        start=float(start),
        window=float(window),
    )


def as_spectrum(given: object, detector: str) -> Spectrum:
    """A `SpectrumLike` as a `Spectrum`; None means the detector's own design curve."""
    if isinstance(given, Spectrum):
        return given
    if isinstance(name := detector if given is None else given, str):
        return Spectrum.white() if name.lower() == "white" else Spectrum.design(name)
    raise InputError(
        f"{detector}: a {type(given).__name__} is not a spectrum. Write Spectrum(frequencies, psd), "
        "or use read_spectrum for a file."
    )


def check_times(duration: float, reference_time: float, start: float, window: float) -> None:
    if not 0 < duration < math.inf:
        raise InputError(f"The duration must be a positive number of seconds, not {duration}.")
    if not 0 <= reference_time < 1e10:
        raise InputError(f"{reference_time} is not a GPS time.")
    if not window > 0:
        raise InputError(f"The window must be a positive number of seconds, not {window}.")
    if not (start < -window and window < start + duration and window <= _LONGEST_WINDOW_SHARE * duration):
        raise InputError(
            f"A window of +-{window:g} s does not fit in the {duration:g} s segment. "
            "Shorten the window or lengthen the duration."
        )


def first_bin(frequency: float, duration: float) -> int:
    """The lowest bin at or above `frequency`, give or take rounding."""
    return math.ceil(round(frequency * duration, 6))


def check_band(f_min: float, f_max: float) -> None:
    if not 0 < f_min < f_max < math.inf:
        raise InputError(f"The band {f_min:g} to {f_max:g} Hz needs 0 < f_min < f_max.")


def _band(name: str, f_min: float, f_max: float, duration: float) -> range:
    check_band(f_min, f_max)
    if f_max * duration > MAX_BINS:
        raise InputError(f"{duration:g} s up to {f_max:g} Hz is over the limit of {MAX_BINS} frequency bins.")
    band = range(first_bin(f_min, duration), first_bin(f_max, duration))
    if len(band) < 2:
        raise InputError(f"{name}: {duration:g} s has under two bins between {f_min:g} and {f_max:g} Hz.")
    return band
