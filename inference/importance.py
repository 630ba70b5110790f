"""The collapsed route's sampler: annealed adaptive importance sampling from the scan's seeds.

It works on the probit of the unit cube, where the prior is a standard normal. The evidence comes only from
independent draws of the last proposal, which was fitted to none of them, so its error is the plain one.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy.special import ndtr, ndtri

from gwodds.inference.chart import TINY
from gwodds.inference.estimate import BATCH, Estimate, Request, evaluate
from gwodds.inference.integrands import FactoredIntegrand, Point
from gwodds.inference.student_mixture import K, StudentMixture, fit_mixture
from gwodds.inference.weights import (
    Floats,
    clipped,
    effective_size,
    log_mean_exp,
    normalised,
    pareto_k,
    resample,
    size_after_resampling,
)

_CONDITIONAL_DRAWS = 3  # for each waveform
_PRIOR_SHARE, _SCAN_SHARE = 0.06, 0.06  # of every proposal, so that no mode is ever out of reach
_MOST_REMEMBERED = 8  # rounds


@dataclass(frozen=True)
class _Proposal:
    fitted: StudentMixture
    scanned: StudentMixture

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        fitted, scanned, prior = rng.multinomial(
            count, [1 - _PRIOR_SHARE - _SCAN_SHARE, _SCAN_SHARE, _PRIOR_SHARE]
        )
        from_prior = rng.standard_normal((prior, self.fitted.means.shape[1]))
        return np.vstack([self.fitted.sample(rng, fitted), self.scanned.sample(rng, scanned), from_prior])

    def fitted_over_prior(self, points: Floats) -> Floats:
        return self.fitted.log_density(points) - _log_prior(points) + np.log(1 - _PRIOR_SHARE - _SCAN_SHARE)

    def defence_over_prior(self, points: Floats) -> Floats:
        scanned = self.scanned.log_density(points) - _log_prior(points) + np.log(_SCAN_SHARE)
        return np.logaddexp(scanned, np.log(_PRIOR_SHARE))


class _Draws(NamedTuple):
    position: Floats
    log_marginal: Floats  # the likelihood, averaged over the conditional sites
    log_defence: Floats  # the two parts of the proposal's density, over the prior's
    log_fitted: Floats
    points: Point

    @property
    def log_weights(self) -> Floats:
        return self.log_marginal - np.logaddexp(self.log_defence, self.log_fitted)


def importance_sample(
    rng: np.random.Generator, integrand: FactoredIntegrand, seeds: Floats, request: Request
) -> Estimate:
    """Integrate, starting from `seeds`: rows of the unit cube, in the integrand's coordinates."""
    # One idle coordinate stands in when every site is conditional or fixed.
    start = seeds[:, integrand.sampled] if integrand.sampled else rng.random((len(seeds), 1))
    start = ndtri(np.clip(start, 1e-9, 1 - 1e-9))
    scanned = fit_mixture(rng, start[:600], np.zeros(600), steps=6)
    proposal, history = _Proposal(scanned, scanned), _History()
    enough = K["enough"] * (start.shape[1] + 3)  # effective draws, for a fit
    beta, spent = 0.0, 0
    while True:
        draws = _draw(
            rng, integrand, proposal, max(K["first"] * enough, spent // 4 if beta == 1 else spent // 12)
        )
        # Stay with a proposal while finishing on it is cheaper than the work that has gone into it.
        while beta == 1 and (wanted := _draws_wanted(rng, draws, request)) > len(draws.position):
            if wanted > K["stay"] * spent + 2 * request.ess or spent + wanted > request.max_evaluations:
                break
            more = min(wanted - len(draws.position), 2 * len(draws.position))
            draws = _join([draws, _draw(rng, integrand, proposal, more)])
        spent += len(draws.position)
        if (beta == 1 and wanted <= len(draws.position)) or spent >= request.max_evaluations:
            return _estimate(rng, draws, request, spent)

        history.add(proposal, draws)
        beta, log_weights = history.temper(enough)
        proposal = _Proposal(fit_mixture(rng, history.position, clipped(log_weights, enough)), scanned)
        request.progress(f"{spent:,} waveforms, {'refining' if beta == 1 else 'annealing'}")
        if DEBUG:
            print(
                spent,
                beta,
                effective_size(log_weights),
                effective_size(draws.log_weights),
                len(proposal.fitted.shares),
                log_mean_exp(draws.log_weights),
            )


DEBUG = False


class _History:
    """Recent rounds as one sample from the mixture of their proposals (the balance heuristic)."""

    def __init__(self) -> None:
        self.rounds: list[tuple[_Proposal, _Draws, list[Floats]]] = []

    def add(self, proposal: _Proposal, draws: _Draws) -> None:
        if len(self.rounds) == _MOST_REMEMBERED:
            self.rounds = [(old, kept, densities[1:]) for old, kept, densities in self.rounds[1:]]
        for _, earlier, densities in self.rounds:
            densities.append(proposal.fitted_over_prior(earlier.position))
        densities = [old.fitted_over_prior(draws.position) for old, _, _ in self.rounds]
        self.rounds.append((proposal, draws, [*densities, draws.log_fitted]))

    @property
    def position(self) -> Floats:
        return np.vstack([draws.position for _, draws, _ in self.rounds])

    def temper(self, size: float) -> tuple[float, Floats]:
        """The highest power of the likelihood that leaves `size` effective draws, and the weights there."""
        counts = np.array([len(draws.position) for _, draws, _ in self.rounds])
        fitted = np.hstack([np.array(densities) for _, _, densities in self.rounds])
        defence = np.concatenate([draws.log_defence for _, draws, _ in self.rounds])
        log_proposal = np.logaddexp(
            defence, log_mean_exp(fitted + np.log(counts / counts.mean())[:, None], axis=0)
        )
        log_marginal = np.concatenate([draws.log_marginal for _, draws, _ in self.rounds])
        lowest = min(
            1.0, 12 / max(log_marginal.max(), 1.0)
        )  # any lower, and the prior's bulk drowns the peak
        betas = np.geomspace(1, lowest, 1 + int(np.ceil(-np.log(lowest) / 0.15)))
        sizes = []
        for beta in betas:
            sizes.append(effective_size(beta * log_marginal - log_proposal))
            if sizes[-1] >= size:
                break
        beta = float(betas[np.argmax(sizes)])
        cold, warm = (power * log_marginal - log_proposal for power in (beta, max(K["warm"] * beta, lowest)))
        return beta, np.logaddexp(cold - log_mean_exp(cold), warm - log_mean_exp(warm) + np.log(K["ws"]))


def _draw(
    rng: np.random.Generator, integrand: FactoredIntegrand, proposal: _Proposal, count: float
) -> _Draws:
    count = int(np.ceil(count / BATCH)) * BATCH
    position = proposal.sample(rng, count)
    units = np.clip(ndtr(position), TINY, 1 - TINY)[:, : len(integrand.sampled)]
    variates = rng.random((count, _CONDITIONAL_DRAWS if integrand.variates else 1, integrand.variates))
    points = evaluate(integrand, units, variates)
    kept = np.argmax(points.log_weight + rng.gumbel(size=points.log_weight.shape), axis=1)
    return _Draws(
        position,
        log_mean_exp(points.log_weight),
        proposal.defence_over_prior(position),
        proposal.fitted_over_prior(position),
        jax.tree.map(lambda leaf: leaf[np.arange(count), kept], points),
    )


def _join(parts: list[_Draws]) -> Any:
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)


