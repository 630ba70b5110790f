"""Opening files, so that whatever is wrong with one reaches the user as a single message."""

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast
from zipfile import BadZipFile

from gwodds.models.errors import InputError

type PathLike = str | os.PathLike[str]

# What gzip, h5py, LAL, gwpy and the XML parser raise for a damaged file.
_DAMAGE = (
    OSError,
    EOFError,
    zlib.error,
    BadZipFile,
    RuntimeError,
    ValueError,
    LookupError,
    TypeError,
    SyntaxError,
)


@contextmanager
def reading(path: Path, form: str) -> Iterator[None]:
    """Turn a failure to read `path` as `form` into an `InputError`."""
    try:
        if not exists(path):
            raise InputError(f"{path} does not exist. Check the path.")
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give a file.")
        if not path.is_file():
            raise InputError(f"{path} is not a regular file. Check the path.")
        if not path.stat().st_size:
            raise InputError(f"{path} is empty. Fetch or write it again.")
        yield
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"{path} may not be read. Check its permissions.") from error
    except _DAMAGE as error:
        raise InputError(
            f"{path} cannot be read as {form} ({error}). It may be cut short or in another format: "
            "fetch or write it again."
        ) from error


def exists(path: Path) -> bool:
    """`Path.exists` would also say no to a name that is too long, or a folder that may not be entered."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError:
        return False
    return True


def typed_path(text: PathLike) -> Path:
    """With ``~`` expanded. `Path.expanduser` would raise for ``~data/x``, which is only a missing file."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def format_suffix(path: Path) -> str:
    """The suffix that names the format, in lower case and without any ``.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_file(path: Path, mode: str, **options: Any) -> IO[Any]:
    """Open a file, through gzip if its name says so."""
    if path.suffix.lower() == ".gz":
        return cast(IO[Any], gzip.open(path, mode, compresslevel=1, **options))
    return path.open(mode, **options)
