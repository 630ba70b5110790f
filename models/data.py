"""Observed or simulated strain in the form that models see: whitened, in the frequency domain."""

from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike, NDArray

from gwodds.models.errors import InputError
from gwodds.models.network import Network


@dataclass(frozen=True, eq=False)
class Data:
    """One segment of strain from a network.

    `whitened` is complex, [detector, bin], with time counted from the network's reference time. In Gaussian
    noise its real and imaginary parts are standard normal; outside a detector's band it is zero.
    """

    network: Network
    whitened: NDArray[np.complex128]

    def __post_init__(self) -> None:
        if np.shape(self.whitened) != (expected := self.network.whitening.shape):
            raise InputError(f"The data have shape {np.shape(self.whitened)}; the network needs {expected}.")
        if not np.isfinite(self.whitened).all():
            raise InputError("The data hold NaN or infinity.")

    @classmethod
    def from_spectra(cls, network: Network, spectra: ArrayLike) -> "Data":
        """From ``rfft(strain) / sample_rate`` of the segment, [detector, bin], starting at 0 Hz."""
        spectra = np.asarray(spectra, complex)
        if spectra.ndim != 2 or len(spectra) != len(network.names) or spectra.shape[1] < network.bins.stop:
            raise InputError(
                f"The spectra have shape {spectra.shape}; the network needs {len(network.names)} rows "
                f"of {network.bins.stop} or more bins."
            )
        band = spectra[:, network.bins.start : network.bins.stop]
        return cls(
            network, band * network.whitening * np.exp(-2j * np.pi * network.frequencies * network.start)
        )

    @property
    def strain(self) -> NDArray[np.float64]:
        """The value of a model's ``"strain"`` site: [detector, bin, (real, imaginary)]."""
        return np.stack([self.whitened.real, self.whitened.imag], axis=-1)


def lowest_sample_rate(network: Network) -> float:
    """The lowest rate that holds the band with a power of two of samples in the segment."""
    return float(1 << (2 * network.bins.stop - 1).bit_length()) / network.duration


def to_time_domain(network: Network, band: ArrayLike, sample_rate: float) -> NDArray[np.float64]:
    """The segment's samples, [..., time], whose Fourier transform in the network's bins is `band`."""
    band = np.asarray(band)
    samples = round(network.duration * sample_rate)
    if samples < 2 * network.bins.stop - 1:
        raise InputError(
            f"{sample_rate:g} Hz cannot hold a band that ends at {network.frequencies[-1]:g} Hz."
        )
    spectra = np.zeros((*band.shape[:-1], samples // 2 + 1), np.result_type(band, np.complex64))
    shift = np.exp(2j * np.pi * network.frequencies * network.start)
    spectra[..., network.bins.start : network.bins.stop] = band * (shift * sample_rate).astype(spectra.dtype)
    return np.asarray(scipy.fft.irfft(spectra, samples, overwrite_x=True))


def whitened_time_series(network: Network, whitened: ArrayLike, sample_rate: float) -> NDArray[np.float64]:
    """Whitened spectra [..., detector, bin] as time series, in units of the noise's standard deviation."""
    noise_level = np.sqrt(4 * np.count_nonzero(network.whitening, axis=-1)) / network.duration
    series = to_time_domain(network, whitened, sample_rate)
    series /= noise_level[:, None]
    return series