def _log_prior(points: Floats) -> Floats:
    return np.asarray(-(np.einsum("ni,ni->n", points, points) + points.shape[1] * np.log(2 * np.pi)) / 2)


def _heavy_tailed(log_weights: Floats) -> bool:
    # Nearly equal weights can fit any k, so the tail must also be large enough to matter.
    return bool(normalised(log_weights).max() > 0.004 and pareto_k(log_weights) > 0.7)


def _draws_wanted(rng: np.random.Generator, draws: _Draws, request: Request) -> float:
    """How many draws of this proposal it should take to converge."""
    count, log_weights = len(draws.position), draws.log_weights
    size = size_after_resampling(resample(rng, log_weights, request.draws))
    if size >= 1.03 * request.ess:
        return 1.5 * count if _heavy_tailed(log_weights) else count
    return max(count + 1, 1.25 * count * request.ess / effective_size(log_weights))


def _estimate(rng: np.random.Generator, draws: _Draws, request: Request, spent: int) -> Estimate:
    log_weights = draws.log_weights
    chosen = resample(rng, log_weights, request.draws)
    size, shape = size_after_resampling(chosen), pareto_k(log_weights)
    problems = []
    if size < request.ess:
        problems.append(f"only {size:.0f} effective draws of {request.ess} after {spent:,} waveforms")
    elif _heavy_tailed(log_weights):
        problems.append(f"the importance weights are heavy-tailed (Pareto k = {shape:.2f})")
    return Estimate(
        log_evidence=float(log_mean_exp(log_weights)),
        error=float(np.sqrt(max(1 / effective_size(log_weights) - 1 / len(log_weights), 0))),
        draws=jax.tree.map(lambda leaf: leaf[chosen], draws.points),
        ess=size,
        evaluations=spent,
        problems=tuple(problems),
        diagnostics={"pareto_k": shape},
    )
