"""Time every feature through the command line and the API. CPU time counts every thread.

The doors are `first`, the command with an empty compile cache; `warm`, the command again; and `api`, a
further call in a running process. Without `first`, your own compile cache is used, so run a new case twice.
"""

import json
import sys
import time
from contextlib import chdir
from fnmatch import fnmatch
from pathlib import Path
from subprocess import CalledProcessError
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np
from common import measure
from cyclopts import App
from peers import Peers
from speed_cases import CASES

app = App()
type Door = Literal["first", "warm", "api"]


@app.default
def main(
    *patterns: str,
    quick: bool = False,
    door: tuple[Door, ...] = ("first", "warm", "api"),
    repeats: int = 1,
    peer_python: Path | None = None,
) -> None:
    """Patterns, such as 'model/*', choose among the cases. Warm figures are means of `repeats`."""
    names = [
        name
        for name, case in CASES.items()
        if (case.quick or not quick) and any(fnmatch(name, pattern) for pattern in patterns or "*")
    ]
    if not names:
        sys.exit(f"No case matches. There are: {', '.join(CASES)}.")
    peers = peer_python and Peers(peer_python.absolute())
    print(
        "| Case | First: CPU s | Warm: CPU s | Wall s | MB | API: CPU s | Wall s | Outcome |\n"
        + "|---" * 8
        + "|"
    )
    for name in names:
        with TemporaryDirectory() as folder, chdir(folder):
            try:
                cells = row(name, door, repeats, peers)
            except CalledProcessError as error:
                cells = *[""] * 6, f"FAILED: {error.output.strip().splitlines()[-1]}"
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


def row(name, doors, repeats, peers):
    case = CASES[name]
    itself = [sys.executable, Path(__file__).absolute()]
    measure([*itself, "prepare", name], ".")  # apart, since a child starts with its parent's peak memory
    command = [sys.executable, "-m", "gwodds", *case.command]
    cache = {"JAX_COMPILATION_CACHE_DIR": str(Path("cache").absolute())} if "first" in doors else {}
    first, warm, api = [np.nan] * 3, [np.nan] * 3, [np.nan] * 2
    if "first" in doors:
        first = measure(command, ".", **cache)
    if "warm" in doors:
        warm = np.mean([measure(command, ".", **cache) for _ in range(repeats)], axis=0)
    last = warm if "warm" in doors else first
    outcome = [case.outcome(last[0])] if {"first", "warm"} & set(doors) else []
    if "api" in doors:
        measure([*itself, "further", name, str(repeats)], ".", **cache)
        api = json.loads(Path("further.json").read_text())
    if peers and case.beside:
        outcome.append(case.beside(peers, warm[0], api[0]))
    figures = first[0], warm[0], *last[1:], *api
    return *("" if np.isnan(x) else f"{x:.0f}" if x >= 100 else f"{x:.3g}" for x in figures), "; ".join(
        outcome
    )


@app.command(show=False)
def prepare(name: str) -> None:
    CASES[name].prepare()


@app.command(show=False)
def further(name: str, repeats: int) -> None:
    """The mean cost of the calls after the first, each with another seed."""
    call, costs = CASES[name].call, []
    for seed in range(1 + repeats * CASES[name].calls):
        began = time.process_time(), time.perf_counter()
        call(seed)
        costs.append((time.process_time() - began[0], time.perf_counter() - began[1]))
    Path("further.json").write_text(json.dumps(np.mean(costs[1:], axis=0).tolist()))


if __name__ == "__main__":
    app()
