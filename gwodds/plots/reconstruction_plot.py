"""The whitened data in each detector, under the signal that the posterior finds in them."""

import numpy as np
from matplotlib.figure import Figure

from gwodds.inference.result import Result
from gwodds.inference.weights import Floats
from gwodds.plots.canvas import BLUE, GREY, SKY_BLUE, WIDTH, as_text, flag_unconverged, new_figure
from gwodds.plots.time_series import TimeSeries

_SHORTEST_VIEW = 0.12  # seconds: enough to show the noise beside the signal
_LONGEST_CHIRP = 0.4  # seconds: in more, the last cycles would run together
_UPSAMPLING = 4  # a few samples a cycle would look jagged
_ROLL_OFF = 1.4  # the filter falls to zero over this ratio of frequencies, outside its pass band


def reconstruction(result: Result, *, band_pass: bool = True, figure: Figure | None = None) -> Figure:
    """Whitened strain, the median reconstruction and its 90% band, where the signal is.

    Args:
        result: Of any hypothesis.
        band_pass: Leave out of the data the frequencies at which the reconstruction has no power.
            The reconstruction itself is never filtered.
        figure: An empty figure to draw on.
    """
    series = TimeSeries.of(result)
    (low, high), gain = series.band, np.ones_like(series.frequencies)
    data_label = f"Data, {low:g}\N{EN DASH}{high:g} Hz"
    if band_pass and series.has_signal:
        first, last = series.signal_band()
        low, high = max(low, 10 * np.floor(first / 10)), min(high, 10 * np.ceil(last / 10))
        gain = _pass_band(series.frequencies, low, high)
        data_label = f"Data, band-passed to {low:g}\N{EN DASH}{high:g} Hz"

    start, end = series.view(_SHORTEST_VIEW, _LONGEST_CHIRP)
    times = series.times[0] + np.arange(_UPSAMPLING * len(series.times)) * series.step / _UPSAMPLING
    shown = (times >= start) & (times <= end)
    strain = _upsample(series.strain, gain)[:, shown]
    lower, median, upper = (
        _upsample(curve)[:, shown] for curve in (series.lower, series.median, series.upper)
    )

    figure = figure or new_figure(WIDTH, 1.0 + 1.45 * len(series.detectors))
    panels = figure.subplots(len(series.detectors), sharex=True, sharey=True, squeeze=False)[:, 0]
    for row, axes in enumerate(panels):
        axes.plot(times[shown], strain[row], color=GREY, linewidth=0.8, label=data_label, zorder=1)
        axes.plot(
            times[shown], median[row], color=BLUE, linewidth=1.2, label=as_text(f"{result.model}: median")
        )
        axes.fill_between(
            times[shown], lower[row], upper[row], color=SKY_BLUE, alpha=0.55, linewidth=0, label="90% band"
        )
        axes.text(
            0.012, 0.95, as_text(series.detectors[row]), transform=axes.transAxes, va="top", weight="bold"
        )
    panels[0].legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, fontsize="small")
    panels[0].margins(y=0.12)
    panels[-1].set(xlim=(start, end), xlabel=series.time_label)
    figure.supylabel("Whitened strain [\N{GREEK SMALL LETTER SIGMA}]", fontsize="medium")
    flag_unconverged(figure, {result.model: result})
    return figure


def _pass_band(frequencies: Floats, low: float, high: float) -> Floats:
    ramp = np.interp(frequencies, [low / _ROLL_OFF, low, high, high * _ROLL_OFF], [0, 1, 1, 0])
    return np.sin(np.pi / 2 * ramp) ** 2


def _upsample(curves: Floats, gain: Floats | float = 1.0) -> Floats:
    return np.fft.irfft(np.fft.rfft(curves) * gain, _UPSAMPLING * curves.shape[-1]) * _UPSAMPLING
