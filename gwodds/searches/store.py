"""A search's folder. Each chunk is saved as it finishes, so that a run can be resumed."""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gwodds.inference.coincidence.events import Events
from gwodds.inference.weights import Floats
from gwodds.models.errors import InputError
from gwodds.output import REPORT, SUMMARY, OutputFolder, make_folder, require_free, require_writable, writing
from gwodds.results import FORMAT_VERSION, require_format

CANDIDATES, INJECTIONS, CHUNKS, FOLLOW_UP = "candidates.csv", "injections.csv", "chunks", "follow-up"
_RESULTS = (SUMMARY, REPORT, CANDIDATES, INJECTIONS)
_FOLLOWED = f"{FOLLOW_UP}/[0-9]*.[0-9][0-9]"


class Searched(NamedTuple):
    """What one chunk gave."""

    events: Events  # with GPS times
    livetimes: Floats  # of each slide
    record: dict[str, Any]  # its fingerprint, gates, glitches, injections and notes


class SearchFolder(OutputFolder):
    """Checks at once that results can be written, and changes nothing until a chunk is done."""

    def __init__(self, path: Path, *, overwrite: bool, resume: bool) -> None:
        super().__init__(path, overwrite=overwrite, resume=resume)
        if not self._saved():
            self.may_replace = overwrite  # nothing here is this run's
        elif not self.may_replace:
            raise InputError(
                f"{path} holds an earlier search. Choose another folder, or ask to go on with it (--resume) "
                "or to replace it (--overwrite)."
            )
        if not self.may_replace:
            require_free(path / name for name in (*_RESULTS, FOLLOW_UP))
        require_writable(path)
        self._is_stale = overwrite

    def finished(self, index: int, fingerprint: str) -> bool:
        """Whether a resumed run has saved this very chunk. One that is damaged is searched again."""
        if not self.resume:
            return False
        try:
            searched = self._load(index)
        except InputError:
            raise
        except OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile:
            return False
        if searched.record["fingerprint"] != fingerprint:
            raise InputError(
                f"{self.path} is from a search with other strain, priors, settings or library versions, so "
                "it cannot be resumed. Choose another folder, or ask to overwrite (--overwrite)."
            )
        return True

    def keep(self, index: int, searched: Searched) -> None:
        if self._is_stale:  # an earlier run's results no longer match the folder
            verdicts = [path for name in (SUMMARY, REPORT) for path in self.path.glob(f"{_FOLLOWED}/{name}")]
            for path in [*(self.path / name for name in _RESULTS), *verdicts, *self._saved()]:
                path.unlink(missing_ok=True)
            self._is_stale = False
        make_folder(self.path / CHUNKS)
        with writing(self._file(index), overwrite=self.may_replace) as draft:
            arrays = searched.events._asdict()
            record = json.dumps(searched.record | {"format_version": FORMAT_VERSION})
            np.savez(draft, livetimes=searched.livetimes, record=record, allow_pickle=False, **arrays)

    def chunks(self, count: int) -> Iterator[Searched]:
        return map(self._load, range(count))

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        with writing(self.path / name, overwrite=self.may_replace) as draft:
            table.to_csv(draft, index=False)

    def _load(self, index: int) -> Searched:
        with self._file(index).open("rb") as file, np.load(file) as saved:
            require_format(record := json.loads(saved["record"].item()), self._file(index))
            events = Events(*(saved[name] for name in Events._fields))
            return Searched(events, saved["livetimes"], record)

    def _file(self, index: int) -> Path:
        return self.path / CHUNKS / f"chunk-{index:06d}.npz"

    def _saved(self) -> list[Path]:
        return list(self.path.glob(f"{CHUNKS}/chunk-{'[0-9]' * 6}.npz"))
