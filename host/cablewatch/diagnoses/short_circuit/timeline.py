"""Finds the short circuits in a window: when each began and ended, and its stages."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.core.site import Earthing
from cablewatch.diagnoses.short_circuit import pattern
from cablewatch.diagnoses.short_circuit.frames import (
    PER_CYCLE,
    SPAN_CYCLES,
    Frames,
    make_frames,
)
from cablewatch.diagnoses.short_circuit.levels import Levels, make_levels
from cablewatch.diagnoses.short_circuit.scene import CURRENTS, VOLTAGES, Scene
from cablewatch.diagnoses.short_circuit.spans import (
    SPAN,
    is_harmless,
    like_open_pole,
    run_length,
    spans,
)

_RECOVERED = 0.1
_BRIEF_LEVEL = 2.0  # switching makes transients that pass a threshold for under a cycle
_STAGE_FRAMES = 3


@dataclass(frozen=True, slots=True, eq=False)
class Fault:
    """Times are in the scene's samples."""

    start: float
    end: float
    ongoing: bool
    stopped: bool
    """Whether it ended at once, as a fault does when it is cleared, and did not fade."""
    by_current: bool
    """Whether this bay carried fault-level current, or only saw its voltages collapse."""
    like_open_pole: bool
    level: float
    """Over the threshold of a short circuit."""
    stage_starts: tuple[float, ...]
    frames: Frames
    """Those inside it, or if it is too brief for that, the one that holds most of it."""


def find_faults(scene: Scene, horizon: float, earthing: Earthing | None) -> list[Fault]:
    """Those that begin before the sample `horizon`; later ones have windows of their own."""
    frames = make_frames(scene, scene.onset - 0.75 * scene.period, np.inf)
    levels = make_levels(scene, frames, earthing)
    faults: list[Fault] = []
    largest_a = 0.0
    for span in spans(levels, int(np.searchsorted(frames.starts, horizon))):
        by_current, size_a = levels.by_current[span].max() >= 1, levels.current_a[span].max()
        # What follows a fault is recovery and inrush, unless it is of the fault's own size.
        if faults and not (by_current and size_a > largest_a / 2):
            continue
        if is_harmless(scene, frames, levels, span):
            continue
        if fault := _timed(scene, frames, levels, span):
            faults.append(fault)
            largest_a = max(largest_a, size_a)
    return faults


def _timed(scene: Scene, frames: Frames, levels: Levels, span: slice) -> Fault | None:
    """None if the change was no step, a mere spike, or no mains current."""
    by_current = bool(levels.by_current[span].max() >= 1)
    start = 0.0
    if not scene.began_earlier:
        in_currents = levels.by_current[span][:SPAN].max() >= 1 or not scene.has_voltages
        rows = CURRENTS if in_currents else VOLTAGES
        start, abruptness = _step(scene, rows, frames.starts[span.start])
        if abruptness < 0.5:
            return None
    size = (levels.current_a if by_current else levels.sag)[span]
    ongoing = bool(span.stop == len(frames) and size[-1] > 0.6 * size[-SPAN:].max())
    end = scene.values.shape[1] - 1.0
    if not ongoing:
        half = span.start + np.flatnonzero(size >= size[-SPAN - 1 :].max() / 2)[-1]
        rough = frames.starts[half] + (SPAN_CYCLES + 1 / PER_CYCLE) / 2 * scene.period
        end = max(_last_trace(scene, CURRENTS if by_current else VOLTAGES, rough), start + 1)
    margin, strongest = scene.period / 16, span.start + int(size.argmax())
    inside = frames[strongest : strongest + 1]
    if end - start >= (SPAN_CYCLES + 0.15) * scene.period:
        inside = make_frames(scene, start + margin, end - margin)
    level = float(max(levels.by_current[span].max(), levels.by_voltage[span].max()))
    spike = not ongoing and end - start < scene.period and level < _BRIEF_LEVEL
    if spike or (by_current and not _is_mains(scene, inside)):
        return None
    later = list(_later_stages(scene, inside))
    if later and later[-1][1] == "ABC" and not by_current and levels.sag[-1] > _RECOVERED:
        end, ongoing = later.pop()[0], False  # no new stage: a breaker upstream took the supply
    left_a = np.abs(frames.currents[:, span.stop : span.stop + SPAN]).max(axis=0) - scene.load_a
    stopped = left_a.size > 0 and size[-SPAN - 1 :].max() > 0.6 * size.max() > 2 * left_a.min()
    return Fault(
        start=start,
        end=float(end),
        ongoing=ongoing,
        stopped=bool(stopped),
        by_current=by_current,
        like_open_pole=not by_current and like_open_pole(frames, levels, span),
        level=level,
        stage_starts=(start, *(position for position, _ in later)),
        frames=inside,
    )


