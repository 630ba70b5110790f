"""GW150914 with precession and higher modes, to 2,000 effective draws, beside cogwheel on the same data."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import PRECESSING_PRIORS, measure, shared
from cyclopts import run

import gwodds
from gwodds.compile_cache import enable_compile_cache
from gwodds.model_text import parse_prior
from gwodds.models import precessing_binary, with_priors

TIME = 1126259462.42


def show(label, draws, weights=None):
    for name, values in draws.items():
        points = np.quantile(values, [0.5, 0.05, 0.95], weights=weights, method="inverted_cdf")
        print("{} {}: {:.1f} [{:.1f}, {:.1f}]".format(label, name, *points), flush=True)


def cogwheel(python, data):
    network = data.network
    spectra = data.whitened / network.whitening * np.exp(2j * np.pi * network.frequencies * network.start)
    padding = ((0, 0), (network.bins.start, 1))
    with TemporaryDirectory() as scratch:
        np.savez(
            Path(scratch, "event.npz"),
            frequencies=np.arange(network.bins.stop + 1) / network.duration,
            strain=np.pad(spectra, padding),
            filter=np.pad(network.whitening * np.sqrt(network.duration / 4), padding),
            time=TIME,
        )
        script = Path(__file__).with_name("cogwheel_xphm.py").absolute()
        cost = measure([python, script], scratch, OMP_NUM_THREADS="1")
        draws = dict(np.load(Path(scratch, "draws.npz")))
    weights = draws.pop("weights")
    size = weights.sum() ** 2 / (weights @ weights)
    print("cogwheel: {:.0f} CPU s, {:.0f} s wall, {:.0f} MB; ESS {:.0f}".format(*cost, size))
    show("cogwheel", draws, weights)


def main(peer_python: Path | None = None, ours: bool = True) -> None:
    """Run it twice: the first run compiles the waveform."""
    enable_compile_cache()
    files = {name: next(shared().glob(f"data/GW150914/*-{name}_LOSC*.hdf5")) for name in ("H1", "L1")}
    data = gwodds.condition({name: gwodds.read_strain(path) for name, path in files.items()}, TIME).data
    if ours:
        priors = {site: parse_prior(text) for site, text in PRECESSING_PRIORS.items()}
        result = gwodds.infer(
            with_priors(precessing_binary, priors), data, progress=lambda text: print(text, file=sys.stderr)
        )
        print(f"{result}; whole process {time.process_time():.0f} CPU s; {result.diagnostics}")
        show("gwodds", {name: result.samples[name] for name in ("chirp_mass", "luminosity_distance")})
    if peer_python:
        cogwheel(peer_python.absolute(), data)


if __name__ == "__main__":
    run(main)
