"""The functions on the unit cube that the samplers integrate: a plain likelihood, or a collapsed one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from gwodds.inference.batching import BATCH, WIDE_VECTORS, in_batches, one_at_a_time, rows_for_device
from gwodds.inference.chart import TINY, Chart, rotate
from gwodds.inference.completion import Completion, Unit, moved
from gwodds.inference.filtering import Quadratic, quadratic_form
from gwodds.inference.program import Program
from gwodds.inference.roles import Roles
from gwodds.inference.weights import Floats
from gwodds.models.network import Network
from gwodds.models.priors import ANGLES, base_name
from gwodds.models.times import is_time


class Point(NamedTuple):
    """A full set of parameters, and what a sampler needs to know of it."""

    unit: Any  # the model's unit cube
    position: Any  # the same point as `exact` takes it
    log_weight: Any  # the likelihood, over the density of any conditional draws
    log_likelihood: Any
    snr_squared: Any


class _Batched:
    """The defaults that suit a cheap waveform."""

    network: Network
    conditional_draws: ClassVar[int] = 3  # for each waveform
    # Annealing starts where the highest log-likelihood is this. Any lower, and the prior's bulk drowns it.
    lowest_peak: ClassVar[float] = 16.0
    curved: ClassVar[bool] = False  # whether posteriors are thin and bent

    def evaluate(self, positions: Floats, variates: Floats) -> Point:
        """`collapsed` at many positions."""
        rows = rows_for_device(BATCH, self.network.whitening.size)
        points: Point = in_batches(partial(_evaluate, self), rows, positions, variates)
        return points

    def fitted_to(self, rng: np.random.Generator, draws: Point, nearby: Floats) -> Self:
        """With any approximation made good at the posterior's `draws`, and at the wider `nearby` units."""
        return self

    def with_angles_sampled(self) -> Self | None:
        """The same integral with fewer conditional sites, if there is one."""
        return None


