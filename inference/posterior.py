"""Turn draws in the unit cube into the groups of an ArviZ tree."""

from itertools import combinations
from typing import Any

import jax
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from gwodds.inference.estimate import CHAINS
from gwodds.inference.frequency_series import amplitude_spectra
from gwodds.inference.program import Description, Program
from gwodds.models.data import Data, lowest_sample_rate, whitened_time_series
from gwodds.models.network import Network
from gwodds.models.times import times_as_gps

QUANTILES = (0.05, 0.5, 0.95)
_SHOWN = 1.0  # seconds on each side of the window


def parameters(program: Program, described: Description, network: Network) -> dict[str, NDArray[Any]]:
    """Every site's values, with times as GPS, and a gravitational wave's delays between detectors."""
    values = times_as_gps(dict.fromkeys(program.sites) | described.values, network)  # in the model's order
    arrival = None
    for term in reversed([term for term in described.terms if not term.instrumental]):
        arrival = np.where(term.present[:, None], term.arrival, np.nan if arrival is None else arrival)
    if arrival is None and all(name in values and values[name].ndim == 1 for name in ("ra", "dec")):
        arrival = np.asarray(jax.vmap(network.delays)(values["ra"], values["dec"]))
    if arrival is not None:
        for (one, first), (other, second) in combinations(
            sorted(zip(network.names, arrival.T, strict=True)), 2
        ):
            values.setdefault(f"delay_{one}_{other}", first - second)
    return values


def prior_descriptions(program: Program, described: Description) -> dict[str, str]:
    """Each prior as text, such as ``Uniform(low=2, high=30)`` or ``Normal(loc=f(frequency), scale=1)``."""

    def setting(name: str, key: str) -> str:
        if needs := program.provenance.settings[name][key]:
            return f"f({', '.join(sorted(needs))})"
        value = described.settings[name][key][0]
        return np.array2string(value, separator=", ", formatter={"float": "{:.10g}".format})

    def describe(name: str) -> str:
        keys = sorted(described.settings[name], key=lambda key: key == "high")
        return ", ".join(f"{key}={setting(name, key)}" for key in keys)

    return {name: f"{site.prior}({describe(name)})" for name, site in program.sites.items()}


def by_chain(draws: dict[str, NDArray[Any]], count: int, chains: bool) -> xr.Dataset:
    """ArviZ's layout. Draws that no chain made form a single one."""
    shape = (CHAINS, count // CHAINS) if chains else (1, count)
    return xr.Dataset(
        {
            name: (
                ("chain", "draw", *(f"{name}_dim_{axis}" for axis in range(array.ndim - 1))),
                array.reshape(*shape, *array.shape[1:]),
            )
            for name, array in draws.items()
        },
        coords={"chain": np.arange(shape[0]), "draw": np.arange(shape[1])},
    )


def shown_times(network: Network) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The segment's times at its lowest sample rate, and which of them are near the reference time."""
    rate = lowest_sample_rate(network)
    times = network.start + np.arange(round(network.duration * rate)) / rate
    return times, np.abs(times) <= network.window + _SHOWN


def pointwise_band(draws: NDArray[Any]) -> NDArray[Any]:
    """The `QUANTILES` over the first axis, by rank."""
    ranks = np.rint(np.array(QUANTILES) * (len(draws) + 1) - 1).astype(int)
    ranked = np.moveaxis(draws, 0, -1).copy()  # sorting is several times as fast along rows
    ranked.sort()
    return np.moveaxis(ranked[..., ranks], -1, 0)


def reconstruction(data: Data, signals: NDArray[np.complex128]) -> xr.Dataset:
    """The whitened data and quantiles of the whitened `signals`, near the reference time and by frequency."""
    network = data.network
    rate, (times, shown) = lowest_sample_rate(network), shown_times(network)
    strain = whitened_time_series(network, data.whitened, rate)
    band = pointwise_band(whitened_time_series(network, signals.astype(np.complex64), rate)[..., shown])
    return xr.Dataset(
        {
            "whitened_strain": (("detector", "time"), strain[:, shown]),
            "whitened_signal": (("quantile", "detector", "time"), band),
        },
        coords={"detector": list(network.names), "time": times[shown], "quantile": list(QUANTILES)},
    ).merge(amplitude_spectra(network, signals, list(QUANTILES)))
