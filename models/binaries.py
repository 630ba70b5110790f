"""Hypotheses of a compact binary in Gaussian noise. Masses are in the detectors' frame."""

import math
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array

from gwodds.models import cosmology
from gwodds.models.binary_priors import AlignedSpin, UniformComovingVolume, UniformInComponents
from gwodds.models.chirp_time import signal_span
from gwodds.models.derived import record_derived
from gwodds.models.distributions import PowerLaw, Sine
from gwodds.models.errors import InputError
from gwodds.models.mass_priors import Tabulated, restated
from gwodds.models.network import Network
from gwodds.models.noise import gaussian_noise
from gwodds.models.orbits import component_masses
from gwodds.models.priors import COMPONENTS, RESTATED
from gwodds.models.ranges import Checked, Range
from gwodds.models.ripple import FAMILIES, Family, approximant, find_family
from gwodds.models.sources import project

_BELOW_ONE = math.nextafter(1, 0)
_MASS = Range(math.ulp(0), math.inf, "a mass is positive. Bound the prior above 0.")
_ALIGNED = Range(-_BELOW_ONE, _BELOW_ONE, "a spin is under 1 in size. Keep it between -0.99 and 0.99.")
_SIZE = Range(0, _BELOW_ONE, "a spin's size is from 0 to under 1. Keep it between 0 and 0.99.")
_TIDE = Range(0, math.inf, "a tidal deformability is not negative. Bound the prior at 0.")
_DISTANCE = Range(0, cosmology.FARTHEST, f"a distance is in Mpc, from 0 to {cosmology.FARTHEST:g}. Bound it.")


def aligned_binary(network: Network, *, waveform: str = "IMRPhenomXAS", f_ref: float = 20.0) -> None:
    """Two black holes whose spins lie along the orbit's axis. The phase is that at `f_ref` Hz."""
    _binary(network, _family(waveform, precessing=False), f_ref)


def precessing_binary(network: Network, *, waveform: str = "IMRPhenomXPHM", f_ref: float = 20.0) -> None:
    """Two black holes whose spins point anywhere. The angles are those at `f_ref` Hz."""
    _binary(network, _family(waveform, precessing=True), f_ref)


def neutron_stars(network: Network, *, waveform: str = "IMRPhenomXP_NRTidalv3", f_ref: float = 20.0) -> None:
    """Two slowly spinning stars near 1.35 solar masses. A `waveform` with no tides makes them black holes."""
    _binary(network, find_family(waveform), f_ref, stars=True)


def _family(waveform: str, *, precessing: bool) -> Family:
    if (family := find_family(waveform)).precessing != precessing:
        model = "precessing_binary" if family.precessing else "aligned_binary"
        fitting = ", ".join(name for name, other in FAMILIES.items() if other.precessing == precessing)
        raise InputError(f"{family.name} is a waveform for {model}. Use that model, or one of {fitting}.")
    return family


def _binary(network: Network, family: Family, f_ref: float, *, stars: bool = False) -> None:
    if isinstance(f_ref, bool) or not (isinstance(f_ref, int | float) and 0 < f_ref < math.inf):
        raise InputError(f"f_ref is a frequency in Hz, such as 20, not {f_ref!r}.")
    checked = Checked()
    masses = _masses(checked, family, stars)
    spins = _spins(checked, family, 0.05 if stars else 0.99)
    tides = {name: checked.sample(name, dist.Uniform(0.0, 5000.0), _TIDE) for name in family.tides}
    volume = UniformComovingVolume(1.0, 500.0) if stars else UniformComovingVolume(10.0, 15_000.0)
    distance = checked.sample("luminosity_distance", volume, _DISTANCE)
    theta_jn = numpyro.sample("theta_jn", Sine())
    phase = numpyro.sample("phase", dist.Uniform(0.0, 2 * np.pi))

    arguments = [*masses, *spins.values(), *[theta_jn] * family.precessing, *tides.values()]
    waves = approximant(family, float(f_ref))(network, *arguments)
    plus, cross = family.coefficients(theta_jn, phase)
    signal = project(network, waves, plus / distance, cross / distance)
    aligned = record_derived(*masses, distance, spins, tides)
    gaussian_noise(network, signal.spanning(*signal_span(network, *masses, *aligned, family.orders)))


@cache
def _star_mass() -> Any:
    with jax.core.eval_context():
        return dist.TruncatedNormal(1.35, 0.15, low=1.0, high=2.0)


def _masses(checked: Checked, family: Family, stars: bool) -> tuple[Array, Array]:
    def sample(name: str, default: Any, allowed: Range, chirp_mass: Array | None = None) -> Array:
        restate = partial(restated, chirp_mass)
        prior = restate(_star_mass(), _star_mass()) if stars else default
        return checked.sample(name, prior, allowed, infer={RESTATED: restate})

    reason = (
        f"{family.name} takes mass_2 / mass_1 from {family.least_ratio:g} to 1. Keep the prior within that, "
        "as UniformInComponents(0.125, 1) does."
    )
    chirp_mass = sample("chirp_mass", PowerLaw(1, 5.0, 200.0), _MASS)
    ratio = sample("mass_ratio", UniformInComponents(0.125), Range(family.least_ratio, 1, reason), chirp_mass)
    _require_consistent_masses(checked, family)
    return chirp_mass, ratio


def _require_consistent_masses(checked: Checked, family: Family) -> None:
    chirp_masses, ratios, site = checked.extent("chirp_mass"), checked.extent("mass_ratio"), checked.sites
    if site["mass_ratio"]["type"] == "sample" and isinstance(prior := site["mass_ratio"]["fn"], Tabulated):
        (low, high), heaviest = prior.masses.reach, prior.masses.lighter[1]
        reason = (
            f"the priors of {' and '.join(COMPONENTS)} allow only {low:.4g} to {high:.4g}. Set those "
            "instead, or set mass_ratio too."
        )
        Range(low, high, reason).require("chirp_mass", chirp_masses)
    else:
        heaviest = component_masses(chirp_masses[1], ratios[1])[1] if chirp_masses and ratios else 0.0
    if heaviest > family.heaviest_star:
        raise InputError(
            f"The prior of mass_2 reaches {heaviest:.3g}, but {family.name} takes a neutron star of at most "
            f"{family.heaviest_star:g} solar masses. Set priors on mass_1 and mass_2."
        )


def _spins(checked: Checked, family: Family, largest: float) -> dict[str, Array]:
    if not family.precessing:
        return {name: checked.sample(name, AlignedSpin(largest), _ALIGNED) for name in ("chi_1", "chi_2")}
    sizes = {name: checked.sample(name, dist.Uniform(0.0, largest), _SIZE) for name in ("a_1", "a_2")}
    priors = dict.fromkeys(("tilt_1", "tilt_2"), Sine())
    priors |= dict.fromkeys(("phi_12", "phi_jl"), dist.Uniform(0.0, 2 * np.pi))
    return sizes | {name: jnp.asarray(numpyro.sample(name, prior), float) for name, prior in priors.items()}
