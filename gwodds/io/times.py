"""Times as people write them: GPS seconds, or a UTC date."""

import math
import warnings
from datetime import UTC, datetime

import erfa

from gwodds.models.errors import InputError

_GPS_EPOCH = datetime(1980, 1, 6, tzinfo=UTC)
_TAI_MINUS_GPS = 19.0


def parse_time(text: str | float) -> float:
    """GPS seconds from a number, or from an ISO 8601 date and time, which is UTC unless it says otherwise.

    >>> parse_time("2015-09-14 09:50:45.5")
    1126259462.5
    """
    try:
        gps = float(text)
    except ValueError:
        gps = _from_date(str(text))
    if not (math.isfinite(gps) and 0 <= gps < 1e10):
        raise InputError(f"{text!r} is not a GPS time. Give seconds since 1980-01-06, such as 1126259462.4.")
    return gps


def _from_date(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text.strip().upper().removesuffix("UTC").rstrip())
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except ValueError, OverflowError:
        raise InputError(
            f"{text!r} is not a time. Give GPS seconds, such as 1126259462.4, or a UTC date, such as "
            "2015-09-14T09:50:45.4."
        ) from None
    with warnings.catch_warnings(action="ignore", category=erfa.ErfaWarning):  # leap seconds yet to come
        tai_minus_utc = float(erfa.dat(moment.year, moment.month, moment.day, 0.0))
    return (moment - _GPS_EPOCH).total_seconds() + tai_minus_utc - _TAI_MINUS_GPS
