"""The functions on the unit cube that the samplers integrate: a plain likelihood, or a collapsed one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from gwodds.inference import conditionals
from gwodds.inference.chart import TINY, Chart, rotate
from gwodds.inference.filtering import Quadratic, quadratic_form
from gwodds.inference.program import Program
from gwodds.inference.roles import Roles
from gwodds.models.network import Network
from gwodds.models.priors import ANGLES, base_name
from gwodds.models.times import is_time

# On a CPU one waveform at a time stays in the cache, and is faster than a batch of them.
one_at_a_time: Any = jax.custom_batching.sequential_vmap

# A list of scalars, not an array: then moving one column in a batch does not batch the work on the others.
type Unit = list[Array]


class Point(NamedTuple):
    """A full set of parameters, and what a sampler needs to know of it."""

    unit: Any  # the model's unit cube
    position: Any  # the same point as `exact` takes it
    log_weight: Any  # the likelihood, over the density of any conditional draws
    log_likelihood: Any
    snr_squared: Any


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class PlainIntegrand:
    """The model's own log-density, over its whole unit cube."""

    program: Program = field(metadata={"static": True})
    network: Network
    strain: Any

    variates = 0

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
class FactoredIntegrand:
    """The likelihood of one block of terms, from the model's own factors.

    Positions are in the charts' coordinates: `exact` takes all the block's `columns`, and `collapsed` only
    those that are `sampled`.
    """

    program: Program = field(metadata={"static": True})
    columns: tuple[int, ...] = field(metadata={"static": True})
    roles: tuple[Roles, ...] = field(metadata={"static": True})
    network: Network
    filtered: Any  # the whitened data times the whitening
    centre: Any  # supplies the columns outside the block
    charts: tuple[Chart, ...]

    @property
    def sampled(self) -> tuple[int, ...]:
        conditional = {column for roles in self.roles for column in roles.conditional}
        return tuple(column for column in self.columns if column not in conditional)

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
        return sum(roles.variates for roles in self.roles)

    def exact(self, position: Array) -> Point:
        """The likelihood with nothing integrated out. It is differentiable."""
        unit = self._unit(self.columns, position)
        return self._point(unit, self._form(unit), dict(zip(self.columns, position, strict=True)), 0.0)

    def collapsed(self, position: Array, variates: Array) -> Point:
        """One point for each row of `variates`, all from a single evaluation of the waveforms.

        The mean of their weights is an unbiased estimate of the likelihood averaged over the other columns.
        """
        unit = self._unit(self.sampled, position)
        form = one_at_a_time(FactoredIntegrand._form)(self, unit)
        given = dict(zip(self.sampled, position, strict=True))

        def complete(row: Array) -> Point:
            drawn, log_density = self._draw_terms(unit, form, row)
            return self._point(drawn, form, given, log_density)

        return jax.vmap(complete)(variates)

    def _unit(self, columns: tuple[int, ...], position: Array) -> Unit:
        unit = _moved(list(self.centre), dict(zip(columns, position, strict=True)))
        for index, (roles, chart) in enumerate(zip(self.roles, self.charts, strict=True)):
            if roles.sky:
                rotated = rotate(jnp, chart.rotation, *(unit[column] for column in roles.sky))
                unit = _moved(unit, dict(zip(roles.sky, rotated, strict=True)))
            if roles.time is not None and len(self.program.terms[roles.term].arrival) > 1:
                shift = chart.time_shift(self._of_terms("arrival", _moved(unit, {roles.time: 0.5}))[index])
                unit = _moved(unit, {roles.time: jnp.clip((unit[roles.time] - shift) % 1, TINY, 1 - TINY)})
        return unit

    def _of_terms(self, name: str, unit: Unit) -> list[Array]:
        return self.program.of_terms(name, [roles.term for roles in self.roles], unit, self.network)

    def _form(self, unit: Unit) -> Quadratic:
        terms = self.program.terms
        factors = zip(self.roles, self._of_terms("basis", unit), self._of_terms("arrival", unit), strict=True)
        placed = [
            replace(terms[roles.term], basis=basis, arrival=arrival) for roles, basis, arrival in factors
        ]
        return quadratic_form(placed, self.network, self.filtered)

    def _coefficients(self, unit: Unit, only: int | None = None) -> Array:
        """All the terms' coefficients, flattened; or just one term's, with zeros for the rest."""
        factors = zip(self._of_terms("present", unit), self._of_terms("coefficient", unit), strict=True)
        return jnp.concatenate(
            [
                jnp.where(present, coefficient.ravel(), 0)
                if only in (None, index)
                else np.zeros(coefficient.size)
                for index, (present, coefficient) in enumerate(factors)
            ]
        )

    def _point(
        self, unit: Unit, form: Quadratic, given: dict[int, Array], log_density: Array | float
    ) -> Point:
        coefficients = self._coefficients(unit)
        log_likelihood = form.log_likelihood(coefficients)
        position = jnp.array([given.get(column, unit[column]) for column in self.columns])
        return Point(
            jnp.array(unit),
            position,
            log_likelihood - log_density,
            log_likelihood,
            form.snr_squared(coefficients),
        )

    def _draw_terms(self, unit: Unit, form: Quadratic, row: Array) -> tuple[Unit, Array]:
        """Draw the terms in turn, each given the earlier ones and allowing for the later ones."""
        variates, log_density = iter(row), jnp.zeros(())
        order = sorted(range(len(self.roles)), key=lambda index: bool(self.roles[index].conditional))
        responses = [self._responses(unit, index) for index in order]
        residual = form
        for step, index in enumerate(order):
            marginal = residual
            for later in responses[step + 1 :]:
                for response in later:
                    marginal = _allow_for(marginal, response)
            unit, term_density = self._draw_term(unit, index, marginal, responses[step], variates)
            log_density += term_density
            if step + 1 < len(order):
                residual = Quadratic(
                    residual.overlap - form.apply(self._coefficients(unit, index)), form.gram
                )
        return unit, log_density

    def _responses(self, unit: Unit, index: int) -> list[Array]:
        """Coefficients that span whatever the term's conditional sites can make."""
        roles = self.roles[index]

        def at(column: int, *coordinates: float) -> list[Array]:
            each: Any = jax.vmap(
                lambda coordinate: self._coefficients(_moved(unit, {column: coordinate}), index)
            )
            return list(each(np.array(coordinates)))

        if roles.polarization:
            start, quarter = at(roles.polarization.angle, 0, 0.5 / roles.polarization.turns)
            return [start - 1j * quarter, start + 1j * quarter]
        if roles.linear_angle is not None:
            return at(roles.linear_angle, 0, 0.25)
        return [self._coefficients(unit, index)]

    def _draw_term(
        self, unit: Unit, index: int, form: Quadratic, responses: list[Array], variates: Any
    ) -> tuple[Unit, Array]:
        roles, log_density = self.roles[index], jnp.zeros(())
        if polarization := roles.polarization:
            row = jnp.stack([next(variates) for _ in range(4)])
            right, left = responses
            angle, ellipticity, log_density = conditionals.draw_polarization(
                row, form, right, left, polarization
            )
            unit = _moved(unit, {polarization.angle: angle, polarization.ellipticity: ellipticity})
        if roles.linear_angle is not None:
            row = jnp.stack([next(variates), next(variates)])
            angle, log_density = conditionals.draw_linear_angle(row, form, responses[0], responses[1])
            unit = _moved(unit, {roles.linear_angle: angle})
        coefficients = self._coefficients(unit, index) if len(responses) > 1 else responses[0]
        match = form.match(coefficients)

        if amplitude := roles.amplitude:
            snr = jnp.sqrt(jnp.maximum(form.snr_squared(coefficients), 1e-200))

            def value_at(coordinate: Any) -> Any:
                moved = _moved(unit, {amplitude.column: coordinate})
                return self.program.select(lambda run: run.values[amplitude.site], moved, self.network)

            def unit_at(snrs: Array) -> Array:
                cdf = partial(
                    self.program.select, lambda run: run.cdf[amplitude.site], unit, self.network, None
                )
                return jax.vmap(cdf)(middle * (snrs / snr) ** (1 / amplitude.power))  # type: ignore[no-any-return]

            low, middle, high = jax.vmap(value_at)(np.array([1e-12, 0.5, 1 - 1e-12]))
            ends = snr * (jnp.stack([low, high]) / middle) ** amplitude.power
            best = (jnp.abs(match) if roles.phase else match.real) / snr
            drawn, density = conditionals.draw_amplitude(
                next(variates), best, ends, unit_at, free_phase=bool(roles.phase)
            )
            match *= (value_at(drawn) / middle) ** amplitude.power
            unit, log_density = _moved(unit, {amplitude.column: drawn}), log_density + density

        if phase := roles.phase:
            # The match was taken at the middle of the cube, half of `turns` on from its face.
            drawn, density = conditionals.draw_phase(next(variates), match * (-1) ** phase.turns, phase.turns)
            unit, log_density = _moved(unit, {phase.column: drawn}), log_density + density
        return unit, log_density


type Integrand = PlainIntegrand | FactoredIntegrand


def _moved(unit: Unit, coordinates: dict[int, Any]) -> Unit:
    moved = {column: jnp.asarray(coordinate, np.float64) for column, coordinate in coordinates.items()}
    return [moved.get(column, coordinate) for column, coordinate in enumerate(unit)]


def _allow_for(form: Quadratic, response: Array) -> Quadratic:
    """Integrate out a complex multiple of `response`, under a Gaussian prior as wide as the data suggest."""
    leak, power, match = form.apply(response), form.snr_squared(response) + 1e-200, form.match(response)
    pivot = power * (1 + 1 / (4 + jnp.abs(match) ** 2 / power))
    return Quadratic(form.overlap - leak * match / pivot, form.gram - jnp.outer(leak, leak.conj()) / pivot)
