"""The detectors' noise, as amplitude spectral densities."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from gwodds.models.errors import InputError
from gwodds.models.spectra import Spectrum
from gwodds.plots.canvas import WIDTH, as_text, label_frequencies, new_figure, series_styles

_MOST_DECADES = 4  # tables often hold a huge filler value where a detector is deaf


def spectra(
    spectra: Mapping[str, Spectrum], *, band: tuple[float, float] = (20.0, 1024.0), axes: Axes | None = None
) -> Axes:
    """Each spectrum's ASD, wherever in the band it has one.

    Args:
        spectra: By detector.
        band: The lowest and highest frequency to show, in Hz.
        axes: To draw on.
    """
    low, high = band
    if not (spectra and 0 < low < high < np.inf):
        raise InputError(
            f"The plot needs a spectrum, and a band with 0 < low < high (given: {low:g}, {high:g})."
        )
    axes = axes or new_figure(WIDTH, 3.4).add_subplot()
    lines = []
    for spectrum, (colour, dash) in zip(spectra.values(), series_styles(), strict=False):
        table = spectrum.frequencies
        frequencies = np.union1d(band, table[(table > low) & (table < high)])
        psd = np.where(np.isfinite(spectrum.psd) & (spectrum.psd > 0), spectrum.psd, np.nan)
        asd = np.sqrt(np.interp(frequencies, table, psd, left=np.nan, right=np.nan))
        lines += axes.loglog(frequencies, asd, color=colour, linestyle=dash, linewidth=1.0)
    bottom, top = axes.get_ylim()
    if top > 10**_MOST_DECADES * axes.dataLim.ymin:
        bottom, top = axes.dataLim.ymin / 1.5, 10**_MOST_DECADES * axes.dataLim.ymin
    axes.set(xlim=band, ylim=(bottom, top), ylabel="ASD [1/√Hz]")
    label_frequencies(axes.xaxis)
    axes.grid(True, alpha=0.3, linewidth=0.5)
    axes.legend(
        lines, [as_text(name) for name in spectra], loc="upper center", ncols=len(lines), frameon=False
    )
    return axes
