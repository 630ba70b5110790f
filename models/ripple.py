"""The binary waveforms of ripple by name: what each takes, and how its waves make h+ and hx."""

import hashlib
import math
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gwodds.models import orbits, ripple_waves
from gwodds.models.approximant import Approximant
from gwodds.models.errors import InputError

_BOTH = ("lambda_1", "lambda_2")


@dataclass(frozen=True)
class Family:
    """A waveform of chirp mass, mass ratio, the spins and then the `tides`.

    If it precesses, its spins are the angles of `spin_components`, and its waves are h+ and hx for each of
    the `orders` in turn. Otherwise they are chi_1 and chi_2, and it has one wave for each of the `modes`.
    """

    name: str
    precessing: bool = False
    tides: tuple[str, ...] = ()
    modes: tuple[tuple[int, int], ...] = ((2, 2),)  # (l, m), in the frame that follows the orbit
    least_ratio: float = 0.02
    heaviest_star: float = math.inf  # the limit of mass_2

    @property
    def orders(self) -> list[int]:
        return sorted({order for _, order in self.modes})

    def coefficients(self, theta_jn: Array, phase: Array) -> tuple[Array, Array]:
        """What each wave gives to h+, and to hx."""
        if self.precessing:
            turned = jnp.exp(1j * np.repeat(self.orders, 2) * phase)
            is_plus = np.arange(len(turned)) % 2 == 0
            return turned * is_plus, turned * ~is_plus
        turned = jnp.exp(1j * np.array(self.modes)[:, 1] * phase)
        plus, cross = zip(*(orbits.mode_polarizations(*mode, theta_jn) for mode in self.modes), strict=True)
        return turned * jnp.stack(plus), turned * jnp.stack(cross)


# Ripple knows all this too, but takes a second to import.
FAMILIES = {
    family.name: family
    for family in (
        Family("IMRPhenomXAS", least_ratio=0.001),
        Family("IMRPhenomXHM", modes=ripple_waves.X_MODES),
        Family("IMRPhenomXP", precessing=True),
        Family("IMRPhenomXPHM", precessing=True, modes=ripple_waves.X_MODES),
        Family("IMRPhenomXAS_NRTidalv3", tides=_BOTH),
        Family("IMRPhenomXP_NRTidalv3", precessing=True, tides=_BOTH),
        Family("IMRPhenomD"),
        Family("IMRPhenomHM", modes=ripple_waves.HM_MODES),
        Family("IMRPhenomPv2", precessing=True),
        Family("IMRPhenomD_NRTidalv2", tides=_BOTH),
        Family("IMRPhenomPv2_NRTidalv2", precessing=True, tides=_BOTH),
        Family("IMRPhenomNSBH", tides=("lambda_2",), heaviest_star=3.0),
        Family("TaylorF2", tides=_BOTH),
    )
}


def find_family(waveform: Any) -> Family:
    for name, family in FAMILIES.items():
        if isinstance(waveform, str) and waveform.strip().lower() == name.lower():
            return family
    raise InputError(f"There is no binary waveform {waveform!r}. Choose among {', '.join(FAMILIES)}.")


@cache
def approximant(family: Family, f_ref: float) -> Approximant:
    code = b"".join(Path(str(module.__file__)).read_bytes() for module in (orbits, ripple_waves))
    digest = hashlib.sha256(code).hexdigest()[:16]
    return Approximant(
        jax.jit(partial(ripple_waves.harmonics, family.name, f_ref, family.tides)),
        waves=2 * len(family.orders) if family.precessing else len(family.modes),
        name=f"{family.name} {f_ref!r} Hz, ripple {version('ripplegw')}, {digest}",
    )
