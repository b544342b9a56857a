"""A finding's waveform as the history keeps it: whole in itself, whichever diagnosis cut it."""

from dataclasses import dataclass

import msgspec
import numpy as np

from cablewatch.core.findings import Window
from cablewatch.core.signals import Channel, Floats, Quantity, StreamKind
from cablewatch.history.database import Db, inserted
from cablewatch.power.frequency import measure_hz
from cablewatch.power.units import parse_unit

_UNITS: dict[Quantity, str] = {"current": "A", "voltage": "V"}


@dataclass(frozen=True, slots=True)
class Header:
    kind: StreamKind
    rate_hz: float
    channels: tuple[Channel, ...]
    onset: int
    unix_s: float | None
    """The clock time of the onset."""
    period: float | None
    """The mains period in samples, where there is a steady cycle before the onset."""


@dataclass(frozen=True, slots=True, eq=False)
class Trace:
    header: Header
    values: Floats

    def rows(self, unit: str) -> list[int]:
        return [k for k, channel in enumerate(self.header.channels) if channel.unit == unit]

    def disturbance(self, bay: str) -> tuple[int, Floats]:
        """The row that the event changed most, and what it added. The bay's currents come first."""
        from cablewatch.onsets.event import repeat_cycle  # which loads numba

        values, onset, period = self.values, self.header.onset, self.header.period
        if period:
            added = values - repeat_cycle(values, max(onset - 1.125 * period - 2, 1.0), period)
        else:
            added = values - np.median(values, axis=1, keepdims=True)
        rows = self.rows("A") or list(range(len(values)))
        rows = [row for row in rows if self.header.channels[row].bay == bay] or rows
        phases = [row for row in rows if self.header.channels[row].phase != "N"] or rows
        row = phases[int(np.square(added[phases]).sum(axis=1).argmax())]
        return row, added[row]


def trace_of(window: Window | None) -> Trace | None:
    """A row of indicators is no waveform: its evidence holds the readings that decided it."""
    if window is None or not window.values.size or window.stream.tabular:
        return None
    stream = window.stream
    header = Header(
        stream.kind,
        float(stream.rate_hz),
        _channels(window),
        int(window.onset),
        None if window.unix_s is None else float(window.unix_s),
        _period(window) if stream.kind == "continuous" else None,
    )
    return Trace(header, window.values)


def _period(window: Window) -> float | None:
    if not (period := float(getattr(window, "period", 0))):
        line_hz = measure_hz(window.values[:, : window.onset], window.stream.rate_hz)
        period = float(window.stream.rate_hz / line_hz) if line_hz else 0.0
    return period if 4 <= period < window.onset - 2 else None


def _channels(window: Window) -> tuple[Channel, ...]:
    """In primary amperes and volts, each with its role, so that an export maps itself again."""
    known = {channel.name: _as_declared(channel) for channel in window.stream.channels}
    bus = getattr(window, "bus", None)
    for bay in (getattr(window, "layout", None), *getattr(bus, "feeders", ()), bus):
        for quantity, unit in _UNITS.items():
            phases = getattr(bay, f"{quantity}s", ()) or (None,) * 3
            signals = (*phases, getattr(bay, f"residual_{quantity}", None))
            for signal, phase in zip(signals, "ABCN", strict=True):
                if bay and signal:
                    known[signal.name] = Channel(signal.name, unit, quantity, phase, bay.name)
    return tuple(known.get(name, Channel(name)) for name in window.names)


def _as_declared(channel: Channel) -> Channel:
    quantity = channel.quantity or parse_unit(channel.unit)[0] or "other"
    return Channel(channel.name, _UNITS.get(quantity, channel.unit), quantity, channel.phase)


def save(db: Db, trace: Trace, event: int) -> int:
    """Diagnoses that were handed the same window share one copy."""
    header, samples = msgspec.json.encode(trace.header), trace.values.astype("<f4").tobytes()
    same = db.execute(
        "SELECT waveform FROM findings JOIN waveforms ON waveforms.id = waveform "
        "WHERE event = ? AND header = ? AND samples = ?",
        [event, header, samples],
    ).fetchone()
    return int(same[0]) if same else inserted(db, "waveforms", header=header, samples=samples)


def load(db: Db, waveform: int | None) -> Trace | None:
    row = db.execute("SELECT header, samples FROM waveforms WHERE id = ?", [waveform]).fetchone()
    if row is None:
        return None
    header = msgspec.json.decode(row["header"], type=Header)
    values = np.frombuffer(row["samples"], "<f4").reshape(len(header.channels), -1)
    return Trace(header, values.astype(np.float64))
