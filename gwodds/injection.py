"""Simulations as time series: whole strain, or signals added to real strain."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gwodds.inference.program import read_model
from gwodds.inference.tracing import find_sites
from gwodds.inspiral import longest_inspiral, remedies, too_long
from gwodds.models.data import to_time_domain
from gwodds.models.detectors import Detector, find_detectors
from gwodds.models.errors import InputError
from gwodds.models.network import Network, SpectrumLike, as_spectrum, make_network, per_detector
from gwodds.models.noise import Model
from gwodds.models.priors import with_priors
from gwodds.models.spectra import Spectrum
from gwodds.models.times import times_as_offsets
from gwodds.simulation import Simulation, simulate
from gwodds.strain import (
    Strain,
    check_sampling,
    check_size,
    gps_range,
    sites_and_strains,
)

LOWEST_FREQUENCY = 10.0  # below the analysis band, so that its edge is no edge of the noise
_BATCH_SAMPLES = 2**24
_LONGEST_INJECTION = 128.0  # seconds
_DURATIONS = tuple(32.0 * 2**doublings for doublings in range(6))
_SPARE = 1.0  # seconds before an inspiral, since files start on a whole second
_OFF_SOURCE = 16.0  # seconds after a binary, for estimating the spectrum


@dataclass(frozen=True, eq=False)
class Trial:
    """One simulation's strain, by detector, and the parameters that made it. Times are GPS."""

    strains: dict[str, Strain]
    parameters: dict[str, Any]
    snr: dict[str, float] | None  # optimal; unknown for real noise


def simulate_strain(
    model: Model,
    detectors: str | Iterable[str | Detector] = ("H1", "L1", "V1"),
    *,
    time: float = 1126259462.0,
    duration: float | None = None,
    sample_rate: float = 4096.0,
    f_min: float = LOWEST_FREQUENCY,
    psd: SpectrumLike | Mapping[str, SpectrumLike] = None,
    window: float = 0.1,
    trials: int = 1,
    seed: int = 0,
    values: Mapping[str, Any] | None = None,
    noise: bool = True,
) -> Iterator[Trial]:
    """Time series of `model` at GPS `time`, in simulated noise or in none, one trial at a time.

    They start on a whole second, and hold `f_min` up to the Nyquist frequency, as far as each spectrum goes.
    They last 32 s by default, with `time` in the middle, unless a binary needs more before it.
    `make_network` and `simulate` describe the other arguments.
    """
    sites = find_detectors(detectors)
    durations = _DURATIONS if duration is None else (duration,)
    if not ((first := durations[0]) > 0 and sample_rate > 0 and float(first * sample_rate).is_integer()):
        raise InputError(f"{first:g} s at {sample_rate:g} Hz is not a positive, whole number of samples.")
    _check_length(first, sample_rate)
    given: dict[str, Any] = per_detector(psd, [site.name for site in sites], None, "A spectrum")
    spectra = {name: as_spectrum(spectrum, name) for name, spectrum in given.items()}

    def lay(duration: float, before: float) -> Network:
        start = time - before
        return make_network(
            sites,
            psd=spectra,
            duration=duration,
            f_min={name: max(f_min, spectrum.band[0]) for name, spectrum in spectra.items()},
            f_max={name: min(sample_rate / 2, spectrum.band[1]) for name, spectrum in spectra.items()},
            reference_time=time,
            start=(round(start) if duration >= 8 and math.isfinite(start) else start) - time,
            window=window,
        )

    network = lay(first, first / 2)
    if binary := _held_binary(model, values, network):
        network = _with_room(binary, network, lay, durations)
        _check_length(network.duration, sample_rate)
    start = time + network.start
    for simulation, index, strain in _trials(model, network, trials, seed, values, noise):
        series = to_time_domain(network, strain, sample_rate)
        yield Trial(
            {
                name: Strain(row, start, sample_rate, name, f"the simulated {name} strain")
                for name, row in zip(network.names, series, strict=True)
            },
            simulation.truth(index),
            dict(zip(network.names, simulation.snr[index].tolist(), strict=True)),
        )


