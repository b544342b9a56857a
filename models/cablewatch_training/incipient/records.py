"""Labelled records, and their way through the same trigger and features as a live signal."""

from dataclasses import dataclass

from cablewatch.core.findings import SIGNAL_ENDS
from cablewatch.core.signals import Block, Channel, Floats, Stream
from cablewatch.core.site import Site
from cablewatch.onsets.watcher import BayWatcher, EventWindow
from cablewatch.power.bays import Bay, Signal

_NAMES = ("Ia", "Ib", "Ic", "Va", "Vb", "Vc")


@dataclass(frozen=True, slots=True, eq=False)
class Record:
    values: Floats
    """Ia, Ib and Ic, then Va, Vb and Vc if it has them."""
    rate_hz: float
    label: str
    group: str
    """Records of one event share a group, and are never split between training and testing."""
    to_earth: bool = True


def first_window(record: Record) -> EventWindow | None:
    """The window of the record's first event, or None if the trigger does not fire."""
    names = _NAMES[: len(record.values)]
    signals = tuple(Signal(name, ((k, 1.0),)) for k, name in enumerate(names))
    stream = Stream(0, "continuous", record.rate_hz, tuple(map(Channel, names)))
    watcher = BayWatcher("", stream, Bay("", signals[:3], signals[3:], record.to_earth), Site())
    windows = watcher.feed(Block(stream, 0, record.values), record.values)
    windows += watcher.interrupt(SIGNAL_ENDS)
    return next((w for w in windows if isinstance(w, EventWindow) and not w.blind), None)
