"""A quadrature rule over the sites that shape one term's waveform: a template bank with prior weights."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gwodds.inference.batching import in_batches
from gwodds.inference.branches import each_value
from gwodds.inference.program import Program
from gwodds.inference.roles import Roles
from gwodds.inference.weights import Floats
from gwodds.models.network import Network

MAX_TEMPLATES = 4096
# Between neighbouring unit-norm templates. A peak of SNR 8 is 1/8 wide, and is summed to about 5% per site.
_WIDEST, _FINEST = 0.29, 0.05
_AFFORDABLE = 450  # templates: a smaller bank is made finer, to serve louder signals
_NODES = (1 - np.cos(np.linspace(0.02, np.pi - 0.02, 33))) / 2
_STEP = 1e-6
_MOST_COARSE = 5


@dataclass(frozen=True, eq=False)
class Bank:
    units: Floats  # [template, column of the unit cube]
    weights: Floats  # the prior mass that each template stands for
    dimensions: int  # how many continuous columns it samples coarsely; with none, the sum is exact
    spacing: float

    def bases(self, program: Program, network: Network, term: int) -> Any:
        """[template, basis, bin]."""
        return bases_at(program, network, term, self.units)

    def error(self, snr: Floats) -> Floats:
        """The typical error in ln B that the spacing causes, for a signal of this SNR."""
        width = np.maximum(snr * self.spacing, 1e-3)  # the spacing, in units of the peak's standard deviation
        ripple = np.sqrt(2 * self.dimensions) * np.exp(-2 * (np.pi / width) ** 2)
        return np.asarray(np.hypot(ripple, self.dimensions * np.maximum(width**2 - 12, 0) / 20))


def bases_at(program: Program, network: Network, term: int, units: Floats) -> Any:
    return in_batches(partial(_bases, program, term, network), 32, units)


def make_bank(
    program: Program, network: Network, roles: Roles, centre: Floats, spacing: float | None = None
) -> Bank | None:
    """Cut each slow column in turn into cells of equal length; None if that takes too many templates.

    A `spacing` asks for a search's bank, which tells waveforms apart by shape and not by size: where a prior
    runs past the band, the size falls by hundreds of decades. Without one, a small bank is made finer.
    """
    if not set(roles.slow).isdisjoint(program.columns(program.terms[roles.term].arrival)):
        return None
    units, weights, coarse = centre[None].copy(), np.ones(1), list(roles.slow)
    for name, site in program.sites.items():
        column = site.columns.start
        if column in coarse and name in program.provenance.steps:
            if set(program.columns(program.provenance.steps[name])).isdisjoint(coarse):
                units, weights = each_value(program, network, name, units, weights)
                coarse.remove(column)
            if len(units) > MAX_TEMPLATES:
                return None

    if len(coarse) > _MOST_COARSE:
        return None
    lengths = partial(_lengths, partial(_distances, program, roles, bool(spacing), network))
    # The shortest first, because the finest cuts should be the ones that adapt to all the others.
    coarse.sort(key=lambda column: lengths(units[:8], column, [])[:, -1].max())

    def with_spacing(spacing: float) -> Bank | None:
        nodes, masses = units, weights
        for done, column in enumerate(coarse):
            along = lengths(nodes, column, coarse[done + 1 :])
            counts = np.maximum(np.ceil(along[:, -1] / spacing), 1)
            if not counts.sum() <= MAX_TEMPLATES:
                return None
            nodes, masses = _cut(
                nodes, masses, column, list(map(_equal_cells, along, counts.astype(int), strict=True))
            )
        return Bank(nodes, masses, len(coarse), spacing)

    bank = with_spacing(spacing or _WIDEST)
    if bank and coarse and not spacing and len(bank.units) < _AFFORDABLE / 2:
        return with_spacing(max(_WIDEST * (len(bank.units) / _AFFORDABLE) ** (1 / len(coarse)), _FINEST))
    return bank


def _equal_cells(along: Floats, count: int) -> tuple[Floats, Floats]:
    points = np.interp(np.linspace(0, along[-1], 2 * count + 1), along, _NODES)
    return np.concatenate([[0], points[2:-1:2], [1]]), points[1::2]


def _cut(units: Floats, weights: Floats, column: int, cells: list[tuple[Floats, Floats]]) -> Any:
    """Split each row into cells along `column`, given their edges and their nodes."""
    parent = np.repeat(np.arange(len(units)), [len(nodes) for _, nodes in cells])
    units, weights = units[parent], weights[parent] * np.concatenate([np.diff(edges) for edges, _ in cells])
    units[:, column] = np.concatenate([nodes for _, nodes in cells])
    return units[weights > 0], weights[weights > 0]


def _lengths(distance: Any, units: Floats, column: int, open_columns: list[int]) -> Floats:
    """The path length [row, node] of the waveform along `column`, the longest over the open columns."""
    segments = []
    for elsewhere in (0.15, 0.5, 0.85) if open_columns else (0.5,):
        line = np.repeat(units[:, None], len(_NODES), axis=1)
        line[..., open_columns], line[..., column] = elsewhere, _NODES
        start, end = (part.reshape(-1, units.shape[1]) for part in (line[:, :-1], line[:, 1:]))
        middle = (start + end) / 2
        local = in_batches(distance, 32, middle, middle + _STEP * (end - start)) / _STEP
        # The chord sees a jump that the derivative misses.
        segments.append(np.maximum(local, in_batches(distance, 32, start, end)).reshape(len(units), -1))
    floor = 1e-3 * np.diff(_NODES)
    return np.pad(np.cumsum(np.max(segments, axis=0) + floor, axis=1), ((0, 0), (1, 0)))


@partial(jax.jit, static_argnums=(0, 1))
def _bases(program: Program, term: int, network: Network, units: Array) -> Any:
    return jax.lax.map(lambda unit: program.of_terms("basis", [term], unit, network)[0], units)


@partial(jax.jit, static_argnums=(0, 1, 2))
def _distances(
    program: Program, roles: Roles, any_size: bool, network: Network, ones: Array, others: Array
) -> Any:
    """Between whitened waveforms, relative to their norms, less what a free phase and time would absorb."""
    weight = jnp.sum(network.whitening[np.array(program.terms[roles.term].detectors)] ** 2, axis=0)
    bases = _bases(program, roles.term, network, jnp.concatenate([ones, others]))
    one, other = jnp.split(bases, 2)

    def inner(left: Any, right: Any) -> Array:
        return jnp.sum(weight * (left.conj() * right).real, axis=(1, 2), keepdims=True)

    change, middle = other - one, (other + one) / 2
    norm = inner(middle, middle) + 1e-300
    if any_size:
        change -= middle * inner(middle, change) / norm
    if jnp.iscomplexobj(bases):
        frequencies = (
            network.frequencies - bool(roles.phase) * inner(middle, network.frequencies * middle) / norm
        )
        for absorbed in [1j * middle] * bool(roles.phase) + [1j * frequencies * middle] * (
            roles.time is not None
        ):
            change -= absorbed * inner(absorbed, change) / (inner(absorbed, absorbed) + 1e-300)
    return jnp.minimum(jnp.sqrt(inner(change, change) / norm), 1).ravel()
