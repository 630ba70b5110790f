"""Complete a point: given its waveforms' inner products, draw the sites that only scale and mix them."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import ndtr

from gwodds.inference import conditionals
from gwodds.inference.filtering import Quadratic
from gwodds.inference.gaussian import allow_for_gaussian, draw_gaussian
from gwodds.inference.program import Program
from gwodds.inference.roles import Roles
from gwodds.models.network import Network

# A list of scalars, not an array: then moving one column in a batch does not batch the work on the others.
type Unit = list[Array]


@dataclass(frozen=True, eq=False)
class Completion:
    """The coefficients of some terms, and draws of their conditional sites."""

    program: Program
    roles: tuple[Roles, ...]
    network: Network

    def of_terms(self, name: str, unit: Unit) -> list[Array]:
        return self.program.of_terms(name, [roles.term for roles in self.roles], unit, self.network)

    def coefficients(self, unit: Unit, only: int | None = None) -> Array:
        """All the terms' coefficients, flattened; or just one term's, with zeros for the rest."""
        factors = zip(self.of_terms("present", unit), self.of_terms("coefficient", unit), strict=True)
        return jnp.concatenate(
            [
                jnp.where(present, coefficient.ravel(), 0)
                if only in (None, index)
                else np.zeros(coefficient.size)
                for index, (present, coefficient) in enumerate(factors)
            ]
        )

    def draw(self, unit: Unit, form: Quadratic, row: Array) -> tuple[Unit, Array]:
        """Draw the conditional sites, and give the log density. Gaussian ones come last, all together."""
        others = [index for index, roles in enumerate(self.roles) if not roles.gaussian]
        count = len(self.gaussian)
        marginal = allow_for_gaussian(form, self.gaussian_responses(unit)) if count and others else form
        unit, log_density = self._draw_in_turn(unit, others, marginal, row[: len(row) - count])
        unit, gaussian_density = self.draw_gaussian(unit, form, row[len(row) - count :])
        return unit, log_density + gaussian_density

    @property
    def gaussian(self) -> list[int]:
        return [column for roles in self.roles for column in roles.gaussian]

    def draw_gaussian(self, unit: Unit, form: Quadratic, variates: Any) -> tuple[Unit, Array | float]:
        """Draw any Gaussian amplitudes exactly, given all the other sites."""
        if not (columns := self.gaussian):
            return unit, 0.0
        rest = self.coefficients(moved(unit, dict.fromkeys(columns, 0.5)))  # where their own terms vanish
        drawn, log_density = draw_gaussian(variates, form.less(rest), self.gaussian_responses(unit))
        return moved(unit, dict(zip(columns, drawn, strict=True))), log_density

    def gaussian_responses(self, unit: Unit, only: int | None = None) -> Array:
        """The coefficients that each Gaussian amplitude makes when it is 1, [amplitude, coefficient]."""

        def of_term(index: int, columns: tuple[int, ...]) -> Array:
            return jax.vmap(
                lambda row: self.coefficients(moved(unit, dict(zip(columns, row, strict=True))), index)
            )(ndtr(np.eye(len(columns))))

        return jnp.concatenate(
            [of_term(i, r.gaussian) for i, r in enumerate(self.roles) if r.gaussian and only in (None, i)]
        )

    def _draw_in_turn(self, unit: Unit, terms: list[int], form: Quadratic, row: Array) -> tuple[Unit, Array]:
        """Draw each of `terms` given the earlier ones, and allowing for the later ones."""
        variates, log_density = iter(row), jnp.zeros(())
        order = sorted(terms, key=lambda index: bool(self.roles[index].conditional))
        responses = [self.responses_of(unit, index) for index in order]
        residual = form
        for step, index in enumerate(order):
            marginal = residual
            for later in responses[step + 1 :]:
                for response in later:
                    marginal = _allow_for(marginal, response)
            unit, term_density = self._draw_term(unit, index, marginal, responses[step], variates)
            log_density += term_density
            if step + 1 < len(order):
                residual = residual.less(self.coefficients(unit, index))
        return unit, log_density

    def responses_of(self, unit: Unit, index: int) -> list[Array]:
        """Coefficients that span whatever the term's conditional sites can make."""
        roles = self.roles[index]

        def at(column: int, *coordinates: float) -> list[Array]:
            each: Any = jax.vmap(
                lambda coordinate: self.coefficients(moved(unit, {column: coordinate}), index)
            )
            return list(each(np.array(coordinates)))

        if roles.gaussian:
            return list(self.gaussian_responses(unit, index))
        if roles.polarization:
            start, quarter = at(roles.polarization.angle, 0, 0.5 / roles.polarization.turns)
            return [start - 1j * quarter, start + 1j * quarter]
        if roles.linear_angle is not None:
            return at(roles.linear_angle, 0, 0.25)
        return [self.coefficients(unit, index)]

    def best_snr(self, unit: Unit, form: Quadratic, index: int) -> Array:
        """The SNR of the best fit to the data that `responses_of` can make, at any amplitude."""
        span = self.responses_of(unit, index)
        span += [1j * response for response in span] if self.roles[index].phase else []
        done: list[Array] = []
        for response in span:
            floor = 1e-9 * form.snr_squared(response) + 1e-300
            for earlier in done:
                response -= earlier * jnp.sum(earlier.conj() * form.apply(response)).real
            done.append(response * jax.lax.rsqrt(jnp.abs(form.snr_squared(response)) + floor))
        snrs = jnp.stack([form.match(response).real for response in done])
        return snrs[0] if len(done) == 1 else jnp.linalg.norm(snrs)  # a lone response has a sign

    def _draw_gridded(self, unit: Unit, index: int, form: Quadratic, variate: Array) -> tuple[Unit, Array]:
        column = self.roles[index].gridded
        assert column is not None
        snrs = jax.vmap(lambda at: self.best_snr(moved(unit, {column: at}), form, index))(conditionals.GRID)
        drawn, log_density = conditionals.draw_from_grid(variate, snrs**2 / 2)
        return moved(unit, {column: drawn}), log_density

    def _draw_term(
        self, unit: Unit, index: int, form: Quadratic, responses: list[Array], variates: Any
    ) -> tuple[Unit, Array]:
        roles, log_density = self.roles[index], jnp.zeros(())
        if roles.gridded is not None:
            unit, log_density = self._draw_gridded(unit, index, form, next(variates))
            responses = self.responses_of(unit, index)
        if polarization := roles.polarization:
            row = jnp.stack([next(variates) for _ in range(4)])
            right, left = responses
            angle, ellipticity, density = conditionals.draw_polarization(row, form, right, left, polarization)
            log_density += density
            unit = moved(unit, {polarization.angle: angle, polarization.ellipticity: ellipticity})
        if roles.linear_angle is not None:
            row = jnp.stack([next(variates), next(variates)])
            angle, density = conditionals.draw_linear_angle(row, form, responses[0], responses[1])
            unit, log_density = moved(unit, {roles.linear_angle: angle}), log_density + density
        coefficients = self.coefficients(unit, index) if len(responses) > 1 else responses[0]
        match = form.match(coefficients)

        if amplitude := roles.amplitude:
            snr = jnp.sqrt(jnp.maximum(form.snr_squared(coefficients), 1e-200))

            def value_at(coordinate: Any) -> Any:
                there = moved(unit, {amplitude.column: coordinate})
                return self.program.select(lambda run: run.values[amplitude.site], there, self.network)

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
            unit, log_density = moved(unit, {amplitude.column: drawn}), log_density + density

        if phase := roles.phase:
            # The match was taken at the middle of the cube, half of `turns` on from its face.
            drawn, density = conditionals.draw_phase(next(variates), match * (-1) ** phase.turns, phase.turns)
            unit, log_density = moved(unit, {phase.column: drawn}), log_density + density
        return unit, log_density


def moved(unit: Unit, coordinates: dict[int, Any]) -> Unit:
    changed = {column: jnp.asarray(coordinate, np.float64) for column, coordinate in coordinates.items()}
    return [changed.get(column, coordinate) for column, coordinate in enumerate(unit)]


def _allow_for(form: Quadratic, response: Array) -> Quadratic:
    """Integrate out a complex multiple of `response`, under a Gaussian prior as wide as the data suggest."""
    leak, power, match = form.apply(response), form.snr_squared(response) + 1e-200, form.match(response)
    pivot = power * (1 + 1 / (4 + jnp.abs(match) ** 2 / power))
    return Quadratic(form.overlap - leak * match / pivot, form.gram - jnp.outer(leak, leak.conj()) / pivot)
