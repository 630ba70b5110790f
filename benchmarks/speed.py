"""Problem B, to 2,000 effective draws: the whole command, cold and warm, and each further event.

With --peer-python, the fastest peer (bilby's likelihood under nautilus) runs in the same call, from its own
environment. CPU time counts every thread.
"""

import json
import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import measure, problem_b, shared
from cyclopts import run

import gwodds


def analyze_command(folder):
    arrays = np.load(shared() / "problems/B.npz")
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
    return command


def peer_seconds(python, folder):
    shutil.copytree(shared() / "problems", folder / "problems", copy_function=shutil.copyfile)
    (folder / "problems").chmod(0o755)
    (folder / "runs").mkdir()
    script = [python, shared() / "peers/run_nautilus.py", "B"]
    settings = {"OMP_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    measure([*script, "table"], folder, **settings)  # its amplitude table is made once, and not counted
    seconds = measure([*script, "nautilus"], folder, **settings)[0]
    outcome = json.loads((folder / "problems/B_bilby_nautilus_run.json").read_text())
    print(f"peer: {seconds:.0f} CPU s, ln B {outcome['lnB']:.2f}, ESS {outcome['ess_kish']:.0f}")
    return seconds


def main(peer_python: Path | None = None, repeats: int = 5) -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        peer = peer_seconds(peer_python.absolute(), folder) if peer_python else None

        def show(label, seconds, rest):
            ratio = f" (1/{peer / seconds:.0f} of the peer)" if peer else ""
            print(
                f"{label:48} {seconds:6.2f} CPU s{ratio}, {rest}",
                flush=True,
            )

        command = analyze_command(folder)
        for label, options in [
            ("sine_gaussian", ["--no-report", "--model", "sine_gaussian"]),
            ("sine_gaussian and glitch", ["--no-report"]),
            ("both, with the report", []),
        ]:
            cache = {"JAX_COMPILATION_CACHE_DIR": str(folder / f"cache of {label}")}
            first, *later = [measure(command + options, folder, **cache) for _ in range(1 + repeats)]
            fit = json.loads((folder / "out/summary.json").read_text())["models"]["sine_gaussian"]
            for state, (cpu, wall, memory) in {"first ever": first, "warm": np.median(later, axis=0)}.items():
                accuracy = f"ln B {fit['log_bayes_factor']:.2f}, ESS {fit['ess']:.0f}"
                show(f"analyze, {label}, {state}", cpu, f"{wall:.1f} s wall, {memory:.0f} MB, {accuracy}")

    data, seconds, sizes = problem_b(shared()), [], []
    for seed in range(1 + 4 * repeats):
        began = time.process_time()
        sizes.append(gwodds.infer(gwodds.models.sine_gaussian, data, seed=seed).ess)
        seconds.append(time.process_time() - began)
    show("infer, each further event (mean)", np.mean(seconds[1:]), f"least ESS {min(sizes):.0f}")


if __name__ == "__main__":
    run(main)
