"""Checks that a model suits its data, and that its posterior suits its prior."""

import numpy as np

from gwodds.inference.program import Program
from gwodds.inference.weights import Floats
from gwodds.models.data import lowest_sample_rate, to_time_domain
from gwodds.models.errors import InputError
from gwodds.models.network import Network
from gwodds.models.priors import ANGLES, base_name

_CORNERS = 32
_GPS_TIME = 1e6  # or more
_MOST_SPILLED = 1e-3  # of a signal's energy
_BAND_EDGE = 32  # bins, over which the band is tapered so that its edges do not ring


def fits_segment(program: Program, network: Network, flat: tuple[float, float] = (-np.inf, np.inf)) -> bool:
    """Whether the signals at the corners of the prior lie within `flat`, in seconds from the reference time.

    They must also stay out of the segment's outer sixteenths, or half seconds, where wrapping would show.
    """
    if (key := ("spill", network.start, network.window, flat)) not in program.derived:
        program.derived[key] = _spill(program, network, flat)
    return bool(program.derived[key] <= _MOST_SPILLED)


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


def _stated_reach(rng: np.random.Generator, program: Program, network: Network) -> tuple[float, float] | None:
    """The times that approximants say they fill. A binary is longest in the last sliver of its prior."""
    extremes = np.clip(np.rint(rng.random((1024, program.dimension))), 1e-7, 1 - 1e-7)
    terms = program.describe(extremes, network).terms if program.approximants else ()
    if not any(np.any(term.span) for term in terms):
        return None
    times = np.concatenate([np.ravel(term.arrival.T + end) for term in terms for end in term.span])
    return float(times.min()), float(times.max())


def _spill(program: Program, network: Network, flat: tuple[float, float]) -> float:
    end, margin = network.start + network.duration, min(network.duration / 16, 0.5)
    first, last = max(flat[0], network.start + margin), min(flat[1], end - margin)
    rng = np.random.default_rng(0)
    corners = rng.choice([1e-3, 1 - 1e-3], (_CORNERS, program.dimension))
    for site in program.sites.values():
        if site.discrete:
            corners[_CORNERS // 2 :, site.columns] = rng.random((_CORNERS // 2, len(site.columns)))
    reach = _stated_reach(rng, program, network)
    has_span, whole = reach is not None, (max(flat[0], network.start), min(flat[1], end))
    if reach and reach[1] < _GPS_TIME and not whole[0] <= reach[0] <= reach[1] <= whole[1]:
        return 1.0
    for term in program.describe(corners, network).terms:
        if np.abs(term.arrival).max() > _GPS_TIME:
            raise InputError(
                "The model has a GPS time in a prior. Its times are seconds from the reference time."
            )
        before, after = (0, 0) if has_span else term.span
        if np.min(term.arrival.T + before) < first or np.max(term.arrival.T + after) > last:
            return 1.0

    whitened = np.nan_to_num(program.plain(corners, network, muted=has_span).whitened)
    audible = whitened[np.sum(np.abs(whitened) ** 2, axis=(1, 2)) > 1]
    in_band = network.whitening > 0
    depth = np.minimum(np.cumsum(in_band, axis=1), np.cumsum(in_band[:, ::-1], axis=1)[:, ::-1])
    taper = np.sin(np.pi / 2 * np.minimum(depth / _BAND_EDGE, 1)) ** 2
    # Whitening rings at spectral lines, so look at the strain itself.
    strain = audible * np.divide(taper, network.whitening, out=np.zeros_like(taper), where=in_band)
    rate = lowest_sample_rate(network)
    energy = np.sum(to_time_domain(network, strain, rate) ** 2, axis=1)
    times = network.start + np.arange(energy.shape[1]) / rate
    spilled = energy[:, (times < first) | (times > last)].sum(axis=1) / energy.sum(axis=1)
    return float(spilled.max(initial=0.0))


def edge_notes(program: Program, units: Floats, log_bayes_factor: float) -> list[str]:
    """Name the parameters of a detected signal whose posterior piles up in its prior's outer 1%."""
    if log_bayes_factor < 5:
        return []
    return [
        f"The posterior of {name} leans on the {side} edge of its prior: the prior may be too narrow."
        for name, site in program.sites.items()
        if not site.discrete and base_name(name) not in ANGLES
        for side, outer in (
            ("lower", units[:, site.columns] < 0.01),
            ("upper", units[:, site.columns] > 0.99),
        )
        if outer.mean(axis=0).max() > 0.3
    ]
