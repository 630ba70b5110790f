"""How long a model's binaries last before the reference time, and what would make them fit in less."""

import math
from bisect import bisect_left
from dataclasses import replace

import numpy as np

from gwodds.inference.checks import prior_extremes, stated_reach
from gwodds.inference.program import Program
from gwodds.models.network import Network
from gwodds.models.priors import base_name

_SWEEP = 8192
_SPARE = 0.96  # of the room: another segment has a slightly different spectrum estimate


def longest_inspiral(program: Program, network: Network) -> float | None:
    """Seconds before the reference time at which the longest signal starts; None if there is no binary."""
    if not program.approximants:
        return None
    return -stated_reach(program.describe(prior_extremes(program), network))[0].min().item() or None


def remedies(program: Program, network: Network, room: float) -> list[str]:
    """Changes that would each bring every signal within `room` seconds of the reference time."""
    found = []
    if chirp_mass := _lowest_chirp_mass(program, network, _SPARE * room):
        found.append(f"start the prior of chirp_mass at {chirp_mass:g} or above")
    if f_min := lowest_frequency(program, network, room):
        found.append(f"raise f_min to {f_min} Hz")
    return found


def _lowest_chirp_mass(program: Program, network: Network, room: float) -> float | None:
    sites = [site for name, site in program.sites.items() if base_name(name) == "chirp_mass"]
    if len(sites) != 1:
        return None
    units = prior_extremes(program, _SWEEP)
    units[:, sites[0].columns.start] = np.linspace(1e-3, 1 - 1e-7, len(units)) ** 3
    described = program.describe(units, network)
    leads, masses = -stated_reach(described)[0], described.values[sites[0].name]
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
