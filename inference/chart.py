"""Coordinates in which posteriors are simple: arrival time at the detectors, and sky about their baseline.

Both maps take the unit cube to itself and keep volume, so the prior stays uniform and no Jacobian arises.
The functions take NumPy or ``jax.numpy`` as `xp`.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

TINY = 2.0**-53


class Chart(NamedTuple):
    """One term's coordinates.

    The time coordinate is the time site's own plus ``lag . (arrival - origin)``, modulo 1, with the arrival
    taken at the middle of the time prior. `rotation` turns directions about the baseline into the model's.
    """

    lag: Any  # [detector]
    origin: Any  # seconds
    rotation: Any  # [3, 3]

    def time_shift(self, arrival: Any) -> Any:
        return ((arrival - self.origin) * self.lag).sum(axis=-1)


def probit(unit: Any) -> Any:
    """The coordinates in which the prior is a standard normal, and has no edges."""
    return ndtri(np.clip(unit, 1e-12, 1 - 1e-12))


def direction(xp: Any, longitude: Any, latitude: Any) -> Any:
    """The unit vector [3, ...] that the equal-area map gives for a point of the unit square."""
    across = 2 * xp.sqrt(latitude * (1 - latitude))
    angle = 2 * np.pi * longitude
    return xp.stack([across * xp.cos(angle), across * xp.sin(angle), 2 * latitude - 1])


def rotate(xp: Any, rotation: Any, longitude: Any, latitude: Any) -> tuple[Any, Any]:
    """Where a rotation of the sphere takes a point of the unit square."""
    towards = direction(xp, longitude, latitude)
    x, y, z = (sum(row[axis] * towards[axis] for axis in range(3)) for row in rotation)
    return xp.arctan2(y, x) / (2 * np.pi) % 1, xp.clip((1 + z) / 2, TINY, 1 - TINY)


def rotation_about(pole: Any, meridian: Any) -> Any:
    """The rotation that takes the z axis to `pole`, and the x axis towards `meridian`."""
    axes = np.linalg.qr(np.column_stack([pole, meridian, np.ones(3)]))[0]
    return axes[:, [1, 2, 0]]
