"""A study's folder. Trials are saved in whole chunks as they come, and joined into trials.nc at the end."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from gwodds.io.files import reading
from gwodds.models.errors import InputError
from gwodds.output import (
    REPORT,
    SUMMARY,
    OutputFolder,
    alone_in,
    make_folder,
    require_free,
    require_writable,
    try_room,
    writing,
)
from gwodds.results import FORMAT_VERSION, versions
from gwodds.studies.trials_file import CHUNKS, FORM, TRIALS, Columns, lay_out, storable

_COPIED_ROWS = 2**14


class _Piece(NamedTuple):
    """A chunk, or the trials.nc of a smaller run."""

    path: Path
    trials: range
    fingerprint: str
    cpu_seconds: float  # of every run up to its last trial


class StudyFolder(OutputFolder):
    """Checks at once that a study can be written, and writes nothing until it is `claimed`."""

    def __init__(self, path: Path, *, overwrite: bool = False, resume: bool = False) -> None:
        super().__init__(path, overwrite=overwrite, resume=resume)
        self._trials, self._chunks, self._fingerprint = path / TRIALS, path / CHUNKS, ""
        self._require_room()
        require_writable(path)

    def _require_room(self) -> None:
        if self.replacing or (self.resume and (self._trials.exists() or self._chunks.exists())):
            return
        if self._trials.exists() or self._chunks.exists():
            raise InputError(
                f"{self.path} already holds a study's trials. Ask to resume (--resume) or to overwrite "
                "(--overwrite), or choose another place."
            )
        require_free(self.path / name for name in (SUMMARY, REPORT))

    @contextmanager
    def claimed(self, fingerprint: str, opening: Columns, total: int) -> Iterator[tuple[int, float]]:
        """Keep other runs out, and yield how many trials are here and their CPU seconds.

        `opening` is the study's first batch, which the saved one must match.
        """
        with alone_in(self.path):
            self._require_room()  # again, since another run may have finished meanwhile
            self._fingerprint = fingerprint
            if self.replacing:
                self._remove(SUMMARY, REPORT, TRIALS, CHUNKS)
            for chunk in self._chunks.glob("*.h5"):
                if _is_cut_short(chunk):  # its trials are made again
                    chunk.unlink()
            pieces = self._pieces()
            if any(piece.fingerprint != fingerprint or not _agrees(piece, opening) for piece in pieces):
                raise InputError(
                    f"{self.path} holds trials made with another seed, population, network, noise, statistic "
                    "or version, or on another kind of processor, so it cannot be resumed. Choose another "
                    "folder, or overwrite (--overwrite)."
                )
            done = 0
            for piece in sorted(pieces, key=lambda piece: piece.trials.start):
                done = max(done, piece.trials.stop) if piece.trials.start <= done else done
            if (most := pieces[-1].trials.stop if pieces else 0) > total:
                raise InputError(
                    f"{self.path} already holds {most} trials, more than the {total} asked for. Ask for "
                    f"{most} or more (--trials), or choose another folder."
                )
            yield done, pieces[-1].cpu_seconds if pieces else 0.0

    def keep(self, trials: range, batches: Sequence[Columns], cpu_seconds: float) -> None:
        make_folder(self._chunks)
        path = self._chunks / f"{trials.start:09d}-{trials.stop:09d}.h5"
        with h5py.File(image := BytesIO(), "w") as file:
            file.attrs.update(self._record(trials, cpu_seconds))
            for name in batches[0]:
                file[name] = np.concatenate([storable(batch[name]) for batch in batches])
        with writing(path, overwrite=True) as draft:
            draft.write_bytes(image.getvalue())

    def finish(self, names: Sequence[str], total: int, about: dict[str, Any]) -> None:
        """Join the pieces' columns of these `names`, a few rows at a time."""
        pieces = self._pieces()
        seconds = pieces[-1].cpu_seconds
        attributes = self._record(range(total), seconds) | {
            "about": json.dumps(about | {"cpu_seconds": seconds}),
            "versions": json.dumps(versions()),
            "format_version": FORMAT_VERSION,
        }
        make_folder(self._chunks)
        with writing(whole := self._chunks / TRIALS, overwrite=True) as draft:
            try_room(draft, sum(piece.path.stat().st_size for piece in pieces))
            with _opened(pieces[0].path) as example:
                lay_out(draft, {name: example[name] for name in names}, total, attributes)
            with h5py.File(draft, "r+") as file:
                for piece in pieces:
                    for name, first, rows in _slices(piece, names):
                        file[name][first : first + len(rows)] = rows
        self._remove(SUMMARY, REPORT)  # they tell of fewer trials, or other questions
        whole.replace(self._trials)
        self._remove(CHUNKS)

    def _record(self, trials: range, cpu_seconds: float) -> dict[str, Any]:
        span = np.array([trials.start, trials.stop])
        return {"span": span, "fingerprint": self._fingerprint, "cpu_seconds": cpu_seconds}

    def _pieces(self) -> list[_Piece]:
        """By their last trial. Where two overlap, the later has the whole batch."""
        pieces = []
        for path in [*self.path.glob(TRIALS), *self._chunks.glob("*.h5")]:
            with _opened(path) as file:
                span, seconds = range(*file.attrs["span"]), file.attrs["cpu_seconds"].item()
                pieces.append(_Piece(path, span, str(file.attrs["fingerprint"]), seconds))
        return sorted(pieces, key=lambda piece: piece.trials.stop)

    def _remove(self, *names: str) -> None:
        for path in (self.path / name for name in names):
            if path == self._chunks and path.exists():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    with reading(path, FORM), h5py.File(path) as file:
        yield file


def _is_cut_short(path: Path) -> bool:
    try:
        with h5py.File(path):
            return False
    except OSError as error:
        return error.errno is None  # HDF5's own complaint, and not the system's


def _slices(piece: _Piece, names: Sequence[str]) -> Iterator[tuple[str, int, NDArray[Any]]]:
    with _opened(piece.path) as file:
        for name in names:
            for first in range(0, len(piece.trials), _COPIED_ROWS):
                yield name, piece.trials.start + first, file[name][first : first + _COPIED_ROWS]


def _agrees(piece: _Piece, opening: Columns) -> bool:
    """Whether the piece has the same first trials, if it has any. This notices what no fingerprint can."""
    if piece.trials.start:
        return True
    with _opened(piece.path) as file:
        for name, fresh in opening.items():
            rows = min(len(fresh), len(piece.trials))
            if name not in file or not np.allclose(file[name][:rows], storable(fresh[:rows]), 1e-6, 0, True):
                return False
    return True
