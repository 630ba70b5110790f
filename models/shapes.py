"""Fixed waveforms, such as the field's named injections, and the draw of one from a handful."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from scipy.special import erfinv

from gwodds.models.distributions import shares
from gwodds.models.errors import InputError
from gwodds.models.network import Network
from gwodds.models.waveforms import (
    gaussian_pulse_wave,
    ringdown_wave,
    sine_gaussian_rms_frequency,
    sine_gaussian_wave,
)

OUTLYING = 1e-3  # the share of a shape's energy that may lie outside its span
_NUMBER = r"(\d+(?:\.\d+)?)"


@dataclass(frozen=True, eq=False)
class Shape:
    """A waveform with no parameters."""

    name: str
    spectrum: Callable[[Any], Any]  # of frequencies: h+, or [h+, hx], with unit hrss
    median_frequency: float  # of |spectrum|^2, in Hz
    rms_frequency: float
    span: tuple[float, float]  # seconds from the time origin
    strength: float | None = None  # its own hrss at 1 Mpc, if it has one


type Shapes = Sequence[Shape | str] | Shape | str


def named_shape(name: object) -> Shape:
    """``SG235Q9``, a sine-Gaussian; ``RD235Q9``, a ringdown; or ``GA2.5``, a Gaussian pulse, in ms."""
    text = name.strip().upper() if isinstance(name, str) else ""
    if (pulse := re.fullmatch(f"GA{_NUMBER}", text)) and (width := float(pulse[1]) / 1000):
        spectrum, scale = partial(gaussian_pulse_wave, width=width), 1 / (2 * math.pi * width)
        return Shape(text, spectrum, scale * erfinv(0.5), scale / math.sqrt(2), _gaussian_span(width))
    if (tone := re.fullmatch(f"(SG|RD){_NUMBER}Q{_NUMBER}", text)) and float(tone[2]) and float(tone[3]) >= 2:
        frequency, q = float(tone[2]), float(tone[3])
        seconds = q / (2 * math.pi * frequency)
        if tone[1] == "SG":
            wave, rms = sine_gaussian_wave, sine_gaussian_rms_frequency(frequency, q)
            span = _gaussian_span(seconds)
        else:
            wave, rms = ringdown_wave, frequency * math.hypot(1, 1 / (2 * q))
            span = 0.0, -math.log(OUTLYING) * seconds
        return Shape(text, partial(wave, frequency=frequency, q=q), frequency, rms, span)
    raise InputError(
        f"{name!r:.80} is not a waveform. Write SG235Q9 (a sine-Gaussian: Hz, and Q from 2), RD235Q9 (a "
        'ringdown) or GA2.5 (a Gaussian pulse: ms). For a file, use read_waveform, or { file = "h.txt" }.'
    )


def _gaussian_span(width: float) -> tuple[float, float]:
    reach = width * float(erfinv(1 - OUTLYING))
    return -reach, reach


def joint_span(shapes: Sequence[Shape]) -> tuple[float, float]:
    return min(shape.span[0] for shape in shapes), max(shape.span[1] for shape in shapes)


def as_shapes(waveforms: Shapes) -> list[Shape]:
    listed = waveforms if isinstance(waveforms, list | tuple) else [waveforms]
    if not listed:
        raise InputError("The list of waveforms is empty. Give one or more.")
    return [item if isinstance(item, Shape) else named_shape(item) for item in listed]


def require_in_band(network: Network, frequencies: dict[str, float], remedy: str) -> None:
    """Refuse waveforms that lie mostly above the band: they would pass for signals too faint to detect."""
    f_max = network.bins.stop / network.duration
    if above := {name: frequency for name, frequency in frequencies.items() if frequency >= f_max}:
        raise InputError(
            f"The band ends at {f_max:g} Hz, below most of {', '.join(above)}. "
            f"Raise f_max well above {max(above.values()):.0f} Hz, or {remedy}."
        )


def sample_shape(
    network: Network, shapes: Sequence[Shape], weights: Sequence[float] | None
) -> tuple[Array, Array]:
    """Draw the site ``waveform``, which counts through `shapes`. Returns it, and its [h+] or [h+, hx]."""
    probabilities = shares(weights, len(shapes), f"A list of {len(shapes)} waveforms")
    require_in_band(network, {shape.name: shape.median_frequency for shape in shapes}, "leave them out")
    with jax.ensure_compile_time_eval():
        spectra = [np.atleast_2d(shape.spectrum(network.frequencies)) for shape in shapes]
    rows = max(map(len, spectra))
    table = np.stack([np.pad(spectrum, ((0, rows - len(spectrum)), (0, 0))) for spectrum in spectra])
    index = numpyro.sample("waveform", dist.Categorical(probabilities)) if len(shapes) > 1 else jnp.int64(0)
    # A replaced prior may give any number, and indexing alone would take the nearest waveform in silence.
    place = jnp.clip(jnp.asarray(index, int), 0, len(shapes) - 1)
    return place, jnp.where(place == index, jnp.asarray(table)[place], jnp.nan)
