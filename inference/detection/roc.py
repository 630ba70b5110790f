"""Detection at given false-alarm probabilities, with errors that include those of the thresholds.

Where trials tie at a threshold, as they do under a veto, a share of them is accepted, which gives the
false-alarm probability exactly. That is Neyman and Pearson's randomised test: a straight piece of ROC curve.
"""

import numpy as np

from gwodds.inference.detection.bootstrap import (
    BLOCKS,
    REPLICATES,
    Resampled,
    blocks_of,
    cross_sums,
    multipliers,
    normal_shifts,
)
from gwodds.inference.detection.tails import ROUNDING, Indices, Tail
from gwodds.inference.weights import Floats

_POINTS_PER_DECADE = 10
_KNOTS_PER_DECADE = 30
_MARGIN = 10  # how far below the smallest probability a replicate's threshold may stray


class Roc:
    """A statistic's thresholds, and their replicates, at some false-alarm probabilities.

    The trials are binned between a few hundred knots, which are levels of the statistic. Position k is the
    k-th knot from the top, and a fraction accepts that share of the bin below it.
    """

    def __init__(self, tail: Tail, false_alarms: Floats, replicates: int = REPLICATES) -> None:
        background = tail.background
        noise_trials, self.signal_trials = background.sizes[:2]
        self.false_alarms = false_alarms
        self._multipliers = multipliers(replicates)
        self._spread = np.sqrt(background.dependence(max(background.sizes)))

        decades = -np.log10(false_alarms.min(initial=1.0) / _MARGIN)
        between = np.logspace(-decades, 0, int(decades * _KNOTS_PER_DECADE))
        places = tail.level_for(np.concatenate([between, false_alarms]))
        # A level and the one before it bound a bin of ties alone.
        knots = np.unique(np.concatenate([places, np.maximum(places - 1, 0), [len(tail.levels) - 1]]))
        self._size = len(knots)
        bins = np.repeat(np.arange(self._size), np.diff(knots, prepend=-1))[tail.ranks]
        blocks, signal = blocks_of(background.sizes), slice(noise_trials, noise_trials + self.signal_trials)
        self._bins, self._blocks = bins[signal].copy(), blocks[signal].copy()

        estimate = tail.at_level(knots)
        resampled = self._multipliers @ self._cumulative(blocks, bins, BLOCKS, background.weights)
        resampled = resampled[:, 1:] / resampled[:, -1:]
        resampled *= np.exp(normal_shifts(replicates)[:, None] * estimate.bias)
        self._position = self._locate(estimate.probability[None])[0]
        self._positions = self._locate(np.maximum.accumulate(resampled, axis=1))

    def detection(self) -> Resampled:
        """The detection probability [false alarm]."""
        counts = self._cumulative(self._blocks, self._bins, BLOCKS, None)
        value = _read(counts.sum(axis=0)[None], self._position[None])[0] / self.signal_trials
        resampled = self._multipliers @ counts
        return self._widened(value, _read(resampled, self._positions) / resampled[:, -1:])

    def mean_detected(
        self, trials: Indices, labels: Indices | None = None, values: Floats | None = None
    ) -> Resampled:
        """The mean of detected * value [false alarm, label] over some signal trials.

        Args:
            trials: Which of them. There must be at least one.
            labels: A class for each of those, numbered from 0 with none empty. By default, one class.
            values: A number for each of those. By default, 1.
        """
        labels = np.zeros(len(trials), dtype=np.intp) if labels is None else labels
        shape = (BLOCKS, int(labels.max()) + 1)
        bins, blocks = self._bins[trials], self._blocks[trials]
        counts = cross_sums(blocks, labels, shape, None)
        sizes = counts.sum(axis=0)
        curves = self._cumulative(labels, bins, shape[1], values) / sizes[:, None]
        value = _read(curves, self._position[None]).T
        # To first order, moving the threshold and resampling the signals are separate effects.
        moved = _read(curves, self._positions.reshape(1, -1)).T.reshape(-1, *value.shape)
        for point, position in enumerate(self._position):
            detected = np.clip(position - bins, 0, 1)
            sums = cross_sums(blocks, labels, shape, detected if values is None else detected * values)
            moved[:, point] += self._multipliers @ (sums - counts * value[point]) / sizes
        return self._widened(value, moved)

    def detected(self, point: int) -> Floats:
        """Whether each signal trial is detected at one of the false-alarm probabilities; ties get a share."""
        return np.asarray(np.clip(self._position[point] - self._bins, 0, 1))

    def _cumulative(self, rows: Indices, bins: Indices, count: int, weights: Floats | None) -> Floats:
        """[row, position]."""
        return np.cumsum(cross_sums(rows, bins + 1, (count, self._size + 1), weights), axis=1)

    def _locate(self, probabilities: Floats) -> Floats:
        """The position [row, false alarm] at which each row of probabilities [row, knot] is reached."""
        edges, wanted = np.pad(probabilities, ((0, 0), (1, 0))), self.false_alarms * ROUNDING
        after = np.minimum([row.searchsorted(wanted) for row in edges], self._size)
        low, high = np.take_along_axis(edges, after - 1, 1), np.take_along_axis(edges, after, 1)
        share = (self.false_alarms - low) / np.maximum(high - low, 1e-300)
        return np.asarray(np.where(self.false_alarms < 1, after - 1 + np.minimum(share, 1), self._size))

    def _widened(self, value: Floats, replicates: Floats) -> Resampled:
        return Resampled(value, value + self._spread * (replicates - value))


def _read(curves: Floats, positions: Floats) -> Floats:
    """Interpolate each row of `curves` at that row of `positions`, or at its only row."""
    before = np.minimum(positions.astype(np.intp), curves.shape[1] - 2)
    low, high = np.take_along_axis(curves, before, 1), np.take_along_axis(curves, before + 1, 1)
    return np.asarray(low + (positions - before) * (high - low))


def false_alarm_grid(deepest: float) -> Floats:
    """Probabilities up to 1, evenly spaced in their logarithm, among which is every power of ten."""
    steps = int(-_POINTS_PER_DECADE * np.log10(deepest * ROUNDING))
    return np.array([10.0 ** (-step / _POINTS_PER_DECADE) for step in range(steps, -1, -1)])
