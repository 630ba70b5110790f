"""Problem B or C, to 2,000 effective draws: the whole command, cold and warm, and each further event.

With --peer-python, the fastest peer runs in the same call, from its own environment: bilby's likelihood under
nautilus for B, and cogwheel for C. CPU time counts every thread.
"""

import json
import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import PROBLEMS, measure, shared
from cyclopts import run

import gwodds


def analyze_command(known, folder):
    arrays = known.arrays
    start = float(arrays["start_gps"])
    command = [
        sys.executable,
        "-m",
        "gwodds",
        "analyze",
        "--time",
        str(start + 2),
        "--out",
        "out",
        "--overwrite",
    ]
    for name in map(str, arrays["detectors"]):
        strain = gwodds.Strain(arrays[f"strain_td_{name}"], start, float(arrays["sampling_frequency"]), name)
        gwodds.write_strain(strain, folder / f"{name}.hdf5")
        np.savetxt(folder / f"{name}.txt", np.column_stack([arrays["frequencies"], arrays[f"psd_{name}"]]))
        command += ["--strain", f"{name}={name}.hdf5", "--psd", f"{name}={name}.txt"]
    return command + [f"--prior={site}={text}" for site, text in known.priors.items()]


def peer_seconds(python, problem, folder):
    """CPU seconds for the whole process, and for each further event."""
    shutil.copytree(shared() / "problems", folder / "problems", copy_function=shutil.copyfile)
    (folder / "problems").chmod(0o755)
    (folder / "runs").mkdir()
    script = [python, shared() / "peers/run_nautilus.py", "B"]
    settings = {"OMP_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    if problem == "C":
        command = [python, shared() / "peers/run_cogwheel.py", "C_cogwheel_fast", "300", "2000"]
        seconds = measure(command, folder, **settings)[0]
        outcome = json.loads((folder / "problems/C_cogwheel_fast_run.json").read_text())
        further = outcome["setup_cpu"] + outcome["sampling_cpu"]
        print(f"peer: {seconds:.0f} CPU s, {further:.0f} of them a further event, ln B {outcome['lnB']:.2f}")
        return seconds, further
    measure([*script, "table"], folder, **settings)  # its amplitude table is made once, and not counted
    seconds = measure([*script, "nautilus"], folder, **settings)[0]
    outcome = json.loads((folder / "problems/B_bilby_nautilus_run.json").read_text())
    print(f"peer: {seconds:.0f} CPU s, ln B {outcome['lnB']:.2f}, ESS {outcome['ess_kish']:.0f}")
    return seconds, seconds


def main(problem: str = "B", peer_python: Path | None = None, repeats: int = 5) -> None:
    known, model = PROBLEMS[problem], PROBLEMS[problem].model_name
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        whole, further = peer_seconds(peer_python.absolute(), problem, folder) if peer_python else (0, 0)

        def show(label, seconds, rest, peer=whole):
            ratio = f" (1/{peer / seconds:.0f} of the peer)" if peer else ""
            print(
                f"{label:48} {seconds:6.2f} CPU s{ratio}, {rest}",
                flush=True,
            )

        command = analyze_command(known, folder)
        runs = {model: ["--no-report", "--model", model]}
        if problem == "B":
            runs |= {"sine_gaussian and glitch": ["--no-report"], "both, with the report": []}
        for label, options in runs.items():
            cache = {"JAX_COMPILATION_CACHE_DIR": str(folder / f"cache of {label}")}
            first, *later = [measure(command + options, folder, **cache) for _ in range(1 + repeats)]
            fit = json.loads((folder / "out/summary.json").read_text())["models"][model]
            for state, (cpu, wall, memory) in {"first ever": first, "warm": np.median(later, axis=0)}.items():
                accuracy = f"ln B {fit['log_bayes_factor']:.2f}, ESS {fit['ess']:.0f}"
                show(f"analyze, {label}, {state}", cpu, f"{wall:.1f} s wall, {memory:.0f} MB, {accuracy}")

    data, seconds, sizes = known.data, [], []
    for seed in range(1 + 4 * repeats):
        began = time.process_time()
        sizes.append(gwodds.infer(known.model, data, seed=seed).ess)
        seconds.append(time.process_time() - began)
    show("infer, each further event (mean)", np.mean(seconds[1:]), f"least ESS {min(sizes):.0f}", further)


if __name__ == "__main__":
    run(main)
