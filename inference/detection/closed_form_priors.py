"""The priors that the closed form averages cheaply: an overall scale, and a time that moves every arrival."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import eigh_tridiagonal
from scipy.special import ndtr

from gwodds.inference.finite import settings_of
from gwodds.inference.program import Program
from gwodds.inference.weights import Floats
from gwodds.models.network import Network

_EDGES = ndtr(np.linspace(-6, 6, 2049))  # cells of the unit interval that reach far into a prior's tails
_PROBES = 32
_NODE_SPACING = 2.2  # at most, in standard deviations of a measurement of the scale


@dataclass(frozen=True, eq=False)
class TermPrior:
    """One term's coefficients and arrivals over the block's `columns`."""

    program: Program
    network: Network
    term: int
    columns: tuple[int, ...]
    centre: Floats

    def at(self, units: Floats) -> Any:
        return self.program.describe(units, self.network).terms[self.term]

    def along(self, column: int, coordinates: Any) -> Any:
        units = np.tile(self._probes[0], (len(coordinates), 1))
        units[:, column] = coordinates
        return self.at(units)

    @property
    def _probes(self) -> Floats:
        units = np.tile(self.centre, (_PROBES, 1))
        units[:, self.columns] = np.random.default_rng(0).uniform(0.001, 0.999, (_PROBES, len(self.columns)))
        return units

    def _acts_alone(self, column: int, effect: Callable[[Any, Any], tuple[Any, Any]]) -> bool:
        """Whether moving `column` from the middle has the `effect` that it has at the first probe."""
        middle = self._probes
        middle[:, column] = 0.5
        varied, fixed = self.at(self._probes), self.at(middle)
        gain, shift = effect(*(self.along(column, units[:, column]) for units in (self._probes, middle)))
        miss = np.abs(varied.coefficient - gain[:, None, None] * fixed.coefficient).max(axis=(1, 2))
        # The tolerances allow for the turning of the Earth.
        return bool(
            np.all(miss <= 2e-3 * np.abs(varied.coefficient).max(axis=(1, 2)))
            and np.allclose(varied.arrival, fixed.arrival + shift[:, None], rtol=0, atol=1e-5)
            and np.array_equal(varied.present, fixed.present)
        )

    def only_scales(self, column: int) -> bool:
        return self._acts_alone(column, lambda varied, middle: (_gain(varied, middle), np.zeros(_PROBES)))

    def only_shifts(self, column: int) -> bool:
        return self._acts_alone(column, lambda varied, middle: (np.ones(_PROBES), _shift(varied, middle)))

    def shifts(self, column: int) -> tuple[Floats, Floats]:
        """What the time in `column` adds to the arrivals, rising, and its cumulative probability there."""
        return _shift(self.along(column, _EDGES), self.along(column, [0.5])), _EDGES

    def variances(self, column: int | None, powers: Floats) -> tuple[Floats, Floats]:
        """Nodes and weights for the squared scale in `column`, relative to its median.

        `powers` are the expected squared SNRs, at the median, of the loudest place's real modes.
        """
        if column is None:
            return np.ones(1), np.ones(1)
        finite = settings_of(self.program, self.network, self.centre, [column])
        units = finite[0][:, column] if finite else (_EDGES[1:] + _EDGES[:-1]) / 2
        variances = _gain(self.along(column, units), self.along(column, [0.5])) ** 2
        if finite:
            return variances, finite[1]
        # Nodes are placed in the Fisher metric, so none is spent on scales that the data cannot tell apart.
        order = np.argsort(variances)
        variances = np.maximum(variances[order], 1e-300)
        speed = np.linalg.norm(1 - 1 / (1 + np.outer(variances, powers)), axis=1) / np.sqrt(2)
        length = np.cumsum((speed + 1e-9) * np.gradient(np.log(variances)))
        count = int(np.pi / 2 * np.ptp(length) / _NODE_SPACING) + 4
        nodes, weights = gauss_rule(length, np.diff(_EDGES)[order], count)
        return np.interp(nodes, length, variances), weights


def gauss_rule(points: Floats, masses: Floats, count: int) -> tuple[Floats, Floats]:
    """The Gaussian quadrature of a distribution, by Lanczos's method (Golub and Welsch, 1969)."""
    vectors = np.sqrt(masses / masses.sum())[None]
    for _ in range(count - 1):
        new = points * vectors[-1]
        for _ in range(2):
            new -= (vectors @ new) @ vectors
        vectors = np.vstack([vectors, new / np.linalg.norm(new)])
    nodes, modes = eigh_tridiagonal(vectors**2 @ points, (vectors[1:] * vectors[:-1]) @ points)
    return nodes, modes[0] ** 2


def _gain(varied: Any, middle: Any) -> Floats:
    reference = middle.coefficient[0].ravel()
    with np.errstate(invalid="ignore"):
        products = varied.coefficient.reshape(-1, len(reference)) @ reference.conj()
        return np.asarray(products.real / np.vdot(reference, reference).real)


def _shift(varied: Any, middle: Any) -> Floats:
    return np.asarray(varied.arrival[:, 0] - middle.arrival[0, 0])
