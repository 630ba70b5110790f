"""Four real events, from their strain files and a time alone, against the published values.

    GWODDS_TEST_DATA=... python benchmarks/events.py [FIGURE.png]

Prints a Markdown table, and draws the posteriors over those of 2-OGC (Nitz et al., arXiv:1910.05331).
"""

import sys
import time
from pathlib import Path

import h5py
import numpy as np
from common import shared

import gwodds
from gwodds.models import aligned_binary
from gwodds.plots.canvas import BLUE, GREY, new_figure

# Files, GPS time, and the published median, 5% and 95% points. GW190521's are those of GWTC-2.
EVENTS = {
    "GW150914": (
        "*.hdf5",
        1126259462.42,
        {
            "chirp_mass": (30.9, 29.3, 32.5),
            "chi_eff": (-0.04, -0.17, 0.07),
            "luminosity_distance": (474, 280, 615),
            "delay_H1_L1": (7.0, 6.8, 7.5),
        },
    ),
    "GW151226": (
        "*.hdf5",
        1135136350.63,
        {
            "chirp_mass": (9.72, 9.66, 9.78),
            "chi_eff": (0.21, 0.13, 0.39),
            "luminosity_distance": (456, 271, 619),
        },
    ),
    "GW170814": (
        "*.txt.gz",
        1186741861.53,
        {"chirp_mass": (27.2, 26.0, 28.4), "luminosity_distance": (579, 386, 713)},
    ),
    "GW190521": ("*.txt.gz", 1242442967.4, {"chirp_mass": (115, 97, 130)}),
}
LABELS = {
    "chirp_mass": "chirp mass [M☉]",
    "mass_ratio": "mass ratio",
    "chi_eff": "chi_eff",
    "luminosity_distance": "distance [Mpc]",
    "delay_H1_L1": "H1 - L1 [ms]",
}
DRAWN = list(LABELS)[:4]
ALLOWED_WIDTH = 0.3


def analyze(event):
    pattern, gps, _ = EVENTS[event]
    began = time.process_time()
    paths = {f"{path.name[0]}1": path for path in sorted((shared() / "data" / event).glob(pattern))}
    strains = {name: gwodds.read_strain(path, name) for name, path in paths.items()}
    return gwodds.analyze(strains, gps, models=[aligned_binary]), time.process_time() - began


def two_ogc(event):
    if not (path := shared() / "data" / event / "2-ogc-posterior.hdf").exists():
        return None
    with h5py.File(path) as file:
        samples = {name: column[:] for name, column in file["samples"].items()}
    one, other = (samples[mass] * (1 + samples["redshift"]) for mass in ("mass1", "mass2"))
    return {
        "chirp_mass": (one * other) ** 0.6 / (one + other) ** 0.2,
        "mass_ratio": np.minimum(one / other, other / one),
        "chi_eff": samples["chi_eff"],
        "luminosity_distance": samples["distance"],
    }


def compare(event, result):
    """Table rows, and whether each median is inside the published interval."""
    for name, published in EVENTS[event][2].items():
        ours = np.array(result.intervals()[name]) * (1000 if name.startswith("delay") else 1)
        inside = published[1] <= ours[0] <= published[2]
        width = (ours[2] - ours[1]) / (published[2] - published[1])
        places = max(0, 1 - int(np.floor(np.log10(1.2 * (published[2] - published[1])))))
        shown = ["{0:.{3}f} [{1:.{3}f}, {2:.{3}f}]".format(*numbers, places) for numbers in (ours, published)]
        ratio = f"{width:.2f}" if abs(width - 1) <= ALLOWED_WIDTH else f"**{width:.2f}**"
        yield [event, LABELS[name], *shown, "yes" if inside else "**no**", ratio], inside


def print_table(header, rows):
    print("", *(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]), sep="\n")


def draw(results, path):
    figure = new_figure(8.0, 1.45 * len(results))
    panels = figure.subplots(len(results), len(DRAWN))
    for row, (event, result) in zip(panels, results.items(), strict=True):
        reference = two_ogc(event)
        for axes, name in zip(row, DRAWN, strict=True):
            ours = result.samples[name]
            both = [ours, reference[name]] if reference else [ours]
            ends = np.array([np.quantile(draws, [0.002, 0.998]) for draws in both])
            edges = np.linspace(ends.min(), ends.max(), 26)
            if reference:
                axes.hist(reference[name], edges, density=True, color=GREY, alpha=0.45, label="2-OGC")
            elif published := EVENTS[event][2].get(name):
                axes.axvspan(*published[1:], color=GREY, alpha=0.25, linewidth=0)
            axes.hist(ours, edges, density=True, histtype="step", color=BLUE, linewidth=1.3, label="gwodds")
            axes.set(yticks=[], xlabel=LABELS[name] if event == list(results)[-1] else None)
            axes.tick_params(labelsize="small")
            axes.grid(False)
        row[0].set_ylabel(event)
    panels[0, 1].legend(frameon=False, fontsize="small", loc="upper left")
    figure.savefig(path, dpi=90)


def main(figure=Path(__file__).parents[1] / "docs/events.png"):
    results, runs, rows = {}, [], []
    for event in EVENTS:
        analysis, seconds = analyze(event)
        result = results[event] = analysis.results["aligned_binary"]
        print(event, analysis, file=sys.stderr)
        rows += compare(event, result)
        runs.append(
            [
                event,
                f"{analysis.conditioned.data.network.duration:g} s",
                f"{result.log_bayes_factor:.2f} ± {result.log_bayes_factor_error:.2f}",
                ", ".join(f"{name} {snr:.1f}" for name, snr in result.detector_snr.items()),
                f"{np.sqrt(2 * result.tree['sample_stats']['log_likelihood_ratio'].values.max()):.1f}",
                ", ".join(
                    f"{name.removeprefix('delay_').replace('_', ' - ')} {1000 * interval.median:.1f}"
                    for name, interval in result.intervals().items()
                    if name.startswith("delay_") and "L1" in name
                ),
                f"{seconds:.0f}",
            ]
        )
    print_table(
        ["Event", "Parameter", "gwodds", "Published", "Median inside", "Width ratio"],
        [row for row, _ in rows],
    )
    print_table(
        ["Event", "Segment", "ln B", "Optimal SNR", "Best-fit SNR", "Delays [ms]", "CPU seconds"], runs
    )
    draw(results, figure)
    if not (all(inside for _, inside in rows) and all(result.converged for result in results.values())):
        sys.exit("A median lies outside its published interval, or a run has not converged.")


if __name__ == "__main__":
    main(*sys.argv[1:])
