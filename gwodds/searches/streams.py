"""Each detector's strain, read a span at a time, and the chunks of time that they share."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from gwodds.io.given_strain import open_given
from gwodds.io.quality import Flags
from gwodds.io.recording import Recording
from gwodds.io.strain_files import read_recordings
from gwodds.models.detectors import Detector
from gwodds.models.errors import InputError
from gwodds.strain import Strain, gps_range, sites_of

CHUNK_SECONDS = 504  # what is held in memory, slid within and saved at once

type Span = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Stream:
    """Strain that fails a check in `gaps` is never read. What fails one in `vetoes` gives no events."""

    site: Detector
    recordings: Sequence[Recording]
    flags: Flags
    gaps: tuple[str, ...] = ()
    vetoes: tuple[str, ...] = ()

    def failing(self, checks: Iterable[str]) -> list[Span]:
        return [span for check in checks for span in self.flags.get(check, [])]

    @property
    def spans(self) -> list[Span]:
        """Those that the files cover, less the flagged gaps."""
        covered = covered_by([(recording.start, recording.end) for recording in self.recordings], 1)
        return covered_by(covered, 1, self.failing(self.gaps))

    def read(self, first: float, last: float) -> Strain | None:
        if not any(start < last and end > first for start, end in self.spans):
            return None
        strain = read_recordings(self.recordings, (first, last))
        if not float(strain.sample_rate).is_integer():
            raise InputError(
                f"{strain.source}: a search needs a whole number of samples a second, not "
                f"{strain.sample_rate:g}. Resample it."
            )
        return strain.without([gap for gap in self.failing(self.gaps) if gap[0] < last and gap[1] > first])

    def flags_at(self, time: float) -> list[str]:
        """The checks that fail. Continuous waves are injected nearly always, and do a search no harm."""
        failed = [name for name, spans in self.flags.items() if any(a <= time < b for a, b in spans)]
        return [name.removeprefix("NO_") for name in failed if "CW" not in name and "STOCH" not in name]


def open_streams(strains: Mapping[Any, Any]) -> list[Stream]:
    if not isinstance(strains, Mapping) or len(strains) < 2:
        raise InputError(
            "A search needs strain from two or more detectors, since its background comes from sliding one "
            "against another. For one detector, use analyze at a time."
        )
    streams = []
    for site, given in zip(sites_of(strains), strains.values(), strict=True):
        recordings, flags = open_given(given, site.name), dict[str, list[Span]]()
        for recording in recordings:
            for check, spans in recording.flags().items():
                flags.setdefault(check, []).extend(spans)
        streams.append(Stream(site, recordings, flags))
    return streams


def plan_chunks(streams: Sequence[Stream]) -> list[Span]:
    """The time that two or more detectors cover, in pieces that start on whole seconds."""
    shared = covered_by([span for stream in streams for span in stream.spans], 2)
    if not shared:
        extents = (
            f"{stream.site.name} covers {gps_range(stream.recordings[0].start, stream.recordings[-1].end)}"
            for stream in streams
        )
        raise InputError(
            f"No two detectors have good strain at the same time: {'; '.join(extents)}. Check the files. "
            "Veto category 0 ignores their data-quality flags."
        )
    # Brief spans are joined, since they are too short to slide by themselves.
    joined: list[Span] = []
    for first, last in shared:
        start = math.floor(first)
        if joined and (last - joined[-1][0] <= CHUNK_SECONDS or start < joined[-1][1]):
            start = int(joined.pop()[0])
        joined.append((start, math.ceil(last)))
    edges = (
        np.linspace(first, last, 1 + math.ceil((last - first) / CHUNK_SECONDS)) for first, last in joined
    )
    return [chunk for row in edges for chunk in pairwise(np.rint(row).tolist())]


def covered_by(spans: Sequence[Span], least: int, holes: Sequence[Span] = ()) -> list[Span]:
    """What lies in `least` of the spans or more, and in no hole."""
    times, which = np.unique(np.round(np.reshape([*spans, *holes], -1), 6), return_inverse=True)
    steps = np.concatenate([np.tile([1, -1], len(spans)), np.tile([-1, 1], len(holes)) * len(spans)])
    inside = np.cumsum(np.bincount(which, steps)) >= least
    return [(a, b) for a, b in times[np.flatnonzero(np.diff(inside, prepend=False))].reshape(-1, 2).tolist()]