def inject(
    model: Model,
    strains: Mapping[Any, Any],
    time: float,
    *,
    f_min: float = LOWEST_FREQUENCY,
    window: float = 0.1,
    trials: int = 1,
    seed: int = 0,
    values: Mapping[str, Any] | None = None,
) -> Iterator[Trial]:
    """Copies of real `strains` with `model`'s signal added at GPS `time`, one trial at a time.

    A binary may start before the strain does, as a real one would.
    """
    sites, series = sites_and_strains(strains)
    for strain in series.values():
        if not strain.start + 1 <= time - window < time + window <= strain.end - 1:
            raise InputError(
                f"{strain.source} covers {gps_range(strain.start, strain.end)}, and an injection at "
                f"{time} needs a second on each side of its window. Check the time."
            )
    before = min(_LONGEST_INJECTION - 4, *(time - strain.start for strain in series.values()))
    after = min(4 + window, *(strain.end - time for strain in series.values()))

    def lay(spectrum: Spectrum, duration: float, before: float) -> Network:
        return make_network(
            sites,
            psd=spectrum,
            duration=duration,
            f_min=max(f_min, spectrum.band[0]),
            f_max={name: min(strain.sample_rate / 2, spectrum.band[1]) for name, strain in series.items()},
            reference_time=time,
            start=-before,
            window=window,
        )

    network = lay(Spectrum.white(), length := math.floor(before + after), length - after)
    if binary := _held_binary(model, values, network):
        # In white noise, nearly all of an inspiral's SNR would lie in its first, slow cycles.
        judged = partial(lay, Spectrum.design("aLIGO"))
        network = _with_room(binary, judged(_DURATIONS[0], _DURATIONS[0] / 2), judged, _DURATIONS)
    for simulation, index, spectra in _trials(model, network, trials, seed, values, noise=False):
        injected = {
            name: with_signal(series[name], name, network, row)
            for name, row in zip(network.names, spectra, strict=True)
        }
        yield Trial(injected, simulation.truth(index), None)


def _check_length(duration: float, sample_rate: float) -> None:
    check_sampling(0.0, sample_rate, "The simulation")
    check_size(round(duration * sample_rate), f"{duration:g} s at {sample_rate:g} Hz")


def _held_binary(model: Model, values: Mapping[str, Any] | None, network: Network) -> Model | None:
    """The model with its `values`, if it has a binary."""
    held = with_priors(model, times_as_offsets(values or {}, network))
    return held if find_sites(held, network)[1].approximants else None


def _with_room(
    model: Model, network: Network, lay: Callable[[float, float], Network], durations: Sequence[float]
) -> Network:
    """`network` if it holds the longest inspiral, or else the shortest that `lay` can make.

    This is the length of a file, which needs noise after the merger. `segment_choice` cuts from one.
    """
    program = read_model(model, network)
    lead = longest_inspiral(program, network) or 0.0
    if lead + _SPARE <= -network.start:
        return network
    for duration in durations:
        after = min(_OFF_SOURCE, duration / 2) if len(durations) > 1 else 1.0
        if lead + _SPARE <= duration - after:
            return lay(duration, duration - after)
    room = duration - after - _SPARE
    advice = [
        f"set the duration to {math.ceil(lead + _SPARE + 1)} s",
        *remedies(program, network, room),
    ]
    raise InputError(
        too_long("The model", lead, f"{duration:g} s of strain holds {max(room, 0):.1f} s", advice)
    )


def _trials(
    model: Model, network: Network, trials: int, seed: int, values: Mapping[str, Any] | None, noise: bool
) -> Iterator[tuple[Simulation, int, NDArray[np.complex128]]]:
    """Each trial's Fourier-transformed strain [detector, bin], made in batches so that memory stays flat."""
    if trials < 1:
        raise InputError(f"The number of trials must be 1 or more, not {trials}.")
    size = max(1, _BATCH_SAMPLES // (2 * network.whitening.size))
    colour = network.colour
    for first in range(0, trials, size):
        count = min(size, trials - first)
        simulation = simulate(
            model, network, trials=count, seed=seed, values=values, noise=noise, first_trial=first
        )
        for index in range(count):
            yield simulation, index, simulation.whitened[index] * colour


def with_signal(strain: Strain, name: str, network: Network, spectrum: NDArray[np.complex128]) -> Strain:
    values = strain.values.copy()
    add_in_place(values, strain, network, spectrum)
    return Strain(values, strain.start, strain.sample_rate, name, strain.source)


def add_in_place(
    values: NDArray[np.float64], strain: Strain, network: Network, spectrum: NDArray[np.complex128]
) -> None:
    """Add a signal to `values`, which are sampled as `strain` is, whatever its rate and offset."""
    rate, lead = strain.sample_rate, network.reference_time - strain.start
    if not (samples := network.duration * rate).is_integer():
        raise InputError(
            f"{strain.source}: injection needs a whole number of samples a second, not {rate:g}."
        )
    first = round((lead + network.start) * rate)
    kept = min(network.bins.stop, math.ceil(samples / 2))
    grid = replace(network, start=first / rate - lead, bins=range(network.bins.start, kept))
    added = to_time_domain(grid, spectrum[: len(grid.bins)], rate)[max(-first, 0) : len(values) - first]
    values[max(first, 0) :][: len(added)] += added
