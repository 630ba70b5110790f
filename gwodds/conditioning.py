"""From raw strain and a time to the whitened segment that models see."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gwodds.band import Band
from gwodds.gating import Gate, gate_glitches
from gwodds.models.data import Data
from gwodds.models.detectors import Detector
from gwodds.models.errors import InputError
from gwodds.models.network import (
    DEFAULT_F_MAX,
    DEFAULT_F_MIN,
    Network,
    SpectrumLike,
    as_spectrum,
    check_band,
    check_times,
    make_network,
    per_detector,
)
from gwodds.models.spectra import Spectrum
from gwodds.segment import cut_segment, place_segment
from gwodds.spectrum_choice import estimate_around, power_notes, rescaled
from gwodds.strain import sites_and_strains
from gwodds.whitening import PADDING_SECONDS, Whitened, measure_power, whiten

MAX_DURATION = 4096.0
ROLL_OFF = 0.5  # seconds
_OFF_SOURCE_SECONDS = 32.0  # on each side: more would add drift faster than it removes scatter


@dataclass(frozen=True, eq=False)
class Conditioned:
    """Strain ready for inference.

    `spectra` holds the PSD used for each detector, `notes` whatever the user should know about the
    choices made, `flat` the part of the segment that no taper touched, in seconds from the time, and
    `gates` the glitches that were taken out. If none were sought, `gated` gives the same with gating.
    """

    data: Data
    spectra: dict[str, Spectrum]
    notes: tuple[str, ...]
    flat: tuple[float, float]
    gates: tuple[Gate, ...] = ()
    gated: Callable[[], "Conditioned"] | None = None


def needed_span(time: float, duration: float, estimating: bool) -> tuple[float, float]:
    """The GPS stretch that `condition` may use, if it is `estimating` a spectrum or has been given one."""
    _check_times(time, duration)
    reach = duration + _reach(estimating)  # a whole duration, because the segment may be shifted
    return time - reach, time + reach


def condition(
    strains: Mapping[str, Any] | Mapping[Detector, Any] | Mapping[str | Detector, Any],
    time: float,
    *,
    psd: SpectrumLike | Mapping[str, SpectrumLike] = None,
    duration: float = 4.0,
    before: float | None = None,
    f_min: float | Mapping[str, float] | None = None,
    f_max: float | Mapping[str, float] | None = None,
    window: float = 0.1,
    roll_off: float = ROLL_OFF,
    gate: bool = False,
    trust_psd: bool = False,
) -> Conditioned:
    """Whiten a segment of each detector's strain.

    Args:
        strains: A `Strain` or gwpy ``TimeSeries`` for each detector. Rates and starts may differ.
        time: GPS time of the event, and the network's reference time.
        psd: A `Spectrum`, ``"white"`` or a design curve's name, for all detectors or by name. Those
            without one have it estimated from the strain around the segment.
        duration: Of the segment, in seconds.
        before: How many of those seconds come before `time`, unless the strain ends too soon. By default
            half. A binary needs most of them.
        f_min: The band is f_min <= f < f_max, in Hz, for all detectors or by name. By default it is
            20 to 1024 Hz, narrowed to what the spectrum and the sample rate allow.
        f_max: See `f_min`.
        window: Half-width of the default prior on arrival time, in seconds.
        roll_off: Seconds of taper at each end of the strain that is whitened. It reaches into the
            segment only where there is no strain beyond.
        gate: Take out brief, loud glitches that lie over 1 s before the window or 0.3 s after it.
        trust_psd: Use a spectrum as it is, though the segment's noise is 1.6 to 100 times off in power. By
            default one that was given is refused, and an estimate is scaled to the segment.
    """
    sites, series = sites_and_strains(strains)
    time = float(time)
    _check_times(time, duration)
    if not 0 <= roll_off < math.inf:
        raise InputError(f"The roll-off must be zero or more seconds, not {roll_off}.")
    given: dict[str, Any] = per_detector(psd, series, None, "A spectrum")
    lows: dict[str, Any] = per_detector(f_min, series, None, "f_min")
    highs: dict[str, Any] = per_detector(f_max, series, None, "f_max")
    if before is not None and not 0 < before < duration:
        raise InputError(f"`before` must lie between 0 and the duration, {duration:g} s, not {before}.")
    wanted = -duration / 2 if before is None else -before
    check_times(duration, time, wanted, window)
    for low, high in zip(lows.values(), highs.values(), strict=True):
        check_band(DEFAULT_F_MIN if low is None else low, DEFAULT_F_MAX if high is None else high)

    start = place_segment(series.values(), time, duration, window, wanted)
    notes = []
    if abs(shift := start - wanted) >= 1e-3:
        notes.append(f"The segment is shifted by {shift:+.3f} s to fit the strain.")
    spectra, bands, whites = {}, {}, {}
    for name, strain in series.items():
        estimating = given[name] is None
        into_strain = time - strain.start + start
        segment = cut_segment(
            strain, into_strain, duration, _reach(estimating), may_be_noise_free=not estimating
        )
        band = Band(duration, lows[name], highs[name]).sampled_as(strain)
        if estimating:
            band = band.below_anti_alias_filter(segment)
            spectrum, remarks = estimate_around(segment, band, time, window, inspiral=wanted < -duration / 2)
        else:
            spectrum, remarks = as_spectrum(given[name], name), []
        band = band.covered_by(spectrum)
        whitened_by = partial(
            whiten, segment, bins=band.bins, time=time, duration=duration, window=window, roll_off=roll_off
        )
        power = measure_power(white := whitened_by(spectrum), segment, spectrum, window)
        if power.finding == "mismatch" and not trust_psd:
            spectrum, warnings = rescaled(spectrum, power.level, strain, estimated=estimating)
            white = whitened_by(spectrum)
        else:
            warnings = power_notes(power, spectrum)
        if power.finding != "no noise" and not estimating:
            band = band.below_anti_alias_filter(segment)
        spectra[name], bands[name], whites[name] = spectrum, band, white
        notes += [f"{name}: {note}" for note in (*segment.notes, *band.notes, *remarks, *warnings)]

    network = make_network(
        sites,
        psd=spectra,
        duration=duration,
        f_min={name: band.f_min for name, band in bands.items()},
        f_max={name: band.f_max for name, band in bands.items()},
        reference_time=time,
        start=start,
        window=window,
    )
    rises, falls = zip(*(white.flat for white in whites.values()), strict=True)
    flat = (max(start, *rises), min(start + duration, *falls))
    ungated = Conditioned(_data(network, whites, bands), spectra, tuple(notes), flat)
    gated = partial(_gated, ungated, whites, bands)
    return gated() if gate else replace(ungated, gated=gated)


def _data(network: Network, whites: Mapping[str, Whitened], bands: Mapping[str, Band]) -> Data:
    whitened = np.zeros(network.whitening.shape, complex)
    for target, name in zip(whitened, network.names, strict=True):
        bins = bands[name].bins
        target[bins.start - network.bins.start :][: len(bins)] = whites[name].row()[: len(bins)]
    return Data(network, whitened)


def _gated(ungated: Conditioned, whites: Mapping[str, Whitened], bands: Mapping[str, Band]) -> Conditioned:
    network = ungated.data.network
    whites, gates, notes = gate_glitches(whites, network.reference_time, network.window)
    data = _data(network, whites, bands)
    return replace(ungated, data=data, notes=(*ungated.notes, *notes), gates=tuple(gates))


def _reach(estimating: bool) -> float:
    return _OFF_SOURCE_SECONDS if estimating else PADDING_SECONDS


def _check_times(time: float, duration: float) -> None:
    if not 0 <= time < 1e10:
        raise InputError(f"{time} is not a GPS time.")
    if not 0 < duration <= MAX_DURATION:
        raise InputError(f"The duration must be above 0 and at most {MAX_DURATION:g} s, not {duration}.")
