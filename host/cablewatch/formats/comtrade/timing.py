"""When each row was sampled, from the declared rates, the sample numbers and the timestamps.

Each of the three is wrong in some real records. The rates set the pace. The timestamps, where they
agree with that pace, show where segments were spliced, and the numbers show where rows were lost.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.formats.comtrade.config import Config
from cablewatch.formats.comtrade.data import Rows, counts_up
from cablewatch.formats.timebase import Run

_WRAP = 2.0**32
_MOST = 0.8


class Timing:
    """Follows a record through its batches of rows."""

    def __init__(self, config: Config, first: Rows) -> None:
        self._config = config
        self._numbered = counts_up(first.numbers)
        self._ends = np.array([segment.end for segment in config.segments])
        self._periods_s = np.array([1 / segment.rate_hz for segment in config.segments])
        self._number = self._stamp = np.nan
        self._time_s = 0.0
        self.passed = 0
        """How many samples have gone by, counting those that were lost."""
        self.dropped = 0
        self.stamped_hz: float | None = None
        """The rate that the timestamps give, if they plainly contradict the declared one."""

    def sound(self, rows: Rows) -> Rows:
        """Without rows numbered out of all order: padding, noise, or bytes that have slipped."""
        if not self._numbered:
            return rows
        follows = np.diff(rows.numbers, prepend=self._number) == 1
        keep = follows | np.append(follows[1:], len(rows) == 1 and self.passed == 0)
        if keep.all():
            return rows
        # A row that a lost neighbour has left alone still lies between the rows around it.
        steps = np.diff(rows.numbers, prepend=self._number, append=self._config.length + 1)
        keep |= ~(steps[:-1] <= 0) & (steps[1:] > 0) & (steps[1:] < 8) & ~(steps[:-1] >= 8)
        if self._config.data_format != "ASCII":  # Bytes slip in mid-row.
            inside = rows.numbers[:-1] < self._config.length - 1
            keep[:-1] &= keep[1:] | ~inside
        self.dropped += len(rows) - int(keep.sum())
        return rows.take(keep)

    def advance(self, rows: Rows) -> tuple[Floats, list[Run]]:
        """Each row's time, and the runs of even rows if the record declares its rates."""
        if run := self._steady_run(rows):
            times_s = run.start_s + np.arange(len(rows)) / run.rate_hz
            self._stamp = rows.stamps[-1]
            self._move_on(rows, len(rows), times_s)
            return times_s, [run]
        steps = np.ones(len(rows))
        if self._numbered:
            steps = np.nan_to_num(np.diff(rows.numbers, prepend=self._number), nan=1.0)
        ticks = self._ticks(rows.stamps)
        # A number that leaps beyond the end of the record counts nothing.
        advances = np.where((steps > 1) & (steps <= self._config.length), steps, 1.0)
        if not self._config.segments:
            times_s = self._time_s + np.nancumsum(ticks) * self._config.tick_s
            self._move_on(rows, int(advances.sum()), times_s)
            return np.where(np.isnan(rows.stamps), np.nan, times_s), []
        places = self.passed + np.cumsum(advances, dtype=np.int64) - 1
        segments = np.searchsorted(self._ends[:-1], np.append(self.passed - 1, places), "right")
        periods_s, entering = self._periods_s[segments], np.diff(segments) != 0
        holes_s = self._holes_s(ticks * self._config.tick_s, steps, advances, periods_s, entering)
        steps_s = periods_s[:-1] + holes_s
        if self.passed == 0:
            steps_s[0] = 0.0
        times_s = self._time_s + np.cumsum(steps_s)
        self._move_on(rows, int(advances.sum()), times_s)
        edges = [0, *(np.flatnonzero((entering | (holes_s != 0))[1:]) + 1).tolist(), len(rows)]
        return times_s, [
            Run(slice(a, b), float(times_s[a]), self._config.segments[segments[a + 1]].rate_hz)
            for a, b in pairwise(edges)
        ]

    def _steady_run(self, rows: Rows) -> Run | None:
        """The usual case, found quickly: numbers, stamps and rate all carry on as they were."""
        segment = int(np.searchsorted(self._ends[:-1], self.passed - 1, "right"))
        if not self._config.segments or self.passed + len(rows) > self._ends[segment]:
            return None
        period_s = self._periods_s[segment]
        steps_s = np.diff(rows.stamps, prepend=self._stamp) * self._config.tick_s
        counted = rows.numbers[-1] - self._number == len(rows)
        if counted and 0.5 * period_s < steps_s.min() <= steps_s.max() < 1.5 * period_s:
            rate_hz = self._config.segments[segment].rate_hz
            return Run(slice(len(rows)), float(self._time_s + period_s), rate_hz)
        return None

    def _move_on(self, rows: Rows, samples: int, times_s: Floats) -> None:
        self._number, self._time_s = rows.numbers[-1], times_s[-1]
        self.passed += samples

    def _ticks(self, stamps: Floats) -> Floats:
        """The step to each stamp from the last one that was given, across 32-bit wraps."""
        ticks, given = np.full(len(stamps), np.nan), np.isfinite(stamps)
        if given.any():
            ticks[given] = np.diff(stamps[given], prepend=self._stamp)
            self._stamp = stamps[given][-1]
        ticks -= _WRAP * np.round(ticks / _WRAP) * (np.abs(ticks) < _WRAP)
        return ticks

    def _holes_s(
        self,
        stamped_s: Floats,
        steps: Floats,
        advances: Floats,
        periods_s: Floats,
        entering: NDArray[np.bool_],
    ) -> Floats:
        """By how much each row is later than the declared rate would have it."""
        before_s, after_s = periods_s[:-1], periods_s[1:]
        numbered_s = (advances - 1) * before_s
        slack_s = np.maximum(0.5 * np.minimum(before_s, after_s), 1.01 * self._config.tick_s)
        late_s = stamped_s - before_s
        # Between two rates, recorders put a step of either.
        on_time = (stamped_s > np.minimum(before_s, after_s) - slack_s) & (
            stamped_s < np.maximum(before_s, after_s) + slack_s
        )
        if self.passed == 0:
            self._compare_rates(stamped_s[1:][~np.cumsum(entering[1:], dtype=bool)], after_s[0])
        if np.mean(on_time | np.isnan(stamped_s)) < _MOST:
            return numbered_s
        odd = ~on_time & np.isfinite(stamped_s)
        # One wrong stamp makes two steps that cancel. A stamp that runs back while the numbers
        # count on, inside a segment, has wrapped.
        cancels = np.abs(late_s[1:] + late_s[:-1]) < slack_s[1:]
        spike = np.append(cancels, False) | np.append(False, cancels)
        wrapped = (late_s < 0) & (steps == 1) & ~entering
        unstamped_before = np.append(False, np.isnan(stamped_s[:-1])) & (steps == 1) & ~entering
        unstamped_before[1:2] = False
        spliced = odd & ~spike & ~wrapped & ~unstamped_before
        stamps_deny_loss = on_time & (slack_s < before_s)
        counted = (advances > 1) & (np.abs(late_s - numbered_s) < slack_s)
        return np.where(spliced & ~counted, late_s, np.where(stamps_deny_loss, 0.0, numbered_s))

    def _compare_rates(self, stamped_s: Floats, period_s: float) -> None:
        if len(stamped_s) < 8 or not (usual_s := float(np.median(stamped_s))) > 0:
            return
        decades = np.log10(usual_s / period_s)
        in_another_unit = abs(decades) > 1 and abs(decades - round(decades)) < 0.05
        if abs(usual_s - period_s) > 0.02 * period_s + self._config.tick_s and not in_another_unit:
            self.stamped_hz = 1 / usual_s
