"""Tells a failing sensor from an event on the network."""

import numpy as np

from cablewatch.onsets.event import Event
from cablewatch.onsets.window import EventWindow

_GONE = 0.1
_UNCHANGED = 0.2


def sensor_failure(event: Event, names: tuple[str, ...], *, fault_level: bool) -> str | None:
    """Why the event cannot be trusted, if a channel was dead or died alone.

    The network couples its phases: a real fault or an opening pole shows in more than one place.
    """
    if fault_level:
        return None
    before, after = np.abs(event.before), np.abs(event.late_phasors())
    usual = np.repeat(before.reshape(-1, 3).max(axis=1), 3)
    gone = (after < _GONE * before) & (before > _GONE * usual)
    change = np.abs(event.superimposed[:, event.onset :]).max(axis=1) / np.sqrt(2)
    others_unmoved = (change[~gone] <= _UNCHANGED * usual[~gone]).all()
    if gone.any() and others_unmoved and not gone[:3].all():
        lost = ", ".join(names[k] for k in np.flatnonzero(gone))
        return f"{lost} fell silent while nothing else changed: check the sensor and the conductor"
    dead = np.flatnonzero(event.wiring.dead[:3])
    if dead.size:
        return f"{', '.join(names[k] for k in dead)} is dead, so the currents cannot be compared"
    return None


def clipped(window: EventWindow) -> bool:
    """Whether a phase current reached the limit of its converter after the onset."""
    for values, signal in zip(window.values[:3], window.layout.currents, strict=True):
        after = values[window.onset :]
        low, high = signal.clip_limits or (-np.inf, np.inf)
        if after.min() <= low + 1e-6 * abs(low) or after.max() >= high - 1e-6 * abs(high):
            return True
        # Many files state no limits, but a top that stays flat for an eighth of a cycle shows one.
        top = np.abs(after) >= 0.995 * np.abs(after).max()
        length = max(round(window.period / 8), 3)
        if after.any() and np.convolve(top, np.ones(length)).max() >= length:
            return True
    return False
