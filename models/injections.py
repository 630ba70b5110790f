"""The signals that burst searches inject by custom: the usual set, and cosmic-string cusps."""

import math
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist

from gwodds.models.compose import mixture
from gwodds.models.distributions import PowerLaw
from gwodds.models.errors import InputError
from gwodds.models.gaussian_process import white_noise_burst
from gwodds.models.network import Network
from gwodds.models.noise import Model, gaussian_noise
from gwodds.models.populations import handful
from gwodds.models.priors import with_priors
from gwodds.models.shapes import named_shape, require_in_band
from gwodds.models.sources import HRSS_RANGE, project
from gwodds.models.waveforms import cusp_wave

_PULSES = ("GA0.1", "GA1", "GA2.5", "GA4")
_SINE_GAUSSIANS = tuple(
    f"SG{frequency}Q{q}"
    for q, frequencies in {
        3: (70, 235, 849, 1615),
        8.9: (70, 100, 153, 235, 361, 554, 849),
        9: (1053, 1304, 1615, 2000),
        100: (70, 235, 849, 1615),
    }.items()
    for frequency in frequencies
)
_NOISES = ((100, 100, 100), (250, 100, 100), (1000, 10, 100), (1000, 1000, 100), (1000, 1000, 10))
_WHITE_NOISE: dict[str, dict[str, Any]] = {
    f"WNB{centre}_{band}_{ms}": {"frequency": centre, "bandwidth": band, "duration": ms / 1000}
    for centre, band, ms in _NOISES
}
_CUSP_BAND = np.geomspace(0.1, 1e4, 128)  # which holds all of a cusp's hrss


def injection_set(network: Network, *, below: float = math.inf) -> None:
    """The usual 28 burst injections, equally likely; or those whose frequency is `below` this, in Hz."""
    frequencies = {name: named_shape(name).median_frequency for name in _PULSES + _SINE_GAUSSIANS}
    frequencies |= {name: settings["frequency"] for name, settings in _WHITE_NOISE.items()}
    if not (isinstance(below, int | float) and below > min(frequencies.values())):
        raise InputError(f"`below` is a frequency above {min(frequencies.values()):.0f} Hz, not {below!r}.")
    kept = {name: frequency for name, frequency in frequencies.items() if frequency < below}
    require_in_band(network, kept, "leave them out with the setting `below`, in Hz")

    members: dict[str, Model] = {}
    weights = []
    for family, names, elliptical in (("GA", _PULSES, False), ("SG", _SINE_GAUSSIANS, True)):
        if waveforms := [name for name in names if name in kept]:
            model = partial(handful, waveforms=waveforms, elliptical=elliptical)
            members[family] = with_priors(model, hrss=dist.LogUniform(*HRSS_RANGE))
            weights.append(len(waveforms))
    noises = {name: partial(white_noise_burst, **_WHITE_NOISE[name]) for name in _WHITE_NOISE if name in kept}
    mixture(members | noises, weights + [1] * len(noises))(network)


def cosmic_string_cusp(network: Network) -> None:
    """A linearly polarised cusp, ``amplitude f^(-4/3)``, seen from anywhere near its beam."""
    # The cut-off goes as the viewing angle to the power -3, and the angle's square is uniform.
    f_high = numpyro.sample("f_high", PowerLaw(-5 / 3, 75.0, 8192.0))
    amplitude = numpyro.sample("amplitude", dist.LogUniform(1e-22, 1e-20))
    per_log_frequency = 2 * _CUSP_BAND * cusp_wave(_CUSP_BAND, f_high) ** 2
    numpyro.deterministic("hrss", amplitude * jnp.sqrt(jnp.trapezoid(per_log_frequency, np.log(_CUSP_BAND))))
    gaussian_noise(network, project(network, [cusp_wave(network.frequencies, f_high)], [amplitude], [0.0]))
