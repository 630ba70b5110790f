"""The evidence of a Gaussian-process burst in many trials: a closed form, averaged over the model's priors.

Places are the points of one lattice sequence. Each trial doubles their number until its own error is small,
so noise takes a few hundred and a signal a few thousand.
"""

import threading
from typing import Any

import numpy as np
from scipy.stats import qmc

from gwodds.inference.branches import Block
from gwodds.inference.completion import Completion
from gwodds.inference.detection.closed_form_modes import Modes, ModeTable
from gwodds.inference.detection.closed_form_priors import TermPrior
from gwodds.inference.detection.closed_form_series import Band, Series
from gwodds.inference.program import Program
from gwodds.inference.roles import Roles
from gwodds.inference.weights import Floats, log_mean_exp
from gwodds.models.network import Network

_PARTS = 8  # of the places so far; their scatter gives the error
_FEWEST_PLACES, _MOST_PLACES = 512, 2**16
# A lattice at every power of two of points, whose continued fractions have no term over 7.
_GENERATOR = 13893
_TABLE_BYTES, _SERIES_BYTES = 2**28, 2**26
_CHUNK, _CROWDED = 512, 4096  # places
# The stated error that is aimed for, against |ln B|. Noise reaches 30 less than once in 10^13 trials.
_TOLERANCE = np.array([30, 60, 1e9]), np.array([0.25, 2, 3e7])
_ERROR_PER_SCATTER = [0.2, 0.6, 3.0], [0.15, 0.3, 0.55]  # against the scatter, measured on finer lattices
_LEAST_ERROR, _LEAST_RELATIVE_ERROR = 0.01, 5e-4  # from the scale's nodes and from rounding arrival times


