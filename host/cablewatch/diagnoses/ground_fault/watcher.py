"""Runs the trigger over a bus's signals and cuts a window around each onset.

Cycles count from the start of the signal, so where blocks are cut has no effect.
"""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from cablewatch.core.findings import Window
from cablewatch.core.signals import Block, Floats, Stream
from cablewatch.core.site import Site
from cablewatch.diagnoses.ground_fault import NAME
from cablewatch.diagnoses.ground_fault.buses import Bus
from cablewatch.diagnoses.ground_fault.onset import find_onset
from cablewatch.diagnoses.ground_fault.trigger import Firing, Trigger
from cablewatch.onsets.watcher import PROVISIONAL_S, new_event_id
from cablewatch.power.bays import combine
from cablewatch.power.frequency import measure_hz

SILENT = "the phase voltages are silent: the bus is dead, or its voltage transformer is cut off"
_TOO_SHORT = "there are under two cycles of unbroken signal"
_OPENING_S = 0.05
_CYCLES_BEFORE = 3
_LIVE_CYCLES, _FILE_CYCLES = 2, 50  # in one scan; silence is looked for after each of the longer
_OVERTAKING_MULTIPLE = 6.0


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class BusWindow(Window):
    """Rows are the bus's `signals`."""

    bus: Bus
    line_hz: float
    """Roughly."""
    restless_v: float = 0.0
    """The most that the neutral moved in a cycle during the two seconds before."""
    cut_short: str | None = None
    blind: str | None = None
    """Set on a window that reports no event, but why none could be seen."""


