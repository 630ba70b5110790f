"""Time slides on a ring, made by joining the times at which two or more detectors are observing."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from gwodds.inference.weights import Floats

CELL = 1 / 16  # seconds
_SHORTEST_SLIDE = 0.2  # seconds: well over a signal's delay between detectors


@dataclass(frozen=True, eq=False)
class Ring:
    """`live` [detector, cell] says who is observing, from time 0. Slide 0 is the data as they were taken."""

    live: Any
    wanted: int  # slides

    @cached_property
    def _cells(self) -> Any:
        return np.flatnonzero(self.live.sum(axis=0) >= 2)

    @property
    def length(self) -> float:
        return len(self._cells) * CELL

    @cached_property
    def shifts(self) -> Floats:
        """[slide, detector], in seconds. With a prime number of places, no pair has one lag twice."""
        detectors = len(self.live)
        room = math.floor(self.length / _SHORTEST_SLIDE)
        places = next(filter(_is_prime, count(max(self.wanted + 1, detectors))))
        if places > room:
            places = next(filter(_is_prime, range(room, detectors - 1, -1)), 1)
        slides = np.arange(min(self.wanted + 1, places))
        return np.asarray(np.outer(slides, np.arange(detectors)) % places * (self.length / places))

    @cached_property
    def livetimes(self) -> Floats:
        """Each slide's seconds with two or more detectors."""
        live, steps = self.live[:, self._cells], np.rint(self.shifts / CELL).astype(int)
        counts = (sum(map(np.roll, live, -row, strict=True)) for row in steps)
        return np.array([CELL * np.count_nonzero(observing >= 2) for observing in counts])

    def is_live(self, detector: int, times: Floats) -> Any:
        """Whether the detector is observing, and not alone."""
        shared = np.pad(self.live[detector] & (self.live.sum(axis=0) >= 2), 1)
        return shared[np.clip(np.floor(times / CELL).astype(int) + 1, 0, len(shared) - 1)]

    def place(self, times: Floats) -> Floats:
        """Seconds round the ring, of times that are on it."""
        cell = (times / CELL).astype(int)
        skipped = np.cumsum(self.live.sum(axis=0) < 2)
        return np.asarray(times - CELL * skipped[cell])

    def time(self, places: Floats) -> Floats:
        places = places % self.length
        cell = np.minimum((places / CELL).astype(int), len(self._cells) - 1)
        return np.asarray(places + CELL * (self._cells[cell] - cell))


def _is_prime(number: int) -> bool:
    return number > 1 and all(number % factor for factor in range(2, math.isqrt(number) + 1))
