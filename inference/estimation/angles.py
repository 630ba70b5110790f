"""Which parameters go round a circle, and their mean."""

import numpy as np

from gwodds.inference.weights import Floats
from gwodds.models.priors import base_name

TURN = 2 * np.pi
_PERIODS = dict.fromkeys(("ra", "phase", "phi_12", "phi_jl"), TURN) | {"psi": np.pi}


def period_of(site: str, span: float) -> float | None:
    """For a prior that spans a whole turn, or the period of a known angle. `span` is infinite if unknown.

    An angle whose prior is narrower has edges, like any other parameter.
    """
    known = _PERIODS.get(base_name(site))
    periods = [period for period in (TURN, known) if period and abs(span - period) < 1e-4]
    return periods[0] if periods else known if np.isinf(span) else None


def around(values: Floats, centre: float, period: float) -> Floats:
    """The same angles, within half a period of `centre`."""
    return (values - centre + period / 2) % period + centre - period / 2


def circular_mean(draws: Floats, period: float) -> float:
    """The angle of least mean squared arc to the draws: the plain mean, for the best cut of the circle."""
    ordered, moved = np.sort(draws % period), np.arange(len(draws))
    below = np.cumsum(ordered) - ordered
    means = (ordered.sum() + moved * period) / len(draws)
    squares = (ordered @ ordered + 2 * period * below + moved * period**2) / len(draws)
    return float(means[np.argmin(squares - means**2)] % period)
