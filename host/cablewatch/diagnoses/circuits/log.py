"""The points of one survey so far. It outlives gaps, restarts and channels that come and go."""

from dataclasses import dataclass

import numpy as np

from cablewatch.core.signals import Block, Floats
from cablewatch.diagnoses.circuits.columns import Angle, Column
from cablewatch.diagnoses.circuits.traces import Traces

HORIZON_S = 1800.0
HORIZON_POINTS = 9000
"""The answer rests on the last half hour or on this many points, whichever is more."""
ASSUMED_STEP_S = 1.0
_MOST_POINTS = 120 * int(HORIZON_S)  # anything faster is a waveform
_PRESENT = 0.7  # the share of the points that a channel, or the angles, must have
_NEARLY_ALL = 0.85
_MAINS_SHARE = 0.2  # an input with less than this at the mains frequency holds only noise
_IMPOSSIBLE_A = 1e9  # loggers write a huge number for a value that they lack


@dataclass(frozen=True, slots=True, eq=False)
class Excerpt:
    traces: Traces
    """The points at which every channel has a value."""
    start_s: float
    end_s: float
    patchy: tuple[str, ...]
    """The channels left out for having too few values."""
    notes: tuple[str, ...]


class Log:
    def __init__(self) -> None:
        self.names: dict[str, int] = {}
        self.end_s = 0.0
        self._points = np.empty((2, 0, 0))
        """Magnitudes, then angles, each (channels, room for points), with NaN where unknown."""
        self._times_s = np.empty(0)
        self._count = 0
        self._step_s: float | None = None
        self._untimed = self._clipped = False

    def add(self, block: Block, values: Floats, columns: tuple[Column, ...]) -> None:
        rows = [self.names.setdefault(column.name, len(self.names)) for column in columns]
        times_s = block.row_times_s()
        if np.isnan(times_s).all():
            self._untimed, times_s = (
                True,
                np.arange(block.first, block.end, dtype=float) * ASSUMED_STEP_S,
            )
        self._step_s = None if block.stream.tabular else 1 / block.stream.rate_hz
        self._clipped |= block.over_range
        self._make_room(len(times_s))
        new = slice(self._count, self._count + len(times_s))
        self._points[:, rows, new] = polar(block, values, columns)
        self._times_s[new] = times_s
        self._count = new.stop
        self.end_s = float(np.fmax.reduce(times_s)) + (self._step_s or 0)

    def excerpt(self) -> Excerpt:
        recent = self._recent()
        (rms_a, angles), times_s = self._points[:, :, recent], self._times_s[recent]
        known = np.isfinite(rms_a)
        angled = np.isfinite(angles).any(axis=1)
        if angled.mean() > _NEARLY_ALL:  # the rest are more likely row numbers than currents
            known[~angled] = False
        full = known.sum(axis=1) >= _PRESENT * np.median(known.sum(axis=1))
        whole = known[full].all(axis=0)
        with_angles = whole & np.isfinite(angles[full]).all(axis=0)
        has_angles = with_angles.sum() > _PRESENT * whole.sum()
        cells = np.ix_(full, with_angles if has_angles else whole)
        names = np.array(list(self.names), object)
        step_s = self._step_s or usual_step_s(times_s)
        traces = Traces(
            tuple(names[full]), rms_a[cells], angles[cells] if has_angles else None, step_s
        )
        notes = {
            "The rows have no times, so they are taken to be a second apart.": self._untimed,
            "Some channels lack angles, so none are used.": not has_angles
            and np.isfinite(angles).any(),
            "An input was over range at times.": self._clipped,
        }
        said = tuple(note for note, applies in notes.items() if applies)
        start_s = float(np.fmin.reduce(times_s))
        return Excerpt(traces, start_s, self.end_s, tuple(names[~full]), said)

    def _recent(self) -> slice:
        times_s = self._times_s[: self._count]
        lately = int(np.count_nonzero(times_s >= self.end_s - HORIZON_S))
        kept = min(max(lately, HORIZON_POINTS), _MOST_POINTS, self._count)
        return slice(self._count - kept, self._count)

    def _make_room(self, more: int) -> None:
        _, channels, room = self._points.shape
        if self._count + more <= room and channels == len(self.names):
            return
        recent = self._recent()
        self._count = recent.stop - recent.start
        points = np.full((2, len(self.names), 2 * self._count + more), np.nan)
        points[:, :channels, : self._count] = self._points[:, :, recent]
        self._points = points
        self._times_s = np.pad(self._times_s[recent], (0, self._count + more))


def zero_unix_s(block: Block) -> float | None:
    """The clock time at the start of the block's source."""
    if block.unix_s is None or block.stream.kind == "table":
        return block.unix_s
    return block.unix_s - block.stream.time_s(block.first)


def polar(block: Block, values: Floats, columns: tuple[Column, ...]) -> Floats:
    """The columns' magnitudes in amperes, then their angles in radians; NaN where unknown."""
    values = np.where(np.abs(values) < _IMPOSSIBLE_A, values, np.nan)
    rows = [column.row for column in columns]
    rms_a = np.abs(values[rows]) * [[column.amperes] for column in columns]
    if block.phasors is not None:
        rms_a[np.abs(block.phasors[rows]) < _MAINS_SHARE * block.samples[rows]] = 0
        return np.array([rms_a, np.angle(block.phasors[rows])])

    def radians(angle: Angle | None, otherwise: float) -> Floats:
        return values[angle.row] * angle.radians if angle else np.full(values.shape[1], otherwise)

    return np.array([rms_a, [radians(c.angle, np.nan) - radians(c.reference, 0) for c in columns]])


def usual_step_s(times_s: Floats) -> float:
    """The mean step, without pauses. It is right also for clock times that are rounded."""
    steps = np.diff(np.sort(times_s[np.isfinite(times_s)]))
    if not steps.any():
        return ASSUMED_STEP_S
    return float(steps[steps < 3 * np.median(steps[steps > 0])].mean())
