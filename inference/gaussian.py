"""The algebra of coefficients ``c = z @ responses`` whose amplitudes z are real and standard normal.

With ``b = Re(responses* overlap)`` and ``M = Re(responses* gram responses)``, the posterior of z is normal
with precision ``I + M``, and ``2 ln B = b (I + M)^-1 b - ln det(I + M)`` (Searle et al., arXiv:0712.0196).
"""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.linalg import solve_triangular
from jax.scipy.special import ndtr, ndtri

from gwodds.inference.chart import TINY
from gwodds.inference.filtering import Quadratic


def information(responses: Array, gram: Array) -> Array:
    """M, for `responses` [amplitude, coefficient]."""
    applied = responses @ gram.T
    return responses.real @ applied.real.mT + responses.imag @ applied.imag.mT


def draw_gaussian(variates: Array, form: Quadratic, responses: Array) -> tuple[Array, Array]:
    """Unit-cube coordinates from the amplitudes' exact posterior, and its log density there."""
    factor = jnp.linalg.cholesky(np.eye(len(responses)) + information(responses, form.gram))
    centre = solve_triangular(factor, (responses.conj() @ form.overlap).real, lower=True)
    noise = ndtri(jnp.clip(variates, TINY, 1 - TINY))
    unit = jnp.clip(ndtr(solve_triangular(factor, centre + noise, lower=True, trans="T")), TINY, 1 - TINY)
    # The cube ends eight standard deviations out. The density of what it holds keeps the weight exact.
    held = ndtri(unit)
    return unit, jnp.sum(jnp.log(jnp.diag(factor)) + (held**2 - (held @ factor - centre) ** 2) / 2)


def allow_for_gaussian(form: Quadratic, responses: Array) -> Quadratic:
    """The likelihood of other coefficients, with these integrated out as if their phases were free."""
    leak = form.gram @ responses.T
    gain = jnp.linalg.solve(2 * np.eye(len(responses)) + responses.conj() @ leak, leak.conj().T).conj().T
    return Quadratic(
        form.overlap - gain @ (responses.conj() @ form.overlap), form.gram - gain @ leak.conj().T
    )
