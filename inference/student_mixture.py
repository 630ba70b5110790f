"""Mixtures of multivariate Student-t densities, fitted to weighted points, for use as proposals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from gwodds.inference.weights import Floats, effective_size, log_mean_exp, normalised, resample

DEGREES_OF_FREEDOM = 7
_MOST_COMPONENTS = 64
_MOST_POINTS = 6000
K = dict(div=0.7, pc=0.5, pool=0, infl=1, steps=30, enough=15, first=8, stay=2.5, warm=1, ws=1, flat=1)


@dataclass(frozen=True)
class StudentMixture:
    shares: Floats  # [component]
    means: Floats  # [component, dimension]
    scales: Floats  # [component, dimension, dimension]

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        component = rng.choice(len(self.shares), count, p=self.shares)
        normal = rng.standard_normal((count, self.means.shape[1]))
        stretch = np.sqrt(DEGREES_OF_FREEDOM / rng.chisquare(DEGREES_OF_FREEDOM, (count, 1)))
        return np.asarray(
            self.means[component] + stretch * np.einsum("nij,nj->ni", self.factors[component], normal)
        )

    def log_density(self, points: Floats) -> Floats:
        dimension, degrees = points.shape[1], DEGREES_OF_FREEDOM
        constant = (
            gammaln((degrees + dimension) / 2)
            - gammaln(degrees / 2)
            - dimension / 2 * np.log(degrees * np.pi)
        )
        parts = []
        for chunk in np.array_split(points, -(-len(points) // 4096)):
            tails = (
                (degrees + dimension)
                / 2
                * np.log1p(self._distances(_monomials(chunk - self._origin)) / degrees)
            )
            parts.append(log_mean_exp(self._log_heights - tails, axis=0))
        return np.asarray(np.concatenate(parts) + constant + np.log(len(self.shares)))

    @cached_property
    def factors(self) -> Floats:
        return np.linalg.cholesky(self.scales).astype(np.float64)

    @cached_property
    def _origin(self) -> Floats:
        return self.shares @ self.means

    @cached_property
    def _log_heights(self) -> Floats:
        return np.asarray(
            np.log(self.shares) - np.log(np.diagonal(self.factors, axis1=1, axis2=2)).sum(axis=1)
        )[:, None]

    def _distances(self, monomials: Floats, origin: Floats | None = None) -> Floats:
        """Squared Mahalanobis distances [component, point], as one matrix product."""
        inverse = np.linalg.inv(self.factors)
        offset = self.means - (self._origin if origin is None else origin)
        whiten = np.concatenate([-inverse @ offset[..., None], inverse], axis=2)
        form = whiten.swapaxes(1, 2) @ whiten
        rows, columns = np.triu_indices(form.shape[1])
        return np.asarray(
            np.maximum((form[:, rows, columns] * np.where(rows == columns, 1, 2)) @ monomials, 0)
        )


def fit_mixture(
    rng: np.random.Generator, points: Floats, log_weights: Floats, steps: int = 12
) -> StudentMixture:
    """Fit by Gaussian expectation-maximisation, with as many components as the effective size supports."""
    dimension, size = points.shape[1], effective_size(log_weights)
    chosen, counts = np.unique(resample(rng, log_weights, _MOST_POINTS), return_counts=True)
    points, weights = points[chosen], counts / _MOST_POINTS
    size = min(size, 1 / np.sum(weights**2))
    origin = weights @ points
    centred = points - origin
    spread = (centred.T * weights) @ centred + 1e-18 * np.eye(dimension)
    monomials = _monomials(centred)
    rows, columns = np.triu_indices(dimension + 1)

    count = int(np.clip(size / (K["div"] * (3 * dimension + 8)), 1, _MOST_COMPONENTS))
    membership = _split(rng, centred / np.sqrt(np.diag(spread)), weights, count)
    for _ in range(K["steps"]):
        membership = membership[membership @ weights > 1e-4]
        moments = np.empty((len(membership), dimension + 1, dimension + 1))
        moments[:, rows, columns] = moments[:, columns, rows] = (membership * weights) @ monomials.T
        shares = moments[:, 0, 0]
        means = moments[:, 0, 1:] / shares[:, None]
        scatter = moments[:, 1:, 1:] / shares[:, None, None] - means[:, :, None] * means[:, None, :]
        # A component that rests on few points borrows the typical width, so that it cannot collapse on them.
        support = (shares**2 / (membership @ weights**2))[:, None, None]
        variances = np.maximum(np.diagonal(scatter, axis1=1, axis2=2), 1e-8 * np.diag(spread))
        typical = np.diag(np.exp(normalised(np.log(support[:, 0, 0])) @ np.log(variances)))
        if K["pool"]:
            corr = np.einsum(
                "k,kij->ij",
                normalised(np.log(support[:, 0, 0])),
                scatter / np.sqrt(variances[:, :, None] * variances[:, None, :]),
            )
            typical = (
                np.sqrt(np.diag(typical))[:, None]
                * (0.9 * corr + 0.1 * np.eye(dimension))
                * np.sqrt(np.diag(typical))
            )
        scales = scatter + K["pc"] * typical / support + 1e-12 * np.diag(np.diag(spread))
        mixture = StudentMixture(shares / shares.sum(), means + origin, scales)
        heights = mixture._log_heights - mixture._distances(monomials, origin) / 2
        membership = np.exp(np.maximum(heights - heights.max(axis=0), -60))
        membership /= membership.sum(axis=0)
    return StudentMixture(
        mixture.shares ** K["flat"] / np.sum(mixture.shares ** K["flat"]),
        mixture.means,
        mixture.scales * K["infl"],
    )


def _monomials(points: Floats) -> Floats:
    """1, each coordinate, and each product of two, as [monomial, point]."""
    extended = np.vstack([np.ones(len(points)), points.T])
    rows, columns = np.triu_indices(len(extended))
    return np.asarray(extended[rows] * extended[columns])


def _split(rng: np.random.Generator, points: Floats, weights: Floats, count: int) -> Floats:
    """A first assignment of points to components, [component, point], by k-means++ seeding."""
    distances: list[Floats] = []
    nearest = np.full(len(points), 1e6)
    for _ in range(count):
        chance = np.cumsum(weights * nearest)
        centre = points[np.searchsorted(chance, rng.random() * chance[-1])]
        distances.append(np.einsum("ni,ni->n", points - centre, points - centre))
        nearest = np.minimum(nearest, distances[-1])
    return np.asarray(np.argmin(distances, axis=0) == np.arange(count)[:, None], float)
