"""All of one detector's sound strain, whitened block by block as an analysis at each time would whiten it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from gwodds.conditioning import condition
from gwodds.inference.weights import Floats
from gwodds.model_text import naming
from gwodds.models import Data, Detector, InputError, Spectrum
from gwodds.models.network import DEFAULT_F_MAX, SpectrumLike
from gwodds.segment import SETTLING, SHORTEST_RUN, sound_runs
from gwodds.strain import Strain, gps_range

_BLOCK_SECONDS = (4.0, 32.0)  # short blocks leave more strain to estimate from, and long ones are faster
_STEP = 1 / 32  # Hz


@dataclass(frozen=True, eq=False)
class WhiteStrain:
    """Unbroken `runs` at `rate` from GPS `starts`. Any stretch's orthonormal FFT is whitened as `Data` is."""

    site: Detector
    source: str
    rate: int
    runs: list[Floats]
    starts: list[float]
    band: tuple[float, float]
    gain: Floats  # the mean of 1 / ASD over the blocks, from 0 Hz in steps of _STEP
    variance: float  # of the whitened strain in the band, in the median block

    def spectrum(self, duration: float) -> Spectrum:
        """What a signal in a trial of that many seconds meets: a line takes only its share of a wide bin."""
        width = 2 * int(0.5 / (_STEP * duration)) + 1 if duration > 0 else 1
        frequencies, (low, high) = _STEP * np.arange(len(self.gain)), self.band
        # At the band's edge the average would be lopsided.
        inner = np.minimum(frequencies - low, high - frequencies) >= _STEP * (width // 2)
        gain = np.where(inner, uniform_filter1d(self.gain, width), self.gain)
        return Spectrum.from_asd(frequencies, 1 / gain, f"the spectrum of {self.source}")


def whiten_all(
    site: Detector,
    strain: Strain,
    exclude: Sequence[Sequence[float]],
    psd: SpectrumLike,
    f_min: float | None,
    f_max: float | None,
) -> WhiteStrain:
    strain = strain.without(exclude)
    spans = [
        (strain.start + run.start / strain.sample_rate, len(run) / strain.sample_rate)
        for run in sound_runs(strain)
        if len(run) >= SHORTEST_RUN * strain.sample_rate
    ]
    if not spans:
        raise InputError(
            f"{strain.source} has no {SHORTEST_RUN:g} s of strain between its ends, its gaps and the "
            "excluded spans. Give more."
        )
    longest = np.clip(sum(seconds for _, seconds in spans) / 8, *_BLOCK_SECONDS)
    rate = 2 ** math.ceil(math.log2(np.clip(2 * (f_max or DEFAULT_F_MAX), 4, strain.sample_rate)))
    grid = np.arange(0, rate / 2 + _STEP, _STEP)
    rng = np.random.default_rng(list(site.name.encode()))
    runs, lows, highs, variances, gain = [], [], [], [], np.zeros(len(grid))
    for start, seconds in spans:
        count = math.ceil((usable := seconds - 2 * SETTLING) / longest)
        block, pieces = math.floor(4 * usable / count) / 4, []
        for middle in start + SETTLING + block * (np.arange(count) + 0.5):
            with naming(gps_range(middle - block / 2, middle + block / 2)):
                data = condition(
                    {site: strain}, middle, psd=psd, duration=block, f_min=f_min, f_max=f_max, trust_psd=True
                ).data
            network = data.network
            pieces.append(_white_series(data, rate, rng))
            gain += np.interp(grid, network.frequencies, network.whitening[0] * math.sqrt(block) / 2)
            lows.append(network.bins.start / block)
            highs.append(network.bins.stop / block)
            variances.append(np.mean(data.strain**2))
        runs.append(np.concatenate(pieces))
    return WhiteStrain(
        site=site,
        source=strain.source,
        rate=rate,
        runs=runs,
        starts=[start + SETTLING for start, _ in spans],
        band=(f_min or max(lows), f_max or min(highs)),
        gain=gain / len(variances),
        variance=float(np.median(variances)),
    )


def _white_series(data: Data, rate: int, rng: np.random.Generator) -> Floats:
    """Outside the band it is Gaussian noise, or a short stretch's outermost bins would be half empty."""
    network = data.network
    samples = round(network.duration * rate)
    spectrum = rng.standard_normal((samples // 2 + 1, 2)) @ np.array([1, 1j])
    spectrum[network.bins] = data.whitened[0] * np.exp(2j * np.pi * network.frequencies * network.start)
    return np.fft.irfft(spectrum, samples, norm="ortho")