class ClosedForm:
    """Call it on whitened[trial, detector, bin] for each trial's ln evidence and its error."""

    def __init__(
        self, detectors: list[int], series: Series, modes: Modes, units: Floats, scales: tuple[Floats, Floats]
    ) -> None:
        self._detectors, self._series, self._modes = detectors, series, modes
        self._units, self._scales = units, scales
        self._tables: dict[range, tuple[ModeTable, Any]] = {}  # built when a trial first needs them
        self._lock = threading.Lock()

    def __call__(self, whitened: Any) -> tuple[Floats, Floats]:
        group = max(1, _SERIES_BYTES // self._series.bytes_per_trial)
        results = np.empty((2, len(whitened)))
        for first in range(0, len(whitened), group):
            overlaps = self._series.overlaps(whitened[first : first + group, self._detectors])
            results[:, first : first + group] = self._refine(overlaps)
        return results[0], results[1]

    def _refine(self, overlaps: Any) -> tuple[Floats, Floats]:
        wanted = np.ones((len(overlaps), self._series.slices), bool)
        count = min(_FEWEST_PLACES, len(self._units))
        parts = self._log_means(overlaps, wanted, range(count), min(count, _PARTS)).reshape(*wanted.shape, -1)
        scatter = _scatter(parts)
        while True:
            values, errors = log_mean_exp(parts), scatter * np.interp(scatter, *_ERROR_PER_SCATTER)
            total = np.logaddexp.reduce(values, axis=1, keepdims=True)
            errors *= min(self._series.slices, 2)  # slices of time share their places, and err alike
            tolerance = np.interp(np.abs(total), *_TOLERANCE)
            # A slice of time that is poorly resolved may hold much more than it seems to.
            possible_share = np.exp(np.minimum(values + scatter - total, 0))
            wanted &= errors * np.sqrt(possible_share) > tolerance
            if count == len(self._units) or not wanted.any():
                break
            merged = log_mean_exp(parts[wanted].reshape(-1, _PARTS // 2, 2))
            new = self._log_means(overlaps, wanted, range(count, 2 * count), _PARTS // 2)
            parts[wanted], count = np.hstack([merged, new]), 2 * count
            # Eight parts can agree by luck, so the last scatter, which should have halved, counts too.
            scatter[wanted] = np.maximum(_scatter(parts[wanted]), scatter[wanted] / 2.5)
        error = np.linalg.norm(np.exp(values - total) * errors, axis=1)
        return total[:, 0], np.hypot(error, _LEAST_ERROR + _LEAST_RELATIVE_ERROR * np.abs(total[:, 0]))

    def _log_means(self, overlaps: Any, wanted: Any, places: range, parts: int) -> Floats:
        """The log of the mean B in equal parts of `places`, [wanted slice of a trial, part]."""
        trials, slices = np.nonzero(wanted)
        count, copies, series = len(trials), self._modes.copies, self._series
        # Every product has a fixed shape, so that rounding does not depend on the batch. Few trials go far.
        width = 32 if places.start < _CROWDED else 8
        padded = np.minimum(np.arange(-(-count // width) * width), count - 1).reshape(-1, width)
        rows = overlaps.reshape(-1, 2 * overlaps.shape[-1] // copies)
        sample = len(self._detectors) * copies  # rows
        starts = (trials * series.length + slices * series.stride) * sample
        within = copies * np.arange(len(self._detectors))

        size = min(len(places) // parts, _CHUNK)
        sums = np.empty((len(padded), width, len(places) // size))
        for index in range(sums.shape[-1]):
            chunk = places[index * size : (index + 1) * size]
            table, log_weights = self._table(chunk)
            reads = np.tile(series.samples[chunk.start : chunk.stop] * sample, width)
            reads = reads + np.arange(copies)[:, None, None]
            for columns, log_sums in zip(padded, sums, strict=True):
                read = rows.take(reads + (starts[columns, None] + within).ravel(), axis=0)
                log_sums[:, index] = table.log_sum(
                    read.reshape(copies, size, width, -1), log_weights.take(slices[columns], axis=1)
                )
        return log_mean_exp(sums.reshape(padded.size, parts, -1)[:count]) - np.log(size)

    def _table(self, chunk: range) -> tuple[ModeTable, Any]:
        with self._lock:
            if chunk not in self._tables:
                places = slice(chunk.start, chunk.stop)
                table = self._modes.table(self._units[places], *self._scales)
                self._tables[chunk] = table, self._series.log_time_weights(places).astype(np.float32)
            return self._tables[chunk]


def _lattice(count: int, dimension: int) -> Floats:
    """An extensible Korobov lattice. On the sky it needs half as many points as a Kronecker sequence."""
    generators = [pow(_GENERATOR, axis, _MOST_PLACES) for axis in range(dimension)]
    start = np.random.default_rng(0).random(dimension)
    return np.asarray((start + qmc.Halton(1, scramble=False).random(count) * generators) % 1)


def _scatter(parts: Floats) -> Floats:
    """Of the parts' logs. One that lies wholly outside the time prior counts as a little below the rest."""
    lowest = np.where(np.isfinite(parts), parts, np.inf).min(axis=-1, keepdims=True)
    return np.asarray(np.maximum(parts, np.nan_to_num(lowest, posinf=0) - 1 * np.isinf(parts)).std(axis=-1))


def closed_form(
    program: Program, network: Network, block: Block, centre: Floats, roles: tuple[Roles, ...]
) -> ClosedForm | None:
    """None unless the block is one term, with fixed waves and Gaussian amplitudes, whose tables fit."""
    if len(roles) != 1 or not (role := roles[0]).gaussian or role.slow:
        return None
    detectors = list(program.terms[role.term].detectors)
    (basis,) = program.of_terms("basis", [role.term], list(centre), network)
    waves = np.asarray(basis) * network.whitening[detectors, None]
    if not 0 < (norm := float(np.linalg.norm(waves, axis=-1).max())) < np.inf:
        return None
    band = Band.of(waves / norm, network.frequencies)

    prior = TermPrior(program, network, role.term, block.columns, centre)
    others = [column for column in block.columns if column not in role.gaussian]
    scale = next(filter(prior.only_scales, others), None)
    shifts = prior.shifts(role.time) if role.time is not None and prior.only_shifts(role.time) else None
    if shifts and np.ptp(shifts[0]) < 2 * band.slice_length:
        shifts = None
    placing = [column for column in others if column != scale and not (shifts and column == role.time)]

    def places(count: int) -> Floats:
        units = np.tile(centre, (count, 1))
        units[:, placing] = _lattice(count, len(placing))
        return units

    probes = places(_FEWEST_PLACES)
    modes = Modes.of(Completion(program, roles, network), band.waves, norm, probes)
    powers, projections = modes.at(probes)
    scales = prior.variances(scale, np.tile(powers[powers.sum(axis=1).argmax()], modes.copies))
    each = 4 * (projections[0].size + len(scales[0]) * (powers.shape[1] + 1))
    count = min(2 ** int(np.log2(_TABLE_BYTES / each)), _MOST_PLACES)
    units = places(count if placing or shifts else 1)
    series = Series(band, prior.at(units).arrival, shifts)
    if count < _FEWEST_PLACES or series.bytes_of_tables > _TABLE_BYTES:
        return None
    return ClosedForm(detectors, series, modes, units, scales)
