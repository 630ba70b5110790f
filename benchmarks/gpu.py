"""Each job on the GPU and on the CPU of one machine: do the answers agree, and how long does each take?

A job runs twice in a process of its own. Its second run is the one that is timed, by the wall clock.
"""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import jax
import numpy as np
from common import PRECESSING_PRIORS, PROBLEMS, at_snr
from cyclopts import App
from search_data import START, design_noise

import gwodds
from gwodds.models import MODELS

app = App()
_CPU_TRIALS, _GPU_TRIALS = 2048, 2**17


def evidence(model, data, **options):
    def job():
        result = gwodds.infer(model, data, **options)
        return [result.log_bayes_factor], [result.log_bayes_factor_error], 1

    return job


def reference(problem, **options):
    return evidence(problem.model, problem.data, **options)


def simulated(name, snr, **setting):
    network = gwodds.make_network("H1,L1,V1", **setting)
    return evidence(MODELS[name], at_snr(MODELS["sine_gaussian"], network, snr, 0)[0])


def study(made, share=1):
    """The first trials of the two devices are compared."""
    trials = iter([_CPU_TRIALS, _CPU_TRIALS if jax.default_backend() == "cpu" else int(share * _GPU_TRIALS)])

    def job():
        result = made.run(trials=next(trials))
        tables = [result.trials(group)[:_CPU_TRIALS] for group in ("noise", "signal")]
        return np.ravel([table[list(result.statistics)] for table in tables]), [], sum(result.sizes.values())

    return job


def search():
    noises = {name: design_noise(0, name, 4096) for name in ("H1", "L1")}
    strains = {
        name: gwodds.Strain(np.concatenate([next(noise) for _ in range(32)]), START, 4096, name)
        for name, noise in noises.items()
    }
    return lambda: (gwodds.search(strains, follow_up=0).candidates.statistic[:20], [], 1)


def sine_gaussian_study(**statistics):
    return gwodds.Study(MODELS["sine_gaussian"], gwodds.make_network("H1,L1,V1"), **statistics)


JOBS = {
    "B": partial(reference, PROBLEMS["B"]),
    "B-nested": partial(reference, PROBLEMS["B"], method="nested"),
    "B-nuts": partial(reference, PROBLEMS["B"], method="nuts"),
    "C": partial(reference, PROBLEMS["C"]),
    "XPHM": partial(
        reference, PROBLEMS["C"]._replace(model_name="precessing_binary", priors=PRECESSING_PRIORS)
    ),
    "faint": partial(simulated, "burst_mixture", 5),
    "128-s": partial(simulated, "sine_gaussian", 15, duration=128),
    "glitch": partial(simulated, "glitch", 15),
    "wavelets": partial(simulated, "wavelets", 15),
    "study": lambda: study(sine_gaussian_study(older=[], matched_filter=False)),
    "study-all": lambda: study(sine_gaussian_study(), 1 / 4),
    "closed-form": lambda: study(
        gwodds.read_study(Path(__file__).parents[1] / "examples/closed_form.toml"), 1 / 4
    ),
    "search": search,
}


@app.default
def main(*names: str, at_once: int = 1, patience: float = 900) -> None:
    """`at_once` processes share the machine, which spoils the times. Each has `patience` seconds."""
    runs = [(name, platform) for name in names or JOBS for platform in ("cuda", "cpu")]
    print("| Job | GPU: first, s | Again, s | CPU: first, s | Again, s | Answers |\n" + "|---" * 6 + "|")
    with TemporaryDirectory() as folder, ThreadPoolExecutor(at_once) as pool:
        found = pool.map(lambda run: launch(*run, Path(folder), patience), runs)
        for name in names or JOBS:
            gpu, cpu = next(found), next(found)
            print(f"| {name} | {times(gpu)} | {times(cpu)} | {agreement(gpu, cpu)} |", flush=True)


def launch(name, platform, folder, patience):
    """What the job saved, or why it did not."""
    command = [sys.executable, __file__, "one", name, path := folder / f"{name}-{platform}.npz"]
    settings = {"JAX_PLATFORMS": "cuda,cpu" if platform == "cuda" else "cpu"}
    try:
        ended = subprocess.run(
            command, env=os.environ | settings, timeout=patience, capture_output=True, text=True
        )
    except subprocess.TimeoutExpired:
        return f"over {patience:g} s"
    return f"FAILED: {ended.stderr[-600:]}" if ended.returncode else dict(np.load(path))


def times(saved):
    if isinstance(saved, str):
        return f"{saved} |"
    first, again = saved["seconds"]
    return f"{first:.3g} | {again:.3g}" + (
        f" ({saved['count'] / again:,.0f} trials a second)" * int(saved["count"] > 1)
    )


def agreement(gpu, cpu):
    if isinstance(gpu, str) or isinstance(cpu, str):
        return ""
    if gpu["errors"].size:
        return " and ".join(f"{one['values'][0]:.4f} ± {one['errors'][0]:.3f}" for one in (gpu, cpu))
    gaps = np.abs(gpu["values"] - cpu["values"]) / np.maximum(np.abs(cpu["values"]), 1)
    return "differ by {:.1g} at the median, {:.1g} at 99% and {:.1g} at most".format(
        *np.nanquantile(gaps, [0.5, 0.99, 1])
    )


@app.command(show=False)
def one(name: str, path: Path) -> None:
    job, seconds = JOBS[name](), []
    for _ in range(2):
        began = time.perf_counter()
        values, errors, count = job()
        seconds.append(time.perf_counter() - began)
    np.savez(path, values=values, errors=errors, count=count, seconds=seconds)


if __name__ == "__main__":
    app()
