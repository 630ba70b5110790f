"""An event's time and strain files from the Gravitational Wave Open Science Center, kept in a cache."""

import json
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote, urlsplit

import gwosc.api
import platformdirs
import requests
import tenacity
from gwosc.api.v2 import fetch_event_version
from gwosc.locate import get_event_urls

from gwodds.io import read_strain
from gwodds.io.files import PathLike, reading
from gwodds.models.errors import InputError
from gwodds.output import make_folder, write_json, writing

_NAME = re.compile(r"\w[\w.@-]{0,99}", re.ASCII)  # it becomes a folder's name
_SHORT, _LONG = 32, 4096  # seconds, the two lengths of GWOSC's files
_TIMEOUT, _CHUNK = 30, 2**20  # seconds, bytes


@dataclass(frozen=True)
class OpenEvent:
    """The catalogue's GPS `time`, which it rounds to 0.1 s, and each detector's `files` for `read_strain`."""

    name: str
    time: float
    files: dict[str, list[Path]]


def fetch_event(
    name: str,
    detectors: Iterable[str] | None = None,
    *,
    long_files: bool = False,
    cache: PathLike | None = None,
    progress: Callable[[str], None] | None = None,
) -> OpenEvent:
    """Download an event's 4 kHz strain from GWOSC. What is in the cache needs no network.

    Args:
        name: Such as ``"GW150914"``, for its latest release, or ``"GW150914-v3"``.
        detectors: By default all that have strain.
        long_files: Take the files of 4096 s, which neutron stars need, and not those of 32 s. An event that
            has no short files gets long ones anyway.
        cache: A folder; by default ``gwosc`` in the user's cache folder.
        progress: Called now and then with a line of text.
    """
    if not _NAME.fullmatch(name := re.sub("^gw", "GW", name.strip(), flags=re.IGNORECASE)):
        raise InputError(f"{name!r} is not an event's name, such as GW150914 or GW190521_074359.")
    host, seconds = gwosc.api.DEFAULT_URL.rstrip("/"), _LONG if long_files else _SHORT
    root = platformdirs.user_cache_path("gwodds") / "gwosc" if cache is None else Path(cache)
    folder = root / quote(urlsplit(host).netloc, safe="") / name
    if not (index := folder / f"files-{seconds}.json").exists():
        with _asking(host, name):
            listing = _listing(host, name, seconds)
        make_folder(folder)
        write_json(index, listing, overwrite=True)
    with reading(index, "a list of GWOSC's files (delete it)"):
        listing = json.loads(index.read_text(encoding="utf-8"))
        time, urls = float(listing["time"]), dict(listing["urls"])
    wanted = list(urls) if detectors is None else [detector.upper() for detector in detectors]
    if missing := [detector for detector in wanted if detector not in urls]:
        raise InputError(f"GWOSC has no {missing[0]} strain for {name}. It has {', '.join(urls)}.")
    files: dict[str, list[Path]] = {detector: [] for detector in wanted}
    for detector, url in [(site, url) for site in files for url in urls[site]]:
        if not (path := folder / PurePosixPath(urlsplit(url).path).name).is_file():
            with writing(path, overwrite=True) as draft:
                with _asking(host, name):
                    _download(url, draft, progress or (lambda _: None))
                _require_strain(draft, url, detector, time)
        files[detector].append(path)
    return OpenEvent(name, time, files)


def _listing(host: str, name: str, seconds: int) -> dict[str, Any]:
    try:
        event = fetch_event_version(name, host=host)
    except requests.HTTPError as error:
        if error.response is not None and error.response.status_code == requests.codes.not_found:
            raise InputError(
                f"GWOSC has no event {name}. Most names since 2019 end in a time, as GW190521_074359 does."
            ) from None
        raise
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No URL found for 32s")
        urls = {
            d: get_event_urls(name, detector=d, duration=seconds, host=host)
            for d in sorted(event["detectors"])
        }
    if not any(urls.values()):
        raise InputError(f"GWOSC lists {name}, but has no 4 kHz HDF5 strain for it.")
    return {"time": float(event["gps"]), "urls": {detector: own for detector, own in urls.items() if own}}


def _download(url: str, path: Path, show: Callable[[str], None]) -> None:
    with requests.get(url, stream=True, timeout=_TIMEOUT) as reply, path.open("wb") as file:
        reply.raise_for_status()
        for chunk in reply.iter_content(_CHUNK):
            file.write(chunk)
            show(f"downloading {path.name}: {file.tell() / 1e6:.0f} MB")


def _require_strain(path: Path, url: str, detector: str, time: float) -> None:
    """Keep a login page, or any other wrong reply, out of the cache."""
    try:
        read_strain(path, detector, span=(time - 1, time + 1))
    except InputError as error:
        cause = str(error).replace(str(path), "it")
        raise InputError(f"{url} did not give {detector}'s strain, and nothing was kept: {cause}") from None


@contextmanager
def _asking(host: str, name: str) -> Iterator[None]:
    remedy = "Try again when it can be reached, or give the strain files and the time yourself."
    try:
        yield
    except requests.ConnectionError, requests.Timeout:
        raise InputError(
            f"GWOSC ({host}) cannot be reached, and {name} is not all in the cache. Are you offline? {remedy}"
        ) from None
    except tenacity.RetryError:
        raise InputError(f"GWOSC ({host}) keeps failing, or does not answer in time. {remedy}") from None
    except (requests.RequestException, KeyError, TypeError) as error:
        raise InputError(
            f"GWOSC ({host}) gave a broken reply for {name} ({type(error).__name__}: {error}). {remedy}"
        ) from None
