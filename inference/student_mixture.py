"""Mixtures of multivariate Student-t densities, fitted to weighted points, for use as proposals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gwodds.inference.weights import Floats, resample

DEGREES_OF_FREEDOM = 7
_POINTS_PER_COMPONENT = 64
_STEPS = 8
_PATCHY_EMPHASIS = 6


@dataclass(frozen=True)
class StudentMixture:
    shares: Floats  # [component]
    means: Floats  # [component, dimension]
    scales: Floats  # [component, dimension, dimension]

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        component = rng.choice(len(self.shares), count, p=self.shares)
        steps = np.einsum(
            "nij,nj->ni", self.factors[component], rng.standard_normal((count, self.means.shape[1]))
        )
        stretch = np.sqrt(DEGREES_OF_FREEDOM / rng.chisquare(DEGREES_OF_FREEDOM, (count, 1)))
        return np.asarray(self.means[component] + stretch * steps)

    def log_density(self, points: Floats) -> Floats:
        dimension, degrees = points.shape[1], DEGREES_OF_FREEDOM
        power, tallest = (degrees + dimension) / 2, self._log_heights.max()
        constant = math.lgamma(power) - math.lgamma(degrees / 2) - dimension / 2 * math.log(degrees * np.pi)
        forms, heights, sums = self._forms(self._centre) / degrees, np.exp(self._log_heights - tallest), []
        forms[:, 0] += 1
        terms = monomials(points - self._centre)
        for first in range(0, len(points), 256):  # small pieces stay in the cache
            tails = forms @ terms[:, first : first + 256]
            np.reciprocal(np.maximum(tails, 1, out=tails), out=tails)
            sums.append(heights @ _raised(tails, degrees + dimension))
        return np.asarray(np.log(np.concatenate(sums) + 1e-300) + tallest + constant)

    def widened(self, factors: NDArray[Any]) -> "StudentMixture":
        return replace(self, scales=self.scales * np.outer(factors, factors))

    def crossed(self, other: "StudentMixture", own: NDArray[np.bool_]) -> "StudentMixture":
        """These components in their `own` coordinates, times one that spans `other` in the rest."""
        offsets = other.means - other._centre
        scale = np.tensordot(other.shares, other.scales, 1) + (offsets.T * other.shares) @ offsets
        scales = self.scales * np.outer(own, own) + scale * np.outer(~own, ~own)
        return StudentMixture(self.shares, np.where(own, self.means, other._centre), scales)

    @cached_property
    def factors(self) -> Floats:
        return np.asarray(np.linalg.cholesky(self.scales), float)

    @cached_property
    def _centre(self) -> Floats:
        return np.asarray(self.shares @ self.means)

    @cached_property
    def _log_heights(self) -> Floats:
        return np.asarray(
            np.log(self.shares) - np.log(np.diagonal(self.factors, axis1=1, axis2=2)).sum(axis=1)
        )

    @cached_property
    def _inverse_factors(self) -> Floats:
        return np.asarray(np.linalg.inv(self.factors), float)

    def _forms(self, origin: Floats) -> Floats:
        """The matrix that takes points' monomials about `origin` to their squared Mahalanobis distances."""
        inverse = self._inverse_factors
        whiten = np.concatenate([inverse @ (origin - self.means)[..., None], inverse], axis=2)
        rows, columns = _pairs(whiten.shape[2])
        return np.asarray(
            (whiten.swapaxes(1, 2) @ whiten)[:, rows, columns] * np.where(rows == columns, 1, 2)
        )


def _raised(values: Floats, halves: int) -> Floats:
    """To the power ``halves / 2``, by squaring, which is several times as fast as a logarithm."""
    result = values.copy()
    for bit in f"{halves // 2:b}"[1:]:
        result *= result
        if bit == "1":
            result *= values
    return result * np.sqrt(values) if halves % 2 else result


def blend(mixtures: Sequence[StudentMixture], shares: Sequence[float]) -> StudentMixture:
    return StudentMixture(
        np.concatenate([share * mixture.shares for mixture, share in zip(mixtures, shares, strict=True)]),
        np.concatenate([mixture.means for mixture in mixtures]),
        np.concatenate([mixture.scales for mixture in mixtures]),
    )


