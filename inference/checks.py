"""Checks that a model suits its data, and that its posterior suits its prior."""

import zlib
from functools import partial
from typing import Any

import jax
import numpy as np

from gwodds.inference.batching import groups, in_batches
from gwodds.inference.program import Description, Program, plain_rows
from gwodds.inference.weights import Floats
from gwodds.models.data import lowest_sample_rate, to_time_domain
from gwodds.models.errors import InputError
from gwodds.models.network import Network
from gwodds.models.priors import ANGLES, base_name
from gwodds.models.times import EARLIEST_GPS, is_time

MOST_MARGIN = 0.5  # seconds
_CORNERS = 32
_SILENT = 1e-100  # an SNR
MOST_SPILLED = 1e-3  # of a signal's energy
_BAND_EDGE = 32  # bins, over which the band is tapered so that its edges do not ring


def fits_segment(program: Program, network: Network, flat: tuple[float, float] = (-np.inf, np.inf)) -> bool:
    """Whether the signals from all over the prior lie within `flat`, in seconds from the reference time.

    They must also stay out of the segment's outer sixteenths, or half seconds, where wrapping would show.
    """
    key = "spill", network.start, network.window, flat
    if program.remember(key, lambda: _spill(program, network, flat, _SILENT)) <= MOST_SPILLED:
        return True
    # Signals that this noise hides may spill. Only now does the answer depend on the spectrum.
    noise = zlib.crc32(np.ascontiguousarray(network.whitening).data)
    return program.remember((*key, noise), lambda: _spill(program, network, flat, 1.0)) <= MOST_SPILLED


def require_fit(program: Program, network: Network) -> None:
    if not fits_segment(program, network):
        raise InputError(
            f"The model's prior has signals that do not fit in the {network.duration:g} s segment, and would "
            "wrap round its ends. Lengthen the duration, or narrow the prior."
        )


def require_one_band(program: Program, network: Network) -> None:
    if program.provenance.signal is None and not np.all(network.whitening > 0):
        raise InputError(
            "A noise distribution of your own needs the same band in every detector, or it would count the "
            "empty bins. Give one f_min and one f_max."
        )


def prior_extremes(program: Program, count: int = 1024) -> Floats:
    """Random corners of the unit cube. A binary is longest in the last sliver of its prior."""
    return np.clip(np.rint(np.random.default_rng(0).random((count, program.dimension))), 1e-7, 1 - 1e-7)


def stated_reach(described: Description) -> tuple[Floats, Floats]:
    """The first and last time that each point's terms say they fill; 0 if none of them does."""
    # A prior with GPS times in it is refused with its own message.
    terms = [
        term for term in described.terms if np.any(term.span) and np.abs(term.arrival).max() < EARLIEST_GPS
    ]
    zeros = np.zeros((1, len(described.terms[0].arrival) if described.terms else 1))
    times = np.vstack([zeros, *(term.arrival.T + end for term in terms for end in term.span)])
    return times.min(axis=0), times.max(axis=0)


