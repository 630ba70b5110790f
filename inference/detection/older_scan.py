"""The coherent statistics of a trial, each maximised over the grid of directions, times and frequencies."""

import math
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gwodds.inference.batching import each, in_batches, on_cpu, rows_for_device
from gwodds.inference.detection.older_grid import SHORTLIST, Grid
from gwodds.inference.weights import Floats
from gwodds.models.signal import computed_once

_LEAKAGE = 0.05  # the share of a signal's energy that the grid may put into the null streams
_BATCH, _MOST_ROWS = 8, 256
_PATCH = 4000  # directions at once: above 4,096, XLA takes four times as long for each
_TINY = 1e-30


class Constants(NamedTuple):
    """Values to try of each free constant, as arrays."""

    tikhonov: Any  # a^2, in units of the grid's squared gain
    null_energy: Any  # the most that passes
    incoherent_energy: Any  # the factor on the coherent energy's squared significance


def scan(grid: Grid, constants: Constants, whitened: Any) -> dict[str, Floats]:
    """Each statistic, [trial]; or [trial, value] if it has a constant."""
    single = Constants(*(np.asarray(values, np.float32) for values in constants))
    rows = min(rows_for_device(_BATCH, math.prod(whitened.shape[1:]) + SHORTLIST * _PATCH), _MOST_ROWS)
    found = in_batches(partial(_scan, grid, single), rows, np.asarray(whitened, np.complex64))
    return {name: values.astype(float) for name, values in found.items()}