def fit_mixture(
    rng: np.random.Generator,
    points: Floats,
    log_weights: Floats,
    patchy: NDArray[np.bool_],
    most: int = 64,
) -> StudentMixture:
    """Fit by Gaussian expectation-maximisation, with as many components as the effective size supports.

    `patchy` marks the coordinates in which modes are expected, and `most` caps the components.
    """
    dimension = points.shape[1]
    chosen, counts = np.unique(resample(rng, log_weights, _POINTS_PER_COMPONENT * most), return_counts=True)
    weights = counts / counts.sum()
    origin = weights @ points[chosen]
    centred = points[chosen] - origin
    spread, terms = weights @ centred**2 + 1e-18, monomials(centred)

    count = int(np.clip(1 / np.sum(weights**2) / (dimension + 4), 1, most))
    scaled = centred * np.where(patchy, _PATCHY_EMPHASIS, 1) / np.sqrt(spread)
    membership = _split(rng, scaled, np.sqrt(weights), count)
    for step in range(_STEPS):
        shares, means, scales = _moments(membership[membership @ weights > 1e-4], weights, terms, spread)
        mixture = StudentMixture(shares, means + origin, scales)
        if step + 1 < _STEPS:
            heights = mixture._log_heights[:, None] - mixture._forms(origin) @ terms / 2
            membership = np.exp(np.maximum(heights - heights.max(axis=0), -60))
            membership /= membership.sum(axis=0)
    # A minor mode's share is poorly known, and too small a one costs far more than too large.
    return replace(mixture, shares=shares**0.6 / np.sum(shares**0.6))


def fit_either_way(
    rng: np.random.Generator,
    points: Floats,
    log_weights: Floats,
    patchy: NDArray[np.bool_],
    most: int = 64,
) -> tuple[StudentMixture, NDArray[np.bool_]]:
    """The better fit, and its `patchy`: a signal's modes lie in those coordinates, noise's in the rest."""
    options = [patchy, ~patchy] if patchy.any() and not patchy.all() else [patchy]
    fits = [(fit_mixture(rng, points, log_weights, option, most), option) for option in options]
    trial = points[resample(rng, log_weights, 512)]
    return max(fits, key=lambda fit: fit[0].log_density(trial).mean())


def _moments(
    membership: Floats, weights: Floats, terms: Floats, spread: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each component's share, mean and covariance, shrunk to the others' as far as chance allows."""
    dimension = len(spread)
    rows, columns = _pairs(dimension + 1)
    moments = np.empty((len(membership), dimension + 1, dimension + 1))
    moments[:, rows, columns] = moments[:, columns, rows] = membership @ (terms * weights).T
    shares = moments[:, 0, 0]
    means = moments[:, 0, 1:] / shares[:, None]
    scatter = moments[:, 1:, 1:] / shares[:, None, None] - means[:, :, None] * means[:, None, :]
    support = (shares**2 / (membership**2 @ weights**2))[:, None]  # effective points
    trust = support[:, 0] / support.sum()

    def shrunk(values: Floats, noise: Floats) -> Floats:
        offsets = values - (centre := trust @ values)
        real = np.maximum(trust @ (offsets**2 - noise), 0)
        return np.asarray(centre + offsets * real / (real + noise + 1e-300))

    variances = np.maximum(np.diagonal(scatter, axis1=1, axis2=2), 1e-10 * spread)
    correlations = (scatter / np.sqrt(variances[:, :, None] * variances[:, None, :])).reshape(len(shares), -1)
    variances = variances + np.exp(trust @ np.log(variances)) / (2 * support)  # none may collapse on a point
    deviations = np.exp(shrunk(np.log(variances), 2 / support) / 2)
    correlations = shrunk(correlations, ((1 - correlations**2) ** 2 + 1 / support) / support)
    correlations[:, :: dimension + 1] = 1
    sizes, axes = np.linalg.eigh(correlations.reshape(scatter.shape))
    axes *= deviations[:, :, None] * np.sqrt(np.maximum(sizes, 1 / support))[:, None, :]
    return shares / shares.sum(), shrunk(means, variances / support), axes @ axes.swapaxes(1, 2)


@cache
def _pairs(count: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    return np.triu_indices(count)


def monomials(points: Floats) -> Floats:
    """1, each coordinate, and each product of two, as [monomial, point]."""
    extended = np.ones((points.shape[1] + 1, len(points)))
    extended[1:] = points.T
    rows, columns = _pairs(len(extended))
    return np.asarray(extended[rows] * extended[columns])


def _split(rng: np.random.Generator, points: Floats, weights: Floats, count: int) -> Floats:
    """A first assignment of points to components, [component, point], by k-means++ seeding."""
    lengths = np.sum(points**2, axis=1)
    nearest, owner = np.full(len(points), 1e12), np.zeros(len(points), int)
    for component in range(count):
        chance = np.cumsum(weights * nearest)
        centre = np.searchsorted(chance, rng.random() * chance[-1])
        distance = np.abs(lengths + lengths[centre] - 2 * points @ points[centre])
        owner[distance < nearest] = component
        nearest = np.minimum(nearest, distance)
    return np.asarray(owner == np.arange(count)[:, None], float)
