"""Times as people type and read them: in this computer's zone."""

import re
import time
from datetime import datetime, timedelta

from cablewatch.core.errors import InputError
from cablewatch.core.times import utc

_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_AGO = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(s|m|min|h|hours?|d|days?|w|weeks?)", re.IGNORECASE)
_DATE_LENGTH = len("2027-01-05")


def moment(text: str, *, end: bool = False) -> float:
    """From "7d", a date or a date and time. With `end`, a date stands for its last moment."""
    text = text.strip()
    if ago := _AGO.fullmatch(text):
        return time.time() - float(ago[1]) * _UNITS_S[ago[2][0].lower()]
    try:
        whole_day = end and len(text) <= _DATE_LENGTH
        return (datetime.fromisoformat(text) + timedelta(days=whole_day)).timestamp()
    except ValueError, OverflowError, OSError:
        raise InputError(
            f"{text!r} is not a time: write 2027-01-05, 2027-01-05T14:30, or 7d for a week ago"
        ) from None


def local(unix_s: float, pattern: str = "%Y-%m-%d %H:%M:%S") -> str:
    try:
        return time.strftime(pattern, time.localtime(unix_s))
    except OSError:  # Windows knows no zone before 1970
        return utc(unix_s).strftime(pattern)
