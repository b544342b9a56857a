"""Runs the trigger over a bay's signal and cuts a window around each onset."""

from collections import deque
from dataclasses import replace
from hashlib import blake2b
from operator import itemgetter

import numpy as np

from cablewatch.core.findings import Window
from cablewatch.core.signals import Block, Floats, Stream
from cablewatch.core.site import Site
from cablewatch.onsets import trigger
from cablewatch.onsets.following import Follower, uneven
from cablewatch.onsets.window import EventWindow
from cablewatch.power.bays import Bay, Signal, add_signals
from cablewatch.power.frequency import measure_hz, nominal_hz

__all__ = ["PROVISIONAL_S", "BayWatcher", "EventWindow", "new_event_id"]

PROVISIONAL_S = 0.06
_PRE_TRIGGER_S = 0.06
_OPENING_S = 0.05  # the stretch that gives the first estimate of frequency
_STEADY = 0.2  # the most that a signal's size may change over the opening, as a share of its set's
_LONGEST_S = 1.0
_SILENT_CYCLES = 50
_STEP_S = 0.25  # long blocks are taken in steps, to look for silence as often as on a live stream


def new_event_id(window: Window) -> str:
    """The same in a replay as in the live run, and different in any other run."""
    place = f"{window.bay} {window.stream.id} {window.first}".encode()
    return blake2b(place + window.values.tobytes(), digest_size=6).hexdigest()


def _for(diagnoses: list[str], window: EventWindow) -> list[Window]:
    return [replace(window, diagnosis=name) for name in diagnoses]


def _steady(opening: Floats, length: int) -> bool:
    """Whether the first and last cycles are alike in size, in each set that is more than noise."""
    for phases in opening.reshape(-1, 3, opening.shape[1]):
        first, last = phases[:, :length].std(axis=1), phases[:, -length:].std(axis=1)
        noise = np.diff(phases).std() > 0.8 * phases.std(axis=1).max()
        if not noise and np.abs(first - last).max() > _STEADY * last.max():
            return False
    return True


