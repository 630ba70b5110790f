"""Results on disk: netCDF that ArviZ opens as it is, with no pickle and no code."""

import hashlib
import json
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import xarray as xr

from gwodds.inference.result import Result
from gwodds.io.files import PathLike, reading
from gwodds.models.errors import InputError
from gwodds.output import writing

FORMAT_VERSION = 1
_LIBRARIES = ("gwodds", "jax", "numpyro", "blackjax", "numpy", "scipy", "xarray")


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def checksum(path: PathLike) -> str:
    """A file's SHA-256."""
    with reading(Path(path), "a file"), Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def save_result(
    result: Result, path: PathLike, *, inputs: Mapping[str, Any] | None = None, overwrite: bool = False
) -> None:
    """Write `result`, with the libraries' versions and a record of its `inputs`."""
    tree = result.tree.copy()
    tree.attrs = {
        "versions": json.dumps(versions()),
        "inputs": "{}",
        **tree.attrs,
        "format_version": FORMAT_VERSION,
    }
    if inputs is not None:
        tree.attrs["inputs"] = json.dumps(inputs)
    with writing(Path(path), overwrite=overwrite) as draft:
        tree.to_netcdf(draft, engine="h5netcdf")


def load_result(path: PathLike) -> Result:
    """Read a saved result into memory, leaving the file closed."""
    with reading(Path(path), "a gwodds result"):
        tree = xr.load_datatree(Path(path), engine="h5netcdf")
    require_format(tree, path)
    if "about" in tree.attrs:
        raise InputError(f"{path} holds a study's trials. Read it with load_study.")
    return Result(tree)


def require_format(tree: xr.DataTree, path: PathLike) -> None:
    if "format_version" not in tree.attrs:
        raise InputError(f"{path} is not a gwodds result.")
    if tree.attrs["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path} was written by a later gwodds. Upgrade to read it.")
