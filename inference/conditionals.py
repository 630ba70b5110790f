"""Draw a term's polarisation, amplitude and phase from nearly their exact conditional posterior.

Each function maps uniform variates to unit-cube coordinates and returns the log density of its draw there,
so that dividing it out integrates those sites with no bias, at any signal-to-noise ratio.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gwodds.inference.chart import TINY
from gwodds.inference.filtering import Quadratic
from gwodds.inference.roles import Polarization

POLARIZATION_VARIATES = 4
_PRIOR_SHARE = 0.125  # of polarisation draws: bounds the weights of weak and of circular signals
_AMPLITUDE_CELLS = 14
_AMPLITUDE_REACH = 5.0  # standard deviations


def draw_phase(variate: Array, match: Array, turns: int) -> tuple[Array, Array]:
    """For a likelihood ``exp(Re(match exp(-2 pi i turns unit)))``, by a logistic cut to one turn."""
    turn, variate = jnp.divmod(variate * abs(turns), 1)
    scale = jnp.sqrt((0.36 + 0.6 / (1 + jnp.abs(match))) / (jnp.abs(match) + 1e-3))
    inside = jnp.tanh(np.pi / (2 * scale))
    centred = (2 * variate - 1) * inside * (1 - TINY)
    angle = jnp.angle(match) + scale * jnp.log((1 + centred) / (1 - centred))
    return (angle / (2 * np.pi) + turn) / turns % 1, jnp.log(np.pi * (1 - centred**2) / (2 * scale * inside))


def draw_amplitude(
    variate: Array, best: Array, ends: Array, unit_at: Callable[[Array], Array], *, free_phase: bool
) -> tuple[Array, Array]:
    """For a likelihood that peaks at optimal SNR `best`, by cells that are uniform in the model's prior.

    `ends` are the SNRs at the cube's two faces, and `unit_at` maps SNRs to the cube.
    """
    low, high = ends.min(), ends.max()
    peak = jnp.clip(best, low, high)
    miss = jnp.abs(peak - best)  # a peak outside the prior leaves a thin layer against its edge
    reach = _AMPLITUDE_REACH**2 / (jnp.hypot(miss, _AMPLITUDE_REACH) + miss)
    first, last = jnp.maximum(low, peak - reach), jnp.minimum(high, peak + reach)
    grid = np.linspace(0, 1, _AMPLITUDE_CELLS + 1)
    inner = jnp.clip(unit_at(first + (last - first) * grid), 0, 1)
    start = (ends[0] > ends[1]).astype(float)[None]
    edges = jnp.concatenate([start, inner, 1 - start])

    # The two outer cells take the height of their inner edges, which is an upper bound.
    snr = first + (last - first) * np.concatenate([[0], (grid[1:] + grid[:-1]) / 2, [1]])
    height = jnp.exp((peak - snr) * (snr + peak - 2 * best) / 2)
    if free_phase:
        height *= jax.lax.rsqrt(1 + 2 * np.pi * snr * best)  # close to I0(x) exp(-x)
    mass = height * jnp.abs(jnp.diff(edges))
    below = mass @ np.triu(np.ones((len(snr), len(snr))), 1)
    total = below[-1] + mass[-1]
    cell = jnp.sum(below <= variate * total) - 1
    within = (variate * total - below[cell]) / mass[cell]
    unit = edges[cell] + within * (edges[cell + 1] - edges[cell])
    return jnp.clip(unit, TINY, 1 - TINY), jnp.log(height[cell] / total)


def draw_polarization(
    variates: Array, form: Quadratic, right: Array, left: Array, role: Polarization
) -> tuple[Array, Array, Array]:
    """The angle's and the ellipticity's coordinates, and the log density, given circular responses.

    The likelihood is Gaussian in the complex amplitudes of `right` and `left`. This draws that pair and
    keeps its ratio, whose density has a closed form.
    """
    norm = jax.lax.rsqrt(form.snr_squared(right) + form.snr_squared(left) + 1e-300)
    right, left = right * norm, left * norm
    y0, y1 = form.match(right), form.match(left)
    m00, m11, m01 = form.snr_squared(right), form.snr_squared(left), jnp.sum(right.conj() * form.apply(left))

    def solve(ridge: Array) -> tuple[Array, Array, Array]:
        determinant = (m00 + ridge) * (m11 + ridge) - _square(m01)
        return (
            ((m11 + ridge) * y0 - m01 * y1) / determinant,
            ((m00 + ridge) * y1 - m01.conj() * y0) / determinant,
            determinant,
        )

    # A Gaussian prior as wide as the amplitudes themselves holds any combination that the network misses.
    ridge = 1 / (_square(y0) + _square(y1) + 2)
    for _ in range(2):
        mean0, mean1, _ = solve(ridge)
        ridge = 2 / (_square(mean0) + _square(mean1) + 2)
    mean0, mean1, determinant = solve(ridge)
    m00, m11 = m00 + ridge, m11 + ridge

    from_prior = variates[0] < _PRIOR_SHARE
    radial = jnp.stack([(variates[0] - _PRIOR_SHARE) / (1 - _PRIOR_SHARE), variates[1]])
    turn, spin = jnp.divmod(variates[2] * role.turns, 1)
    noise = jnp.sqrt(-2 * jnp.log(jnp.clip(radial, TINY))) * jnp.exp(
        2j * np.pi * jnp.stack([spin, variates[3]])
    )
    step1 = noise[1] * jnp.sqrt(m00 / determinant)
    ratio = (mean1 + step1) / (mean0 + noise[0] * jax.lax.rsqrt(m00) - m01 * step1 / m00)
    size = jnp.abs(ratio)

    # Piecewise linear in both directions, so the Jacobian is exact whatever the table's accuracy.
    order = np.argsort(role.units)
    balance = jnp.where(
        from_prior, jnp.interp(variates[1], role.units[order], role.balance[order]), (size - 1) / (size + 1)
    )
    cell = jnp.clip(
        jnp.searchsorted(role.balance, balance, method="scan_unrolled") - 1, 0, len(role.balance) - 2
    )
    slope = jnp.asarray(np.diff(role.units) / np.diff(role.balance))[cell]
    ellipticity = jnp.asarray(role.units)[cell] + slope * (balance - jnp.asarray(role.balance)[cell])
    angle = jnp.where(from_prior, variates[2], (turn - jnp.angle(ratio) / (2 * np.pi)) / role.turns % 1)

    size = (1 + balance) / (1 - balance)
    ratio = size * jnp.exp(-2j * np.pi * role.turns * angle)
    power = m00 + m11 * size**2 + 2 * (m01 * ratio).real
    explained = _square(y0 + ratio.conj() * y1) / power
    shortfall = (y0.conj() * mean0 + y1.conj() * mean1).real - explained
    jacobian = 2 * size**2 / ((1 - balance**2) * jnp.abs(slope))
    density = determinant * (2 + explained) / power**2 * jnp.exp(-shortfall / 2) * jacobian
    log_density = jnp.log(_PRIOR_SHARE + (1 - _PRIOR_SHARE) * density)
    possible = (ellipticity > 0) & (ellipticity < 1)
    return angle, jnp.where(possible, ellipticity, 0.5), jnp.where(possible, log_density, jnp.inf)


def _square(value: Array) -> Array:
    return value.real**2 + value.imag**2
