"""The integrand of a lone term whose basis is an approximant's, on coarse bins."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gwodds.inference.approximants import with_cheap_slopes
from gwodds.inference.batching import BATCH, WIDE_VECTORS, in_batches
from gwodds.inference.chirps.coarse_bins import CoarseBins, make_bins
from gwodds.inference.chirps.family import Family
from gwodds.inference.chirps.nodes import representatives
from gwodds.inference.chirps.strata import Strata
from gwodds.inference.completion import Unit, moved
from gwodds.inference.conditionals import draw_time
from gwodds.inference.filtering import Quadratic
from gwodds.inference.integrands import FactoredIntegrand, Point
from gwodds.inference.weights import Floats, misfit
from gwodds.models.data import Data

_MATCHED = 64  # points in a batch
_CHECKED = 32  # posterior draws
_ALLOWED = 0.02  # in ln L, against the whole band
_TOLERANCES = (0.3, 0.1, 0.03, 0.01, 0.003, 0.001)  # asked of the nodes, in turn


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class ChirpIntegrand(FactoredIntegrand):
    strata: Strata
    clock: Any  # if the time is drawn for each waveform: its shift in each of some equal cells

    conditional_draws = 6
    lowest_peak = 50.0  # the prior is far larger, and the scan has already closed in
    curved = True

    @property
    def drawn_first(self) -> list[int]:
        time = self.roles[0].time
        return sorted([*super().drawn_first, *([] if time is None or self.clock is None else [time])])

    def evaluate(self, positions: Floats, variates: Floats) -> Point:
        """In three steps, so that neither the waveform nor the number of nodes is compiled into the rest."""
        bare = self._bare()

        def match(bins: CoarseBins, *arrays: Any) -> Any:
            return in_batches(partial(_match, bare, bins), _MATCHED, *arrays)

        units, arguments = in_batches(partial(_place, bare), BATCH, positions, variates)
        units, log_density, forms = self.strata.each(match, units, arguments, units)
        points: Point = in_batches(partial(_complete, bare), BATCH, positions, variates, units, *forms)
        return points._replace(log_weight=points.log_weight - log_density[:, None])

    def fitted_to(self, rng: np.random.Generator, draws: Point, nearby: Floats) -> "ChirpIntegrand":
        """With the fewest nodes that give the whole band's likelihood at some of the posterior's `draws`."""
        family = Family(self.program, self.network, self.roles[0])
        data = Data(self.network, np.asarray(self.filtered.values) * self.network.colour)
        checked = rng.choice(len(draws.unit), _CHECKED)
        units = draws.unit[checked]
        exact = self.program.plain(units, self.network, data.strain).log_likelihood
        which, fitted, waves_at = self.strata.of(units), list(self.strata.bins), family.waves_at(units)

        def is_good(bins: CoarseBins, rows: Any) -> bool:
            coarse = _log_likelihoods(self._bare(), bins, waves_at(bins.frequencies), units)
            return misfit(exact[rows], np.asarray(coarse)[rows]) <= _ALLOWED

        for index in np.unique(which):
            here, old = which == index, fitted[index]
            good = is_good(old, here)
            if good and (old.is_smallest or here.mean() < 0.25):
                continue
            groups = [every[self.strata.of(every) == index] for every in (draws.unit, nearby)]
            members = representatives(rng, groups, self.strata.lead)
            snr = np.sqrt(np.max(draws.snr_squared[checked][here]))
            for tolerance in _TOLERANCES:
                bins = make_bins(family, members, data.whitened, old.times, snr, tolerance)
                if good and len(bins.frequencies) >= len(old.frequencies):
                    break
                if (passed := is_good(bins, here)) or not good:
                    fitted[index] = bins
                if passed:
                    break
        return replace(self, strata=replace(self.strata, bins=tuple(fitted)))

    def _bare(self) -> "ChirpIntegrand":
        """Without the arrays whose shapes would otherwise call for a compilation each."""
        return replace(self, strata=replace(self.strata, lead=0, edges=None, bins=()), filtered=None)

    def _arguments(self, unit: Unit) -> Any:
        return self.program.select(lambda run: run.arguments[self.roles[0].call], unit, self.network)

    def _coarse_form(self, bins: CoarseBins, waves: Array, unit: Unit) -> Quadratic:
        (arrival,), (transfer,) = (self._completion.of_terms(name, unit) for name in ("arrival", "transfer"))
        return bins.form(waves, arrival, jnp.ones((len(arrival), 1)) if transfer is None else transfer)

    def _form(self, unit: Unit) -> Quadratic:
        (bins,) = self.strata.bins  # a sampler that compiles the waveform into itself has a single stratum
        waves = with_cheap_slopes(self.strata.approximant)(self._arguments(unit), bins.frequencies)
        return self._coarse_form(bins, waves, unit)


@jax.jit
@partial(jax.vmap, in_axes=(None, 0, 0))
def _place(integrand: ChirpIntegrand, position: Array, variates: Array) -> tuple[Array, Array]:
    """The point in the model's cube, and the approximant's arguments."""
    unit = integrand._start(position, variates)
    return jnp.array(unit), integrand._arguments(unit)


@partial(jax.jit, compiler_options=WIDE_VECTORS)
@partial(jax.vmap, in_axes=(None, None, 0, 0))
def _match(integrand: ChirpIntegrand, bins: CoarseBins, waves: Array, point: Array) -> Any:
    """The point with its time drawn, the log density of that, and its inner products."""
    unit, log_density = list(point), jnp.zeros(())
    if integrand.clock is not None and (time := integrand.roles[0].time) is not None:
        (middle,) = integrand._completion.of_terms("arrival", moved(unit, {time: 0.5}))
        scores = bins.energies(waves, middle[:, None] + integrand.clock)
        unit[time], log_density = draw_time(unit[time], scores)
    return jnp.array(unit), log_density, integrand._coarse_form(bins, waves, unit)


@partial(jax.jit, compiler_options=WIDE_VECTORS)
@partial(jax.vmap, in_axes=(None, 0, 0, 0, 0, 0))
def _complete(
    integrand: ChirpIntegrand, position: Array, variates: Array, point: Array, *form: Array
) -> Point:
    return integrand._completed(position, variates, list(point), Quadratic(*form))


@jax.jit
@partial(jax.vmap, in_axes=(None, None, 0, 0))
def _log_likelihoods(integrand: ChirpIntegrand, bins: CoarseBins, waves: Array, point: Array) -> Any:
    unit = list(point)
    return integrand._point(unit, integrand._coarse_form(bins, waves, unit), {}, 0.0).log_likelihood
