"""Strain in frame (GWF) files, through gwpy and LALFrame, which are slow to import and optional."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

from gwodds.io.files import reading
from gwodds.io.labels import choose_channel
from gwodds.io.quality import FRAME_MASKS, Flags, failures
from gwodds.io.recording import Recording, join, rate_from_spacing
from gwodds.models.errors import InputError
from gwodds.output import try_room
from gwodds.strain import Strain, channel_detector, check_size, gps_range

_FASTEST_USUAL_RATE = 16384


class LatestFrame:
    """A frame is decompressed whole, and a search reads many spans of one: a detector keeps its last."""

    def __init__(self) -> None:
        self._kept: dict[tuple[Path, int], Any] = {}

    def series(self, path: Path, file: Any, channel: str, position: int) -> Any:
        if (series := self._kept.get((path, position))) is None:
            self._kept = {}  # first, so that two are never in memory
            self._kept = {(path, position): (series := _series(file, channel, position))}
        return series


def open_frame(path: Path, detector: str | None, channel: str | None, latest: LatestFrame) -> Recording:
    with _opened(path) as (file, gwf):
        channels, spans = gwf.get_channel_names(str(path), backend="lalframe"), _spans(file)
        name = choose_channel(channels, detector, channel, str(path))
        start, end = min(first for first, _ in spans), max(last for _, last in spans)
    owner, source = channel_detector(name), str(path)

    def read(begin: float, finish: float) -> Strain:
        check_size(round((finish - begin) * _FASTEST_USUAL_RATE), source)
        with _opened(path) as (file, _):
            pieces = [
                _cut(latest.series(path, file, name, position), begin, finish, source)
                for position, (first, last) in enumerate(spans)
                if first < finish and last > begin
            ]
        if not pieces:
            raise InputError(f"{path} has a gap from {gps_range(begin, finish)}. Check the time.")
        return join(pieces, owner, source)

    def flags() -> Flags:
        found: Flags = {}
        for (suffix, checks), mask in product(FRAME_MASKS.items(), channels):
            if mask.upper().endswith(suffix) and channel_detector(mask) == owner:
                with _opened(path) as (file, _):
                    for bits in (_series(file, mask, position) for position in range(len(spans))):
                        for check, failed in failures(
                            bits.data.data, checks, bits.epoch, bits.deltaT
                        ).items():
                            found.setdefault(check, []).extend(failed)
        return found

    return Recording(source, owner, start, end, read, flags)


def _spans(file: Any) -> list[tuple[float, float]]:
    """The GPS start and end of each of a file's frames."""
    import lal
    import lalframe

    positions = range(lalframe.FrFileQueryNFrame(file))
    starts = [float(lalframe.FrFileQueryGTime(lal.LIGOTimeGPS(), file, position)) for position in positions]
    return [(start, start + lalframe.FrFileQueryDt(file, position)) for position, start in enumerate(starts)]


def _series(file: Any, channel: str, position: int) -> Any:
    """One frame's channel. LAL's streams, which gwpy reads through, would decompress it four times."""
    import lalframe
    from gwpy.utils.lal import find_typed_function

    try:
        return lalframe.FrFileReadREAL8TimeSeries(file, channel, position)
    except RuntimeError:
        kind = lalframe.FrFileQueryChanType(file, channel, position)
        return find_typed_function(kind, "FrFileRead", "TimeSeries", module=lalframe)(file, channel, position)


def _cut(series: Any, begin: float, finish: float, source: str) -> Strain:
    values, rate = series.data.data, rate_from_spacing(series.deltaT)
    whole = Recording.of_samples(
        source, None, float(series.epoch), rate, len(values), lambda a, b: values[a:b]
    )
    return whole.read(max(begin, whole.start), min(finish, whole.end))


def write_frame(strain: Strain, path: Path, channel: str) -> None:
    try_room(path, strain.values.nbytes)
    with _frame_library(path) as (_, time_series):
        series = time_series(
            strain.values, t0=strain.start, sample_rate=strain.sample_rate, name=channel, channel=channel
        )
        start = series[:1].to_lal().epoch  # gwpy would round the frame's start otherwise than the channel's
        end = start + math.ceil(strain.duration * 1e9) / 1e9
        series.write(str(path), format="gwf", backend="lalframe", overwrite=True, start=start, end=end)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    """LAL's handle on the file, and gwpy's frame functions."""
    with reading(path, "a frame file"), _frame_library(path) as (gwf, _):
        import lalframe

        # A frame that is cut short has no table of contents, and listing its channels crashes the process.
        probe = lalframe.FrameUFrFileOpen(str(path), "r")
        if lalframe.FrameUFrTOCRead(probe) is None:
            raise OSError("no table of contents")
        yield lalframe.FrFileOpenURL(str(path)), gwf


@contextmanager
def _matplotlib_unchanged() -> Iterator[None]:
    """Importing gwpy restyles every plot, and swaps the axes and log scale for ones that others trip on."""
    from matplotlib import projections, rc_context, scale

    axes = projections.get_projection_class()
    with rc_context():
        yield
    projections.register_projection(axes)
    scale.register_scale(scale.LogScale)


@contextmanager
def _frame_library(path: Path) -> Iterator[tuple[Any, Any]]:
    """gwpy's frame functions and its `TimeSeries`, with LAL's own error printing turned off."""
    try:
        with warnings.catch_warnings(action="ignore"), _matplotlib_unchanged():
            import lal
            import lalframe  # noqa: F401
            from gwpy.io import gwf
            from gwpy.timeseries import TimeSeries
    except ImportError:
        raise InputError(
            f"{path}: frame files need the gwf extra. In gwodds's clone, run: pip install '.[gwf]'. "
            "Or use HDF5 or text."
        ) from None
    level = lal.GetDebugLevel()
    lal.ClobberDebugLevel(0)
    try:
        yield gwf, TimeSeries
    finally:
        lal.ClobberDebugLevel(level)
