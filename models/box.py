"""A box in time and frequency, and the waveforms that span it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gwodds.models.errors import InputError
from gwodds.models.network import check_band

MAX_PIXELS = 4096


@dataclass(frozen=True)
class Box:
    """From `f_min` to `f_max` in Hz, for `duration` seconds about time zero.

    It holds a whole number of pixels, each ``1 / duration`` wide, centred on the middle of the band.
    """

    f_min: float
    f_max: float
    duration: float

    def __post_init__(self) -> None:
        check_band(self.f_min, self.f_max)
        if not 0.5 < (area := (self.f_max - self.f_min) * self.duration) <= MAX_PIXELS:
            raise InputError(
                f"A box needs a bandwidth times duration from 1 to {MAX_PIXELS}, but {self.f_min:g} to "
                f"{self.f_max:g} Hz for {self.duration:g} s gives {area:g}."
            )

    @property
    def centres(self) -> NDArray[np.float64]:
        """The pixels' frequencies, in Hz. A pixel has a complex amplitude, so it is two real samples."""
        count = round((self.f_max - self.f_min) * self.duration)
        return (self.f_min + self.f_max) / 2 + (np.arange(count) - (count - 1) / 2) / self.duration

    def waves(self, frequencies: ArrayLike) -> NDArray[np.float64]:
        """Orthogonal waveforms [pixel, frequency], each with unit integral of h(t)^2.

        They are Gaussians, made orthogonal symmetrically, so the box's edges are soft and do not ring.
        """
        centres = self.centres * self.duration
        gaussians = np.exp(-np.pi * np.subtract.outer(centres, np.asarray(frequencies) * self.duration) ** 2)
        values, vectors = np.linalg.eigh(np.exp(-np.pi / 2 * np.subtract.outer(centres, centres) ** 2))
        return np.asarray((vectors / np.sqrt(values)) @ vectors.T @ gaussians) * math.sqrt(
            self.duration / math.sqrt(2)
        )
