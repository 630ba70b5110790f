"""The Karhunen-Loeve basis of LAL's band- and time-limited white-noise burst."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from gwodds.models.errors import InputError

MAX_AREA = 150  # beyond it, the Hermite recurrence would start from an underflow
_LEFT_OUT = 0.005  # of the mean energy


def white_noise_waves(
    frequencies: ArrayLike, frequency: float, bandwidth: float, duration: float
) -> NDArray[np.float64]:
    """Waves [wave, frequency] whose sum, with independent complex amplitudes, has the burst's covariance.

    The envelopes' standard deviations are half of `bandwidth` and of `duration`. With x and y measured from
    `frequency`, the covariance is ``exp(-a (x^2 + y^2) - b (x - y)^2)``, whose eigenfunctions are Hermite
    functions with geometric eigenvalues (Mehler's formula). The waves' integrals of h(t)^2 average 1.
    """
    if not (0 < frequency < math.inf and bandwidth > 0 and 2 / math.pi <= bandwidth * duration <= MAX_AREA):
        raise InputError(
            f"A white-noise burst needs a positive frequency and bandwidth, and a bandwidth times duration "
            f"from 2/pi to {MAX_AREA}, not {frequency:g} Hz, {bandwidth:g} Hz and {duration:g} s."
        )
    a = 2 / bandwidth**2
    b = max((math.pi * duration / 2) ** 2 - 1 / bandwidth**2, 0.0)
    c = math.sqrt(a**2 + 2 * a * b)
    ratio = b / (a + b + c)
    count = math.ceil(math.log(_LEFT_OUT) / math.log(max(ratio, _LEFT_OUT)))
    energies = ratio ** np.arange(count)

    x = math.sqrt(2 * c) * (np.asarray(frequencies) - frequency)
    hermite = [np.zeros_like(x), (2 * c / math.pi) ** 0.25 * np.exp(-(x**2) / 2)]
    for order in range(1, count):
        hermite.append(math.sqrt(2 / order) * x * hermite[-1] - math.sqrt(1 - 1 / order) * hermite[-2])
    at_positive_frequencies = ndtr(2 * math.sqrt(a) * frequency)
    scales = np.sqrt(energies / energies.mean() / (2 * at_positive_frequencies))
    return np.asarray(scales[:, None] * np.array(hermite[1:]))
