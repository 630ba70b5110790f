"""One term against trials' data: its evidence, or its best match. Tables are built once for all trials.

The proposer says where to look, and the model's own factors and priors give every weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from gwodds.inference.batching import WIDE_VECTORS, each, rows_for_device
from gwodds.inference.completion import Completion, Unit, moved
from gwodds.inference.detection.candidates import Candidates, Proposer, Scores, make_proposer
from gwodds.inference.detection.geometry import survey
from gwodds.inference.detection.parts import Part
from gwodds.inference.detection.series import make_filters
from gwodds.inference.filtering import Quadratic
from gwodds.inference.lattice import lattice
from gwodds.inference.program import Program
from gwodds.inference.roles import Roles
from gwodds.inference.weights import Floats
from gwodds.models.network import Network
from gwodds.models.signal import computed_once

_CALLS = 8  # for a round of a whole group. Later rounds take few of its trials, and should cost less

type Generators = Sequence[np.random.Generator]
type Indices = NDArray[np.intp]


class Tally(NamedTuple):
    """What an evidence needs of one round. Its weights are in units of the largest."""

    top: Any  # the log of that
    mean: Any
    squares: Any  # of each family's part in the mean, summed
    snr: Any  # the mean of weight times SNR


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class TermSearch:
    program: Program = field(metadata={"static": True})
    roles: Roles = field(metadata={"static": True})
    free: tuple[int, ...] = field(metadata={"static": True})  # columns that are drawn from the prior
    network: Network
    centre: Any
    proposer: Proposer
    templates: Any  # [template, slow column]
    unscale: Any  # [template, detector, basis, basis]: from the filters' SNRs to the overlaps
    gram: Any  # [template, detector, basis, basis]
    pattern: Any  # [completion, variate], spread evenly, and shifted at random for each candidate

    def rows(self, most: int) -> int:
        """How many trials to search together: one on a CPU."""
        bins = max(self.network.whitening.size, self.proposer.filters.gain.size // 4)
        return min(most, rows_for_device(1, bins))

    def scores(self, whitened: Any, rows: int) -> Scores:
        """Of up to `rows` trials, padded to that number so that not even their rounding depends on it."""
        if len(whitened) < rows:
            whitened = np.asarray(whitened)[np.arange(rows) % len(whitened)]
        return _scores(self, whitened)  # type: ignore[no-any-return]

    def weigh(self, rngs: Generators, scores: Scores, trials: Indices) -> tuple[Floats, list[Any]]:
        """A round for some trials: their `Tally`, and for each few, the draws as they lie on the device."""
        tallies, draws = zip(*self._run(_weigh, rngs, scores, trials), strict=True)
        return np.concatenate(jax.device_get(tallies))[: len(trials)], list(draws)

    def best_snr(self, rngs: Generators, scores: Scores) -> Floats:
        """The largest network SNR among a greedy proposer's candidates, at any amplitude."""
        found = self._run(_best_snr, rngs, scores, np.arange(len(rngs)))
        return np.concatenate(jax.device_get(found))[: len(rngs)]

    def _run(self, kernel: Any, rngs: Generators, scores: Scores, trials: Indices) -> list[Any]:
        width = -(-len(scores.table) // _CALLS)
        size = self.proposer.variates + self.proposer.kept * self.pattern.shape[1]
        found = []
        for first in range(0, len(trials), width):
            own, variates = trials[first : first + width], np.zeros((width, size))
            for trial, row in zip(own, variates, strict=False):
                rngs[trial].random(out=row)
            found.append(kernel(self, scores, np.resize(own, width), variates))
        return found

    def complete(self, finish: Any, scores: Scores, row: Array) -> tuple[Candidates, Any]:
        """``finish(completion, unit, form, variates)`` for every completion of every candidate."""
        proposer, roles = self.proposer, self.roles
        candidates = proposer.draw(scores, row[: proposer.variates])
        shifts = row[proposer.variates :].reshape(proposer.kept, -1)
        completion = Completion(self.program, (roles,), self.network)

        def of(template: Array, member: Array, shift: Array, offset: Array) -> Any:
            given = dict(zip(roles.slow, self.templates[template], strict=True))
            given |= dict(zip(proposer.geometry.columns, proposer.geometry.units[:, member], strict=True))
            if roles.time is not None:
                given[roles.time] = proposer.geometry.time_unit(shift)[0]
            unit = moved(list(self.centre), given)
            (arrival,) = completion.of_terms("arrival", unit)
            snrs = jax.vmap(proposer.filters.at, (0, None, 0))(scores.table, template, arrival)
            overlap = jnp.sum(self.unscale[template] * snrs[:, None], axis=-1)
            form = computed_once(Quadratic.by_detector(overlap, self.gram[template]))

            def with_free(row: Array) -> Any:
                own, rest = row[: len(self.free)], row[len(self.free) :]
                return finish(completion, moved(unit, dict(zip(self.free, own, strict=True))), form, rest)

            return jax.vmap(with_free)((self.pattern + offset) % 1)

        return candidates, jax.vmap(of)(*candidates[:3], shifts)


def make_search(part: Part, *, greedy: bool) -> TermSearch:
    """For a part that has a bank."""
    program, network, block, centre, (roles,), bank = (
        part.program, part.network, part.block, part.centre, part.roles, part.bank
    )  # fmt: skip
    assert bank is not None
    geometry, scales = survey(program, network, block, roles, centre, bank.units)
    whitening = network.whitening[list(program.terms[roles.term].detectors)]
    bases = bank.bases(program, network, roles.term)
    gram = np.stack([(bases.conj() * row**2) @ bases.swapaxes(1, 2) for row in whitening], axis=1)
    # The scores add up the bases' energies, so they need bases that are orthogonal.
    mixing = np.linalg.eigh(gram.sum(axis=1).real if geometry.real else gram.sum(axis=1))[1]
    norms = np.sqrt(np.abs(np.einsum("mkj,mdkl,mlj->mdj", mixing.conj(), gram, mixing)))
    earliest, latest = (
        geometry.arrivals.min() + geometry.shifts[0],
        geometry.arrivals.max() + geometry.shifts[1],
    )
    filters = make_filters(network, mixing.swapaxes(1, 2) @ bases, whitening, earliest, latest)
    proposer = make_proposer(filters, geometry, scales, bank.weights, norms.transpose(1, 2, 0), greedy=greedy)

    placed = {*roles.slow, *geometry.columns, roles.time, *roles.conditional}
    free = [column for column in block.columns if column not in placed]
    completions = 16 if free else 1 if greedy else 2
    pattern = lattice(np.random.default_rng(0), completions, len(free) + roles.variates)
    arrays = centre, proposer, bank.units[:, roles.slow], mixing[:, None] * norms[:, :, None], gram, pattern
    return TermSearch(program, roles, tuple(free), *jax.device_put((network, *arrays)))


def _for_trials(of_one: Any) -> Any:
    """Compile ``of_one(search, scores, variates)`` for some of a group's trials."""

    @partial(jax.jit, compiler_options=WIDE_VECTORS)
    def of_some(search: TermSearch, scores: Scores, trials: Array, variates: Array) -> Any:
        chosen = scores if len(scores.table) == 1 else jax.tree.map(lambda leaf: leaf[trials], scores)
        return each(lambda row: of_one(search, *row), (chosen, variates))

    return of_some


@partial(jax.jit, compiler_options=WIDE_VECTORS)
def _scores(search: TermSearch, whitened: Array) -> Any:
    network, here = search.network, np.array(search.program.terms[search.roles.term].detectors)

    def of_trial(data: Array) -> Scores:
        filtered = (data * (network.whitening / network.whitening.max()))[here]
        return search.proposer.scores(search.proposer.filters.table(network, filtered))

    return each(of_trial, whitened)


@_for_trials
def _weigh(search: TermSearch, scores: Scores, variates: Array) -> Any:
    def finish(completion: Completion, unit: Unit, form: Quadratic, row: Array) -> Any:
        unit, log_density = completion.draw(unit, form, row)
        coefficients = completion.coefficients(unit)
        snr = jnp.sqrt(jnp.maximum(form.snr_squared(coefficients), 0))
        return form.log_likelihood(coefficients) - log_density, snr, jnp.array(unit)

    candidates, (log_weight, snr, unit) = search.complete(finish, scores, variates)
    log_weight += candidates.log_weight[:, None]
    top = jnp.where(jnp.isnan(log_weight).any(), np.nan, jnp.maximum(log_weight.max(), -1e300))
    weights = jnp.exp(log_weight - top)
    # Candidates with one ancestor move together, so they count as a single draw.
    related = candidates.ancestor[:, None] == candidates.ancestor
    own = weights.sum(axis=1)
    tally = Tally(
        top, weights.mean(), jnp.sum(related * own * own[:, None]) / weights.size**2, jnp.mean(weights * snr)
    )
    return jnp.stack(tally), (log_weight, snr, unit)


@_for_trials
def _best_snr(search: TermSearch, scores: Scores, variates: Array) -> Array:
    def finish(completion: Completion, unit: Unit, form: Quadratic, _: Array) -> Array:
        return completion.best_snr(unit, form, 0)

    candidates, snrs = search.complete(finish, scores, variates)
    return jnp.where(candidates.log_weight[:, None] > -np.inf, snrs, 0).max()
