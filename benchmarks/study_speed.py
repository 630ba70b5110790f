"""The CPU cost of a whole trial of a study, and its peak memory, beside one bilby likelihood call.

A trial's cost is the difference between a small and a large run of `gwodds study`, over the extra trials.
So it counts simulating, every statistic, storing and summarising, and leaves out starting up.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from common import measure, shared
from cyclopts import run

import gwodds

SINE_GAUSSIAN = """
signal = "sine_gaussian"
network.duration = 4
statistics = { older = [], matched_filter = false }
"""
CLOSED_FORM = (Path(__file__).parents[1] / "examples/closed_form.toml").read_text()


def bilby_call(python, folder):
    """Milliseconds, on problem B."""
    shutil.copytree(shared() / "problems", folder / "problems", copy_function=shutil.copyfile)
    (folder / "problems").chmod(0o755)
    environment = {"OMP_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1", "HOME": str(folder)}
    command = [python, shared() / "peers/call_cost.py"]
    printed = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=True)
    return float(re.search(r"B likelihood plain cpu ([\d.]+) ms", printed.stdout)[1])


def study(folder, trials):
    """CPU seconds, wall seconds, peak megabytes, and the trials of all groups."""
    command = [sys.executable, "-m", "gwodds", "study", "study.toml", "--out", "out", "--overwrite"]
    cost = measure([*command, "--trials", str(trials)], folder)
    return *cost, sum(gwodds.load_study(folder / "out").sizes.values())


def main(peer_python: Path | None = None, sampled: int = 4_000, closed: int = 40_000) -> None:
    """`sampled` and `closed` are the trials in each group of the two large runs."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        call = bilby_call(peer_python.absolute(), folder) if peer_python else None
        print(f"one bilby call: {call} ms")
        for label, text, trials in [
            ("sine-Gaussian", SINE_GAUSSIAN, sampled),
            ("closed form", CLOSED_FORM, closed),
        ]:
            if not trials:
                continue
            (folder / "study.toml").write_text(text)
            _, small, large = (study(folder, count) for count in (200, 200, trials))  # the first compiles
            each = 1000 * (large[0] - small[0]) / (large[3] - small[3])
            ratio = f" ({each / call:.2f} bilby calls)" if call else ""
            print(
                f"{label}: {each:.2f} CPU ms a trial{ratio}. {small[3]:,} trials: {small[0]:.0f} CPU s, "
                f"{small[2]:.0f} MB. {large[3]:,} trials: {large[0]:.0f} CPU s, {large[1]:.0f} s wall, "
                f"{large[2]:.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    run(main)
