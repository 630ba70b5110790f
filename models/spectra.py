"""Noise spectra: white, design and tabulated. Every PSD is one-sided, in 1/Hz."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gwodds.models.errors import InputError

# Any detector's best PSD lies many decades inside these bounds, and any detector's ASD outside them.
_LARGEST_PSD = 1e-30
_SMALLEST_PSD = 1e-70

_DESIGN_TABLES = {
    "aLIGO": "LIGO-T1800044-v5-aLIGO_DESIGN",
    "A+": "LIGO-T1800042-v5-aLIGO_APLUS",
    "AdV": "LIGO-T1800545-v1-AdV_O4",
    "KAGRA": "LIGO-T1800545-v1-KAGRA_80Mpc",
    "ET": "LIGO-P1600143-v18-ET_D",
    "CE": "LIGO-P1600143-v18-CE",
}
SPECTRUM_NAMES = {"white", "design", *map(str.lower, _DESIGN_TABLES)}
_DESIGN_OF_DETECTOR = {
    **dict.fromkeys(("H1", "L1", "I1"), "aLIGO"),
    **dict.fromkeys(("E1", "E2", "E3"), "ET"),
    "V1": "AdV",
    "K1": "KAGRA",
}


@dataclass(frozen=True, eq=False, init=False)
class Spectrum:
    """A PSD tabulated at increasing frequencies in Hz, interpolated linearly and never extrapolated.

    `source` names it in messages. Rows may hold zero, infinity or NaN outside the band that is used.
    """

    frequencies: NDArray[np.float64]
    psd: NDArray[np.float64]
    source: str

    def __init__(self, frequencies: ArrayLike, psd: ArrayLike, source: str = "the spectrum") -> None:
        frequencies, psd = np.array(frequencies, float), np.array(psd, float)
        if frequencies.ndim != 1 or frequencies.shape != psd.shape or len(psd) < 2:
            raise InputError(f"{source}: needs two or more frequencies, and one value for each.")
        if not np.all(np.diff(frequencies) > 0):
            raise InputError(f"{source}: the frequencies do not increase.")
        usable = psd[_usable(psd)]
        if not usable.size:
            raise InputError(f"{source}: no value is positive. (A PSD underflows to zero in float32.)")
        if (best := usable.min()) > _LARGEST_PSD:
            raise InputError(
                f"{source}: its smallest value, {best:.1e}, is far too large for a PSD, which is near "
                "1e-46. It looks like an ASD: give it as one."
            )
        if (worst := usable.max()) < _SMALLEST_PSD or np.median(usable) < _SMALLEST_PSD:
            raise InputError(
                f"{source}: values up to {np.sqrt(worst):.1e} are far too small for an ASD, which is near "
                "1e-23. It looks like a PSD: give it as one."
            )
        for name, value in {"frequencies": frequencies, "psd": psd, "source": source}.items():
            object.__setattr__(self, name, value)

    @classmethod
    def from_asd(cls, frequencies: ArrayLike, asd: ArrayLike, source: str = "the spectrum") -> "Spectrum":
        asd = np.asarray(asd, float)
        return cls(frequencies, asd * np.abs(asd), source)  # a negative value stays unusable

    @classmethod
    def white(cls, asd: float = 1e-23) -> "Spectrum":
        """The same amplitude spectral density, in 1/sqrt(Hz), at every frequency."""
        return cls.from_asd([0.0, 1e9], [asd, asd], "the white spectrum")

    @staticmethod
    @cache
    def design(name: str) -> "Spectrum":
        """A published curve, by its own name (aLIGO, A+, AdV, KAGRA, ET, CE) or by its detector's."""
        wanted = _DESIGN_OF_DETECTOR.get(name.upper(), name).upper()
        for curve, table in _DESIGN_TABLES.items():
            if curve.upper() == wanted:
                frequencies, asd = np.loadtxt(Path(__file__).with_name("design") / f"{table}.txt.gz").T
                return Spectrum.from_asd(frequencies, asd, f"the {curve} design spectrum")
        raise InputError(
            f"There is no design spectrum for {name!r}. Give a table, or {', '.join(_DESIGN_TABLES)}."
        )

    @property
    def band(self) -> tuple[float, float]:
        """The lowest and highest frequencies with a usable value."""
        usable = self.frequencies[_usable(self.psd)]
        return float(usable[0]), float(usable[-1])

    def __call__(self, frequencies: ArrayLike) -> NDArray[np.float64]:
        """The PSD at `frequencies`, all of which the table must cover with positive, finite values."""
        frequencies = np.asarray(frequencies, float)
        first, last = self.frequencies[[0, -1]]
        if frequencies.min() < first or frequencies.max() > last:
            raise InputError(
                f"{self.source} covers {first:g} to {last:g} Hz, but {frequencies.min():g} to "
                f"{frequencies.max():g} Hz is needed. Narrow the band, or give a wider spectrum."
            )
        unusable = ~_usable(self.psd)
        touched = np.interp(frequencies, self.frequencies, unusable.astype(float)) > 0
        if touched.any():
            raise InputError(
                f"{self.source} is zero, negative or not finite at {frequencies[touched][0]:g} Hz, "
                "inside the band. Narrow the band, or mend the spectrum."
            )
        return np.asarray(np.interp(frequencies, self.frequencies[~unusable], self.psd[~unusable]))


def _usable(psd: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.isfinite(psd) & (psd > 0)