class BayWatcher:
    """Fires on the bay's currents, voltages or both. `carried` signals only ride in its windows.

    With `follow`, a window stays open past the observation time while its event lingers, for up to
    a second, and a signal that opens with uneven line voltages gets a window without an onset.
    """

    def __init__(
        self,
        diagnosis: str,
        stream: Stream,
        bay: Bay,
        site: Site,
        *,
        provisional: bool = False,
        carried: tuple[Signal, ...] = (),
        follow: bool = False,
    ) -> None:
        self._prompt, self._following = ([], [diagnosis]) if follow else ([diagnosis], [])
        self._follower = Follower(stream.rate_hz, _LONGEST_S, self._cut)
        self._stream, self._bay, self._provisional = stream, bay, provisional
        self._signals, self._carried = bay.currents + bay.voltages, carried
        trigger_rows = 8 if bay.voltages else 4
        self._phase_rows = [0, 1, 2] * bool(bay.currents) + [4, 5, 6] * bool(bay.voltages)
        self._window_rows = [*self._phase_rows, *range(trigger_rows, trigger_rows + len(carried))]
        self._stated_hz = site.line_hz or stream.line_hz
        self._observation = self._samples(site.observation_s)
        self._state = trigger.new_state(trigger_rows)
        self._buffer = np.zeros((trigger_rows + len(carried), 0))
        self._first = self._filled = 0  # the buffer's first stream index, and its length in use
        self._clock_times: deque[tuple[int, float]] = deque()
        self._scanning = False
        self._open: EventWindow | None = None
        self._provisional_due = False
        self._armed_from = 0
        self._quiet_from = -1  # an onset before this index follows on from the last one
        self._said_silent: set[str] = set()
        self._said_anything = False

    def absorb(self, other: object) -> bool:
        """Serve another watcher's diagnosis too, if it would cut the very same windows."""
        if not isinstance(other, BayWatcher):
            return False
        same = (other._bay, other._carried) == (self._bay, self._carried)
        if same:
            self._prompt += other._prompt
            self._following += other._following
        return same

    def feed(self, block: Block, values: Floats) -> list[Window]:
        if not self._filled:
            self._first = block.first
        if block.unix_s is not None:
            self._clock_times.append((block.first, block.unix_s))
        self._append(values)
        if not self._scanning and self._filled < self._samples(_OPENING_S):
            return []
        return self._advance()

    def interrupt(self, reason: str) -> list[Window]:
        windows = self._advance() if self._filled else []
        windows += self._due_windows(self._filled)
        end = self._first + self._filled
        for window, short in self._follower.flush(end):
            windows += _for(self._following, replace(window, cut_short=reason if short else None))
        if self._open:
            windows += self._for_all(replace(self._cut(self._open, end), cut_short=reason))
        elif self._filled and not self._said_anything:
            cycles = int(self._state.clock["cycles"][0])
            if cycles:
                windows += self._report_silence(max(cycles // 2, 1))
            elif not self._first:
                windows += self._blind("there are under two cycles of unbroken signal", 0)
        self._filled, self._scanning, self._open, self._armed_from = 0, False, None, 0
        self._clock_times.clear()
        return windows

    def _for_all(self, window: EventWindow) -> list[Window]:
        self._said_anything = True
        return _for(self._prompt + self._following, window)

    def _samples(self, seconds: float) -> int:
        return round(seconds * self._stream.rate_hz)

    def _append(self, values: Floats) -> None:
        count = values.shape[1]
        if self._filled + count > self._buffer.shape[1]:
            self._make_room(count)
        new = self._buffer[:, self._filled : self._filled + count]
        new.fill(0)
        add_signals((new[row] for row in self._window_rows), self._signals + self._carried, values)
        for a in self._phase_rows[::3]:
            np.add(new[a] + new[a + 1], new[a + 2], out=new[a + 3])
        self._filled += count

    def _make_room(self, count: int) -> None:
        """Drop what no window can need any more, and grow only if that is not enough."""
        needed = self._observation + self._samples(_PRE_TRIGGER_S + 0.05)
        drop = max(self._filled - needed, 0)
        if (held_from := self._follower.first_needed) is not None:
            drop = min(drop, held_from - self._first)
        kept = self._buffer[:, drop : self._filled]
        if kept.shape[1] + count > self._buffer.shape[1]:
            self._buffer = np.zeros((len(kept), 2 * max(needed, kept.shape[1]) + count))
        self._buffer[:, : kept.shape[1]] = kept
        self._first += drop
        self._filled -= drop
        self._state.clock["position"] -= drop
        while len(self._clock_times) > 1 and self._clock_times[1][0] <= self._first:
            self._clock_times.popleft()

    def _start(self) -> None:
        opening = self._buffer[self._phase_rows, : min(self._samples(_OPENING_S), self._filled)]
        line_hz = measure_hz(opening, self._stream.rate_hz)
        if line_hz and not _steady(opening, round(self._stream.rate_hz / line_hz)):
            line_hz = self._stated_hz or nominal_hz(line_hz)  # an early fault misleads the measure
        period = self._stream.rate_hz / (line_hz or self._stated_hz or 50.0)
        self._state = trigger.restart(self._state, period, self._stream.rate_hz)
        self._scanning = True
        onset = int(self._state.clock["position"][0])
        watched = self._following and self._bay.voltages and opening.shape[1] > onset + period / 2
        if watched and uneven(opening[-3:, : round(period)]):
            window = self._window(0, onset, period)
            window = replace(window, event_id=new_event_id(window))
            self._follower.hold(window, self._first + onset + self._observation)

    def _advance(self) -> list[Window]:
        if not self._scanning:
            self._start()
        windows: list[Window] = []
        step = self._samples(_STEP_S)
        while True:
            position = int(self._state.clock["position"][0])
            step_end = ((self._first + position) // step + 1) * step - self._first
            stop = min(step_end + self._samples(0.025), self._filled)
            onset, period = trigger.scan(
                self._buffer,
                stop,
                *self._state,
                self._stream.rate_hz,
                self._armed_from - self._first,
            )
            scanned = int(self._state.clock["position"][0])
            windows += self._due_windows(scanned if onset < 0 else onset)
            if onset >= 0:
                self._begin(onset, period)
            elif scanned >= step_end:
                windows += self._report_silence(_SILENT_CYCLES)
            else:
                return windows

    def _begin(self, onset: int, period: float) -> None:
        clock = self._state.clock[0]
        index = self._first + onset
        window = self._window(max(onset - self._samples(_PRE_TRIGGER_S), 0), onset, period)
        usual_neutral = complex(clock["usual_neutral"]) if clock["neutral_known"] else None
        if self._open:  # a far larger onset takes over the event that was being observed
            event_id, follows_on = self._open.event_id, self._open.follows_on
        else:
            event_id = new_event_id(window)
            # The cycle that holds the onset has been counted, and may itself be displaced.
            follows_on = index < self._quiet_from or bool(clock["displaced_cycles"] > 1)
        self._open = replace(
            window, event_id=event_id, usual_neutral=usual_neutral, follows_on=follows_on
        )
        self._provisional_due = self._provisional and not follows_on
        self._armed_from = index + self._observation
        self._quiet_from = self._armed_from + self._observation // 2

    def _due_windows(self, available: int) -> list[Window]:
        """In the order in which they fell due, wherever the blocks were cut."""
        due: list[tuple[int, list[Window]]] = []
        available += self._first
        if window := self._open:
            early = window.first + window.onset + self._samples(PROVISIONAL_S)
            if self._provisional_due and available >= early:
                provisional = replace(self._cut(window, early), provisional=True)
                due.append((early, self._for_all(provisional)))
                self._provisional_due = False
            if available >= (stop := window.first + window.onset + self._observation):
                due.append((stop, _for(self._prompt, self._cut(window, stop))))
                if self._following:
                    self._follower.hold(window, stop)
                self._open, self._said_anything = None, True
        due += [(at, _for(self._following, w)) for at, w in self._follower.release(available)]
        return [window for _, windows in sorted(due, key=itemgetter(0)) for window in windows]

    def _cut(self, window: EventWindow, stop: int) -> EventWindow:
        span = slice(window.first - self._first, stop - self._first)
        return replace(window, values=self._buffer[self._window_rows, span])

    def _report_silence(self, least_cycles: int) -> list[Window]:
        """Say once, until it comes back, that a channel carries no mains."""
        counts = self._state.rows["silent_cycles"][self._phase_rows]
        silent = {s.name: count for s, count in zip(self._signals, counts, strict=True) if count}
        self._said_silent &= silent.keys()
        new = [n for n in silent if silent[n] >= least_cycles and n not in self._said_silent]
        if not new:
            return []
        self._said_silent.update(new)
        clock = self._state.clock[0]
        reason = (
            f"{', '.join(new)} {'is' if len(new) == 1 else 'are'} silent: "
            "a sensor is dead or disconnected, or the conductor is switched off or earthed"
        )
        position = int(clock["position"]) if self._said_anything else 0
        return self._blind(reason, position, tuple(silent))

    def _blind(self, reason: str, position: int, silent: tuple[str, ...] = ()) -> list[Window]:
        window = self._window(position, position, 0.0)
        return self._for_all(replace(window, blind=reason, silent=silent))

    def _window(self, start: int, onset: int, period: float) -> EventWindow:
        index, unix_s = self._first + onset, None
        for first, first_unix_s in self._clock_times:
            if first <= index:
                unix_s = first_unix_s + (index - first) / self._stream.rate_hz
        return EventWindow(
            diagnosis="",
            bay=self._bay.name,
            stream=self._stream,
            names=tuple(signal.name for signal in self._signals + self._carried),
            values=self._buffer[self._window_rows, start:onset],
            first=self._first + start,
            onset=onset - start,
            unix_s=unix_s,
            layout=self._bay,
            period=period,
        )
