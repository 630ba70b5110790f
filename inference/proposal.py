"""The collapsed route's proposal, on the probit of the unit cube, where the prior is a standard normal."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gwodds.inference.student_mixture import StudentMixture, fit_either_way
from gwodds.inference.weights import Floats, log_mean_exp, normalised

# The least shares of the prior, the scan, the fit, and the searches near and far for modes that it has lost.
# They bound the weight of anything that the fit misses, whatever the draws so far suggest.
_FLOORS = np.array([0.04, 0.04, 0.25, 0.14, 0.14])


@dataclass(frozen=True)
class Proposal:
    """A mixture of the prior and of `parts`, the first of which is the scan's."""

    parts: tuple[StudentMixture, ...]
    shares: Floats
    angles: NDArray[np.bool_]

    @classmethod
    def from_seeds(cls, rng: np.random.Generator, seeds: Floats, angles: NDArray[np.bool_]) -> "Proposal":
        scanned, _ = fit_either_way(rng, seeds, np.zeros(len(seeds)), angles, most=40)
        return cls((scanned,), np.array([0.1, 0.9]), angles)

    def refitted(
        self, rng: np.random.Generator, points: Floats, log_weights: Floats, most: int
    ) -> "Proposal":
        scanned = self.parts[0]
        fitted, patchy = fit_either_way(rng, points, log_weights, self.angles, most)
        near, far = fitted.widened(np.where(patchy, 3, 1)), scanned.crossed(fitted, patchy)
        shares = self.shares if len(self.parts) > 1 else _FLOORS + (1 - _FLOORS.sum()) * np.eye(5)[2]
        return Proposal((scanned, fitted, near, far), shares, self.angles)

    def rebalanced(self, log_parts: Floats, log_target: Floats) -> "Proposal":
        """The shares that would have given this proposal's own draws the least variance, above the floors."""
        if len(self.parts) == 1:
            return self
        ratios = np.exp(log_parts - self.combine(log_parts))
        squares, free = (
            normalised(log_target - self.combine(log_parts)) ** 2,
            np.full(5, (1 - _FLOORS.sum()) / 5),
        )
        for _ in range(12):
            free *= ratios @ (squares / ((_FLOORS + free) @ ratios) ** 2)
            free *= (1 - _FLOORS.sum()) / free.sum()
        return replace(self, shares=(self.shares + _FLOORS + free) / 2)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        from_prior, *counts = rng.multinomial(count, self.shares)
        drawn = [part.sample(rng, its_count) for part, its_count in zip(self.parts, counts, strict=True)]
        return np.vstack([rng.standard_normal((from_prior, len(self.angles))), *drawn])

    def log_parts(self, points: Floats) -> Floats:
        """Each part's log density less the prior's, [part, point], with the prior's own first."""
        log_prior = -(np.einsum("ni,ni->n", points, points) + points.shape[1] * np.log(2 * np.pi)) / 2
        return np.vstack(
            [np.zeros(len(points)), *(part.log_density(points) - log_prior for part in self.parts)]
        )

    def combine(self, log_parts: Floats) -> Floats:
        """The whole proposal's log density less the prior's."""
        return log_mean_exp(log_parts + np.log(self.shares * len(self.shares))[:, None], axis=0)
