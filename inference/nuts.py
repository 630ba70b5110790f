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
from scipy.special import ndtri

from gwodds.inference.chart import TINY
from gwodds.inference.estimate import CHAINS, Estimate, Request
from gwodds.inference.integrands import Integrand, Point
from gwodds.inference.student_mixture import DEGREES_OF_FREEDOM, fit_mixture
from gwodds.inference.weights import Floats

_WARM_UP, _KEPT = 100, 650  # transitions in one stretch of a chain
_JUMPS = 12  # tried after each transition
_TREE_DEPTH = 6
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
    known = _probit(pilot.draws.position)
    modes = fit_mixture(rng, known, np.zeros(len(known)))
    inverse_mass = np.einsum("k,kij->ij", modes.shares, modes.scales)
    advance = partial(_stretch, integrand, (modes.shares, modes.means, modes.factors), inverse_mass)
    here = known[:CHAINS] if start is None else _probit(start)
    stretches: list[Any] = []
    while True:
        keys = jax.random.split(jax.random.key(rng.integers(2**62)), CHAINS)
        stretches.append(jax.tree.map(lambda *chains: np.stack(chains), *map(advance, keys, here)))
        points, steps, diverged, jumped = jax.tree.map(
            lambda *parts: np.concatenate(parts, axis=1), *stretches
        )
        here = _probit(points.position[:, -1])
        kept = np.linspace(0, steps.shape[1] - 1, request.draws // CHAINS).astype(int)
        draws = Point(*(leaf[:, kept] for leaf in points))
        size = float(np.nan_to_num(effective_sample_size(draws.unit[..., integrand.columns])).min())
        r_hat = float(split_gelman_rubin(draws.unit[..., integrand.columns]).max())
        spent = pilot.evaluations + int(steps.sum() + _JUMPS * steps.size)
        request.progress(f"{spent:,} waveforms, {size:.0f} effective draws")
        mixed = size >= request.ess and r_hat <= _LARGEST_R_HAT and steps.size >= request.draws
        if mixed or spent >= request.max_evaluations:
            break
    problem = f"the chains have not mixed: {size:.0f} effective draws of {request.ess}, R-hat {r_hat:.3f}"
    return replace(
        pilot,
        draws=Point(*(leaf.reshape(-1, *leaf.shape[2:]) for leaf in draws)),
        ess=size,
        evaluations=spent,
        problems=pilot.problems + (() if mixed else (problem,)),
        diagnostics={"r_hat": r_hat, "divergent_share": diverged.mean(), "jump_acceptance": jumped.mean()},
    )


def _probit(position: Floats) -> Floats:
    return np.asarray(ndtri(np.clip(position, 1e-12, 1 - 1e-12)))


@jax.jit
def _stretch(integrand: Integrand, modes: Any, inverse_mass: Array, key: Array, start: Array) -> Any:
    shares, means, factors = modes
    jumps = dist.MixtureSameFamily(
        dist.Categorical(shares), dist.MultivariateStudentT(DEGREES_OF_FREEDOM, means, factors)
    )

    def point(z: Array) -> Point:
        return integrand.exact(jnp.clip(ndtr(z), TINY, 1 - TINY))

    def potential(z: Array) -> Array:
        return jnp.sum(z**2) / 2 - point(z).log_likelihood  # type: ignore[no-any-return]

    def jump(current: Any, offer: Any) -> tuple[Any, Array]:
        """A Metropolis step to an independent offer; both are (position, log weight)."""
        z, log_density, threshold = offer
        log_weight = -potential(z) - log_density
        accept = log_weight - current[1] > threshold
        return (jnp.where(accept, z, current[0]), jnp.where(accept, log_weight, current[1])), accept

    def transition(state: Any, key: Array) -> tuple[Any, Any]:
        # The energy and gradient that a jump left stale are renewed here, so they compile only once.
        energy, gradient = jax.value_and_grad(potential)(state.z)
        state = nuts(state._replace(potential_energy=energy, z_grad=gradient))
        offer_key, accept_key = jax.random.split(key)
        offers = jumps.sample(offer_key, (_JUMPS,))
        log_densities = jumps.log_prob(jnp.vstack([state.z, offers]))
        thresholds = -jax.random.exponential(accept_key, (_JUMPS,))
        current = (state.z, -state.potential_energy - log_densities[0])
        (z, _), accepted = jax.lax.scan(jump, current, (offers, log_densities[1:], thresholds))
        return state._replace(z=z), (point(z), state.num_steps, state.diverging, accepted.mean())

    initialise, nuts = hmc(potential, algo="NUTS")
    keys = jax.random.split(key, 1 + _WARM_UP + _KEPT)
    state = initialise(
        start,
        _WARM_UP,
        step_size=0.3,
        inverse_mass_matrix=inverse_mass,
        adapt_mass_matrix=False,
        dense_mass=True,
        max_tree_depth=_TREE_DEPTH,
        rng_key=keys[0],
    )
    return jax.tree.map(lambda leaf: leaf[_WARM_UP:], jax.lax.scan(transition, state, keys[1:])[1])
