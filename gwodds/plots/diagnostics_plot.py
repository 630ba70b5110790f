"""How the sampler behaved: traces and histograms of its draws, chain by chain."""

import numpy as np
from matplotlib.figure import Figure

from gwodds.inference.result import Result
from gwodds.plots.canvas import WIDTH, as_text, flag_unconverged, new_figure, series_styles
from gwodds.plots.parameters import choose_scale, columns_of, display_name, main_parameters

_MOST_TRACES = 10
_MOST_POINTS = 1000  # in each chain's trace


def diagnostics(result: Result, *, figure: Figure | None = None) -> Figure:
    """The log-likelihood ratio of each draw and, if chains made the draws, the parameters' traces too.

    Chains that have mixed look alike and do not drift. Draws that no chain made are in no order, but a run
    that rests on a few of them shows stripes and spikes.

    Args:
        result: Of any method.
        figure: An empty figure to draw on.
    """
    log_likelihood = result.tree["sample_stats"].to_dataset()["log_likelihood_ratio"].values
    chains, length = log_likelihood.shape
    traces = {"ln likelihood\nratio": log_likelihood}
    if chains > 1:
        columns = columns_of(result)
        for name in main_parameters(columns)[:_MOST_TRACES]:
            scale = choose_scale([column := columns[name]], allow_logarithm=True)
            traces[scale.label(display_name(name, column), "\n")] = scale(column.draws).reshape(
                chains, length
            )

    figure = figure or new_figure(WIDTH, 1.3 + 0.85 * len(traces))
    panels = figure.subplots(len(traces), 2, sharey="row", width_ratios=(5, 1), squeeze=False)
    shown = np.arange(0, length, -(-length // _MOST_POINTS))
    for (trace, histogram), (label, draws) in zip(panels, traces.items(), strict=True):
        edges = np.histogram_bin_edges(draws[np.isfinite(draws)], 30)
        for number, (chain, (colour, dash)) in enumerate(zip(draws, series_styles(), strict=False), 1):
            trace.plot(
                shown,
                chain[shown],
                ".",
                color=colour,
                markersize=1.5,
                label=f"Chain {number}",
                rasterized=True,
            )
            counts = np.histogram(chain, edges)[0]
            histogram.stairs(counts, edges, orientation="horizontal", color=colour, linestyle=dash)
        trace.set_ylabel(as_text(label), fontsize="small")
        trace.set_xlim(0, length)
        trace.xaxis.set_visible(trace is panels[-1, 0])
        histogram.set_axis_off()
    panels[-1, 0].set_xlabel("Draw")
    if chains > 1:
        panels[0, 0].legend(
            loc="lower center", bbox_to_anchor=(0.5, 1), ncols=chains, frameon=False, markerscale=6
        )
    figure.align_ylabels()
    flag_unconverged(figure, {result.model: result})
    return figure
