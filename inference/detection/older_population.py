"""What the older statistics are told of a population: its directions, its times and some of its signals."""

from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from scipy.spatial import KDTree

from gwodds.inference.batching import in_batches
from gwodds.inference.lattice import lattice
from gwodds.inference.program import Program
from gwodds.inference.weights import Floats
from gwodds.models.errors import InputError
from gwodds.models.network import Network
from gwodds.models.priors import SCOPE_DIVIDER

POOL, CHUNK = 2**16, 2**12
_DRAWS = 512
NEAR_THRESHOLD = 7.0  # network SNR
_SAME_DELAY = 2e-4  # seconds


class Sources(NamedTuple):
    """Draws of the prior of direction and time."""

    ra: Floats
    dec: Floats
    times: Floats  # at the Earth's centre
    delays: Floats  # [source, detector]
    patterns: Floats  # [source, polarisation, detector]


class Examples(NamedTuple):
    """Signals of the population, all scaled by one factor if too few would be near the threshold."""

    whitened: Any  # [signal, detector, bin]
    arrivals: Floats  # [signal, detector]; zero if the model does not say


def draw_sources(program: Program, network: Network, count: int, *, even: bool = True) -> Sources:
    """`count` is a multiple of `CHUNK`. Only uneven draws can test a grid: two lattices lie in step."""
    rng = np.random.default_rng(0)

    def cube(dimension: int) -> Floats:
        return lattice(rng, count, dimension) if even else rng.random((count, dimension))

    waves = tuple(
        index
        for index, term in enumerate(program.terms)
        if not term.instrumental and len(term.detectors) == len(network.names)
    )
    if not waves:
        ra, dec = _whole_sky(cube(2))
        return _sources(network, ra, dec, rng.uniform(-network.window, network.window, count))

    needed = jax.tree.leaves(_place(waves, program.provenance))
    columns = list(program.columns(set().union(*needed)))
    chunks = []
    for spread in np.split(cube(len(columns)), count // CHUNK):
        units = np.full((CHUNK, program.dimension), 0.5)
        units[:, columns] = spread
        chunks.append(_places(program, waves, network, units))
    parts = []
    for present, arrivals, direction in jax.tree.map(lambda *rows: np.concatenate(rows), *chunks):
        if present.any():
            arrivals = arrivals[present]
            angles = [angle[present] for angle in direction]
            ra, dec, first = (
                (*angles, arrivals[:, 0]) if angles else _with_like_delays(network, arrivals, rng)
            )
            parts.append((ra, dec, first))
    ra, dec, first = (np.concatenate(column) for column in zip(*parts, strict=True))
    sources = _sources(network, ra, dec, first)
    return sources._replace(times=first - sources.delays[:, 0])


def draw_examples(program: Program, network: Network) -> Examples:
    units = np.random.default_rng(1).random((_DRAWS, program.dimension))
    whitened = program.plain(units, network).whitened
    snr = np.linalg.norm(whitened, axis=(1, 2))
    if not (np.isfinite(snr).all() and snr.any()):
        raise InputError(
            "The older statistics are tuned to the signals, but this model has none in the band."
        )
    arrivals = np.zeros(whitened.shape[:2])
    for term in reversed(program.describe(units, network).terms):
        arrivals[np.ix_(term.present, term.detectors)] = term.arrival[term.present]
    gain = NEAR_THRESHOLD / np.clip(NEAR_THRESHOLD, *np.quantile(snr[snr > 0], [0.25, 0.75]))
    return Examples(gain * whitened[snr > 0], arrivals[snr > 0])


def _place(waves: tuple[int, ...], run: Any) -> list[Any]:
    places = []
    for term in (run.signal.terms[index] for index in waves):
        scope = term.name[: term.name.rfind(SCOPE_DIVIDER) + 1]
        direction = [run.values[name] for name in (scope + "ra", scope + "dec") if name in run.values]
        places.append((term.present, term.arrival, direction if len(direction) == 2 else []))
    return places


@partial(jax.jit, static_argnums=(0, 1))
def _places(program: Program, waves: tuple[int, ...], network: Network, units: Array) -> Any:
    return jax.vmap(lambda unit: program.select(partial(_place, waves), unit, network))(units)


def _whole_sky(square: Floats) -> tuple[Floats, Floats]:
    east, north = square.T
    return 2 * np.pi * east, np.arcsin(2 * north - 1)


def _with_like_delays(network: Network, arrivals: Floats, rng: np.random.Generator) -> tuple[Floats, ...]:
    """For a model with no sites named ra and dec: every direction that gives the delays that it draws."""
    ra, dec = _whole_sky(lattice(rng, POOL, 2))
    delays = _sources(network, ra, dec, np.zeros(POOL)).delays
    drawn = np.unique(np.round(arrivals - arrivals[:, :1], 5), axis=0)
    distances = KDTree(drawn).query(delays - delays[:, :1])[0]
    like = distances <= _SAME_DELAY + distances.min()
    return ra[like], dec[like], arrivals[rng.integers(len(arrivals), size=like.sum()), 0]


def _sources(network: Network, ra: Floats, dec: Floats, times: Floats) -> Sources:
    return Sources(ra, dec, times, *in_batches(partial(_responses, network), CHUNK, ra, dec))


@jax.jit
@partial(jax.vmap, in_axes=(None, 0, 0))
def _responses(network: Network, ra: Array, dec: Array) -> tuple[Array, Array]:
    return network.delays(ra, dec), jax.numpy.stack(network.antenna_patterns(ra, dec, 0.0))
