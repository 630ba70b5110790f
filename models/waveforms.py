"""Burst waveforms: Fourier transforms, at positive frequencies, of shapes with unit integral of h(t)^2."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike


def sine_gaussian_wave(frequencies: ArrayLike, frequency: ArrayLike, q: ArrayLike) -> Array:
    """``exp(-t^2 / tau^2) cos(2 pi frequency t)`` with ``tau = q / (sqrt(2) pi frequency)``, as in LAL.

    The lobe at negative frequency, of relative size exp(-q^2 / 2) or less, is left out.
    """
    tau = q / (np.sqrt(2) * np.pi * frequency)
    return jnp.sqrt(tau * np.sqrt(np.pi / 2)) * jnp.exp(
        -((np.pi * tau * jnp.subtract(frequencies, frequency)) ** 2)
    )


def gaussian_pulse_wave(frequencies: ArrayLike, width: ArrayLike) -> Array:
    """``exp(-t^2 / (2 width^2))``, as in LAL."""
    return jnp.sqrt(2 * np.sqrt(np.pi) * width) * jnp.exp(-2 * (np.pi * width * frequencies) ** 2)


def ringdown_wave(frequencies: ArrayLike, frequency: ArrayLike, q: ArrayLike) -> Array:
    """``exp(-t / tau) sin(2 pi frequency t)`` for t > 0, with ``tau = q / (pi frequency)``."""
    omega = 2 * np.pi * jnp.asarray(frequency)
    decay = omega / (2 * q)
    return 2 * jnp.sqrt(decay * (decay**2 + omega**2)) / ((decay + 2j * np.pi * frequencies) ** 2 + omega**2)


def sine_gaussian_rms_frequency(frequency: Any, q: Any) -> Any:
    """The root mean square of frequency, weighted by the square of `sine_gaussian_wave`."""
    return frequency * (1 + 1 / (2 * q**2)) ** 0.5


def cusp_wave(frequencies: ArrayLike, f_high: ArrayLike) -> Array:
    """A cosmic-string cusp, as in LAL: f^(-4/3), rolled off below 1 Hz and falling away above `f_high`.

    It is not normalised: its factor is the cusp's amplitude, in s^(-1/3).
    """
    f = jnp.asarray(frequencies)
    return f ** (-4 / 3) * (1 + f**-2.0) ** -4 * jnp.exp(jnp.minimum(1 - f / f_high, 0))
