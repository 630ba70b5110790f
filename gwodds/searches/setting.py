"""What a search fixes before it starts: each detector's band, the frames' length, and the templates."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gwodds.conditioning import Conditioned, condition
from gwodds.inference.checks import fits_segment
from gwodds.inference.coincidence.sources import read_sources
from gwodds.inference.coincidence.templates import Templates, make_templates
from gwodds.inference.program import read_model
from gwodds.inference.tracing import find_sites
from gwodds.inspiral import longest_inspiral, remedies
from gwodds.model_text import naming
from gwodds.models import InputError, Model, Network, Spectrum, make_network
from gwodds.models.burst_mixture import burst_mixture
from gwodds.models.network import per_detector
from gwodds.models.priors import Prior
from gwodds.models.sky import sidereal_time
from gwodds.models.times import is_time
from gwodds.searches.streams import Stream, covered_by
from gwodds.segment import SHORTEST_RUN, sound_runs
from gwodds.shared_priors import share_priors

_DURATIONS = (8.0, 16.0, 32.0, 64.0)  # of a frame
_AFTER_MERGER = 2.0  # seconds
_FULLEST = 0.7  # of a frame, that a signal may fill
_PROBE_SECONDS = 96


@dataclass(frozen=True, eq=False)
class Listening:
    """The detectors' bands, and a spectrum for each from early in its strain."""

    streams: Sequence[Stream]
    spectra: dict[str, Spectrum]
    bands: dict[str, tuple[float, float]]
    notes: list[str]
    time: float

    def network(self, duration: float, before: float) -> Network:
        lows, highs = ({name: band[end] for name, band in self.bands.items()} for end in (0, 1))
        lay = partial(make_network, [stream.site for stream in self.streams], psd=self.spectra)
        return lay(duration=duration, f_min=lows, f_max=highs, reference_time=self.time, start=-before)

    def frame(self, model: Model) -> Network:
        """The shortest that holds the model's signals, with room to step along."""
        for duration in _DURATIONS:
            network = self.network(duration, duration / 2)
            program = read_model(model, network)
            if lead := longest_inspiral(program, network):
                if lead + _AFTER_MERGER <= _FULLEST * duration + 1:
                    return self.network(duration, duration - _AFTER_MERGER)
            elif fits_segment(program, network, (-_FULLEST * duration / 2, _FULLEST * duration / 2)):
                return network
        room = _FULLEST * duration - _AFTER_MERGER
        advice = ", or ".join(remedies(program, network, room) if lead else []) or "narrow the prior"
        raise InputError(f"A search takes signals of up to {room:.0f} s, and the model has longer: {advice}.")


def listen(streams: Sequence[Stream], f_min: Any, f_max: Any) -> Listening:
    names = [stream.site.name for stream in streams]
    lows, highs = per_detector(f_min, names, None, "f_min"), per_detector(f_max, names, None, "f_max")
    spectra: dict[str, Spectrum] = {}
    bands, notes = {}, []
    for name, stream in zip(names, streams, strict=True):
        with naming(name):
            probe = _probe(stream, lows[name], highs[name])
        network = probe.data.network
        for other, spectrum in spectra.items():
            if np.array_equal(spectrum.psd, probe.spectra[name].psd):
                raise InputError(
                    f"{other} and {name} have the same noise. Give each detector its own strain."
                )
        spectra[name] = probe.spectra[name]
        bands[name] = (network.bins.start / network.duration, network.bins.stop / network.duration)
        notes += [note for note in probe.notes if note.startswith(f"{name}: the band")]
    if not covered_by(list(bands.values()), 2):
        each = "; ".join(f"{name} has {low:g} to {high:g} Hz" for name, (low, high) in bands.items())
        raise InputError(f"No two detectors share any frequencies: {each}. Check f_min and f_max.")
    return Listening(streams, spectra, bands, notes, math.floor(streams[0].spans[0][0]))


def with_search_priors(model: Model, priors: Mapping[str, Prior], listening: Listening) -> Model:
    if timed := [name for name in priors if is_time(name)]:
        raise InputError(f"A search looks at every time, so it takes no prior on {timed[0]}.")
    network = listening.network(_DURATIONS[0], _DURATIONS[0] / 2)
    return share_priors({"model": model}, priors, network)["model"]


def search_templates(model: Model, network: Network) -> Templates:
    """The model's own, and those of `burst_mixture` as further shapes that a glitch may have."""
    sources = read_sources(model, network)
    return make_templates(
        network, sources, [] if model is burst_mixture else read_sources(burst_mixture, network)
    )


def is_binary(model: Model, streams: Sequence[Stream]) -> bool:
    return bool(
        find_sites(model, make_network([stream.site for stream in streams], psd="white"))[1].approximants
    )


def with_vetoes(stream: Stream, category: int, *, binary: bool) -> Stream:
    checks = [f"{'CBC' if binary else 'BURST'}_CAT{level}" for level in range(1, category + 1)]
    return replace(stream, gaps=("DATA", *checks[:1]) if category else (), vetoes=tuple(checks[1:]))


def at_time(network: Network, time: float) -> Network:
    return replace(network, reference_time=time, sidereal_time=sidereal_time(time))


def _probe(stream: Stream, f_min: float | None, f_max: float | None) -> Conditioned:
    for first, last in stream.spans:
        for start in np.arange(first, last, _PROBE_SECONDS):
            strain = stream.read(start, start + _PROBE_SECONDS + SHORTEST_RUN)
            run = max(sound_runs(strain), key=len, default=range(0)) if strain else range(0)
            if strain and len(run) >= SHORTEST_RUN * strain.sample_rate:
                middle = strain.start + (run.start + run.stop) / 2 / strain.sample_rate
                return condition({stream.site: strain}, middle, f_min=f_min, f_max=f_max)
    raise InputError(
        f"{stream.recordings[0].source} has no {SHORTEST_RUN:g} s of unbroken strain that passes its "
        "data-quality checks. Give more strain, or leave this detector out."
    )
