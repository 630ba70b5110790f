"""Which spectrum whitens a segment: an estimate from around it, or a given one of the right level."""

from gwodds.band import Band
from gwodds.models.errors import InputError
from gwodds.models.spectra import Spectrum
from gwodds.psd_estimation import can_estimate, estimate_spectrum
from gwodds.segment import Segment
from gwodds.strain import Strain
from gwodds.whitening import Power

_EVENT_SECONDS = 0.5  # around the window, never part of a spectrum estimate


def rescaled(
    spectrum: Spectrum, level: float, strain: Strain, *, estimated: bool
) -> tuple[Spectrum, list[str]]:
    """An estimate follows noise that has drifted. A given spectrum is not ours to change."""
    if not estimated:
        raise InputError(
            f"The noise in {strain.source} has {level:.2g} times the power of {spectrum.source}, so ln B "
            "would be wrong. Give this detector's one-sided spectrum at this time, or none for an estimate."
        )
    note = f"the noise has drifted, so the spectrum estimate is scaled by {level:.2g} to match the segment."
    return Spectrum(spectrum.frequencies, spectrum.psd * level, spectrum.source), [note]


def power_notes(power: Power, spectrum: Spectrum) -> list[str]:
    if power.finding == "no noise":
        return ["the strain holds no noise, and is taken for a noise-free simulation."]
    unless = ", unless a loud signal fills it" * (power.finding == "doubt")
    note = (
        f"ln B is unreliable: the segment has {power.level:.2g} times the power of {spectrum.source}{unless}."
    )
    return [] if power.finding == "agreement" else [note]


def estimate_around(
    segment: Segment, band: Band, time: float, window: float, *, inspiral: bool
) -> tuple[Spectrum, list[str]]:
    """Estimate from outside the segment or, failing that, from outside the event itself."""
    strain, rate, hole = segment.strain, segment.strain.sample_rate, segment.samples
    centre, half = round((time - strain.start) * rate), round((window + _EVENT_SECONDS) * rate)
    if inspiral:  # a long segment can take most of a file, and holds only noise once the merger is over
        hole = range(hole.start, min(hole.stop, centre + 2 * half))
    runs, notes = segment.sound_outside(hole), []
    if not can_estimate(runs, rate):
        runs = segment.sound_outside(range(centre - half, centre + half))
        notes = [
            "there is too little strain outside the segment, so its spectrum estimate uses part of it."
            + " A loud inspiral would raise the estimate: give more strain, or a PSD." * inspiral
        ]
    spectrum, remarks = estimate_spectrum(strain, runs, band.f_min, band.f_max)
    return spectrum, notes + remarks
