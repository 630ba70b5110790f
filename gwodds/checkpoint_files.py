"""A run's checkpoints on disk: a file of plain arrays for each step."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from gwodds.output import make_folder, writing

QUICK_RUN = 10.0  # seconds. Until then, doing it again is cheaper than keeping it


class CheckpointFiles:
    """`claim` is called before anything is written."""

    def __init__(self, folder: Path, claim: Callable[[], None]) -> None:
        self._folder, self._claim, self._began = folder, claim, time.monotonic()

    def get(self, key: str) -> list[NDArray[Any]] | None:
        try:
            with (self._folder / f"{key}.npz").open("rb") as file, np.load(file, allow_pickle=False) as saved:
                return list(saved.values())
        except OSError, EOFError, ValueError, BadZipFile:  # absent or damaged: the step is done again
            return None

    def __setitem__(self, key: str, arrays: list[NDArray[Any]]) -> None:
        if self._folder.exists() or time.monotonic() - self._began >= QUICK_RUN:
            self._claim()
            make_folder(self._folder)
            with writing(self._folder / f"{key}.npz", overwrite=True) as draft:
                np.savez(draft, *arrays, allow_pickle=False)