def _is_mains(scene: Scene, frames: Frames) -> bool:
    """Even a fully offset current is over half fundamental. A slow ramp leaks into a phasor too."""
    first = round(frames.starts[0])
    currents = scene.values[CURRENTS, first : first + round(SPAN_CYCLES * scene.period)]
    rms_a = np.sqrt(np.square(currents).mean(axis=1).max())
    return bool(np.abs(frames.currents[:, 0]).max() > 0.35 * rms_a)


def _changes(scene: Scene, rows: slice, first: int, stop: int) -> Floats:
    """The most that the event added to a phase. A moving neutral is no part of a dip."""
    added = scene.values[rows, first:stop] - scene.steady[rows, first:stop]
    return np.asarray(added - added.mean(axis=0) if rows == VOLTAGES else added)


def _step(scene: Scene, rows: slice, frame_start: float) -> tuple[float, float]:
    """Where a change within a frame begins, and its share of all that the event has added."""
    length = round(scene.period)
    first = max(round(frame_start - 0.25 * length), 0)
    stop = min(first + round(1.9 * length), scene.values.shape[1])
    added = _changes(scene, rows, first, stop)
    earlier = _changes(scene, rows, max(first - length, 0), first)
    if earlier.shape[1] == length:
        new = np.abs(added - np.tile(earlier, 2)[:, : stop - first]).max(axis=0)
    else:
        new = np.abs(added).max(axis=0)
    noise = new[: max(length // 4, 1)]
    at = int(np.argmax(new >= min(max(3 * noise.max(), 0.06 * new.max()), 0.25 * new.max())))
    quiet = max(0.02 * new.max(), 2 * noise.mean())
    # Back to where the swing left the noise: a current that starts with its offset rises slowly.
    lead = new[max(at - length // 3, 0) : at]
    at -= run_length(lead[::-1] > quiet)
    within_a_cycle = slice(at, at + length)
    share = new[within_a_cycle].max() / max(np.abs(added[:, within_a_cycle]).max(), 1e-30)
    return float(first + at), float(share)


def _last_trace(scene: Scene, rows: slice, rough: float) -> float:
    """The last sample near `rough` that differs much from the cycle after it."""
    length = round(scene.period)
    first, stop = max(round(rough - length), 0), round(rough + 0.5 * length)
    if stop + length > scene.values.shape[1]:
        return min(rough, scene.values.shape[1] - 1.0)
    change = scene.values[rows, first:stop] - scene.values[rows, first + length : stop + length]
    sizes = np.abs(change - change.mean(axis=0) * (rows == VOLTAGES)).max(axis=0)
    last = first + int(np.flatnonzero(sizes >= 0.15 * sizes.max())[-1]) + 1
    return rough if last == stop else float(last)


def _later_stages(scene: Scene, frames: Frames) -> Iterator[tuple[float, str]]:
    """Where the fault takes in another phase, or earth. Poles that clear in turn are no stage."""
    if len(frames) <= _STAGE_FRAMES:
        return
    types = pattern.best_types(pattern.misfits(scene, frames))
    current, since, k = types[0], 0, 0
    for kind, run in itertools.groupby(types):
        count = len(list(run))
        grows = set(current.replace("G", "" if kind == "ABC" else "G")) < set(kind)
        if grows and count >= _STAGE_FRAMES:
            old, new = max(k - SPAN, since), k + _STAGE_FRAMES - 1
            if rows := _stepped_up(frames, old, new):
                yield _step(scene, rows, frames.starts[max(k - 1, 0)])[0], kind
                current, since = kind, k
        k += count


def _stepped_up(frames: Frames, old: int, new: int) -> slice | None:
    """The rows that grew by a step between two frames, if any did."""
    steps = []
    for added in (frames.added_currents, frames.added_voltages):
        before, after = added[:, old], added[:, new]
        grew = np.linalg.norm(after) > np.linalg.norm(before)
        steps.append(grew * np.abs(after - before).max() / max(np.abs(after).max(), 1e-30))
    if frames.added_voltages.any() and np.abs(frames.added_voltages[:, new]).max() > 0.1:
        return VOLTAGES if steps[1] > 0.15 else None
    return CURRENTS if steps[0] > 0.25 else None
