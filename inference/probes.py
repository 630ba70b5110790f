"""Numerical tests of how one term's coefficients and arrivals answer to its sites."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from gwodds.inference.chart import direction
from gwodds.inference.program import Program
from gwodds.models.network import Network

PROBES = 32
_TOLERANCE = 1e-6
_ELLIPTICITY_NODES = 1025
_MOST_TURNS = 8


@dataclass(frozen=True)
class Amplitude:
    """The coefficients are in proportion to ``value ** power``."""

    site: str
    column: int
    power: float


@dataclass(frozen=True)
class Phase:
    """The coefficients are in proportion to ``exp(2 pi i turns unit)``."""

    column: int
    turns: int


@dataclass(frozen=True, eq=False)
class Polarization:
    """The coefficients are ``right exp(i a) + left exp(r - i a)``, up to a common factor.

    Here ``a = pi turns unit[angle]``, and ``tanh(r / 2)`` takes the values `balance` where
    ``unit[ellipticity]`` takes the values `units`; r is 0 at the middle of the cube.
    """

    angle: int
    ellipticity: int
    turns: int
    balance: NDArray[np.float64]
    units: NDArray[np.float64]


def first_found(candidates: Any) -> Any:
    return next((candidate for candidate in candidates if candidate is not None), None)


def _close(actual: Any, expected: Any) -> bool:
    scale = np.abs(expected).max(axis=-1, keepdims=True)
    return bool(scale.any() and np.all(np.abs(actual - expected) <= _TOLERANCE * scale))


def _ratio(changed: Any, original: Any) -> Any:
    with np.errstate(invalid="ignore", divide="ignore"):
        return (np.sum(original.conj() * changed, axis=-1) / np.sum(np.abs(original) ** 2, axis=-1))[
            ..., None
        ]


class Probe:
    """One term's coefficients and arrivals at random points, as chosen columns are moved."""

    def __init__(self, program: Program, network: Network, term: int, base: NDArray[np.float64]) -> None:
        self.program, self.network, self.term, self.base = program, network, term, base

    def describe(self, moved: dict[int, Any], base: Any = None) -> Any:
        units = (self.base if base is None else base).copy()
        for column, unit in moved.items():
            units[:, column] = unit
        return self.program.describe(units, self.network)

    def coefficients(self, moved: dict[int, Any], base: Any = None) -> NDArray[np.complex128]:
        coefficient: NDArray[np.complex128] = self.describe(moved, base).terms[self.term].coefficient
        return coefficient.reshape(len(coefficient), -1)

    def gaussian(self, names: list[str]) -> tuple[int, ...]:
        """The columns of all these sites that are normal, or of the largest, if they act linearly."""
        values = self.describe({}).values

        def is_normal(name: str) -> bool:
            halved = {
                column: ndtr(ndtri(self.base[:, column]) / 2) for column in self.program.columns([name])
            }
            return _close(2 * np.ravel(self.describe(halved).values[name]), np.ravel(values[name]))

        def is_linear(columns: tuple[int, ...]) -> bool:
            one, other = 1.3 * np.random.default_rng(0).normal(size=(2, len(columns), PROBES))
            first, second, mixed = (
                self.coefficients(dict(zip(columns, ndtr(z), strict=True)))
                for z in (one, other, one / 3 - other)
            )
            return _close(mixed, first / 3 - second)

        normal = [self.program.columns([name]) for name in names if is_normal(name)]
        candidates = [sum(normal, ()), max(normal, key=len)] if normal else []
        return next(filter(is_linear, candidates), ())

    def is_periodic(self, column: int) -> bool:
        return _close(self.coefficients({column: 0.0}), self.coefficients({column: 1.0}))

    def amplitude(self, column: int, name: str) -> Amplitude | None:
        if name not in self.program.provenance.cdf:
            return None
        with np.errstate(invalid="ignore", divide="ignore"):
            gain = (self.describe({}).values[name] / self.describe({column: 0.5}).values[name])[:, None]
            varied, middle = self.coefficients({}), self.coefficients({column: 0.5})
            power = float(np.round(np.median(np.log(np.abs(_ratio(varied, middle))) / np.log(gain)), 9))
            fits = power != 0 and np.all(gain > 0) and _close(varied, middle * gain**power)
        return Amplitude(name, column, power) if fits else None

    def phase(self, column: int) -> Phase | None:
        unit, varied, start = self.base[:, [column]], self.coefficients({}), self.coefficients({column: 0.0})
        turns = _whole_turns(lambda n: _close(varied, start * np.exp(2j * np.pi * n * unit)))
        return Phase(column, turns) if turns else None

    def circular(self, angle: int, turns: int, moved: dict[int, Any], base: Any = None) -> tuple[Any, Any]:
        start, quarter = (self.coefficients(moved | {angle: unit}, base) for unit in (0.0, 0.5 / turns))
        return (start - 1j * quarter) / 2, (start + 1j * quarter) / 2

    def rotates(self, angle: int, turns: int) -> bool:
        right, left = self.circular(angle, turns, {})
        phasor = np.exp(1j * np.pi * turns * self.base[:, [angle]])
        return _close(self.coefficients({}), right * phasor + left / phasor)

    def polarization(self, angle: int, ellipticity: int) -> Polarization | None:
        if not (turns := first_found(n for n in (2, 1, 4) if self.rotates(angle, n))):
            return None

        def balance(moved: dict[int, Any], base: Any = None) -> Any:
            varied, middle = (self.circular(angle, turns, at, base) for at in (moved, {ellipticity: 0.5}))
            right, left = (_ratio(*pair) for pair in zip(varied, middle, strict=True))
            scales = _close(np.hstack(varied), np.hstack([right * middle[0], left * middle[1]]))
            return ((left - right) / (left + right))[:, 0] if scales else np.full(len(right), np.nan)

        units = (1 - np.cos(np.linspace(0, np.pi, _ELLIPTICITY_NODES))) / 2
        table = balance(
            {ellipticity: np.clip(units, 1e-12, 1 - 1e-12)}, np.tile(self.base[0], (len(units), 1))
        )
        agrees = np.allclose(balance({}), np.interp(self.base[:, ellipticity], units, table), atol=1e-3)
        order = slice(None, None, 1 if table[-1].real > table[0].real else -1)
        rising, units = table.real[order], units[order]
        usable = (
            np.all(np.diff(rising) > -1e-12) and np.all(np.abs(rising) <= 1 + 1e-9) and np.ptp(rising) >= 1
        )
        if not (agrees and usable and np.allclose(table.imag, 0, atol=_TOLERANCE)):
            return None
        # Strictly rising and inside (-1, 1), so that the map has an inverse and r is finite.
        rising = (np.maximum.accumulate(rising) + np.linspace(-1e-9, 1e-9, len(rising))) * (1 - 1e-8)
        return Polarization(angle, ellipticity, turns, rising, units)

    def moves_all_arrivals(self, column: int) -> bool:
        early, late = (self.describe({column: unit}).terms[self.term].arrival for unit in (0.25, 0.75))
        return bool(
            np.all(late > early) and np.allclose(late - early, np.mean(late - early), rtol=1e-4, atol=0)
        )

    def is_isotropic_sky(self, longitude: int, latitude: int) -> bool:
        """Whether the delays are linear in the direction that the equal-area map gives."""
        base = np.tile(self.base[0], (PROBES, 1))
        moved = {column: self.base[:, column] for column in (longitude, latitude)}
        arrival = self.describe(moved, base).terms[self.term].arrival
        towards, delay = direction(np, *moved.values()).T, arrival - arrival[:, :1]
        return _close((towards @ np.linalg.lstsq(towards, delay)[0]).ravel(), delay.ravel())


def _whole_turns(fits: Callable[[int], bool]) -> int | None:
    return next((n for size in range(1, _MOST_TURNS + 1) for n in (size, -size) if fits(n)), None)
