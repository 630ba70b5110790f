"""Which samples to use: where the analysed segment goes, and which strain around it is sound."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from gwodds.models.errors import InputError
from gwodds.strain import Strain, gps_range

SHORTEST_RUN = 8.0  # seconds: enough to estimate a spectrum from, even with nothing else near
SETTLING = 1.5  # seconds at each end of a run, for the taper and for the whitening filter to settle
_MARGIN_SECONDS = 1.0
_SHORTEST_DROPOUT = 8  # equal samples in a row, which noise never gives
_LARGEST_STRAIN = 1e-10  # uncalibrated low-frequency motion stays below 1e-14


def place_segment(
    strains: Iterable[Strain], time: float, duration: float, window: float, wanted: float
) -> float:
    """The segment's start in seconds from `time`: `wanted`, or shifted as little as the data require."""
    margin = window + min(_MARGIN_SECONDS, duration / 4)
    earliest, latest = min(margin - duration, wanted), max(-margin, wanted)
    for strain in strains:
        slack = 0.49 / strain.sample_rate  # the segment starts at the nearest sample
        first, last = strain.start - time, strain.end - time - duration
        if max(earliest, first - slack) > min(latest, last + slack):
            raise InputError(
                f"{strain.source} covers {gps_range(strain.start, strain.end)}, which does not hold a "
                f"{duration:g} s segment, shared by all detectors, that reaches {min(margin, -wanted):g} s "
                f"to each side of GPS {time:.3f}. Check the time, shorten the duration or give more strain."
            )
        earliest, latest = max(earliest, first - slack), min(latest, last + slack)
    return min(max(wanted, earliest), latest)


@dataclass(frozen=True)
class Segment:
    """The analysed `samples` of a strain, with the `sound` runs of samples in and around them."""

    strain: Strain
    samples: range
    sound: tuple[range, ...]
    notes: tuple[str, ...]

    @property
    def run(self) -> range:
        """The unbroken run that holds the segment."""
        return next(run for run in self.sound if self.samples.start in run)

    def sound_outside(self, hole: range) -> list[range]:
        before = [range(run.start, min(run.stop, hole.start)) for run in self.sound]
        after = [range(max(run.start, hole.stop), run.stop) for run in self.sound]
        return [run for run in before + after if run]


def cut_segment(
    strain: Strain, start: float, duration: float, reach: float, *, may_be_noise_free: bool
) -> Segment:
    """Check the segment that begins `start` seconds into `strain`, and `reach` seconds to each side."""
    rate, total = strain.sample_rate, len(strain.values)
    length = min(round(duration * rate), total)
    first = min(max(round(start * rate), 0), total - length)
    samples = range(first, first + length)
    near = range(max(first - round(reach * rate), 0), min(samples.stop + round(reach * rate), total))
    values = strain.values[near.start : near.stop]

    def when(run: range) -> str:
        return gps_range(strain.start + run.start / rate, strain.start + run.stop / rate)

    gaps, dropouts = _faults(values, near.start)
    if may_be_noise_free and _is_lone_waveform(strain, samples, dropouts):
        dropouts = []
    faults = [(run, "NaN, infinite or missing") for run in gaps] + [
        (run, "stuck at one value" if strain.values[run.start] else "zero") for run in dropouts
    ]
    usable = np.ones(len(near), bool)
    for run, fault in faults:
        if run.start < samples.stop and run.stop > samples.start:
            raise InputError(
                f"{strain.source} is {fault} from {when(run)}, inside the segment ({when(samples)}). "
                "Shorten the duration, choose another time, or leave this detector out."
            )
        usable[run.start - near.start : run.stop - near.start] = False
    if (peak := np.abs(values[usable]).max(initial=0)) > _LARGEST_STRAIN:
        raise InputError(
            f"{strain.source} reaches {peak:.2g}, but strain is near 1e-21 to 1e-18. It may be whitened, "
            "rescaled, damaged or another channel: give calibrated strain."
        )
    notes = [f"the strain is {fault} from {when(run)}, which was left out." for run, fault in faults[:3]]
    if len(faults) > 3:
        notes.append(f"{len(faults) - 3} more gaps were left out.")
    return Segment(strain, samples, tuple(_runs(usable, near.start)), tuple(notes))


def sound_runs(strain: Strain) -> list[range]:
    """The unbroken runs of samples between a strain's gaps and dropouts."""
    usable = np.ones(len(strain.values), bool)
    for run in chain(*_faults(strain.values, 0)):
        usable[run.start : run.stop] = False
    return _runs(usable, 0)


def _faults(values: NDArray[np.float64], offset: int) -> tuple[list[range], list[range]]:
    """The runs that are missing, and those that are stuck at one value."""
    repeats = _runs(values[1:] == values[:-1], offset, shortest=_SHORTEST_DROPOUT - 1)
    return _runs(~np.isfinite(values), offset), [range(run.start, run.stop + 1) for run in repeats]


def _is_lone_waveform(strain: Strain, samples: range, dropouts: list[range]) -> bool:
    """Whether the zeros are the padding on both sides of a simulated signal, not lost data."""
    padded = all(any(end in run for run in dropouts) for end in (samples[0], samples[-1]))
    values = strain.values[samples.start : samples.stop]
    return bool(padded and values[0] == values[-1] == 0 and values.any())


def _runs(mask: NDArray[np.bool_], offset: int, shortest: int = 1) -> list[range]:
    edges = offset + np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    return [range(first, stop) for first, stop in edges[edges[:, 1] - edges[:, 0] >= shortest]]
