"""Which of a result's parameters a reader wants to see first."""

from collections.abc import Iterable

from gwodds.models.calibration import SITE_PREFIX
from gwodds.models.priors import base_name

#: What data measure of a binary, in the order in which it is usually quoted.
BINARY_HEADLINE = (
    *("chirp_mass", "mass_ratio", "mass_1_source", "mass_2_source"),
    *("chi_eff", "chi_p", "lambda_tilde", "luminosity_distance", "theta_jn"),
)
_BINARY_DETAIL = {
    *("chi_1", "chi_2", "a_1", "a_2", "tilt_1", "tilt_2", "phi_12", "phi_jl", "lambda_1", "lambda_2"),
    *("mass_1", "mass_2", "total_mass", "total_mass_source", "chirp_mass_source", "phase", "psi"),
}


def is_calibration(name: str) -> bool:
    return base_name(name).startswith(SITE_PREFIX)


def calibrated_detectors(sites: Iterable[str]) -> list[str]:
    """The detectors whose calibration is uncertain."""
    names = (base_name(site).removeprefix(SITE_PREFIX) for site in sites if is_calibration(site))
    return list(dict.fromkeys(name.rpartition("_")[0] for name in names))


def in_reading_order(names: Iterable[str], *, brief: bool = False) -> list[str]:
    """`names` less calibration, with any binary's headline first and, if `brief`, without its detail."""
    names = [name for name in names if not is_calibration(name)]
    binaries = binary_prefixes(names)
    first = [prefix + name for prefix in binaries for name in BINARY_HEADLINE if prefix + name in names]
    dropped = {prefix + name for prefix in binaries for name in _BINARY_DETAIL} if brief else set()
    return [name for name in dict.fromkeys([*first, *names]) if name not in dropped]


def binary_prefixes(names: Iterable[str]) -> list[str]:
    """What the names of each binary's parameters start with: its scope and a dot, or nothing."""
    return [name.removesuffix("chi_eff") for name in names if base_name(name) == "chi_eff"]
