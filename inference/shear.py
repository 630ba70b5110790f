"""Straighten a thin, curved posterior, so that a few Student-t components can cover it.

Each narrow coordinate has a quadratic function of the wider ones taken from it. That keeps volume.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from gwodds.inference.student_mixture import StudentMixture, monomials
from gwodds.inference.weights import Floats, resample

_POINTS = 2048
_RIDGES = np.geomspace(1e-7, 1, 8)
_WORTHWHILE = 0.7  # of a coordinate's variance, at most, left by the fit


class _Step(NamedTuple):
    target: int
    sources: list[int]
    centre: Floats
    spread: Floats
    coefficients: Floats

    def features(self, points: Floats) -> Floats:
        # In the unit cube, where a spin's part along the orbit is exactly a product of two coordinates.
        return monomials(np.clip((ndtr(points[:, self.sources]) - self.centre) / self.spread, -8, 8))

    def shift(self, points: Floats) -> Floats:
        return np.asarray(self.coefficients @ self.features(points))


@dataclass(frozen=True)
class Shear:
    steps: tuple[_Step, ...] = ()

    def straighten(self, points: Floats) -> Floats:
        straight = points.copy() if self.steps else points
        for step in self.steps:
            straight[:, step.target] -= step.shift(points)
        return straight

    def bend(self, straight: Floats) -> Floats:
        points = straight.copy()
        for step in self.steps:
            points[:, step.target] += step.shift(points)
        return points


class Bent(NamedTuple):
    """A mixture that lives in a shear's straight coordinates."""

    mixture: StudentMixture
    shear: Shear

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return self.shear.bend(self.mixture.sample(rng, count))


def fit_shear(
    rng: np.random.Generator, points: Floats, log_weights: Floats, smooth: NDArray[np.bool_]
) -> Shear:
    """Among the `smooth` coordinates, by ridge regression with generalised cross-validation."""
    if smooth.sum() < 2:
        return Shear()
    chosen, counts = np.unique(resample(rng, log_weights, _POINTS), return_counts=True)
    points, weights = points[chosen], counts / counts.sum()
    size, roots = 1 / (weights @ weights), np.sqrt(weights)

    def moments(values: Floats) -> tuple[Any, Any]:
        return weights @ values, np.sqrt(weights @ (values - weights @ values) ** 2) + 1e-12

    (means, deviations), (centres, spreads) = moments(points), moments(ndtr(points))
    order = [int(column) for column in np.argsort(-deviations) if smooth[column]]
    steps = []
    for place, target in list(enumerate(order))[1:]:
        step = _Step(target, order[:place], centres[order[:place]], spreads[order[:place]], np.empty(0))
        design, wanted = step.features(points) * roots, (points[:, target] - means[target]) * roots
        values, axes = np.linalg.eigh(design @ design.T)
        gains = 1 / (np.maximum(values, 0) + _RIDGES[:, None])
        fits = (gains * (axes.T @ (design @ wanted))) @ axes.T
        used = np.minimum(gains @ np.maximum(values, 0) / size, 0.99)
        errors = np.sum((fits @ design - wanted) ** 2, axis=1) / (1 - used) ** 2
        if errors.min() < _WORTHWHILE * deviations[target] ** 2:
            steps.append(step._replace(coefficients=fits[np.argmin(errors)]))
    return Shear(tuple(steps))
