"""A box's pixels as each detector sees them, through its own noise spectrum."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gwodds.models.box import Box
from gwodds.models.errors import InputError
from gwodds.models.network import Network


class Pixels(NamedTuple):
    """Where a spectrum is flat across the box, a whitened wave is exactly its gain times its filter."""

    filters: NDArray[np.float64]  # [detector, pixel, bin]: orthonormal, and spanning the whitened waves
    gains: NDArray[np.float64]  # [detector, pixel]: the SNR of a wave of unit hrss and unit antenna response


def whitened_pixels(box: Box, network: Network) -> Pixels:
    low, high = network.bins.start / network.duration, network.bins.stop / network.duration
    if box.centres[0] < low or box.centres[-1] > high or box.duration > network.duration:
        raise InputError(
            f"The box of {box.f_min:g} to {box.f_max:g} Hz for {box.duration:g} s does not fit in the data, "
            f"which hold {low:g} to {high:g} Hz for {network.duration:g} s. Shrink the box or widen the data."
        )
    xp: Any = network.whitening.__array_namespace__()  # JAX's inside a model
    waves = box.waves(network.frequencies) * network.whitening[:, None]
    left, values, right = xp.linalg.svd(waves, full_matrices=False)
    heard = values > 1e-6 * values.max()  # a detector's band may leave out some of the pixels
    return Pixels((left * heard[:, None]) @ right, xp.einsum("dkj,dj->dk", left**2, values * heard))
