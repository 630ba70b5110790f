"""Annealed adaptive importance sampling, from the seeds of a scan or of a nested run.

The evidence weighs each draw by the proposal that made it, which was fitted only to earlier draws. So every
weight is an unbiased estimate of it, and their scatter gives the error.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from gwodds.inference.batching import BATCH
from gwodds.inference.chart import TINY, probit
from gwodds.inference.checkpoints import Memory
from gwodds.inference.estimate import Estimate, Request, evaluate, too_few_draws
from gwodds.inference.integrands import Integrand, Point
from gwodds.inference.proposal import Proposal
from gwodds.inference.weights import (
    Floats,
    clipped,
    effective_size,
    is_heavy_tailed,
    log_mean_exp,
    normalised,
    pareto_k,
    resample,
    size_after_resampling,
)

_MOST_REMEMBERED = 4  # rounds
_HEADROOM = 30.0  # in ln L
_LOPSIDED = 0.85  # of the weight of a waveform's conditional draws, held by one. Good draws give 0.4
_STALLED, _PATIENCE = 0.01, 12_000  # an efficiency, after so many waveforms
_SURVEYED = 12_000  # waveforms, after which the highest likelihood found says how high it can go


class _Round(NamedTuple):
    proposal: Proposal
    position: Floats
    log_marginal: Floats  # the likelihood, averaged over the conditional sites
    log_parts: Floats  # of the proposal
    log_weights: Floats
    points: Point
    kept_share: Floats  # of each point, in the weight of its waveform's conditional draws


class ImportanceSampler:
    """Starts from `seeds`: rows of the unit cube, in the integrand's coordinates."""

    def __init__(self, rng: np.random.Generator, integrand: Integrand, seeds: Floats) -> None:
        self.rng, self.seeds, self.spent = rng, seeds, 0
        self._begin(integrand)

    def _begin(self, integrand: Integrand) -> None:
        rng, seeds, self.integrand = self.rng, self.seeds, integrand
        # One idle coordinate stands in when every site is conditional or fixed.
        start = seeds[:, integrand.sampled] if integrand.sampled else rng.random((len(seeds), 1))
        angles = integrand.patchy(integrand.sampled or [-1])
        self.proposal = Proposal.from_seeds(rng, probit(start), angles, ~angles & integrand.curved)
        self.enough = 20 * (start.shape[1] + 3)  # effective draws, for a fit
        self.history, self.beta = _History(integrand.lowest_peak), 0.0
        self.annealed: list[_Round] = []
        self.latest: _Round | None = None

    def run(self, request: Request) -> Estimate:
        """Sample until `request` is met or its evaluations are spent. A later call carries on from there."""
        while True:
            count = max(6 * self.enough, self.spent / 10)
            if self.latest:
                exhausted = self.spent >= request.max_evaluations
                if self.annealed or exhausted:
                    estimate = _estimate(self.rng, self.annealed or [self.latest], request, self.spent)
                    if not estimate.problems or exhausted:
                        return estimate
                    efficiency = effective_size(self.latest.log_weights) / len(self.latest.position)
                    count = max(count, min(1.3 * (request.ess - estimate.ess) / efficiency, self.spent / 2))
                self._adapt(self.latest)
                request.progress(f"{self.spent:,} waveforms, {'sampling' if self.beta == 1 else 'annealing'}")
            count = min(count, request.max_evaluations - self.spent)
            self.latest = _draw(self.rng, self.integrand, self.proposal, count, request.memory)
            self.spent += len(self.latest.position)
            if self.beta == 1:
                self.annealed.append(self.latest)

    def _adapt(self, latest: _Round) -> None:
        self.history.add(latest)
        self.beta, log_weights = self.history.temper(self.enough, self.beta)
        evened = clipped(log_weights, self.enough)
        if self._conditionals_fail(latest, evened) and (wider := self.integrand.with_angles_sampled()):
            self._begin(wider)
            return
        if self.beta == 1 and not self.annealed:
            draws, nearby = (
                self.history.draws(self.rng, clipped(power * log_weights, self.enough)) for power in (1, 0.3)
            )
            self.integrand = self.integrand.fitted_to(self.rng, draws, nearby.unit)
        if self.beta == 1:
            self.proposal = self.proposal.rebalanced(latest.log_parts, latest.log_marginal)
        most = int(np.clip(self.spent / 1000, 64, 384))  # components: a hard posterior earns a finer fit
        self.proposal = self.proposal.refitted(self.rng, self.history.position, evened, most)

    def _conditionals_fail(self, latest: _Round, log_weights: Floats) -> bool:
        stalled = effective_size(latest.log_weights) < _STALLED * len(latest.position)
        lopsided = normalised(log_weights) @ self.history.kept_share
        return bool(self.spent > _PATIENCE and stalled and lopsided > _LOPSIDED)


