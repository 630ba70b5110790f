"""Ripple's binary waveforms as approximants: one wave for each harmonic, at 1 Mpc and at zero phase."""

from functools import cache

import jax
import jax.numpy as jnp
from jax import Array

from gwodds.models.approximant import Approximant


@cache
def approximant(name: str, f_ref: float) -> Approximant:
    def waves(arguments: Array, frequencies: Array) -> Array:
        with jax.core.eval_context():  # ripple builds tables as it loads
            import ripplegw

        chirp_mass, q, chi_1, chi_2 = arguments
        q = jnp.minimum(q, 1 - 1e-6)
        values = {"M_c": chirp_mass, "eta": q / (1 + q) ** 2, "s1_z": chi_1, "s2_z": chi_2}
        face_on = {"d_L": 1.0, "phase_c": 0.0, "iota": 0.0}
        return jnp.nan_to_num(ripplegw.waveform(name, f_ref=f_ref)(frequencies, values | face_on)["p"][None])

    return Approximant(waves, 1, f"{name}-{f_ref!r}-0")