@partial(jax.jit, compiler_options=WIDE_VECTORS)
def _evaluate(integrand: "Integrand", positions: Array, variates: Array) -> Point:
    return jax.vmap(integrand.collapsed)(positions, variates)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class PlainIntegrand(_Batched):
    """The model's own log-density, over its whole unit cube."""

    program: Program = field(metadata={"static": True})
    network: Network
    strain: Any

    variates = gaussian_variates = 0

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(range(self.program.dimension))

    sampled = columns

    def patchy(self, columns: Sequence[int]) -> NDArray[np.bool_]:
        """Along which of `columns` posteriors break into modes. With no factors, this goes by name."""
        names = [name for name in self.program.sites if base_name(name) in ANGLES or is_time(name)]
        return np.isin(columns, self.program.columns(names))

    def exact(self, position: Array) -> Point:
        log_likelihood, whitened = self.program.plain_at(position, self.network, self.strain)
        return Point(position, position, log_likelihood, log_likelihood, jnp.sum(jnp.abs(whitened) ** 2))

    def collapsed(self, position: Array, variates: Array) -> Point:
        point = one_at_a_time(PlainIntegrand.exact)(self, position)
        return Point(*(leaf[None] for leaf in point))


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class FactoredIntegrand(_Batched):
    """The likelihood of one block of terms, from the model's own factors.

    Positions are in the charts' coordinates: `exact` takes `columns`, which are all of the block's but the
    Gaussian ones, and `collapsed` only those that are `sampled`.
    """

    program: Program = field(metadata={"static": True})
    columns: tuple[int, ...] = field(metadata={"static": True})
    roles: tuple[Roles, ...] = field(metadata={"static": True})
    network: Network
    filtered: Any  # a `Filtered`
    centre: Any  # supplies the columns outside the block
    charts: tuple[Chart, ...]

    @property
    def sampled(self) -> tuple[int, ...]:
        conditional = {column for roles in self.roles for column in roles.conditional} | set(self.drawn_first)
        return tuple(column for column in self.columns if column not in conditional)

    @property
    def drawn_first(self) -> list[int]:
        """The columns that the first few variates of a point's first row set, once for each waveform."""
        return sorted({column for roles in self.roles for column in roles.transfer})

    def patchy(self, columns: Sequence[int]) -> NDArray[np.bool_]:
        """Along which of `columns` posteriors break into modes: the sky's, and the orientation's."""
        angles: set[int] = set()
        for roles in self.roles:
            needs = self.program.terms[roles.term]
            angles |= set(self.program.columns((needs.arrival | needs.coefficient) - needs.basis))
            # With no phase to absorb it, the carrier puts fringes in the arrival time too.
            angles -= {roles.time if roles.phase else None, roles.amplitude and roles.amplitude.column}
        return np.isin(columns, list(angles))

    @property
    def variates(self) -> int:
        """How many uniform variates one set of conditional draws takes."""
        return len(self.drawn_first) + sum(roles.variates for roles in self.roles)

    @property
    def gaussian_variates(self) -> int:
        """How many of them, at the end, draw Gaussian amplitudes. The weight does not depend on these."""
        return len(self._completion.gaussian)

    def with_angles_sampled(self) -> Self | None:
        """Polarisation is drawn as if any amplitude were allowed, which fails where the prior caps it."""
        if not any(roles.polarization or roles.linear_angle is not None for roles in self.roles):
            return None
        return replace(
            self, roles=tuple(replace(r, polarization=None, linear_angle=None) for r in self.roles)
        )

    def exact(self, position: Array, variates: Any = 0.5) -> Point:
        """Its weight is the likelihood, with only Gaussian amplitudes integrated out. It has gradients."""
        form = self._form(unit := self._unit(self.columns, position))
        origins = self._phase_origins(unit, form)
        unit = moved(unit, {column: (unit[column] + origin) % 1 for column, origin in origins.items()})
        unit, log_density = self._completion.draw_gaussian(unit, form, variates)
        return self._point(unit, form, dict(zip(self.columns, position, strict=True)), log_density)

    def collapsed(self, position: Array, variates: Array) -> Point:
        """One point for each row of `variates`, all from a single evaluation of the waveforms.

        The mean of their weights is an unbiased estimate of the likelihood averaged over the other columns.
        """
        if self.gaussian_variates:  # a batch of their matrices would not fit in the cache
            return one_at_a_time(FactoredIntegrand._collapsed)(self, position, variates)  # type: ignore[no-any-return]
        return self._collapsed(position, variates)

    def _collapsed(self, position: Array, variates: Array) -> Point:
        unit = self._start(position, variates)
        return self._completed(position, variates, unit, one_at_a_time(type(self)._form)(self, unit))

    def _start(self, position: Array, variates: Array) -> Unit:
        return moved(
            self._unit(self.sampled, position), dict(zip(self.drawn_first, variates[0], strict=False))
        )

    def _completed(self, position: Array, variates: Array, unit: Unit, form: Quadratic) -> Point:
        given = dict(zip(self.sampled, position, strict=True))

        def complete(row: Array) -> Point:
            drawn, log_density = self._completion.draw(unit, form, row[len(self.drawn_first) :])
            origins = self._phase_origins(drawn, form)
            phases = {column: (drawn[column] - origin) % 1 for column, origin in origins.items()}
            return self._point(drawn, form, given | phases, log_density)

        return jax.vmap(complete)(variates)

    def _unit(self, columns: tuple[int, ...], position: Array) -> Unit:
        unit = moved(list(self.centre), dict(zip(columns, position, strict=True)))
        for index, (roles, chart) in enumerate(zip(self.roles, self.charts, strict=True)):
            if roles.sky:
                rotated = rotate(jnp, chart.rotation, *(unit[column] for column in roles.sky))
                unit = moved(unit, dict(zip(roles.sky, rotated, strict=True)))
            if roles.time is not None and len(self.program.terms[roles.term].arrival) > 1:
                shift = chart.time_shift(
                    self._completion.of_terms("arrival", moved(unit, {roles.time: 0.5}))[index]
                )
                unit = moved(unit, {roles.time: jnp.clip((unit[roles.time] - shift) % 1, TINY, 1 - TINY)})
        return unit

    def _phase_origins(self, unit: Unit, form: Quadratic) -> dict[int, Array]:
        """Positions count each phase from half a turn before its best fit, which unwinds the posterior."""
        origins = {}
        for index, roles in enumerate(self.roles):
            if phase := roles.phase:
                match = form.match(self._completion.coefficients(unit, index)) + 1e-100
                best = jnp.angle(match) / (2 * np.pi) + phase.turns * unit[phase.column]
                origins[phase.column] = (best % 1 - 0.5) / phase.turns
        return origins

    @property
    def _completion(self) -> Completion:
        return Completion(self.program, self.roles, self.network)

    def _form(self, unit: Unit) -> Quadratic:
        terms = self.program.terms
        columns = (self._completion.of_terms(name, unit) for name in ("basis", "arrival", "transfer"))
        placed = [
            replace(terms[roles.term], basis=basis, arrival=arrival, transfer=transfer)
            for roles, basis, arrival, transfer in zip(self.roles, *columns, strict=True)
        ]
        return quadratic_form(placed, self.network, self.filtered)

    def _point(
        self, unit: Unit, form: Quadratic, given: dict[int, Array], log_density: Array | float
    ) -> Point:
        coefficients = self._completion.coefficients(unit)
        factors = self.program.select(
            lambda run: [run.other_terms[name] for name in self.program.other_terms], unit, self.network
        )
        log_likelihood = sum(factors, form.log_likelihood(coefficients))
        position = jnp.array([given.get(column, unit[column]) for column in self.columns])
        return Point(
            jnp.array(unit),
            position,
            log_likelihood - log_density,
            log_likelihood,
            form.snr_squared(coefficients),
        )


type Integrand = PlainIntegrand | FactoredIntegrand
