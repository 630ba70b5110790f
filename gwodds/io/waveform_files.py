"""Waveforms from text tables: time, h+ and perhaps hx."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from gwodds.io.files import PathLike
from gwodds.io.tables import Table, read_table
from gwodds.models.errors import InputError
from gwodds.models.physical import MEGAPARSEC
from gwodds.models.waveform_table import LARGEST_STRAIN, Waveform

_SECONDS = {"s": 1.0, "ms": 1e-3}
_LENGTHS = {"strain": None, "cm": 0.01 / MEGAPARSEC, "m": 1 / MEGAPARSEC}
_PARSECS = {"pc": 1e-6, "kpc": 1e-3, "mpc": 1.0, "gpc": 1e3}
_DISTANCE = re.compile(r"(?<![\d.,])(\d*\.?\d+(?:e[-+]?\d+)?)\.?[\s_]*([kmg]?pc)\b", re.IGNORECASE)
_IN_MILLISECONDS = re.compile(r"\b(t|time)([ _][^,;|\t\[(\d]*)?([\[(_/]\s*|\bin )ms\b", re.IGNORECASE)
_IN_CENTIMETRES = re.compile(r"(?<![a-z\d])(?<!\d )cm\b", re.IGNORECASE)  # a unit, but not that of a number
_TIME = re.compile(r"(t|times?|gps)(\b|_)", re.IGNORECASE)
_PLUS = re.compile(r"\+|plus|h_?p(\b|_)", re.IGNORECASE)
_CROSS = re.compile(r"cross|h_?\{?([x\N{MULTIPLICATION SIGN}c]|\\times)(?![a-z])", re.IGNORECASE)


def read_waveform(
    path: PathLike,
    *,
    units: str | None = None,
    distance: float | str | None = None,
    time_unit: str | None = None,
    columns: Sequence[int | str] | None = None,
    sample_rate: float | None = None,
    origin: float | None = None,
    taper: float | None = None,
) -> Waveform:
    """Read a table of time, h+ and perhaps hx. The header's units and distance are the defaults.

    Args:
        path: A text file, gzipped or not.
        units: ``"strain"``; or ``"cm"`` or ``"m"``, for distance times strain.
        distance: At which the strain applies: Mpc, or text such as ``"10 kpc"``.
        time_unit: ``"s"`` or ``"ms"``.
        columns: Time, h+ and perhaps hx: their names, or their places from 0.
        sample_rate: In Hz, for a file with no times. Its columns are then h+ and perhaps hx.
        origin: See `Waveform`. In seconds.
        taper: See `Waveform`.
    """
    table = read_table(path)
    header = "\n".join(table.preamble)
    chosen = list(table.values.T[_places(table, columns, timed=sample_rate is None)])
    if sample_rate is None:
        time_unit = time_unit or ("ms" if _IN_MILLISECONDS.search(header) else "s")
        times = chosen.pop(0) * _one_of(_SECONDS, time_unit, "time_unit", table)
    elif isinstance(sample_rate, int | float) and 0 < sample_rate < math.inf and time_unit is None:
        if np.all(np.diff(chosen[0]) > 0):
            raise InputError(f"{path}: its first column rises like a time. Leave out sample_rate.")
        times = np.arange(len(table.values)) / sample_rate
    else:
        raise InputError(f"{path}: sample_rate is a positive number of Hz, and goes with no time_unit.")

    units = units or ("cm" if _IN_CENTIMETRES.search(header) else "strain")
    if (length := _one_of(_LENGTHS, units, "units", table)) is None:
        megaparsecs = _distance(distance, header, table)
    elif distance is None and np.nanmax(np.abs(chosen)) > LARGEST_STRAIN:
        chosen, megaparsecs = [column * length for column in chosen], 1.0
    else:
        raise InputError(
            f"{path}: values in {units} are distance times strain, so they are far above 1e-10 and need no "
            "distance. For strain, give units = 'strain'. To place the source, set luminosity_distance."
        )
    return Waveform(times, *chosen, name=Path(path).name, distance=megaparsecs, origin=origin, taper=taper)


def _one_of[T](known: Mapping[str, T], word: object, option: str, table: Table) -> T:
    if not (isinstance(word, str) and word in known):
        raise InputError(f"{table.source}: {option} is one of {', '.join(known)}, not {word!r}.")
    return known[word]


def _distance(given: float | str | None, header: str, table: Table) -> float | None:
    stated = sorted({_megaparsecs(match) for match in _DISTANCE.finditer(header)})
    if isinstance(given, str):
        if not (match := _DISTANCE.fullmatch(given.strip())):
            raise InputError(f"{table.source}: write the distance like '10 kpc', or in Mpc, not {given!r}.")
        given = _megaparsecs(match)
    agrees = isinstance(given, int | float) and np.isclose(stated, given, atol=0).any()
    if stated and not agrees and (given is not None or len(stated) > 1):
        raise InputError(
            f"{table.source}: its header says {' and '.join(f'{value:g}' for value in stated)} Mpc. Give as "
            "`distance` the one at which the strain applies. To place the source, set luminosity_distance."
        )
    return stated[0] if given is None and stated else given


def _megaparsecs(match: re.Match[str]) -> float:
    return float(match[1]) * _PARSECS[match[2].lower()]


def _places(table: Table, columns: Sequence[int | str] | None, *, timed: bool) -> list[int]:
    """Where the time, if there is one, h+ and any hx are."""
    width, names = table.values.shape[1], table.names
    places = _recognised(names, width, timed) if columns is None else []
    for column in columns if isinstance(columns, list | tuple) else ():
        places.append(names.index(column) if column in names else column if isinstance(column, int) else -1)
    if not (1 <= len(places) - timed <= 2 and len(set(places) & set(range(width))) == len(places)):
        raise InputError(
            f"{table.source} has {width} column(s) ({', '.join(names) or 'unnamed'}), and it is not clear "
            "which are time, h+ and hx. Give `columns`, by name or place, such as [0, 1, 2]; and "
            "`sample_rate`, if there are no times."
        )
    return places


def _recognised(names: tuple[str, ...], width: int, timed: bool) -> list[int]:
    time = [place for place, name in enumerate(names) if _TIME.match(name)]
    plus, cross = ([i for i, name in enumerate(names) if kind.search(name)] for kind in (_PLUS, _CROSS))
    if any(re.match(r"f$|freq", name, re.IGNORECASE) for name in names[:1]):
        return []
    if not (time or plus or cross):  # no names, or a title that has as many words as there are columns
        return list(range(width))
    rest = [place for place in range(width) if place not in time + plus + cross]
    time = time or (rest[:1] if timed and rest[:1] == [0] else [])
    plus = plus or [place for place in rest if place not in time]
    return time + plus + cross if (len(time), len(plus)) == (timed, 1) else []
