"""Strain with a modelled glitch taken out."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gwodds.analysis_result import Analysis
from gwodds.inference.odds import VERDICT_PROBABILITY
from gwodds.inference.reconstruction.waveforms import Reconstruction
from gwodds.injection import with_signal
from gwodds.io.strain_files import write_strain
from gwodds.models.errors import InputError
from gwodds.strain import Strain, gps_range, sites_and_strains

_TAPER = 0.1  # seconds. The band's edges ring to the segment's ends, and must leave no step there


def remove_glitches(strains: Mapping[Any, Any], reconstruction: Reconstruction) -> dict[str, Strain]:
    """Copies of `strains` less the posterior mean of the model's glitches, within the analysed band."""
    network, (_, series) = reconstruction.data.network, sites_and_strains(strains)
    spectra = dict(zip(network.names, reconstruction.mean("glitch").whitened * network.colour, strict=True))
    first, cleaned = network.reference_time + network.start, {}
    for name, strain in series.items():
        if name not in spectra or not strain.start < network.reference_time < strain.end:
            raise InputError(
                f"{name} from {gps_range(strain.start, strain.end)} is not the strain that was analysed: "
                f"{', '.join(network.names)} at GPS {network.reference_time:.3f}."
            )
        silence = Strain(np.zeros(len(strain.values)), strain.start, strain.sample_rate, name, strain.source)
        times = strain.start - first + np.arange(len(strain.values)) / strain.sample_rate
        depth = np.clip(np.minimum(times, network.duration - times) / _TAPER, 0, 1)
        glitch = with_signal(silence, name, network, spectra[name]).values * np.sin(np.pi / 2 * depth) ** 2
        cleaned[name] = Strain(strain.values - glitch, strain.start, strain.sample_rate, name, strain.source)
    return cleaned


def cleaned_path(folder: Path, detector: str) -> Path:
    return folder / f"{detector}_cleaned.hdf5"


def write_cleaned(analysis: Analysis, strains: Mapping[Any, Any], folder: Path, *, overwrite: bool) -> str:
    """Write the strain less the glitches of the most probable hypothesis, and say what was done.

    Any other hypothesis's glitch might be a signal. The caller holds the folder's lock.
    """
    odds, paths = analysis.odds, [cleaned_path(folder, name) for name in sites_and_strains(strains)[1]]
    for stale in paths if overwrite else ():
        stale.unlink(missing_ok=True)
    best = max(odds.probabilities, key=odds.probabilities.__getitem__)
    reconstruction = analysis.reconstructions.get(best)
    if odds.doubt:
        return f"No cleaned strain was written, because {odds.doubt}."
    if reconstruction is None or "glitch" not in reconstruction.parts:
        return f"No cleaned strain was written: the most probable hypothesis, {best}, has no glitch."
    if not odds.results[best].converged:  # a verdict can outlast that, but a waveform cannot
        return f"No cleaned strain was written, because {best} did not converge."
    with_glitch = [name for name, found in analysis.reconstructions.items() if "glitch" in found.parts]
    if (chance := sum(odds.probabilities[name] for name in with_glitch)) < VERDICT_PROBABILITY:
        return f"No cleaned strain was written: a glitch is only {chance:.0%} probable."
    for path, strain in zip(paths, remove_glitches(strains, reconstruction).values(), strict=True):
        write_strain(strain, path, overwrite=overwrite)
    snrs = np.linalg.norm(reconstruction.mean("glitch").whitened, axis=1)
    removed = ", ".join(
        f"{n} {snr:.1f}" for n, snr in zip(reconstruction.data.network.names, snrs, strict=True)
    )
    files = " and ".join(path.name for path in paths)
    return f"The strain less the glitches of {best}, of SNR {removed}, is in {files}."
