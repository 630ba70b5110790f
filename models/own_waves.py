"""Waveforms of your own, as functions of time or frequency, in the form that a source takes."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import get_opaque_trace_state
from jax.typing import ArrayLike
from numpyro import handlers
from numpyro.primitives import Messenger, apply_stack

from gwodds.models.errors import InputError
from gwodds.models.network import Network

_LOWEST_RATE, _MOST_OVERSAMPLING = 2048, 64
_CUT = "cut"  # the type of a NumPyro message, whose value is a function that gives a `Cut`
_REACH, _MOST_PROBES = 64.0, 2**16  # seconds to each side of the arrival, which are searched for lost power
_trace_state: Any = get_opaque_trace_state


class Cut(NamedTuple):
    """What sampling a function of time leaves out."""

    at_ends: Array  # its size where its span ends, over its peak
    outside: Array  # the share of its radiated energy that lies outside the segment


class Cuts(Messenger):  # type: ignore[misc]
    """Measures the `worst` cut among a model's functions of time; None if it has none."""

    def __init__(self) -> None:
        super().__init__()
        self.worst: Cut | None = None
        self._trace = _trace_state()

    def process_message(self, msg: dict[str, Any]) -> None:
        if msg["type"] == _CUT and _trace_state() == self._trace:  # a value cannot leave the model's own vmap
            cut = msg["value"]()
            self.worst = cut if self.worst is None else Cut(*map(jnp.fmax, self.worst, cut, strict=True))


def time_domain_wave(
    network: Network,
    shape: Callable[[Array], Any],
    *,
    span: tuple[float, float] | None = None,
    normalise: bool = True,
    oversampling: int = 2,
) -> Array:
    """The Fourier transform of a function of time, at ``network.frequencies``.

    Args:
        network: The model's.
        shape: From times, in seconds after the wave arrives, to real h(t), or to [h+, hx].
        span: The first and last time at which it is not zero, as plain numbers. By default the whole segment
            is computed, which is slower. Either way, a segment that cannot hold the wave is refused.
        normalise: Scale it to a unit integral of h(t)^2, so that a source's `hrss` is its hrss.
        oversampling: The sample rate is at least this many times 2048 Hz, and twice the band's top. Raise it
            for a waveform with a jump, or with power far above the band.
    """
    if not (isinstance(oversampling, int) and 1 <= oversampling <= _MOST_OVERSAMPLING):
        raise InputError(
            f"oversampling is a whole number from 1 to {_MOST_OVERSAMPLING}, not {oversampling!r}."
        )
    fewest = max(2 * network.bins.stop, _LOWEST_RATE * network.duration)
    size = oversampling * 2 ** math.ceil(math.log2(fewest))
    rate = size / network.duration
    early, late = (-math.inf, math.inf) if span is None else _checked(span)
    first: Any
    if -network.duration / 2 < early and late < network.duration / 2:
        first, count = math.ceil(early * rate), math.floor(late * rate) - math.ceil(early * rate) + 1
    else:  # the segment's own times
        first, count = jnp.round(network.start * rate).astype(int), size
    times = (first + jnp.arange(count)) / rate
    series = jnp.asarray(shape(jnp.clip(times, early, late)))
    if series.shape not in ((count,), (2, count)) or jnp.iscomplexobj(series):
        raise InputError(
            f"A function of time must give one real number for each time, shape ({count},), or h+ and hx, "
            f"shape (2, {count}); not {series.dtype} of shape {series.shape}."
        )
    series = jnp.where((early <= times) & (times <= late), series, 0.0)
    ends = series[..., np.array([0, -1])] * (count < size)
    apply_stack({"type": _CUT, "value": partial(_cut, network, shape, early, late, ends, series)})
    if normalise:
        series /= jnp.sqrt(jnp.sum(series**2) / rate)
    padded = jnp.concatenate([series, jnp.zeros((*series.shape[:-1], size - count))], axis=-1)
    spectrum: Array = jnp.fft.rfft(jnp.roll(padded, first, axis=-1)) / rate
    return spectrum[..., network.bins.start : network.bins.stop]


def normalised(network: Network, wave: ArrayLike) -> Array:
    """A spectrum, or [h+, hx], scaled so that a source's `hrss` is the hrss of its part within the band."""
    spectrum = jnp.asarray(wave)
    hrss: Array = jnp.sqrt(2 * jnp.sum(spectrum.real**2 + spectrum.imag**2) / network.duration)
    return spectrum / hrss


def _cut(network: Network, shape: Any, early: float, late: float, ends: Array, series: Array) -> Cut:
    reach = max(_REACH, 2 * network.duration)
    first, last = np.clip([early, late], -reach, reach)
    times = np.linspace(first, last, int(np.clip((last - first) * _LOWEST_RATE, 2, _MOST_PROBES)))
    # Changes count, not values, since memory or an offset may last for ever.
    changes = jnp.diff(jnp.asarray(handlers.block(handlers.seed(shape, 0))(jnp.asarray(times)), float))
    energy = jnp.where(jnp.isfinite(changes), changes, 0) ** 2
    outside = (times[:-1] < network.start) | (times[1:] > network.start + network.duration)
    return Cut(
        jnp.abs(ends).max() / jnp.abs(series).max(), jnp.sum(energy * outside) / (energy.sum() + 1e-300)
    )


def _checked(span: Any) -> tuple[float, float]:
    is_pair = isinstance(span, tuple | list) and len(span) == 2
    if not (is_pair and all(isinstance(end, int | float | np.number) for end in span)):
        raise InputError("A span is two plain numbers, in seconds. Make it long enough for the whole prior.")
    if not span[1] - span[0] >= 4 / _LOWEST_RATE:
        raise InputError(
            f"The span must end 2 ms or more after it starts, but is {span[0]:g} to {span[1]:g} s."
        )
    return float(span[0]), float(span[1])
