"""From a table's rows to items, whatever kind of file held them."""

import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace

import numpy as np

from cablewatch.core.errors import InputError
from cablewatch.core.signals import Floats, Item, Notice
from cablewatch.formats.assembler import SAME_RATE, Assembler
from cablewatch.formats.clipping import hold_over_range
from cablewatch.formats.clock import DAY_S, Clock
from cablewatch.formats.parts import Options
from cablewatch.formats.table.roles import SPREADSHEET_DAYS, UNIX_S, Roles
from cablewatch.formats.timebase import UnevenTimesError, even_runs

SPREADSHEET_1970 = 25569
# SCPI instruments write these for a sample that is out of range, and for one that is absent.
_NO_VALUE, _NOT_A_NUMBER = 9.9e37, 9.91e37


class Table:
    """Settles the time base on the first batch of rows, and keeps to it."""

    def __init__(
        self, roles: Roles, origin_unix_s: float | None = None, ids: Iterator[int] | None = None
    ) -> None:
        self._roles, self._origin_unix_s, self._ids = roles, origin_unix_s, ids
        self.channels = roles.channels
        """With the limits of any that the first batch shows to be clipped."""
        self._clock = Clock()
        self._assembler: Assembler | None = None
        self._tick_s = roles.tick_s or 1.0
        self._origin = 0.0
        self._timed = False
        self._untimed_rows = 0

    def add(self, numbers: Floats, stamps: Sequence[str] = ()) -> Iterator[Item]:
        """Add rows shaped (`Roles.columns`, rows), with NaN where a cell holds no number."""
        if numbers.shape[1] == 0:
            return
        if not -_NO_VALUE < numbers.min() <= numbers.max() < _NO_VALUE:
            numbers = yield from self._within_range(numbers)
        roles = self._roles
        samples, times = numbers[: len(roles.channels)], numbers[-1]
        if stamps and not roles.tick_s:
            times = self._clock.seconds(stamps)
        if self._assembler is None:
            if roles.tick_s or stamps:
                yield from self._settle_times(times[np.isfinite(times)])
            origin_unix_s = self._clock_origin_s(times, stamps)
            self._assembler = Assembler(roles.channels, origin_unix_s=origin_unix_s, ids=self._ids)
        if self._timed:
            self._untimed_rows += int(np.isfinite(samples[:, np.isnan(times)]).any(axis=0).sum())
            yield from self._assembler.add_timed(samples, (times - self._origin) * self._tick_s)
        else:
            yield from self._assembler.add(samples, None, Options(roles.rate_hz).needed_rate_hz())

    def _within_range(self, numbers: Floats) -> Generator[Notice, None, Floats]:
        """Marks of over-range become a flat top where the signal runs into them, or else NaN."""
        finite = np.where(np.abs(numbers) < _NO_VALUE, numbers, np.nan)
        over = np.where(np.isnan(finite) & (numbers != _NOT_A_NUMBER), np.sign(numbers), 0)
        channels = list(self._roles.channels)
        for row in np.flatnonzero((np.abs(over[: len(channels)]) == 1).any(axis=1)):
            limits = hold_over_range(finite[row], over[row])
            if limits and not channels[row].clip_limits:
                channels[row] = replace(channels[row], clip_limits=limits)
                yield Notice(f"{channels[row].name} goes over range and is clipped there.")
        if self._assembler is None:
            self.channels = tuple(channels)
        self._roles = replace(self._roles, channels=tuple(channels))
        return finite

    def finish(self) -> Iterator[Notice]:
        if self._untimed_rows:
            yield Notice(f"Rows left out for having no readable time: {self._untimed_rows}.")

    def _settle_times(self, times: Floats) -> Iterator[Notice]:
        if len(times) == 0:
            raise InputError("its column of times holds none that can be read")
        if self._tick_s == DAY_S and SPREADSHEET_DAYS[0] < times[0] < SPREADSHEET_DAYS[1]:
            self._origin = math.floor(times[0])
            self._origin_unix_s = (self._origin - SPREADSHEET_1970) * DAY_S
        elif UNIX_S[0] < times[0] * self._tick_s < UNIX_S[1]:
            self._origin_unix_s = float(math.floor(times[0] * self._tick_s))
            self._origin = self._origin_unix_s / self._tick_s
        self._timed = True
        given_hz = self._roles.rate_hz
        if given_hz is None:
            return
        try:
            found_hz = even_runs((times - self._origin) * self._tick_s)[0].rate_hz
        except UnevenTimesError:
            self._timed = False
            yield Notice(f"The times are uneven; the rate was taken as {given_hz:g} a second.")
            return
        if math.isclose(found_hz, given_hz, rel_tol=SAME_RATE):
            return
        if self._roles.unit_is_guess:
            self._tick_s *= found_hz / given_hz
        else:
            yield Notice(f"The times give {found_hz:g} samples a second, not {given_hz:g}.")

    def _clock_origin_s(self, times: Floats, stamps: Sequence[str]) -> float | None:
        """The clock time at which the table's own time is zero."""
        if self._origin or not stamps:
            return self._origin_unix_s
        lead_s = 0.0
        if self._roles.tick_s:
            lead_s = float(self._clock.seconds(stamps)[0] - times[0] * self._tick_s)
        midnight_s = self._clock.origin_unix_s
        return None if midnight_s is None or math.isnan(lead_s) else midnight_s + lead_s
