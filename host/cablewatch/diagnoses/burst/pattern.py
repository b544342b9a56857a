"""The phase-resolved pattern of one sensor's bursts, and whether they are locked to the mains."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.burst import LABELS

KEPT = 1024
PHASE_BINS, LEVEL_BINS = 36, 16
_KEPT_S = 7 * 86400.0
_CLOCK_S = 2.0  # in which a mains that is 0.05 Hz off moves by 36°
_VOTE_S = 0.004  # restrikes within this time are one event, not a repetition
_CHANCE = 1e-5
_LEAST_STRENGTH = 0.35  # evenly over the rising 120° of each half cycle gives 0.41
_LEAST_SHARE = 0.25
_NEAR_DEG = 20.0


@dataclass(frozen=True, slots=True)
class Lock:
    locked: bool = False
    strength: float = 0.0
    axis_deg: float | None = None
    """From 0 to 180: insulation breaks down in both half cycles."""
    line_hz: float = 50.0


@dataclass(frozen=True, slots=True, eq=False)
class _Columns:
    times_s: Floats
    phases_deg: Floats
    peaks: Floats
    incipient: NDArray[np.bool_]


def _lock(bursts: _Columns, line_hz: float) -> Lock:
    """Rayleigh's test on doubled angles, with Zar's approximation to its chance."""
    turns = np.exp(2j * np.radians(bursts.phases_deg))
    times_s = bursts.times_s[bursts.incipient]
    votes = turns[bursts.incipient][np.diff(times_s, prepend=-math.inf) >= _VOTE_S]
    if not (n := len(votes)):
        return Lock(line_hz=line_hz)
    total = votes.sum()
    strength = abs(total) / n
    chance = math.exp(math.sqrt(1 + 4 * n + 4 * n * n * max(1 - strength**2, 0)) - 1 - 2 * n)
    # A rectifier's pulses are locked too, and a few in a thousand will be misjudged.
    near = np.abs(np.angle(turns * total.conjugate(), deg=True)) <= 2 * _NEAR_DEG
    own = bursts.incipient[near].sum() >= _LEAST_SHARE * near.sum()
    locked = bool(chance < _CHANCE and strength >= _LEAST_STRENGTH and own)
    return Lock(locked, float(strength), float(np.angle(total, deg=True) / 2 % 180), line_hz)


class Pattern:
    """Without the device's word on the phase, recent bursts are placed by their times."""

    def __init__(self, line_hz: float | None) -> None:
        self._line_hz = (line_hz,) if line_hz else (50.0, 60.0)
        self._table = np.full((KEPT, 4), math.nan)

    def add(self, time_s: float, phase_deg: float | None, peak: float, incipient: bool) -> None:
        self._table[:-1] = self._table[1:]
        self._table[-1] = time_s, math.nan if phase_deg is None else phase_deg, peak, incipient

    @property
    def _by_clock(self) -> bool:
        return bool(np.isnan(self._table[-1, 1]))

    def _columns(self, line_hz: float) -> _Columns:
        ages_s = self._table[-1, 0] - self._table[:, 0]
        recent = np.abs(ages_s) <= _KEPT_S
        if self._by_clock:
            table = self._table[recent & (ages_s <= _CLOCK_S)]
            phases_deg = 360 * line_hz * table[:, 0]
        else:
            table = self._table[recent & ~np.isnan(self._table[:, 1])]
            phases_deg = table[:, 1]
        return _Columns(table[:, 0], phases_deg % 360, table[:, 2], table[:, 3] > 0)

    def lock(self) -> Lock:
        tried = self._line_hz if self._by_clock else self._line_hz[:1]
        return max((_lock(self._columns(hz), hz) for hz in tried), key=lambda lock: lock.strength)

    def evidence(self) -> dict[str, Any] | None:
        """Counts by phase and peak, without the empty cells."""
        lock = self.lock()
        bursts = self._columns(lock.line_hz)
        if len(bursts.peaks) < 2:
            return None
        full_scale = float(bursts.peaks.max()) or 1.0
        columns = np.minimum(bursts.phases_deg / 360 * PHASE_BINS, PHASE_BINS - 1)
        rows = np.minimum(bursts.peaks / full_scale * LEVEL_BINS, LEVEL_BINS - 1)
        cells = np.column_stack([columns, rows]).astype(int)
        counts = [
            np.column_stack(np.unique(cells[among], axis=0, return_counts=True)).tolist()
            for among in (bursts.incipient, ~bursts.incipient)
        ]
        return {
            "reference": "clock" if self._by_clock else "mains",
            "bursts": len(cells),
            "span_s": round(float(np.ptp(bursts.times_s)), 3),
            "locked": lock.locked,
            "strength": round(lock.strength, 2),
            "axis_deg": None if lock.axis_deg is None else round(lock.axis_deg, 1),
            "phase_bins": PHASE_BINS,
            "level_bins": LEVEL_BINS,
            "full_scale": float(f"{full_scale:.4g}"),
            **dict(zip(LABELS, counts, strict=True)),
        }