@jax.jit
def _scan(grid: Grid, constants: Constants, whitened: Array) -> Any:
    def of_trial(data: Array) -> Any:
        boxes, times = _shortlist(grid, data)
        series = _series(grid, data, boxes, times)
        tiles = series, grid.gains[boxes], grid.times[times]
        found = jax.lax.map(lambda patch: jax.lax.map(partial(_over_sky, constants, patch), tiles), patches)
        return jax.tree.map(lambda values: values.max(axis=(0, 1)), found)

    directions = grid.lag_indices.shape[1]
    count = -(-directions // _PATCH)
    members = np.resize(np.arange(directions), (count, -(-directions // count)))
    patches = [
        jnp.moveaxis(table[..., members], -2, 0) for table in (grid.lag_indices, grid.patterns, grid.spans)
    ]
    # By default a GPU rounds the factors to three digits. On a CPU, asking for more only slows products.
    with jax.default_matmul_precision(None if on_cpu() else "highest"):
        return each(of_trial, whitened)


def _shortlist(grid: Grid, data: Array) -> tuple[Any, Any]:
    """The boxes and times of the tiles that hold the most energy."""
    shape = len(grid.starts), len(grid.times)
    if shape[0] * shape[1] <= SHORTLIST:
        return np.unravel_index(np.arange(shape[0] * shape[1]), shape)
    width, padding = grid.filters.shape[-1], max(grid.reaches)
    # A box's start only turns the phase of its pixels, so all boxes share the first bins of the clock.
    pixels = _filtered(grid, data, jnp.arange(shape[0])) @ grid.clock[:, :width].T
    energy = jnp.sum(pixels.real**2 + pixels.imag**2, axis=2)
    best = []
    for detector, reach in enumerate(grid.reaches):
        near = energy[:, detector, padding - reach : padding + shape[1] + reach]
        best.append(jax.lax.reduce_window(near, -np.inf, jax.lax.max, (1, 2 * reach + 1), (1, 1), "VALID"))
    best = [jnp.where(grid.usable, energies, -1) for energies in best]
    total, loudest = jnp.sum(jnp.stack(best), axis=0).ravel(), jnp.max(jnp.stack(best), axis=0).ravel()
    # A few places go by the quieter detectors' energy, so that a glitch cannot take them all.
    top = jax.lax.top_k(total, SHORTLIST - 2)[1]
    coincident = jax.lax.top_k((total - loudest).at[top].set(-np.inf), 2)[1]
    return jnp.divmod(jnp.concatenate([top, coincident]), shape[1])


def _filtered(grid: Grid, data: Array, boxes: Array) -> Array:
    """[tile, detector, pixel, bin], from data that are the same for each tile or have an axis over them."""
    crop = partial(jax.lax.dynamic_slice_in_dim, slice_size=grid.filters.shape[-1], axis=1)
    cropped = jax.vmap(crop, (None if data.ndim == 2 else 0, 0))(data, grid.starts[boxes])
    return jnp.asarray(cropped[:, :, None] * grid.filters[boxes])


def _series(grid: Grid, data: Array, boxes: Array, times: Array) -> Array:
    """Each pixel at each lag: [tile, pixel, detector, (real, imaginary), lag]."""
    moved = data * grid.clock[times + max(grid.reaches), None]
    series = (_filtered(grid, moved, boxes) @ grid.lags[0] @ grid.lags[1]) * grid.start_lags[
        boxes, None, None
    ]
    return jnp.stack([series.real, series.imag], axis=3).swapaxes(1, 2)


def _over_sky(constants: Constants, patch: Any, tile: Any) -> dict[str, Array]:
    (lag_indices, patterns, spans), (series, box_gains, time) = patch, tile

    def add_pixel(sums: Any, pixel: Any) -> tuple[Any, None]:
        lagged, gains = pixel
        aligned = [
            [part.at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False) for part in parts]
            for parts, indices in zip(lagged, lag_indices, strict=True)
        ]
        energies = _energies(computed_once(aligned), patterns * gains[:, None], constants.tikhonov)
        return jax.tree.map(jnp.add, sums, energies), None

    zeros = jnp.zeros(lag_indices.shape[1], np.float32)
    start: Any = (*[zeros] * 5, [zeros] * len(constants.tikhonov))
    sums = jax.lax.scan(add_pixel, start, (series, box_gains.T))[0]
    total, standard, soft, hard, coherent, tikhonov = sums
    excess = total - standard - _LEAKAGE * total - constants.null_energy[:, None]
    significance = coherent * jnp.abs(coherent) / (total + _TINY)
    statistics = {
        "peak_energy": total,
        "standard_likelihood": standard,
        "null_energy": jnp.where(excess <= 0, total, -excess),
        "soft_constraint": soft,
        "hard_constraint": hard,
        "tikhonov": jnp.stack(tikhonov),
        "incoherent_energy": jnp.minimum(
            tikhonov[len(tikhonov) // 2], constants.incoherent_energy[:, None] * significance
        ),
    }
    allowed = (spans[0] <= time) & (time <= spans[1])
    return {name: jnp.where(allowed, values, -np.inf).max(axis=-1) for name, values in statistics.items()}


def _energies(aligned: Any, response: Array, regulators: Array) -> tuple[Any, ...]:
    """One pixel's share of each sum, from x [detector][real, imaginary] and F [polarisation, detector].

    Each is z'Az, where z = F'x and A is a function of M = F'F. A symmetric 2 x 2 matrix is kept as three
    arrays, so that every loop runs over directions.
    """
    plus, cross = list(response[0]), list(response[1])

    def outer(weights: Any) -> list[Any]:
        pairs = (plus, plus), (cross, cross), (plus, cross)
        return [sum(a * b * w for a, b, w in zip(*pair, weights, strict=True)) for pair in pairs]

    powers = [real**2 + imaginary**2 for real, imaginary in aligned]
    (m11, m22, m12), diagonal = outer([1] * len(plus)), outer(powers)
    z1, z2 = (
        [sum(f * x[part] for f, x in zip(row, aligned, strict=True)) for part in (0, 1)]
        for row in (plus, cross)
    )
    full = [a[0] * b[0] + a[1] * b[1] for a, b in ((z1, z1), (z2, z2), (z1, z2))]
    gap = jnp.sqrt((m11 - m22) ** 2 + 4 * m12**2) + _TINY
    strongest = (m11 + m22 + gap) / 2

    def regulated(z: Any, a2: Any) -> Any:
        determinant = jnp.maximum(m11 * m22 - m12**2, 0) + a2 * (m11 + m22 + a2) + _TINY
        return ((m22 + a2) * z[0] + (m11 + a2) * z[1] - 2 * m12 * z[2]) / determinant

    def dominant(z: Any) -> Any:
        return (z[0] + z[1] + ((m11 - m22) * (z[0] - z[1]) + 4 * m12 * z[2]) / gap) / (2 * strongest)

    # Where the detectors see one polarisation, the other counts for nothing.
    rounding = 1e-7 * m22 + 1e-12 * m11
    cross_terms = [whole - own for whole, own in zip(full, diagonal, strict=True)]
    return (
        sum(powers),
        regulated(full, rounding),
        (full[0] + full[1]) / strongest,
        dominant(full),
        regulated(cross_terms, rounding) if len(plus) > 2 else dominant(cross_terms),
        [regulated(full, a2) for a2 in regulators],
    )
