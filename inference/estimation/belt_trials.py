"""Simulated trials at each value on a grid of one parameter, reduced to what a confidence belt orders."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp, ndtri

from gwodds.inference.estimation.experiment import Experiment
from gwodds.inference.estimation.placing import strata
from gwodds.inference.weights import Floats, log_mean_exp, resample
from gwodds.models.data import Data
from gwodds.models.errors import InputError
from gwodds.models.noise import STRAIN

type Statistic = Callable[[Any], Any]  # from one trial's Data, or values by site, to a number

_NUISANCE_DRAWS = 256  # for the parameter's marginal prior
_KERNELS = 200  # quantiles of a statistic, which stand for its trials
_NODES = 512


class Reduced(NamedTuple):
    statistic: Floats  # [trial]
    log_likelihood: Floats  # [trial, grid]


class Trials:
    """With no `statistic`, the likelihood is the model's own, and the statistic is its mean over the grid.

    That mean rises strictly with any sufficient statistic, even where the maximum sticks at a boundary.
    """

    def __init__(
        self, experiment: Experiment, held: Floats, column: int, grid: Floats, statistic: Statistic | None
    ) -> None:
        self.experiment, self.grid, self._statistic = experiment, grid, statistic
        self._held, self._column = held, column
        self._known = ~np.isnan(self._at(grid[:1])[0])
        if statistic is None and not self._known.all():
            free = dict.fromkeys(np.array(experiment.layout.owners)[~self._known].tolist())
            raise InputError(
                f"The belt must know what to do with {', '.join(free)}. Hold them with `fixed`, or give a "
                "`statistic` of the data, and they will be drawn from their priors."
            )
        if statistic is None and experiment.gaussian:
            # Noise acts only through its part along the grid's signals, so only that part is drawn.
            self._signals = self._finite(experiment.means(self._at(grid)).reshape(len(grid), -1))
            self._gram = self._signals @ self._signals.T
            sizes, directions = np.linalg.eigh(self._gram)
            self._responses = (directions * np.sqrt(np.abs(sizes)))[:, sizes > 1e-12 * sizes.max()].T

    def log_prior(self, values: Floats) -> Floats:
        """The parameter's density, given the fixed sites, but for a constant."""
        count = 1 if self._known.all() else _NUISANCE_DRAWS
        _, log_weights = self._weighted(np.repeat(values, count), seed=0)
        return log_mean_exp(log_weights.reshape(-1, count))

    def learn(self, count: int, seed: int) -> Iterator[Reduced]:
        """The trials that define the belt. All nodes share their random numbers, which makes it smooth."""
        if self._statistic is None:
            return (self.simulate(node, count, seed, stratify=True) for node in range(len(self.grid)))
        found = np.array([self._statistics(node, count, seed, True) for node in range(len(self.grid))])
        if not np.ptp(found):
            raise InputError("The statistic has the same value in every trial.")
        # The statistic's own density stands in for the likelihood. Any ordering covers; a better is shorter.
        self._nodes = np.unique(np.quantile(found, np.linspace(0, 1, _NODES)))
        kernels = np.quantile(found, (np.arange(_KERNELS) + 0.5) / _KERNELS, axis=1).T
        widths = 0.3 * np.maximum(kernels.std(axis=1), 1e-3 * found.std())
        self._log_density = [
            logsumexp(-(((self._nodes[:, None] - centres) / width) ** 2) / 2, axis=1) - np.log(width)
            for centres, width in zip(kernels, widths, strict=True)
        ]
        return map(self._of_statistics, found)

    def simulate(self, node: int, count: int, seed: int, stratify: bool) -> Reduced:
        if self._statistic is not None:
            return self._of_statistics(self._statistics(node, count, seed, stratify))
        if self.experiment.gaussian:
            rng, shape = np.random.default_rng(seed), self._responses.shape[:1]
            noise = ndtri(strata(rng, count, shape)) if stratify else rng.normal(size=(count, *shape))
            return self._of_table(self._gram[node] - self._gram.diagonal() / 2 + noise @ self._responses)
        points = self._at(self.grid)
        batches = self.experiment.simulate(np.tile(points[node], (count, 1)), seed, stratify)
        return self._of_table(np.concatenate([self.experiment.log_likelihoods(points, b) for b in batches]))

    def reduce(self, observed: Mapping[str, Any]) -> Reduced:
        batch = {name: value[None] for name, value in observed.items()}
        if self._statistic is not None:
            return self._of_statistics(self._measure(batch))
        if self.experiment.gaussian:
            return self._of_table(
                (self._signals @ observed[STRAIN].ravel() - self._gram.diagonal() / 2)[None]
            )
        return self._of_table(self.experiment.log_likelihoods(self._at(self.grid), batch))

    def _at(self, values: Floats) -> Floats:
        points = np.tile(self._held, (len(values), 1))
        points[:, self._column] = values
        return points

    def _weighted(self, values: Floats, seed: int) -> tuple[Floats, Floats]:
        """Prior draws of the free sites, weighted by the density of the known ones and by the factors."""
        drawn, sites = self.experiment.from_prior(self._at(values), seed), self.experiment.layout.sites
        terms = {
            name: term
            for name, term in drawn.log_priors.items()
            if name not in sites or self._known[sites[name].columns].any()
        }
        return drawn.point, drawn._replace(log_priors=terms).log_prior

    def _statistics(self, node: int, count: int, seed: int, stratify: bool) -> Floats:
        points = self._at(np.full(count, self.grid[node]))
        if not self._known.all():
            points, log_weights = self._weighted(points[:, self._column], seed + 1)
            # At the very end of its range, the parameter's own density may be zero or infinite throughout.
            if np.isfinite(log_weights.max()) and np.any(log_weights != log_weights[0]):
                points = points[resample(np.random.default_rng(seed), log_weights, count)]
        return np.concatenate([self._measure(b) for b in self.experiment.simulate(points, seed, stratify)])

    def _measure(self, batch: Mapping[str, Any]) -> Floats:
        assert self._statistic is not None
        trials: Any = (dict(zip(batch, row, strict=True)) for row in zip(*batch.values(), strict=True))
        if network := self.experiment.network:
            trials = (Data(network, strain[..., 0] + 1j * strain[..., 1]) for strain in batch[STRAIN])
        found = np.array([self._statistic(trial) for trial in trials])
        if found.ndim != 1 or found.dtype.kind not in "biuf" or not np.isfinite(found).all():
            raise InputError("The statistic must give one finite, real number for every trial.")
        return found.astype(float)

    def _of_statistics(self, found: Floats) -> Reduced:
        return Reduced(found, np.array([np.interp(found, self._nodes, row) for row in self._log_density]).T)

    def _of_table(self, table: Floats) -> Reduced:
        weights = np.exp(table - self._finite(table.max(axis=1, keepdims=True))) * np.gradient(self.grid)
        return Reduced(weights @ (self.grid - self.grid[0]) / weights.sum(axis=1), table)

    @staticmethod
    def _finite(values: Floats) -> Floats:
        if not np.isfinite(values).all():
            raise InputError("The likelihood is not a number on the grid, or is zero all along it.")
        return values
