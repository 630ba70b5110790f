"""From one detector's strain to its peaks, a minute at a time, each with a spectrum of its own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy.fft

from gwodds.conditioning import ROLL_OFF
from gwodds.gating import gate_all
from gwodds.inference.coincidence.peaks import Peaks, find_peaks
from gwodds.inference.coincidence.templates import Templates
from gwodds.inference.weights import Floats
from gwodds.models import InputError, Spectrum
from gwodds.psd_estimation import estimate_spectrum
from gwodds.searches.streams import Span, Stream, covered_by
from gwodds.segment import SETTLING, SHORTEST_RUN, Segment, sound_runs
from gwodds.strain import Strain, gps_range
from gwodds.whitening import PADDING_SECONDS, Whitened, whiten

REACH = 48.0  # seconds to each side of a stretch's middle, from which its spectrum comes
GATED_SNR = 25.0
_SECONDS = 63.0
_BESIDE_GATE = 0.1  # seconds
_LEAST_SHARED = 1.0  # seconds, for a few slides


class Filtered(NamedTuple):
    peaks: Peaks
    gates: list[tuple[float, float, float]]  # start, end and SNR


@dataclass(frozen=True, eq=False)
class Stretch:
    """Times are seconds from GPS `origin`. The peaks from `first` to `last` are this stretch's."""

    templates: Templates
    origin: float
    first: float
    last: float
    run: range  # of sound samples
    bins: range  # the detector's band
    spectrum: Spectrum
    whitening: Floats  # as a row of the network's
    norms: Floats

    def filter(self, strain: Strain) -> Filtered:
        """A gated transient is filtered before it is taken out, so that a loud signal keeps its peaks."""
        middle = (self.first + self.last) / 2
        white = self._whiten(strain, middle)
        gated, holes = gate_all(white, GATED_SNR)
        peaks, gates = self._peaks(gated, middle, self.first, self.last), []
        for start, end, snr in holes:
            first = max(middle + start - _BESIDE_GATE, self.first)
            if first < (last := min(middle + end + _BESIDE_GATE, self.last)):
                outside = peaks.where((peaks.time < first) | (peaks.time >= last))
                peaks = Peaks.join([outside, self._peaks(white, middle, first, last)])
            if self.first <= middle + (start + end) / 2 < self.last:
                gates.append((middle + start, middle + end, snr))
        return Filtered(peaks, gates)

    def _whiten(self, strain: Strain, middle: float) -> Whitened:
        before, after = self.templates.padding
        ends = np.rint([self.first - before - PADDING_SECONDS, self.last + after + PADDING_SECONDS])
        first, stop = np.rint((ends + (self.origin - strain.start)) * strain.sample_rate).astype(int)
        samples = range(max(first, self.run.start), min(stop, self.run.stop))
        return whiten(
            Segment(strain, samples, (samples,), ()),
            self.spectrum,
            self.bins,
            time=self.origin + middle,
            duration=self.templates.network.duration,
            window=0.0,
            roll_off=ROLL_OFF,
        )

    def _peaks(self, white: Whitened, middle: float, first: float, last: float) -> Peaks:
        templates, network = self.templates, self.templates.network
        length, opening = round(network.duration * white.rate), middle + white.ends[0]
        wanted = (
            first
            - templates.padding[0]
            + templates.hop * np.arange(math.ceil((last - first) / templates.hop))
        )
        firsts = np.rint((wanted - opening) * white.rate).astype(int)
        series = np.pad((white.series / white.rate).astype(np.float32), length)
        spectra = scipy.fft.rfft([series[index + length :][:length] for index in firsts])
        frames = np.zeros((len(firsts), len(network.bins)), np.complex64)
        frames[:, self.bins.start - network.bins.start :][:, : len(self.bins)] = spectra[:, self.bins]
        peaks = find_peaks(templates, frames, opening + firsts / white.rate, self.whitening, self.norms)
        return peaks.where((peaks.time >= first) & (peaks.time < last))


def check_shared_time(streams: Sequence[Stream]) -> list[str]:
    """Refuse at once what the files' extents and flags leave too short. Notes name any idle detector."""
    usable = [_usable(stream) for stream in streams]
    shared = covered_by([span for spans in usable for span in spans], 2)
    if sum(last - first for first, last in shared) < _LEAST_SHARED:
        remedy = "Give more"
        if any(stream.failing((*stream.gaps, *stream.vetoes)) for stream in streams):
            remedy = "Some fails the files' data-quality checks. Give more, or lower the veto category"
        raise InputError(f"The detectors share too little unbroken strain to slide. {remedy}.")
    return [
        f"{stream.site.name} has no good strain at the same time as another detector, so it takes no part."
        for stream, spans in zip(streams, usable, strict=True)
        if not covered_by([*spans, *shared], 2)
    ]


def _usable(stream: Stream) -> list[Span]:
    runs = [(a + SETTLING, b - SETTLING) for a, b in stream.spans if b - a >= SHORTEST_RUN]
    return covered_by(runs, 1, stream.failing(stream.vetoes))


def lay_stretches(
    templates: Templates, detector: int, strain: Strain, origin: float, span: Span
) -> tuple[list[Stretch], list[str]]:
    """Those that cover what is sound of `span`, and notes on what is not."""
    network, rate, offset = templates.network, strain.sample_rate, strain.start - origin
    (heard,) = np.nonzero(network.whitening[detector])
    bins = range(network.bins.start + heard[0], network.bins.start + heard[-1] + 1)
    runs, stretches, notes = sound_runs(strain), [], []
    step = templates.hop * max(round(_SECONDS / templates.hop), 1)
    for run in (run for run in runs if len(run) >= SHORTEST_RUN * rate):
        start = max(offset + run.start / rate + SETTLING, span[0])
        end = min(offset + run.stop / rate - SETTLING, span[1])
        edges = [start, *np.arange(start + step, end - templates.hop, step).tolist(), end]
        for first, last in pairwise(edges if start < end else []):
            low, high = (round(((first + last) / 2 + side - offset) * rate) for side in (-REACH, REACH))
            near = [range(max(other.start, low), min(other.stop, high)) for other in runs]
            whitening, frequencies = np.zeros(len(network.bins)), np.array(bins) / network.duration
            try:
                spectrum = estimate_spectrum(strain, near, frequencies[0], bins.stop / network.duration)[0]
                whitening[heard] = np.sqrt(4 / (network.duration * spectrum(frequencies)))
            except InputError as error:
                notes.append(f"{gps_range(origin + first, origin + last)} was left out: {error}")
                continue
            norms = templates.norms(whitening)
            stretches.append(Stretch(templates, origin, first, last, run, bins, spectrum, whitening, norms))
    return stretches, notes
