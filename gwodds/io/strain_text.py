"""Strain as text: one column of samples, or times and samples."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gwodds.io.files import open_file
from gwodds.io.labels import named_detector
from gwodds.io.recording import Recording, rate_from_spacing
from gwodds.io.tables import Table, count_rows, read_table
from gwodds.models.errors import InputError
from gwodds.strain import Strain, check_sampling

_NUMBER = r"(-?\d+(?:\.\d*)?(?:e[-+]?\d+)?)"
_HEADER_DETECTOR = re.compile(r"strain for \S+ for (\w+)", re.IGNORECASE)
_HEADER_RATE = re.compile(rf"{_NUMBER}\W+samples\W+per\W+second", re.IGNORECASE)
_HEADER_START = re.compile(rf"starting\W+GPS[^\w-]+{_NUMBER}", re.IGNORECASE)
_HEADER_DURATION = re.compile(rf"starting\W+GPS\W+\S+\W+duration\W+{_NUMBER}", re.IGNORECASE)
# Names such as H-H1_GWOSC_4KHZ_R1-1126259447-32.txt.gz end in the start and the duration.
_NAME_START = re.compile(r"-(\d{9,10}(?:\.\d+)?)-\d+\.")
_NAME_DURATION = re.compile(r"-\d{9,10}(?:\.\d+)?-(\d+)\.")
_NAME_KILOHERTZ = re.compile(r"_(4|16)(?:KHZ_|_V\d)")
_EARLIEST_GPS = 1e8  # a time column that starts below this counts from some other origin
_TIMING_ROWS = 2**14
_TIMING_SLACK = 0.3  # samples: room for times printed with few digits


def open_text(path: Path, detector: str | None, start: float | None, sample_rate: float | None) -> Recording:
    """What the file says comes first, then `start` and `sample_rate`, and last the file's name."""
    head = read_table(path, rows=_TIMING_ROWS)
    header = "\n".join(head.preamble)
    time_column, strain_column = _columns(head, detector)
    start = _first(_find(_HEADER_START, header), start, _find(_NAME_START, path.name))
    sample_rate = _first(_find(_HEADER_RATE, header), sample_rate)
    origin = 0.0
    if time_column is not None:
        times = head.values[:, time_column]
        origin, sample_rate = float(times[0]), _rate_of(times, path)
        start = origin if start is None or origin >= _EARLIEST_GPS else start
    duration = _find(_HEADER_DURATION, header)
    # Trusting the header's length saves a pass through a file that may be gigabytes long.
    length = round(duration * sample_rate) if duration and sample_rate else count_rows(path)
    rate = _first(sample_rate, _rate_from_name(path.name, length))
    if start is None or rate is None:
        missing = " or ".join(
            what for what, value in (("start", start), ("sample rate", rate)) if value is None
        )
        raise InputError(
            f"{path} does not give its {missing}. Add a time column, or the lines '# This file has 4096 "
            "samples per second' and '# starting GPS 1126259447' with your values, or give them as options."
        )
    check_sampling(start, rate, str(path))

    def fetch(first: int, stop: int) -> NDArray[np.float64]:
        rows = read_table(path, skip=first, rows=stop - first + (stop == length)).values
        if len(rows) != stop - first:
            raise InputError(
                f"{path} has {count_rows(path)} samples, but its header promises {length}. "
                "Fetch it again, or correct the header's duration."
            )
        if time_column is not None:
            _check_even(rows[:, time_column], origin + np.arange(first, stop) / rate, rate, path)
        return rows[:, strain_column]

    stated = _HEADER_DETECTOR.search(header)
    named = named_detector(head.names[strain_column], detector) if head.names else None
    return Recording.of_samples(str(path), stated[1] if stated else named, start, rate, length, fetch)


def write_text(strain: Strain, path: Path) -> None:
    """With the header that GWOSC uses, and enough digits to read back exactly."""
    owner = f" for gwodds for {strain.detector}" if strain.detector else ""
    header = (
        f"Gravitational wave strain{owner}\nThis file has {strain.sample_rate!r} samples per second\n"
        f"starting GPS {strain.start!r} duration {strain.duration!r}"
    )
    with open_file(path, "wt", encoding="utf-8") as file:
        np.savetxt(file, strain.values, fmt="%.16e", header=header)


def _find(pattern: re.Pattern[str], text: str) -> float | None:
    return float(match[1]) if (match := pattern.search(text)) else None


def _first(*values: float | None) -> float | None:
    return next((value for value in values if value is not None), None)


def _columns(table: Table, detector: str | None) -> tuple[int | None, int]:
    """The columns of the times, if any, and of the strain."""
    width = table.values.shape[1]
    if width == 1:
        return None, 0
    times = [i for i, name in enumerate(table.names) if re.match(r"t$|time|gps", name, re.IGNORECASE)]
    time_column = times[0] if times else 0
    others = [i for i in range(width) if i != time_column]
    if len(others) > 1 and table.names:
        own = [i for i in others if detector and named_detector(table.names[i], detector) == detector.upper()]
        others = own or [i for i in others if "strain" in table.names[i].lower()]
    if len(others) != 1:
        raise InputError(
            f"{table.source} has {width} columns, and it is unclear which is the strain. Give one column "
            "(strain) or two (time, strain), or name the columns, as in 'time H1 L1'."
        )
    return time_column, others[0]


def _rate_of(times: NDArray[np.float64], path: Path) -> float:
    if not (np.isfinite(times).all() and times[-1] > times[0]):
        raise InputError(
            f"{path}: its times are not finite and increasing. Give columns of time in seconds and strain, "
            "written with a decimal point."
        )
    steps = np.arange(len(times))
    spacing = float(times[-1] - times[0]) / (len(times) - 1)
    # Rounding in the printed times shows as scatter about a straight line, and bounds the rate's error.
    scatter = max(np.abs(times - times[0] - steps * spacing).max(), np.spacing(times[-1]))
    rate = rate_from_spacing(spacing, 2 * min(scatter / spacing, _TIMING_SLACK) / (len(times) - 1))
    _check_even(times, times[0] + steps / rate, rate, path)
    return rate


def _check_even(times: NDArray[np.float64], expected: NDArray[np.float64], rate: float, path: Path) -> None:
    errors = np.nan_to_num(np.abs(times - expected), nan=np.inf)
    if errors.max() * rate > _TIMING_SLACK:
        raise InputError(
            f"{path}: the times are not evenly spaced near {expected[errors.argmax()]:.4f}. Write them with "
            "more digits, fill gaps with NaN, or resample the strain."
        )


def _rate_from_name(name: str, length: int) -> float | None:
    if kilohertz := _find(_NAME_KILOHERTZ, name):
        return 1024 * kilohertz
    if not (duration := _find(_NAME_DURATION, name)):
        return None
    # Anything but a power of two more likely means lost rows than an unusual rate.
    rate = length / duration
    return rate if rate.is_integer() and int(rate).bit_count() == 1 else None
