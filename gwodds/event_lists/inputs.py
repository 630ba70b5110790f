"""An event's time, strain and spectra, read by the client so that workers need no files."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from gwodds.conditioning import needed_span
from gwodds.event_lists.table import Event
from gwodds.io import parse_time, read_spectrum
from gwodds.io.files import PathLike
from gwodds.io.given_strain import open_given
from gwodds.io.recording import Recording
from gwodds.io.strain_files import read_recordings
from gwodds.models import Detector, InputError, Spectrum
from gwodds.results import checksum
from gwodds.segment_choice import DURATIONS
from gwodds.strain import Strain, gps_range, sites_of

_ROUNDED = re.compile(r"\d(\.\d{0,8})?e\+?0?[89]", re.IGNORECASE)  # as a spreadsheet shows a GPS time


class EventInputs(NamedTuple):
    time: float
    strains: dict[Detector, Strain]
    spectra: dict[str, Spectrum]
    files: list[dict[str, str]]  # the record of them


@dataclass
class EventReader:
    """`shared` is the strain of every event that has none of its own."""

    shared: Mapping[Any, Any]
    duration: float | None
    file_options: Mapping[str, Any]  # of `open_strain`, each for all detectors or by name
    detectors: Iterable[str] | None
    long_files: bool
    show: Callable[[str], None]

    def __post_init__(self) -> None:
        self._shared = self._open(self.shared)

    def __call__(self, event: Event) -> EventInputs:
        if isinstance(event.time, str) and _ROUNDED.fullmatch(event.time):
            raise InputError(f"The time {event.time} looks rounded by a spreadsheet. Write all its digits.")
        time = None if event.time is None else parse_time(event.time)
        recordings = self._open(event.strains) or self._shared
        if not recordings:
            from gwodds.open_data import fetch_event  # only now is a web client worth importing

            if not re.match("[A-Za-z]", event.name):
                raise InputError("It has no strain. Give its files, or its name at GWOSC.")
            found = fetch_event(event.name, self.detectors, long_files=self.long_files, progress=self.show)
            recordings, time = self._open(found.files), found.time if time is None else time
        if time is None:
            raise InputError("It has strain, but no time.")
        if recordings is self._shared:  # a detector may be off for some of the events
            on = {site: own for site, own in recordings.items() if any(r.start <= time < r.end for r in own)}
            recordings = on or recordings
        span = needed_span(time, self.duration or DURATIONS[-1], estimating=True)
        strains = {site: read_recordings(own, span) for site, own in recordings.items()}
        files = [
            {
                "role": f"{site.name} strain (only the samples from {gps_range(strain.start, strain.end)})",
                "path": strain.source,
                "sha256": hashlib.sha256(strain.values.data).hexdigest(),
            }
            for site, strain in strains.items()
        ]
        spectra: dict[str, Spectrum] = {}
        kinds: dict[Literal["psd", "asd"], Mapping[str, PathLike]] = {"psd": event.psd, "asd": event.asd}
        for kind, name, path in [(kind, *named) for kind, paths in kinds.items() for named in paths.items()]:
            if name in spectra:
                raise InputError(f"{name} is given both a PSD and an ASD. Give one.")
            spectra[name] = read_spectrum(path, name, kind=kind)
            files.append({"role": f"{name} {kind.upper()}", "path": str(path), "sha256": checksum(path)})
        return EventInputs(time, strains, spectra, files)

    def _open(self, strains: Mapping[Any, Any]) -> dict[Detector, list[Recording]]:
        opened = {}
        for site, given in zip(sites_of(strains) if strains else (), strains.values(), strict=True):
            options = {
                option: value.get(site.name) if isinstance(value, Mapping) else value
                for option, value in self.file_options.items()
            }
            opened[site] = open_given(given, site.name, **options)
        return opened
