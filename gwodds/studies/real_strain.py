"""Real strain as a study's noise: whitened once, then cut at a random time in each detector."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gwodds.inference.weights import Floats
from gwodds.model_text import naming
from gwodds.models import InputError, Network, make_network
from gwodds.models.network import SpectrumLike, per_detector
from gwodds.strain import gps_range, sites_and_strains
from gwodds.studies.white_strain import WhiteStrain, whiten_all

_ODD_VARIANCE = 1.2


@dataclass(frozen=True, eq=False, repr=False)
class RealNoise:
    """Stretches of `duration` seconds of each detector's strain. Make one with `real_noise`."""

    detectors: tuple[WhiteStrain, ...]
    duration: float
    window: float

    @cached_property
    def network(self) -> Network:
        """With each detector's band, and its spectrum averaged over the strain."""
        network = make_network(
            [white.site for white in self.detectors],
            psd={white.site.name: white.spectrum(self.duration) for white in self.detectors},
            duration=self.duration,
            f_min={white.site.name: white.band[0] for white in self.detectors},
            f_max={white.site.name: white.band[1] for white in self.detectors},
            window=self.window,
        )
        for white in self.detectors:
            if not float(self.duration * white.rate).is_integer():
                raise InputError(f"On real strain the duration must be a multiple of 1/{white.rate} s.")
            if (longest := max(map(len, white.runs)) / white.rate) < self.duration:
                raise InputError(
                    f"{white.site.name} has at most {longest:g} s of unbroken strain, and a trial needs "
                    f"{self.duration:g} s. Give more strain, or shorten the duration."
                )
        return network

    @property
    def independent_stretches(self) -> int:
        """How many trials the detector with the least strain could give with no sample used twice."""
        return min(sum(len(run) // self._length(white) for run in white.runs) for white in self.detectors)

    @property
    def record(self) -> dict[str, Any]:
        return {
            white.site.name: {
                "source": white.source,
                "seconds": sum(map(len, white.runs)) / white.rate,
                "band": white.band,
                "whitened_variance": white.variance,
            }
            for white in self.detectors
        }

    @property
    def notes(self) -> list[str]:
        return [
            f"{white.site.name}: the whitened strain has variance {white.variance:.3g}, not 1, so its "
            "spectrum does not describe it, and SNRs and distances are off."
            for white in self.detectors
            if not 1 / _ODD_VARIANCE < white.variance < _ODD_VARIANCE
        ]

    def cut(self, uniform: Floats) -> tuple[NDArray[np.complex128], dict[str, Floats]]:
        """Whitened [trial, detector, bin] and GPS starts, at places picked by `uniform` [trial, detector]."""
        network, starts = self.network, {}
        whitened = np.zeros((len(uniform), *network.whitening.shape), complex)
        for index, white in enumerate(self.detectors):
            length = self._length(white)
            edges = np.cumsum([0, *(max(len(run) - length + 1, 0) for run in white.runs)])
            places = (uniform[:, index] * edges[-1]).astype(int)
            runs = np.searchsorted(edges, places, side="right") - 1
            offsets = places - edges[runs]
            samples = [white.runs[run][first:][:length] for run, first in zip(runs, offsets, strict=True)]
            band = np.fft.rfft(samples, norm="ortho")[:, network.bins.start : network.bins.stop]
            whitened[:, index, : band.shape[1]] = band
            starts[f"{white.site.name}.start"] = np.array(white.starts)[runs] + offsets / white.rate
        whitened *= (network.whitening > 0) * np.exp(-2j * np.pi * network.frequencies * network.start)
        return whitened, starts

    def _length(self, white: WhiteStrain) -> int:
        return round(self.duration * white.rate)

    def __repr__(self) -> str:
        return f"RealNoise({self.independent_stretches:,} stretches of {', '.join(self.network.names)})"


def network_of(source: Network | RealNoise) -> Network:
    return source.network if isinstance(source, RealNoise) else source


def real_noise(
    strains: Mapping[Any, Any],
    *,
    exclude: Sequence[Sequence[float]] = (),
    psd: SpectrumLike | Mapping[str, SpectrumLike] = None,
    duration: float = 1.0,
    f_min: float | Mapping[str, float] | None = None,
    f_max: float | Mapping[str, float] | None = None,
    window: float = 0.1,
) -> RealNoise:
    """Real strain, to give a `Study` in place of a network. The detectors need not share any time.

    `exclude` lists GPS spans to leave out, such as real events, and `duration` is a trial's.
    `condition` describes the other arguments.
    """
    sites, series = sites_and_strains(strains)
    for span in exclude:
        if np.shape(span) != (2,) or not -math.inf < span[0] < span[1] < math.inf:
            raise InputError(f"exclude takes spans [start, end] of GPS time, not {span!r}.")
        if not any(span[0] < strain.end and span[1] > strain.start for strain in series.values()):
            raise InputError(f"exclude has {gps_range(*span)}, where there is no strain. Check the times.")
    given: dict[str, Any] = {"psd": psd, "f_min": f_min, "f_max": f_max}
    options = {option: per_detector(value, series, None, option) for option, value in given.items()}
    detectors = []
    for site in sites:
        with naming(site.name):
            own = {option: values[site.name] for option, values in options.items()}
            detectors.append(whiten_all(site, series[site.name], exclude, **own))
    return RealNoise(tuple(detectors), duration, window)