class _History:
    """Recent rounds as one sample from the mixture of their proposals (the balance heuristic)."""

    def __init__(self, lowest_peak: float) -> None:
        self.lowest_peak = lowest_peak
        self.rounds: list[_Round] = []
        self.densities: list[list[Floats]] = []  # [round][proposal]

    def add(self, new: _Round) -> None:
        if len(self.rounds) == _MOST_REMEMBERED:
            self.rounds, self.densities = self.rounds[1:], [row[1:] for row in self.densities[1:]]
        for old, row in zip(self.rounds, self.densities, strict=True):
            row.append(new.proposal.combine(new.proposal.log_parts(old.position)))
        row = [old.proposal.combine(old.proposal.log_parts(new.position)) for old in self.rounds]
        self.densities.append([*row, new.proposal.combine(new.log_parts)])
        self.rounds.append(new)

    @property
    def position(self) -> Floats:
        return np.vstack([one.position for one in self.rounds])

    @property
    def kept_share(self) -> Floats:
        return np.concatenate([one.kept_share for one in self.rounds])

    def draws(self, rng: np.random.Generator, log_weights: Floats) -> Point:
        chosen = resample(rng, log_weights, BATCH)
        return Point(*(leaf[chosen] for leaf in _joined(self.rounds)))

    def temper(self, size: float, previous: float) -> tuple[float, Floats]:
        """The highest power of the likelihood that leaves `size` effective draws, and the weights there."""
        log_counts = np.log([len(one.position) for one in self.rounds])
        log_proposal = log_mean_exp(
            np.hstack([np.array(row) for row in self.densities]) + log_counts[:, None], axis=0
        )
        log_marginal = np.concatenate([one.log_marginal for one in self.rounds])
        lowest = max(previous, self.lowest_peak / max(log_marginal.max(), self.lowest_peak))
        for beta in np.geomspace(1, lowest, 1 + int(np.ceil(-np.log(lowest) / 0.15))):
            # One lucky draw in a lost mode should be learnt from, and not hold the temperature back.
            if effective_size(clipped(beta * log_marginal - log_proposal, size, most=4)) >= size:
                break
        return float(beta), beta * log_marginal - log_proposal


def _draw(
    rng: np.random.Generator,
    integrand: Integrand,
    proposal: Proposal,
    wanted: float,
    memory: Memory,
) -> _Round:
    count = int(np.ceil(wanted / BATCH)) * BATCH
    position = proposal.sample(rng, count)
    units = np.clip(ndtr(position), TINY, 1 - TINY)[:, : len(integrand.sampled)]
    rows = integrand.conditional_draws if integrand.variates else 1
    variates = rng.random((count, rows, integrand.variates))
    luck = rng.gumbel(size=(count, rows))

    def weigh() -> tuple[Floats, Point]:
        points = evaluate(integrand, units, variates)
        kept = np.argmax(points.log_weight + luck, axis=1)
        return log_mean_exp(points.log_weight), Point(*(leaf[np.arange(count), kept] for leaf in points))

    log_marginal, chosen = memory.recall([position], weigh, (0, Point(*Point._fields)))
    log_parts = proposal.log_parts(position)
    log_weights = log_marginal - proposal.combine(log_parts)
    kept_share = np.exp(chosen.log_weight - np.maximum(log_marginal, -1e300)) / rows
    return _Round(proposal, position, log_marginal, log_parts, log_weights, chosen, kept_share)


def _joined(rounds: list[_Round]) -> Point:
    return Point(*map(np.concatenate, zip(*(one.points for one in rounds), strict=True)))


def _estimate(rng: np.random.Generator, rounds: list[_Round], request: Request, spent: int) -> Estimate:
    """From the latest rounds, going back as far as adds to the effective size."""
    pools = [np.concatenate([one.log_weights for one in rounds[first:]]) for first in range(len(rounds))]
    first = int(np.argmax([effective_size(pool) for pool in pools]))
    log_weights = pools[first]
    chosen = resample(rng, log_weights, request.draws)
    size, shape = size_after_resampling(chosen), pareto_k(log_weights)
    problems = too_few_draws(size, request, spent)
    if not problems and is_heavy_tailed(shape, normalised(log_weights)):
        problems = (f"the importance weights are heavy-tailed (Pareto k = {shape:.2f})",)
    # No evidence exceeds the highest likelihood, and the scan's seeds come within half of its logarithm.
    highest = max(one.points.log_likelihood.max() for one in rounds)
    return Estimate(
        ceiling=2 * max(highest, 0) + _HEADROOM if spent > _SURVEYED else np.inf,
        log_evidence=float(log_mean_exp(log_weights)),
        error=float(np.sqrt(max(1 / effective_size(log_weights) - 1 / len(log_weights), 0))),
        draws=Point(*(leaf[chosen] for leaf in _joined(rounds[first:]))),
        ess=size,
        evaluations=spent,
        problems=problems,
        diagnostics={"pareto_k": shape, "efficiency": effective_size(log_weights) / len(log_weights)},
    )
