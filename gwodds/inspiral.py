"""How long a model's binaries last before the reference time, and what would make them fit in less."""

import math
from bisect import bisect_left
from dataclasses import replace

import numpy as np

from gwodds.inference.program import Program
from gwodds.inference.weights import Floats
from gwodds.models.network import Network
from gwodds.models.priors import base_name

_CORNERS = 1024
_SWEEPS = 8
_SPARE = 0.96  # of the room: another segment has a slightly different spectrum estimate


def longest_inspiral(program: Program, network: Network) -> float | None:
    """Seconds before the reference time at which the longest signal starts; None if there is no binary."""
    if not program.approximants:
        return None
    return _leads(program, network, _corners(program, _CORNERS))[0].max().item() or None


def remedies(program: Program, network: Network, room: float) -> list[str]:
    """Changes that would each bring every signal within `room` seconds of the reference time."""
    found = []
    if chirp_mass := _lowest_chirp_mass(program, network, _SPARE * room):
        found.append(f"start the prior of chirp_mass at {chirp_mass:g} or above")
    if f_min := lowest_frequency(program, network, room):
        found.append(f"raise f_min to {f_min} Hz")
    return found


def _corners(program: Program, count: int) -> Floats:
    return np.clip(np.rint(np.random.default_rng(0).random((count, program.dimension))), 1e-7, 1 - 1e-7)


def _leads(program: Program, network: Network, units: Floats) -> tuple[Floats, dict[str, Floats]]:
    """Each point's lead, which is 0 if it states no span, and its sites' values."""
    described, leads = program.describe(units, network), np.zeros(len(units))
    for term in described.terms:
        # A prior with GPS times in it is refused later, with its own message.
        if np.any(term.span) and np.abs(term.arrival).max() < 1e6:
            leads = np.maximum(leads, -(term.arrival.T + term.span[0]).min(axis=0))
    return leads, described.values


def _lowest_chirp_mass(program: Program, network: Network, room: float) -> float | None:
    sites = [site for name, site in program.sites.items() if base_name(name) == "chirp_mass"]
    if len(sites) != 1:
        return None
    units = _corners(program, _SWEEPS * _CORNERS)
    units[:, sites[0].columns.start] = np.linspace(1e-3, 1 - 1e-7, len(units)) ** 3
    leads, values = _leads(program, network, units)
    masses = values[sites[0].name]
    heaviest = masses[leads > room].max(initial=masses.min())
    if heaviest > np.quantile(masses, 0.99):
        return None
    step = 10.0 ** (math.floor(math.log10(heaviest)) - 2)
    return float(math.ceil(heaviest / step) * step)


def lowest_frequency(program: Program, network: Network, room: float) -> int | None:
    """The lowest whole f_min, in Hz, from which every signal lasts no more than `room` seconds."""

    def fits(f_min: int) -> bool:
        return (longest_inspiral(program, from_frequency(network, f_min)) or 0.0) <= _SPARE * room

    options = range(math.ceil(network.frequencies[0]), math.floor(network.frequencies[-1] / 2))
    index = bisect_left(options, True, key=fits)
    return options[index] if index < len(options) else None


def from_frequency(network: Network, f_min: float) -> Network:
    """The network, deaf below `f_min`. It keeps its bins, and so its compiled code."""
    return replace(network, whitening=network.whitening * (network.frequencies >= f_min))


def too_long(name: str, lead: float, cause: str, remedy: list[str]) -> str:
    """The refusal of a model whose signals start `lead` seconds before the time."""
    advice = ", or ".join(remedy)
    return (
        f"{name}: its prior has signals that do not fit. They start up to {lead:.1f} s before the time, "
        f"but {cause}. {advice[0].upper()}{advice[1:]}."
    )
