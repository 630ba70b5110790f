"""Sites and spectra as they are typed on the command line or in a study's file."""

import math
from pathlib import Path
from typing import Literal

from gwodds.io import read_spectrum
from gwodds.io.files import exists, typed_path
from gwodds.model_text import choices
from gwodds.models import Detector, InputError, Spectrum
from gwodds.models.network import as_spectrum
from gwodds.models.spectra import SPECTRUM_NAMES


def find_spectrum(
    text: str, detector: str, kind: Literal["psd", "asd"], folder: Path = Path()
) -> tuple[Spectrum, Path | None]:
    """A design curve by its name, or a file's spectrum and the file."""
    path = folder / typed_path(text)
    if exists(path) or path.suffix or len(Path(text).parts) > 1:
        return read_spectrum(path, detector, kind=kind), path
    if text.lower() not in SPECTRUM_NAMES:
        raise InputError(
            f"{text!r} is neither a file nor a spectrum. {choices(text, sorted(SPECTRUM_NAMES))}"
        )
    return as_spectrum(None if text.lower() == "design" else text, detector), None


def site_in_degrees(
    name: str, latitude: float, longitude: float, x_azimuth: float, y_azimuth: float
) -> Detector:
    angles = {"longitude": longitude, "x_azimuth": x_azimuth, "y_azimuth": y_azimuth}
    if not abs(latitude) <= 90:
        raise InputError(f"the latitude of {name} must lie between -90 and 90 degrees.")
    for angle, degrees in angles.items():
        if not abs(degrees) <= 360:
            raise InputError(f"the {angle} of {name} must lie between -360 and 360 degrees.")
    radians = {angle: math.radians(degrees) for angle, degrees in angles.items()}
    return Detector(name, latitude=math.radians(latitude), **radians)
