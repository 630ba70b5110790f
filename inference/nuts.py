"""NumPyro's NUTS in the integrand's coordinates, with Metropolis jumps between the known modes.

NUTS cannot cross between modes, so alone it would keep whatever share of chains began in each. A pilot run
says where the modes are; the jumps, being Metropolis steps, find the modes' weights for themselves.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from jax.scipy.special import ndtr
from numpyro.diagnostics import effective_sample_size, split_gelman_rubin
from numpyro.infer.hmc import hmc
from numpyro.infer.util import ParamInfo
from scipy.stats import rankdata

from gwodds.inference.batching import WIDE_VECTORS, in_batches
from gwodds.inference.chart import TINY, probit
from gwodds.inference.estimate import CHAINS, Estimate, Request
from gwodds.inference.integrands import Integrand, Point
from gwodds.inference.student_mixture import DEGREES_OF_FREEDOM, blend, fit_mixture
from gwodds.inference.weights import Floats

_WARM_UP, _KEPT = 100, 650  # transitions in one stretch of a chain
_JUMPS = 32  # tried after each transition
_TREE_DEPTH = 5
_LARGEST_R_HAT = 1.01


def nuts_sample(
    rng: np.random.Generator,
    integrand: Integrand,
    pilot: Estimate,
    request: Request,
    start: Floats | None = None,
) -> Estimate:
    """Sample afresh, keeping `pilot`'s evidence. `start` is [chain, column], by default from the pilot."""
    if not integrand.columns:
        return pilot
    integrand = integrand.fitted_to(rng, pilot.draws, pilot.draws.unit)
    known = probit(pilot.draws.position)
    patchy = integrand.patchy(integrand.columns)
    modes = fit_mixture(rng, known, np.zeros(len(known)), patchy)
    inverse_mass = np.einsum("k,kij->ij", modes.shares, modes.scales)
    modes = blend([modes, modes.widened(np.where(patchy, 2.5, 1.2))], [0.75, 0.25])

    def advance(key: Array, start: Floats) -> Any:
        step = partial(
            _stretch, integrand, (modes.shares, modes.means, modes.factors), inverse_mass, key, start
        )
        return request.memory.recall([jax.random.key_data(key), start], step)

    here = known[:CHAINS] if start is None else probit(start)
    stretches: list[Any] = []
    while True:
        keys = jax.random.split(jax.random.key(rng.integers(2**62)), CHAINS)
        stretches.append(
            jax.tree.map(lambda *chains: np.stack(chains), *map(advance, keys, here, strict=True))
        )
        points, steps, diverged, jumped = jax.tree.map(
            lambda *parts: np.concatenate(parts, axis=1), *stretches
        )
        here = probit(points.position[:, -1])
        kept = np.linspace(0, steps.shape[1] - 1, request.draws // CHAINS).astype(int)
        draws = Point(*(leaf[:, kept] for leaf in points))
        scores = _normal_scores(draws.unit[..., integrand.columns])
        size = float(np.clip(np.nan_to_num(effective_sample_size(scores)).min(), 1, request.draws))
        r_hat = float(split_gelman_rubin(scores).max())
        spent = pilot.evaluations + int(steps.sum() + _JUMPS * steps.size)
        request.progress(f"{spent:,} waveforms, {size:.0f} effective draws")
        mixed = size >= request.ess and r_hat <= _LARGEST_R_HAT and steps.size >= request.draws
        if mixed or spent >= request.max_evaluations:
            break
    draws = Point(*(leaf.reshape(-1, *leaf.shape[2:]) for leaf in draws))
    if integrand.gaussian_variates:  # the chains ran with them integrated out
        variates = rng.random((len(draws.position), integrand.gaussian_variates))
        draws = in_batches(partial(_with_gaussians, integrand), 64, draws.position, variates)
    problem = f"the chains have not mixed: {size:.0f} effective draws of {request.ess}, R-hat {r_hat:.3f}"
    return replace(
        pilot,
        draws=draws,
        ess=size,
        evaluations=spent,
        problems=pilot.problems + (() if mixed else (problem,)),
        diagnostics={"r_hat": r_hat, "divergent_share": diverged.mean(), "jump_acceptance": jumped.mean()},
    )


@jax.jit
def _with_gaussians(integrand: Any, positions: Array, variates: Array) -> Any:
    return jax.lax.map(lambda row: integrand.exact(*row), (positions, variates))


def _normal_scores(chains: Floats) -> Floats:
    """Rank-normalised draws, as for ArviZ's bulk effective size (Vehtari et al., arXiv:1903.08008)."""
    pooled = chains.reshape(-1, chains.shape[-1])
    return np.reshape(probit((rankdata(pooled, axis=0) - 0.5) / len(pooled)), chains.shape)


@partial(jax.jit, compiler_options=WIDE_VECTORS)
def _stretch(integrand: Integrand, modes: Any, inverse_mass: Array, key: Array, start: Array) -> Any:
    shares, means, factors = modes
    jumps = dist.MixtureSameFamily(
        dist.Categorical(shares), dist.MultivariateStudentT(DEGREES_OF_FREEDOM, means, factors)
    )

    @jax.jit
    def point(z: Array) -> Point:
        return integrand.exact(jnp.clip(ndtr(z), TINY, 1 - TINY))

    def potential(z: Array) -> Array:
        return jnp.sum(z**2) / 2 - point(z).log_weight  # type: ignore[no-any-return]

    def jump(current: Any, offer: Any) -> tuple[Any, Array]:
        """A Metropolis step to an independent offer."""
        z, log_density, threshold = offer
        there = point(z)
        log_weight = there.log_weight - jnp.sum(z**2) / 2 - log_density
        accept = (log_weight - current[0] > threshold) | (threshold == -np.inf)
        return jax.tree.map(partial(jnp.where, accept), (log_weight, z, there), current), accept

    def transition(state: Any, key: Array) -> tuple[Any, Any]:
        energy, gradient = jax.value_and_grad(potential)(state.z)  # a jump leaves them stale
        state = nuts(state._replace(potential_energy=energy, z_grad=gradient))
        offer_key, accept_key = jax.random.split(key)
        # The first offer is where the chain stands, and is always taken: the likelihood then compiles once.
        offers = jnp.vstack([state.z, jumps.sample(offer_key, (_JUMPS,))])
        thresholds = -jax.random.exponential(accept_key, (len(offers),)).at[0].set(np.inf)
        blank = (jnp.zeros(()), state.z, jax.tree.map(jnp.zeros_like, jax.eval_shape(point, state.z)))
        (_, z, here), accepted = jax.lax.scan(jump, blank, (offers, jumps.log_prob(offers), thresholds))
        return state._replace(z=z), (here, state.num_steps, state.diverging, accepted[1:].mean())

    initialise, nuts = hmc(potential, algo="NUTS")
    keys = jax.random.split(key, 1 + _WARM_UP + _KEPT)
    state = initialise(
        ParamInfo(start, jnp.zeros(()), jnp.zeros_like(start)),
        _WARM_UP,
        step_size=0.3,
        inverse_mass_matrix=inverse_mass,
        adapt_mass_matrix=False,
        dense_mass=True,
        max_tree_depth=_TREE_DEPTH,
        rng_key=keys[0],
    )
    return jax.tree.map(lambda leaf: leaf[_WARM_UP:], jax.lax.scan(transition, state, keys[1:])[1])
