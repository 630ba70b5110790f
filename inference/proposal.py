"""The collapsed route's proposal, on the probit of the unit cube, where the prior is a standard normal."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gwodds.inference.shear import Bent, Shear, fit_shear
from gwodds.inference.student_mixture import fit_either_way
from gwodds.inference.weights import Floats, log_mean_exp, normalised

# The least shares of the prior, the scan, the fit, and the searches near and far for modes that it has lost.
# They bound the weight of anything that the fit misses, whatever the draws so far suggest.
_FLOORS = np.array([0.04, 0.04, 0.25, 0.14, 0.14])


@dataclass(frozen=True)
class Proposal:
    """A mixture of the prior and of `parts`, the first of which is the scan's."""

    parts: tuple[Bent, ...]
    shares: Floats
    angles: NDArray[np.bool_]
    curved: NDArray[np.bool_]  # the coordinates to straighten

    @classmethod
    def from_seeds(
        cls, rng: np.random.Generator, seeds: Floats, angles: NDArray[np.bool_], curved: NDArray[np.bool_]
    ) -> "Proposal":
        shear = fit_shear(rng, seeds, np.zeros(len(seeds)), curved)
        scanned, _ = fit_either_way(rng, shear.straighten(seeds), np.zeros(len(seeds)), angles, most=40)
        return cls((Bent(scanned, shear),), np.array([0.1, 0.9]), angles, curved)

    def refitted(
        self, rng: np.random.Generator, points: Floats, log_weights: Floats, most: int
    ) -> "Proposal":
        scanned, shear = self.parts[0], fit_shear(rng, points, log_weights, self.curved)
        fitted, patchy = fit_either_way(rng, shear.straighten(points), log_weights, self.angles, most)
        near, far = fitted.widened(np.where(patchy, 3, 1)), scanned.mixture.crossed(fitted, patchy)
        shares = self.shares if len(self.parts) > 1 else _FLOORS + (1 - _FLOORS.sum()) * np.eye(5)[2]
        return replace(
            self, parts=(scanned, *(Bent(part, shear) for part in (fitted, near, far))), shares=shares
        )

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
        shears: dict[int, Shear] = {id(shear): shear for _, shear in self.parts}
        straight = {key: shear.straighten(points) for key, shear in shears.items()}
        parts = (mixture.log_density(straight[id(shear)]) - log_prior for mixture, shear in self.parts)
        return np.vstack([np.zeros(len(points)), *parts])

    def combine(self, log_parts: Floats) -> Floats:
        """The whole proposal's log density less the prior's."""
        return log_mean_exp(log_parts + np.log(self.shares * len(self.shares))[:, None], axis=0)
