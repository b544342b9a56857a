"""The host's clocks, and the fit of a device's sample clock to them."""

import sys
import time
from collections import deque
from itertools import pairwise

_BUCKET_S = 2.0
_BUCKETS = 150
_SHORTEST_FIT_S = 20.0
_LARGEST_DRIFT = 1e-3  # ten times a poor crystal's; more than this is not drift


def steady_s() -> float:
    """A clock that is never set, and that counts the time for which the host was suspended."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.monotonic()


class AttentiveClock:
    """Runs only while it is being read, so that our own stall is not blamed on the other end."""

    _LONGEST_STEP_S = 0.1

    def __init__(self) -> None:
        self._read_s = time.monotonic()
        self._elapsed_s = 0.0

    def __call__(self) -> float:
        now_s = time.monotonic()
        self._elapsed_s += min(now_s - self._read_s, self._LONGEST_STEP_S)
        self._read_s = now_s
        return self._elapsed_s


class ClockFit:
    """Maps a device's time, counted in samples, to the host's steady clock.

    A sample can arrive late but never early, so the fit is the line that lies under every arrival
    and closest to them all: an edge of their lower convex hull.
    """

    def __init__(self, device_s: float, arrival_s: float) -> None:
        self.error_ppm: float | None = None
        """How fast the device's clock runs, once that is known."""
        self._offset_s = arrival_s - device_s
        self._drift = 0.0
        self._earliest = deque([(device_s, self._offset_s)], maxlen=_BUCKETS)

    def observe(self, device_s: float, arrival_s: float) -> None:
        lag_s = arrival_s - device_s
        last_s, last_lag_s = self._earliest[-1]
        if device_s // _BUCKET_S > last_s // _BUCKET_S:
            self._refit()
            self._earliest.append((device_s, lag_s))
        elif device_s > last_s and lag_s < last_lag_s:
            self._earliest[-1] = (device_s, lag_s)
        self._offset_s = min(self._offset_s, lag_s - self._drift * device_s)

    def host_s(self, device_s: float) -> float:
        return self._offset_s + (1 + self._drift) * device_s

    def device_s(self, host_s: float) -> float:
        return (host_s - self._offset_s) / (1 + self._drift)

    def _refit(self) -> None:
        points = list(self._earliest)
        if points[-1][0] - points[0][0] < _SHORTEST_FIT_S:
            return
        middle_s = (points[0][0] + points[-1][0]) / 2
        edge = next(edge for edge in pairwise(_lower_hull(points)) if edge[1][0] >= middle_s)
        if abs(drift := _slope(*edge)) <= _LARGEST_DRIFT:
            self._drift = drift
            self.error_ppm = -1e6 * drift / (1 + drift)
        self._offset_s = min(lag_s - self._drift * device_s for device_s, lag_s in points)


def _slope(left: tuple[float, float], right: tuple[float, float]) -> float:
    return (right[1] - left[1]) / (right[0] - left[0])


def _lower_hull(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    hull: list[tuple[float, float]] = []
    for point in points:
        while len(hull) > 1 and _slope(hull[-2], hull[-1]) >= _slope(hull[-1], point):
            hull.pop()
        hull.append(point)
    return hull
