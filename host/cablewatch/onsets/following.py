"""Keeps an event's window open for as long as its current stays high or its voltage low."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.onsets.window import EventWindow

_STEP_S = 0.1
_AFTERMATH_CYCLES = 3  # a window should also show what followed the end
_RAISED, _SAGGED, _DEAD = 1.3, 0.92, 0.04
_UNEVEN = 0.9


@dataclass(slots=True)
class _Held:
    window: EventWindow
    stop: int
    """The stream index at which the window ends unless its event lingers there."""
    settled: bool = False


class Follower:
    """Windows come out in the order they went in. `cut` ends one at a stream index."""

    def __init__(
        self, rate_hz: float, longest_s: float, cut: Callable[[EventWindow, int], EventWindow]
    ) -> None:
        self._step, self._longest = round(_STEP_S * rate_hz), round(longest_s * rate_hz)
        self._cut = cut
        self._held: deque[_Held] = deque()
        self._released = 0

    @property
    def first_needed(self) -> int | None:
        return self._held[0].window.first if self._held else None

    def hold(self, window: EventWindow, stop: int) -> None:
        self._held.append(_Held(window, stop))

    def release(self, available: int) -> list[tuple[int, EventWindow]]:
        """The windows that are complete by a stream index, each with the index that freed it."""
        for held in self._held:
            last = held.window.first + held.window.onset + self._longest
            while not held.settled and held.stop <= available:
                held.settled = held.stop >= last or not _lingers(self._cut(held.window, held.stop))
                held.stop += 0 if held.settled else self._step
        freed = []
        while self._held and self._held[0].settled:
            held = self._held.popleft()
            self._released = max(self._released, held.stop)
            freed.append((self._released, self._cut(held.window, held.stop)))
        return freed

    def flush(self, available: int) -> list[tuple[EventWindow, bool]]:
        """All that are left, each with whether it had to be cut short."""
        left = [(self._cut(h.window, min(h.stop, available)), not h.settled) for h in self._held]
        self._held.clear()
        return left


def uneven(voltages: Floats) -> bool:
    """Whether the line voltages differ in size, as they do not on a healthy network."""
    sizes = _line_sizes(voltages)
    return bool(sizes.min() < _UNEVEN * sizes.max())


def _line_sizes(voltages: Floats) -> Floats:
    return np.asarray((voltages - voltages[[1, 2, 0]]).std(axis=1))


def _lingers(window: EventWindow) -> bool:
    bay, length, end = window.layout, round(window.period), window.values.shape[1]
    earlier = max(end - _AFTERMATH_CYCLES * length, length)
    before, *lately = (window.values[:, stop - length : stop] for stop in (length, earlier, end))
    voltages = slice(len(bay.currents), len(bay.currents) + 3)
    load = before[:3].std(axis=1)
    for cycle in lately:
        currents = cycle[:3].std(axis=1)
        if bay.currents and currents.max() > _RAISED * load.max():
            return True
        opened = bay.currents and (currents < _DEAD * load).any()
        if bay.voltages and not opened:
            now, then = _line_sizes(cycle[voltages]), _line_sizes(before[voltages])
            if (now < _SAGGED * then).any() and now.max() > _DEAD * then.max():
                return True
    return False
