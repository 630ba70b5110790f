"""Ripple's binary waveforms, split into harmonics, at 1 Mpc and at zero phase."""

from importlib import import_module
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gwodds.models.orbits import FACE_ON, component_masses, spin_components

X_MODES = ((2, 1), (2, 2), (3, 2), (3, 3), (4, 4))
HM_MODES = ((2, 1), (2, 2), (3, 2), (3, 3), (4, 3), (4, 4))

_MOST_EQUAL = 1 - 1e-6  # at a mass ratio of 1, ripple's derivatives are not finite


def harmonics(name: str, f_ref: float, tides: tuple[str, ...], arguments: Array, frequencies: Array) -> Array:
    """The waves [wave, frequency] that `Family` describes."""
    chirp_mass, mass_ratio, *rest = arguments
    mass_ratio = jnp.minimum(mass_ratio, _MOST_EQUAL)
    masses, spins = component_masses(chirp_mass, mass_ratio), rest[: len(rest) - len(tides)]
    if precessing := len(spins) > 2:
        iota, first, second = spin_components(chirp_mass, mass_ratio, f_ref, *spins)
    else:
        iota, first, second = jnp.zeros(()), [0.0, 0.0, spins[0]], [0.0, 0.0, spins[1]]  # type: ignore[list-item]

    if name == "IMRPhenomXPHM":
        waves = _xphm(frequencies, f_ref, masses, [*first, *second], iota)
    elif name in ("IMRPhenomXHM", "IMRPhenomHM"):
        modes = _xhm if name == "IMRPhenomXHM" else _hm
        waves = FACE_ON * _scale(masses) * modes(frequencies, f_ref, masses, spins)
    else:
        values = {"M_c": chirp_mass, "eta": mass_ratio / (1 + mass_ratio) ** 2, "iota": iota}
        values |= dict(zip(("s1_x", "s1_y", "s1_z", "s2_x", "s2_y", "s2_z"), first + second, strict=True))
        values |= dict(zip(tides, rest[len(spins) :], strict=True))
        waves = _polarizations(name, frequencies, f_ref, values)[: 1 + precessing]
    return jnp.where(jnp.isfinite(waves), waves, 0)


def _ripple(module: str = "") -> Any:
    with jax.core.eval_context():  # it builds tables as it loads, which must not be traced
        return import_module(f"ripplegw{module}")


def _polarizations(name: str, frequencies: Array, f_ref: float, values: dict[str, Any]) -> Array:
    def call(grid: Array) -> Array:
        both = _ripple().waveform(name, f_ref=f_ref)(grid, values | {"d_L": 1.0, "phase_c": 0.0})
        return jnp.stack([both["p"], both["c"]])

    if name in ("IMRPhenomXAS", "IMRPhenomXP"):
        return call(frequencies)
    # The others take a rising grid, whose first step rounds their cut-off, and whose end, if it comes before
    # the merger, moves their origin of time.
    order = jnp.argsort(frequencies)
    grid = jnp.concatenate([jnp.array([10.0, 10.001]), frequencies[order], jnp.array([2.0**14])])
    return jnp.empty((2, len(order)), complex).at[:, order].set(call(grid)[:, 2:-1], unique_indices=True)


def _scale(masses: tuple[Array, Array]) -> Array:
    constants = _ripple(".constants")
    return jnp.asarray(sum(masses) ** 2 * constants.MRSUN * constants.MTSUN / constants.MPC)


def _x_modes(scaled_frequencies: Array, *parameters: Any, **precession: Array) -> Array:
    xhm = _ripple(".waveforms.cbc.IMRPhenomX.IMRPhenomXHM")
    dominant = xhm.build_pWF22(*parameters, **precession)
    modes = xhm.XLALSimIMRPhenomXHMGethlmModes(scaled_frequencies, dominant, 0.0, X_MODES)
    return jnp.stack([modes[mode] for mode in X_MODES])


def _xhm(frequencies: Array, f_ref: float, masses: tuple[Array, Array], spins: list[Array]) -> Array:
    modes = _x_modes(frequencies * sum(masses) * _ripple(".constants").MTSUN, *masses, *spins, f_ref)
    return modes * np.array([[(-1j) ** order] for _, order in X_MODES])


def _hm(frequencies: Array, f_ref: float, masses: tuple[Array, Array], spins: list[Array]) -> Array:
    kilograms = [mass * _ripple(".constants").MSUN for mass in masses]
    chosen = {"ModeArray": jnp.array(HM_MODES, jnp.int32)}
    modes: Array = _ripple(".waveforms.cbc.IMRPhenomD.IMRPhenomHM").XLALSimIMRPhenomHMGethlmModes(
        frequencies, *kilograms, 0, 0, spins[0], 0, 0, spins[1], 0.0, 0.0, f_ref, chosen
    )
    return modes


def _xphm(
    frequencies: Array, f_ref: float, masses: tuple[Array, Array], spins: list[Array], iota: Array
) -> Array:
    """Ripple's ``generate_xphm``, with the modes of each order twisted apart from the rest."""
    xphm = _ripple(".waveforms.cbc.IMRPhenomX.IMRPhenomXPHM")
    scaled = frequencies * xphm.lal_M_sec(*masses)
    averages = xphm.IMRPhenomX_Initialize_MSA_System(*masses, *spins, f_ref)
    precession = {"msa_SAv2": averages[15], "msa_S1L_pav": averages[32], "msa_S2L_pav": averages[33]}
    modes = _scale(masses) * _x_modes(scaled, *masses, spins[2], spins[5], f_ref, **precession)
    signs = np.array([[(-1) ** degree * (m == order) for degree, m in X_MODES] for order in range(1, 5)])
    twist: Any = jax.vmap(lambda chosen: xphm.twistup(scaled, *masses, *spins, 0.0, iota, f_ref, chosen))
    return jnp.stack(twist(signs[..., None] * modes), axis=1).reshape(2 * len(signs), -1)