def _spill(program: Program, network: Network, flat: tuple[float, float], least_snr: float) -> float:
    end, (first, last) = network.start + network.duration, _clear_times(network, flat)
    earliest, latest = stated_reach(program.describe(prior_extremes(program), network))
    if earliest.min() < max(flat[0], network.start) or latest.max() > min(flat[1], end):
        return 1.0
    rng = np.random.default_rng(0)
    corners = rng.choice([1e-3, 1 - 1e-3], (_CORNERS, program.dimension))
    for site in program.sites.values():
        if site.discrete:
            corners[_CORNERS // 2 :, site.columns] = rng.random((_CORNERS // 2, len(site.columns)))
    # A delay at its prior's corner may have wrapped all the way round, back to the middle.
    corners = np.vstack([corners, rng.uniform(1e-3, 1 - 1e-3, corners.shape)])
    values, terms = program.describe(corners, network)[:2]
    times = [*(values[name] for name in values if is_time(name)), *(term.arrival for term in terms)]
    if any(np.abs(time).max() > EARLIEST_GPS for time in times):
        raise InputError(
            "The model has a GPS time in a prior. Its times are seconds from the reference time, as in "
            "Uniform(-0.1, 0.1)."
        )
    for term in terms:
        if term.arrival.min() < first or term.arrival.max() > last:
            return 1.0
    if (lost := shares_cut_off(program, network, corners).max()) > MOST_SPILLED:
        return float(lost)
    # An approximant that states its span is taken at its word: some of an inspiral always lies before it.
    trusted = [bool(program.approximants) and np.any(term.span) for term in terms]
    if trusted and all(trusted):
        return 0.0

    def most_spilled(units: Floats) -> float:
        whitened = program.plain(units, network, muted=any(trusted)).whitened
        whitened = whitened[np.isfinite(whitened).all(axis=(1, 2))]  # the others get their own message
        audible = whitened[np.sum(np.abs(whitened) ** 2, axis=(1, 2)) > least_snr**2]
        return float(spilled_shares(network, audible, flat).max(initial=0.0)) if len(audible) else 0.0

    return max(map(most_spilled, groups(corners, plain_rows(network, _CORNERS))))


def spilled_shares(network: Network, whitened: Any, flat: tuple[float, float] = (-np.inf, np.inf)) -> Floats:
    """The share of each signal's energy that lies outside `flat`, or near the segment's ends."""
    first, last = _clear_times(network, flat)
    in_band = network.whitening > 0
    depth = np.minimum(np.cumsum(in_band, axis=1), np.cumsum(in_band[:, ::-1], axis=1)[:, ::-1])
    taper = np.sin(np.pi / 2 * np.minimum(depth / _BAND_EDGE, 1)) ** 2
    # Whitening rings at spectral lines, so look at the strain itself.
    strain = whitened * (taper * network.colour)
    rate = lowest_sample_rate(network)
    energy = np.sum(to_time_domain(network, strain, rate) ** 2, axis=1)
    times = network.start + np.arange(energy.shape[1]) / rate
    return np.asarray(energy[:, (times < first) | (times > last)].sum(axis=1) / energy.sum(axis=1))


def shares_cut_off(program: Program, network: Network, units: Floats) -> Floats:
    """At each point, the share of a function of time that lies outside the segment."""
    if program.provenance.cut is None:
        return np.zeros(len(units))
    shares: Floats = in_batches(partial(_cut_off, program, network), 32, units)
    return np.nan_to_num(shares)


@partial(jax.jit, static_argnums=0)
def _cut_off(program: Program, network: Network, units: Floats) -> Any:
    return jax.lax.map(lambda unit: program.select(lambda run: run.cut.outside, unit, network), units)


def _clear_times(network: Network, flat: tuple[float, float]) -> tuple[float, float]:
    margin = min(network.duration / 16, MOST_MARGIN)
    return max(flat[0], network.start + margin), min(flat[1], network.start + network.duration - margin)


def edge_notes(program: Program, network: Network, units: Floats, log_bayes_factor: float) -> list[str]:
    """Name the parameters of a detected signal whose posterior piles up against an end of its prior."""
    notes = []
    for name, site in program.sites.items() if log_bayes_factor >= 5 else ():
        for side, edge in {"lower": 1e-7, "upper": 1 - 1e-7}.items():
            outer = np.abs(units[:, site.columns] - edge) < 0.01
            if site.discrete or base_name(name) in ANGLES or outer.mean(axis=0).max() <= 0.3:
                continue
            # Most of a prior that grows as the volume does lies far beyond any detected source.
            points = np.vstack([units[:1023], units[:1]])
            points[-1, site.columns] = edge
            values = program.describe(points, network).values[name]
            near, far = np.quantile(np.abs(values[:-1] - values[-1]), [0.05, 0.95], axis=0)
            if site.shape or near < (far - near) / 4:
                notes.append(
                    f"The posterior of {name} leans on the {side} edge of its prior: "
                    "the prior may be too narrow."
                )
    return notes


def count_notes(described: Description) -> list[str]:
    """Name the sums of wavelets whose posterior wants more of them than there is room for."""
    return [
        f"The {term.name} wavelets reach the max_count of {most}, so they may not hold the whole burst."
        for term in described.terms
        if term.wavelets
        and np.mean(term.present & (term.wavelets.count == (most := term.wavelets.snr.shape[1]))) > 0.3
        and most > 1
    ]
