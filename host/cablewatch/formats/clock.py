"""Dates and times of day as tables spell them."""

import math
import re
from collections.abc import Sequence
from datetime import date
from functools import lru_cache

import numpy as np

from cablewatch.core.signals import Floats

DAY_S = 86400
_EPOCH = date(1970, 1, 1).toordinal()
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
_DATE = (
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}"
    rf"|\d\d?[-/. ]+{_MONTH}[-/, ]+\d{{2,4}}|{_MONTH} +\d\d?,? +\d{{4}}"
)
_STAMP = re.compile(
    rf"(?P<date>{_DATE})?(?:(?:^|[T_, ]+)"
    r"(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d))?(?:[.,:](?P<fraction>\d+))?"
    r" ?(?P<half>[AP]M)? ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?",
    re.IGNORECASE | re.ASCII,
)


def is_stamp(cell: str) -> bool:
    return bool(cell) and _STAMP.fullmatch(cell) is not None


@lru_cache(maxsize=256)
def day_number(text: str, day_first: bool) -> float:
    """Days since 1970, or NaN. `day_first` decides only where the spelling does not."""
    fields = re.findall(r"\d+|[a-z]{3,}", text.lower())
    try:
        first, second, third = (
            int(field) if field.isdigit() else _MONTHS.index(field[:3]) + 1 for field in fields
        )
        if fields[0].isdigit() and len(fields[0]) == 4:
            year, month, day = first, second, third
        elif fields[0].isdigit() and (day_first or "." in text or fields[1].isalpha()):
            day, month, year = first, second, third
        else:
            month, day, year = first, second, third
        if year < 100:
            year += 1900 if year >= 70 else 2000
        return date(year, month, day).toordinal() - _EPOCH
    except ValueError, OverflowError:
        return math.nan


def split_stamp(text: str) -> tuple[str, float]:
    """A stamp's date as written, and its seconds from that day's start in UTC (NaN if none)."""
    match = _STAMP.fullmatch(text)
    if not match or not text:
        return "", math.nan
    day, hour, minute, second, fraction, half, zone = match.groups()
    if hour is None:
        return day, 0.0
    if second is None and fraction:  # A spreadsheet's mm:ss.0
        hour, minute, second = "0", hour, minute
    hours = int(hour) % 12 + 12 * (half.upper() == "PM") if half else int(hour)
    seconds = 3600 * hours + 60 * int(minute) + float(f"{second or 0}.{fraction or 0}")
    if zone and zone[0] in "+-":
        offset_s = 3600 * int(zone[1:3]) + 60 * int(zone[3:].lstrip(":") or 0)
        seconds -= offset_s if zone[0] == "+" else -offset_s
    return day or "", seconds


class Clock:
    """Turns a column of stamps, a batch at a time, into seconds from its first midnight."""

    def __init__(self) -> None:
        self._first_date: str | None = None
        self._orders = [True, False]
        """The values of `day_first` that the dates so far allow."""
        self._last_s = math.nan

    @property
    def origin_unix_s(self) -> float | None:
        """That midnight; None if there is no date, or 01/02 might be in January or February."""
        days = {day_number(self._first_date or "", order) for order in self._orders}
        day = days.pop()
        return None if days or math.isnan(day) else day * DAY_S

    def seconds(self, stamps: Sequence[str]) -> Floats:
        dates, times = zip(*map(split_stamp, stamps), strict=True)
        times_s = np.array(times)
        if self._first_date is None:
            self._first_date = next(filter(None, dates), "")
        if not self._first_date:
            return self._past_midnight(times_s)
        readings: dict[bool, Floats] = {}
        for order in self._orders:
            days = np.array([day_number(day, order) for day in dates])
            readings[order] = (days - day_number(self._first_date, order)) * DAY_S + times_s
        # With day and month exchanged, dates become impossible or leap by months.
        faults = {order: _faults(reading) for order, reading in readings.items()}
        self._orders = [order for order in readings if faults[order] == min(faults.values())]
        return readings[self._orders[0]]

    def _past_midnight(self, times_s: Floats) -> Floats:
        known = np.isfinite(times_s)
        if known.any():
            before = times_s[known][0] if math.isnan(self._last_s) else self._last_s
            steps_s = np.diff(times_s[known], prepend=before)
            times_s[known] += DAY_S * np.cumsum(np.maximum(np.round(-steps_s / DAY_S), 0))
            self._last_s = times_s[known][-1]
        return times_s


def _faults(times_s: Floats) -> tuple[int, int]:
    known = times_s[np.isfinite(times_s)]
    return len(times_s) - len(known), round(np.abs(np.diff(known)).sum() / DAY_S)
