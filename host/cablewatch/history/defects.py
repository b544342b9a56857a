"""Groups the events of one place that look alike, as those from one weak spot do.

The path from the bus to the fault sets how large the added current is and how it rings, so events
are compared by the size and the spectrum of their first half cycle. A spectrum does not care about
polarity, about a few samples' doubt in the onset, or about how long the arc went on afterwards.
"""

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.history.database import Db, inserted
from cablewatch.history.traces import Trace

_BANDS = 32
_LEAST_LIKENESS = 0.95
_LARGEST_RATIO = 1.5
_CANDIDATES = 32


def defect_for(db: Db, place: int, bay: str, trace: Trace, unix_s: float) -> int | None:
    """The defect that an event belongs to, which is a new one if it is like none."""
    if not (signature := _signature(trace, bay)):
        return None
    size, shape = signature
    near = db.execute(
        "SELECT id, size, shape FROM defects WHERE place = ? ORDER BY last_unix_s DESC LIMIT ?",
        [place, _CANDIDATES],
    )
    likeness = {
        row["id"]: float(np.frombuffer(row["shape"], "<f4") @ shape)
        for row in near
        if 1 / _LARGEST_RATIO < size / row["size"] < _LARGEST_RATIO
    }
    if likeness and likeness[best := max(likeness, key=likeness.__getitem__)] >= _LEAST_LIKENESS:
        return int(best)
    stored = shape.astype("<f4").tobytes()
    return inserted(db, "defects", place=place, size=size, shape=stored, last_unix_s=unix_s)


def _signature(trace: Trace, bay: str) -> tuple[float, Floats] | None:
    header = trace.header
    if header.kind != "burst" and not header.period:
        return None
    added = trace.disturbance(bay)[1]
    if header.period:
        added = added[header.onset - 2 : header.onset + round(header.period / 2)]
        fading = np.cos(np.linspace(0, np.pi / 2, len(added)))  # a second pulse may begin in it
        spectrum = np.abs(np.fft.rfft(added * fading, round(header.period)))[:_BANDS]
    else:
        power = np.abs(np.fft.rfft(added)) ** 2
        spectrum = np.sqrt([band.sum() for band in np.array_split(power, _BANDS)])
    if not (norm := float(np.linalg.norm(spectrum))) > 0:
        return None
    return float(np.abs(added).max()), np.pad(spectrum / norm, (0, _BANDS - len(spectrum)))
