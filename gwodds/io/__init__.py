"""Strain, spectra, waveforms, tables and times, as people have them."""

from gwodds.io.calibration_files import read_calibration
from gwodds.io.spectrum_files import read_spectrum
from gwodds.io.strain_files import read_strain, write_strain
from gwodds.io.tables import Table, read_table
from gwodds.io.times import parse_time
from gwodds.io.waveform_files import read_waveform

__all__ = [
    "Table",
    "parse_time",
    "read_calibration",
    "read_spectrum",
    "read_strain",
    "read_table",
    "read_waveform",
    "write_strain",
]
