"""Which detector a name speaks of, and which of a file's channels is its strain."""

import re
from collections.abc import Sequence

from gwodds.models.detectors import DETECTORS
from gwodds.models.errors import InputError
from gwodds.strain import channel_detector, check_label

_SITES = {
    "HANFORD": "H1",
    "LHO": "H1",
    "LIVINGSTON": "L1",
    "LLO": "L1",
    "VIRGO": "V1",
    "KAGRA": "K1",
    "GEO": "G1",
}
_STRAIN_CHANNEL = re.compile(r"strain|:(h|Hrec_hoft\w*)_\d+Hz$|DER_DATA_H", re.IGNORECASE)
_LONGEST_LIST = 12


def named_detector(text: str, wanted: str | None = None) -> str | None:
    """The one detector that `text` names, if any. `wanted` may be a site of the user's own."""
    known = {*DETECTORS, (wanted or "").upper()}
    found = {_SITES.get(word, word) for word in re.findall("[A-Z0-9]+", text.upper())} & known
    return found.pop() if len(found) == 1 else None


def choose_channel(channels: Sequence[str], detector: str | None, channel: str | None, source: str) -> str:
    """The `channel` that was asked for, or else the detector's only strain channel."""
    if channel is not None:
        if channel in channels:
            return channel
        raise InputError(f"{source} has no channel {channel!r}. Choose one of: {_listed(channels)}.")
    strains = [name for name in channels if _STRAIN_CHANNEL.search(name)]
    if len(strains) == 1:
        check_label(detector, channel_detector(strains[0]), source)
        return strains[0]
    own = [
        name for name in strains if detector and (channel_detector(name) or "").upper() == detector.upper()
    ]
    if len(own) == 1:
        return own[0]
    problem = "several strain channels" if own or (strains and not detector) else "no strain channel"
    raise InputError(
        f"{source} has {problem}{f' for {detector}' if detector else ''}. Give another file, or name "
        f"the channel: {_listed(own or strains or channels)}."
    )


def _listed(channels: Sequence[str]) -> str:
    more = len(channels) - _LONGEST_LIST
    return (", ".join(channels[:_LONGEST_LIST]) or "it has none") + (f" and {more} more" if more > 0 else "")
