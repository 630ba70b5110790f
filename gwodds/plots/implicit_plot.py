"""The population that an older statistic assumes: where its sources are, and how loud."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from numpyro import handlers

from gwodds.inference.weights import Floats
from gwodds.models.errors import InputError
from gwodds.models.network import Network
from gwodds.models.noise import Model
from gwodds.models.sky_table import DEC_CENTRES, DEC_EDGES, RA_CENTRES, RA_EDGES
from gwodds.plots.canvas import BLUE, WIDTH, as_text, new_figure

_DRAWS = 20_000
_SITES = ("ra", "dec", "amplitudes", "hrss")


def implicit_prior(
    populations: Mapping[str, Model], network: Network, *, figure: Figure | None = None
) -> Figure:
    """A row for each population: maps of its sources' density and amplitude, and a histogram of hrss.

    Args:
        populations: From `implicit_population`, by the label to show.
        network: Whose sensitivity shapes them. The maps are at its reference time.
        figure: An empty figure to draw on.
    """
    if not (isinstance(populations, Mapping) and populations):
        raise InputError(
            "The plot needs one or more populations by label: {name: implicit_population(name, box)}."
        )
    rows = [_measure(label, model, network) for label, model in populations.items()]
    densities, amplitudes, draws = (np.array(column) for column in zip(*rows, strict=True))
    figure = figure or new_figure(WIDTH, 0.9 + 1.3 * len(rows))
    grid = figure.add_gridspec(len(rows), 3, width_ratios=(5, 5, 4))
    left, middle = (
        [figure.add_subplot(grid[row, column], projection="mollweide") for row in range(len(rows))]
        for column in (0, 1)
    )
    _draw_maps(left, densities, "Blues", (0.1, 1, 10), "Sources, relative to an isotropic sky")
    relative = amplitudes / np.median(draws, axis=1)[:, None, None]
    _draw_maps(middle, relative, "Oranges", (0.5, 1, 2, 3), "rms hrss, relative to the median")

    edges = np.histogram_bin_edges(np.log10(draws), 80)
    for row, (label, hrss) in enumerate(zip(populations, draws, strict=True)):
        left[row].set_title(as_text(label), loc="left", fontsize="medium")
        right = figure.add_subplot(grid[row, 2])
        right.stairs(np.histogram(np.log10(hrss), edges)[0], 10**edges, fill=True, color=BLUE)
        right.set(xscale="log", xlim=10 ** edges[[0, -1]], yticks=[])
        right.spines[["left", "top", "right"]].set_visible(False)
        right.tick_params(which="both", labelsize="small", labelbottom=row == len(rows) - 1)
    right.set_xlabel("hrss [1/√Hz]", fontsize="small")
    return figure


def _measure(label: str, model: Model, network: Network) -> tuple[Floats, Floats, Floats]:
    """Maps [dec, ra] of the density and of the rms hrss, and draws of hrss."""

    def sites(key: Any, **fixed: Any) -> Any:
        return handlers.trace(handlers.substitute(handlers.seed(model, key), fixed)).get_trace(network)

    def at(ra: Any, dec: Any) -> Any:
        found = sites(0, ra=ra, dec=dec, amplitudes=unit_amplitudes)
        log_density = found["ra"]["fn"].log_prob(ra) + found["dec"]["fn"].log_prob(dec)
        return log_density, found["hrss"]["value"]

    shapes = jax.eval_shape(lambda: {name: site["value"] for name, site in sites(0).items()})
    if missing := [name for name in _SITES if name not in shapes]:
        raise InputError(f"{label} has no site {', '.join(missing)}. Make it with implicit_population.")
    unit_amplitudes = np.ones(shapes["amplitudes"].shape)
    ra, dec = np.meshgrid(RA_CENTRES, DEC_CENTRES)
    log_density, amplitude = np.reshape(jax.jit(jax.vmap(at))(ra.ravel(), dec.ravel()), (2, *ra.shape))
    keys = jax.random.split(jax.random.key(0), _DRAWS)
    hrss = jax.jit(jax.vmap(lambda key: sites(key)["hrss"]["value"]))(keys)
    return 4 * np.pi * np.exp(log_density) / np.cos(dec), amplitude, np.asarray(hrss)


def _draw_maps(column: list[Axes], maps: Floats, colours: str, ticks: tuple[float, ...], label: str) -> None:
    """On one scale. Right ascension grows to the left, as in the other sky maps."""
    scale = LogNorm(ticks[0], ticks[-1])
    for axes, values in zip(column, np.clip(maps, ticks[0], ticks[-1]), strict=True):
        mesh = axes.pcolormesh(np.pi - RA_EDGES, DEC_EDGES, values, cmap=colours, norm=scale, rasterized=True)
        axes.set(xticks=[], yticks=[])
    bar = axes.figure.colorbar(
        mesh, axes.inset_axes((0.1, -0.15, 0.8, 0.06)), location="bottom", extend="both"
    )
    bar.set_ticks(ticks, labels=[f"{tick:g}" for tick in ticks], fontsize="small")
    bar.minorticks_off()
    bar.set_label(label, fontsize="small")