class BusWatcher:
    def __init__(self, stream: Stream, bus: Bus, site: Site, *, provisional: bool = False) -> None:
        self._stream, self._bus, self._provisional = stream, bus, provisional
        self._line_hz = site.line_hz or stream.line_hz or 50.0
        self._observation = round(site.observation_s * stream.rate_hz)
        self._to_signals = combine(bus.signals, np.eye(len(stream.channels)))
        self._blocks: deque[tuple[Block, Floats]] = deque()
        self._trigger: Trigger | None = None
        self._origin = self._next = self._due = 0  # stream indices: start, next cycle, next scan
        self._open: BusWindow | None = None
        self._fired_at, self._shift_v, self._provisional_due = 0, 0.0, False
        self._first_stretch, self._silent = True, False

    def feed(self, block: Block, values: Floats) -> list[Window]:
        if not self._blocks:
            self._origin = self._next = block.first
            self._due = block.first + int(_OPENING_S * self._stream.rate_hz)
        self._blocks.append((block, values))
        return self._advance() if block.end >= self._due else []

    def interrupt(self, reason: str) -> list[Window]:
        if not self._blocks:
            return []
        windows, end = self._advance(), self._blocks[-1][0].end
        windows += self._due_windows(end)
        self._scan_remainder(end)
        if self._first_stretch and end - self._origin < 2 * self._stream.rate_hz / self._line_hz:
            windows.append(self._blind(_TOO_SHORT))
        elif self._trigger and self._trigger.cycles and not self._trigger.last_live:
            windows += [] if self._silent else [self._blind(SILENT)]
        elif self._open:
            windows.append(replace(self._cut(self._open, end), cut_short=reason))
        self._blocks.clear()
        self._trigger, self._open, self._first_stretch = None, None, False
        return windows

    def _values(self, start: int, stop: int) -> Floats:
        """Every channel between two stream indices."""
        return np.hstack(
            [
                values[:, max(start - block.first, 0) : stop - block.first]
                for block, values in self._blocks
                if block.first < stop and block.end > start
            ]
        )

    def _start(self) -> Trigger:
        rate_hz = self._stream.rate_hz
        opening = self._to_signals @ self._values(self._origin, self._due)
        steady = np.diff(opening[:3], axis=0) if self._bus.voltages else opening
        step = max(int(rate_hz // 3000), 1)
        self._line_hz = measure_hz(steady[:, ::step], rate_hz / step) or self._line_hz
        return Trigger(self._bus, self._to_signals, opening, rate_hz / self._line_hz)

    def _advance(self) -> list[Window]:
        trigger = self._trigger = self._trigger or self._start()
        length, end = trigger.length, self._blocks[-1][0].end
        windows: list[Window] = []
        while count := min(
            (end - self._next) // length, _FILE_CYCLES - trigger.cycles % _FILE_CYCLES
        ):
            for firing in trigger.scan(self._values(self._next, self._next + count * length)):
                start = self._next + firing.cycle * length
                windows += self._due_windows(start)
                self._notice(trigger, firing, start)
            self._next += count * length
            if trigger.cycles % _FILE_CYCLES == 0:
                silent = trigger.cycles - trigger.last_live >= _FILE_CYCLES
                windows += [self._blind(SILENT)] if silent and not self._silent else []
                self._silent = silent
        windows += self._due_windows(self._next)
        wanted = _LIVE_CYCLES if self._provisional else _FILE_CYCLES - trigger.cycles % _FILE_CYCLES
        self._due = self._next + wanted * length
        needed = self._open.first if self._open else self._next - _CYCLES_BEFORE * length
        while self._blocks[0][0].end <= needed:
            self._blocks.popleft()
        return windows

    def _scan_remainder(self, end: int) -> None:
        """The last, unfinished cycle is completed from the one before it."""
        if self._trigger and not self._open and self._origin < self._next < end:
            last = self._values(end - self._trigger.length, end)
            for firing in self._trigger.scan(np.roll(last, end - self._next, axis=1)):
                self._notice(self._trigger, firing, self._next)

    def _notice(self, trigger: Trigger, firing: Firing, start: int) -> None:
        """A fault must not go half seen because something trivial came just before it."""
        overtakes = firing.rising and firing.shift_v > _OVERTAKING_MULTIPLE * self._shift_v
        if self._open and not overtakes:
            if start <= self._fired_at + 2 * trigger.length:
                self._shift_v = max(self._shift_v, firing.shift_v)
            return
        first = max(start - _CYCLES_BEFORE * trigger.length, self._origin)
        residuals = trigger.to_residuals @ self._values(first, start + trigger.length)
        window = self._window(first, first + find_onset(residuals, trigger.length))
        event_id = self._open.event_id if self._open else new_event_id(window)
        self._open = replace(window, event_id=event_id, restless_v=firing.restless_v)
        self._fired_at, self._shift_v = start, firing.shift_v
        self._provisional_due = self._provisional

    def _due_windows(self, available: int) -> list[Window]:
        if not self._open:
            return []
        windows: list[Window] = []
        onset = self._open.first + self._open.onset
        early = onset + round(PROVISIONAL_S * self._stream.rate_hz)
        if self._provisional_due and available >= early:
            windows.append(replace(self._cut(self._open, early), provisional=True))
            self._provisional_due = False
        if available >= onset + self._observation:
            windows.append(self._cut(self._open, onset + self._observation))
            self._open = None
        return windows

    def _blind(self, reason: str) -> BusWindow:
        index = max(self._next - 1, self._origin)
        return replace(self._window(index, index), blind=reason)

    def _cut(self, window: BusWindow, stop: int) -> BusWindow:
        return replace(window, values=self._to_signals @ self._values(window.first, stop))

    def _window(self, first: int, onset: int) -> BusWindow:
        unix_s = None
        for block, _ in self._blocks:
            if block.first <= onset < block.end and block.unix_s is not None:
                unix_s = block.unix_s + (onset - block.first) / self._stream.rate_hz
        return BusWindow(
            diagnosis=NAME,
            bay=self._bus.name,
            stream=self._stream,
            names=tuple(signal.name for signal in self._bus.signals),
            values=combine(self._bus.signals, self._values(first, onset + 1)),
            first=first,
            onset=onset - first,
            unix_s=unix_s,
            bus=self._bus,
            line_hz=self._line_hz,
        )
