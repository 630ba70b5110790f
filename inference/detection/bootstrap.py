"""Errors by resampling blocks of trials, at a cost that does not grow with the number of trials.

Every estimate gives the blocks the same random multipliers (Rubin's Bayesian bootstrap), so replicates of
different statistics are paired, and so is any difference or ratio of them.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from gwodds.inference.detection.tails import Indices
from gwodds.inference.weights import Floats

BLOCKS = 256
REPLICATES = 300  # enough for a standard error
BAND_REPLICATES = 2000  # enough for a 99% point


class Resampled(NamedTuple):
    value: Floats
    replicates: Floats  # [replicate, ...]

    @property
    def error(self) -> Floats:
        return np.asarray(self.replicates.std(axis=0))

    def minus(self, other: "Resampled") -> "Resampled":
        return Resampled(self.value - other.value, self.replicates - other.replicates)

    def over(self, other: "Resampled") -> "Resampled":
        """The ratio, to first order, so that a small denominator in one replicate does no harm."""
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = self.value / other.value
            return Resampled(ratio, ratio + (self.replicates - ratio * other.replicates) / other.value)


def blocks_of(sizes: Sequence[int]) -> Indices:
    """Each pooled trial's block. Trial i of every group is in the same one: they may share their noise."""
    return np.concatenate([np.arange(size) % BLOCKS for size in sizes])


def multipliers(replicates: int) -> Floats:
    """[replicate, block], of mean 1 and variance 1."""
    return _draws()[0][:replicates]


def normal_shifts(replicates: int) -> Floats:
    """[replicate], for a systematic error that all estimates share."""
    return _draws()[1][:replicates]


@cache
def _draws() -> tuple[Floats, Floats]:
    rng = np.random.default_rng(0)
    return rng.exponential(size=(BAND_REPLICATES, BLOCKS)), rng.normal(size=BAND_REPLICATES)


def cross_sums(rows: Indices, columns: Indices, shape: tuple[int, int], weights: Floats | None) -> Floats:
    """The sum of the weights in each cell of a table."""
    sums = np.bincount(rows * shape[1] + columns, weights, shape[0] * shape[1])
    return sums.reshape(shape).astype(np.float64)


def floored(error: Floats | float, trials: Floats | float) -> Floats:
    """The error of a share of trials. Resampling finds none where all of them agree, though a few may not."""
    return np.asarray(np.hypot(error, np.sqrt(2) / np.maximum(trials, 2)))


def simultaneous_margins(curves: Sequence[Resampled], trials: float, level: float) -> list[Floats]:
    """Half-widths of bands that hold every point of all the curves at once, with probability `level`."""
    errors = [floored(curve.error, trials) for curve in curves]
    worst = np.zeros(len(curves[0].replicates))
    for curve, error in zip(curves, errors, strict=True):
        deviations = np.abs(curve.replicates - curve.replicates.mean(axis=0))
        worst = np.maximum(worst, np.max(deviations / error, axis=1, initial=0))
    # Where the floor sets the errors, resampling says too little; no band is narrower than a single point's.
    factor = max(float(np.quantile(worst, level)), float(ndtri((1 + level) / 2)))
    return [factor * error for error in errors]
