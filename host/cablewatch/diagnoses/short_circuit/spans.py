"""Runs of frames above a threshold, and the harmless events that also make such runs."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from cablewatch.diagnoses.short_circuit.frames import PER_CYCLE, Frames, harmonic_share
from cablewatch.diagnoses.short_circuit.levels import Levels
from cablewatch.diagnoses.short_circuit.scene import CURRENTS, VOLTAGES, Scene

SPAN = PER_CYCLE + 1
"""The frames from the first that holds a change to the first that is clear of it."""
_HOLDS = 0.7  # of a threshold, for a fault that has begun
_REMNANT = 0.15  # of a fault's largest size: below it, the fault has ended
_SECOND_HARMONIC = 0.15
_SWINGING = 0.025


def spans(levels: Levels, horizon: int) -> Iterator[slice]:
    """The runs that begin before the frame `horizon`."""
    level = np.maximum(levels.by_current, levels.by_voltage * ~levels.opened)
    stop = 0
    while (level[stop:horizon] >= 1).any():
        first = stop + int(np.argmax(level[stop:] >= 1))
        span = slice(first, first + run_length(level[first:] >= _HOLDS))
        by_current = levels.by_current[span]
        size = (levels.current_a if by_current.max() >= 1 else levels.sag)[span]
        alive = size >= _REMNANT * np.maximum.accumulate(size)
        # Once a pole is open, neither a dead line's voltages nor what the other phases carry to
        # the far end's breaker prolong the fault.
        cleared = (np.maximum.accumulate(by_current) >= 1) & levels.dropped[span]
        alive &= ~cleared | (size >= 3 * _REMNANT * np.maximum.accumulate(size))
        size = size[: max(run_length(alive), 1)]
        stop = first + len(size)
        # Something lesser, such as a motor's start, may run on into a fault.
        leap = int(np.argmax(size >= size.max() / 4))
        lesser = SPAN < leap < horizon - first and by_current[leap - SPAN] < 2
        if lesser:
            yield slice(first, first + leap - 1)
        yield slice(first + leap * lesser, stop)


def run_length(flags: NDArray[np.bool_]) -> int:
    """How many are true before the first that is not."""
    return len(flags) if flags.all() else int(flags.argmin())


def is_harmless(scene: Scene, frames: Frames, levels: Levels, span: slice) -> bool:
    # A bay that loses its currents with its voltages was only switched off.
    alive = scene.has_currents and not _recovers(levels, span)
    if levels.by_current[span].max() < 1 and not _stands_still(frames, levels, span, alive=alive):
        return True
    return _is_inrush(scene, frames, levels, span) or _is_swing(scene, frames, levels, span)


def like_open_pole(frames: Frames, levels: Levels, span: slice) -> bool:
    """The voltage is gone for good. A fault on one phase would at least move the other two."""
    if _recovers(levels, span):
        return False
    inside = min(span.start + PER_CYCLE, span.stop - 1)
    others_moved = np.abs(frames.added_voltages[:, inside]).min() > 0.03
    others_moved &= np.abs(frames.voltages[:, inside]).max() > 0.3
    rings_down = not _stands_still(frames, levels, span, alive=True)
    return bool(rings_down or (levels.vanished[inside] and not others_moved))


def _recovers(levels: Levels, span: slice) -> bool:
    return bool(span.stop < len(levels.sag) and levels.sag[-1] < 0.5 * levels.sag[span].max())


def _stands_still(frames: Frames, levels: Levels, span: slice, *, alive: bool) -> bool:
    """A fault's voltages do so for a while. Those of a dead line ring down, or are not `alive`."""
    inner = slice(span.start + 1, min(span.stop, span.start + 2 * SPAN + 2))
    voltages, sag = frames.voltages[:, inner], levels.sag[inner]
    moved = np.abs(voltages[:, 2:] - voltages[:, :-2]).max(axis=0)
    still = moved < np.minimum(0.35 * sag[2:], 0.15)
    if alive:
        standing = np.abs(voltages[:, 2:]).max(axis=0)
        still &= (moved < 0.2 * standing) & (standing > 0.01)
    return bool(still.any())


def _is_inrush(scene: Scene, frames: Frames, levels: Levels, span: slice) -> bool:
    """Rich in second harmonic for as long as it flows, and it fades where a fault would stop.

    A saturated CT has that harmonic too, but the voltages then show a clean dip.
    """
    first = span.start + PER_CYCLE
    if not scene.has_currents:
        shares = harmonic_share(frames[first : span.stop - PER_CYCLE], VOLTAGES)
        return shares.size >= SPAN and bool(np.median(shares) > 3 * _SECOND_HARMONIC)
    size = levels.current_a[span.start :]
    peak = int(size[: span.stop - span.start].argmax())
    stop = span.start + peak + run_length(size[peak:] >= _REMNANT * size[peak])
    if stop < len(frames):
        stopped = levels.current_a[max(stop - SPAN, 0)] > 0.5 * size[peak]
        if stopped or stop - span.start < 2 * SPAN:
            return False
    rest = frames[min(first, len(frames) - 1) : stop]
    if (harmonic_share(rest, CURRENTS) > _SECOND_HARMONIC).mean() < 0.8:
        return False
    return bool(levels.sag[span].max() < 0.05 or np.median(harmonic_share(rest, VOLTAGES)) > 0.15)


def _is_swing(scene: Scene, frames: Frames, levels: Levels, span: slice) -> bool:
    """Machines that slip make balanced currents and dips of a fault's size, but not in a step."""
    inside, before = min(span.start + PER_CYCLE, span.stop - 1), span.start - SPAN
    sequences = frames.voltage_sequences if scene.has_voltages else frames.current_sequences
    _, positive, negative = np.abs(sequences[:, inside])
    if negative > 0.25 * positive or scene.began_earlier:
        return False
    sag_step = levels.sag[inside] - (levels.sag[before] if before >= 0 else 0)
    if scene.swing > _SWINGING:
        return bool(sag_step < 0.25 + 4 * scene.swing)
    if before < 0:
        return False
    currents = np.abs(frames.currents[:, [before, inside]]).max(axis=0)
    if levels.by_current[inside] >= 1:
        return bool(currents[1] - currents[0] < 0.4 * currents[1])
    return bool(sag_step < 0.6 * levels.sag[inside])
