"""Series over time, packed for static/charts.js, which draws and zooms them."""

import base64
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cablewatch.core.signals import Channel, Floats
from cablewatch.history.evidence import number
from cablewatch.history.levels import Minute
from cablewatch.history.traces import Trace
from cablewatch.monitor.meter import Reading

type Chart = dict[str, Any]
_FULL_SCALE, _MISSING = 32767, -32768
_MOST_POINTS = 20_000
_LIVE_S, _LIVE_POINTS = 0.08, 800
_MODES, _MOST_MODE_SAMPLES = 6, 4096
_TITLES = {"A": "Currents", "V": "Voltages", "kA": "Currents", "kV": "Voltages"}


def of_trace(trace: Trace) -> Chart:
    header = trace.header
    values, step = _thinned(trace.values, _MOST_POINTS)
    panels = _by_unit(header.channels, values)
    if header.period and step == 1:
        panels += _residuals(trace)
    return _timed(trace, panels, -header.onset, step)


def _residuals(trace: Trace) -> Iterator[Chart]:
    """An earth fault of a few amperes hides in the load, but not in the sum of the phases."""
    for unit, title, share in (
        ("A", "Residual current 3I₀", 1),
        ("V", "Neutral voltage U₀", 1 / 3),
    ):
        rows = trace.rows(unit)
        if [trace.header.channels[row].phase for row in rows] == ["A", "B", "C"]:
            total = share * trace.values[rows].sum(axis=0)
            if np.abs(total).max() > 1e-4 * np.abs(trace.values[rows]).max():  # not by definition 0
                series = [_series("", "phase-n", total)]
                yield {"title": title, "unit": unit, "series": series, "slim": True}


def of_modes(trace: Trace, bay: str) -> Chart | None:
    """CEEMDAN of what the event added, at its usual settings."""
    from cablewatch.dsp import ceemdan

    header = trace.header
    if header.kind != "burst" and not header.period:
        return None
    row, added = trace.disturbance(bay)
    first, step = 0, 1
    if header.period:
        first, step = header.onset - round(header.period), max(int(header.period // 64), 1)
    added = added[first : first + step * _MOST_MODE_SAMPLES]
    signal = added[: len(added) // step * step].reshape(-1, step).mean(axis=1)
    if len(signal) < 32 or not signal.std() > 0:
        return None
    channel = header.channels[row]
    names = [f"Added to {channel.name}", *(f"Mode {k + 1}" for k in range(_MODES))]
    panels = [
        {
            "title": f"{name}, peak {number(float(f'{np.abs(mode).max():.3g}'))} {channel.unit}",
            "series": [_series("", colour(channel, row), mode)],
            "slim": True,
        }
        for name, mode in zip(names, [signal, *ceemdan(signal, threads=1)], strict=False)
    ]
    return _timed(trace, panels, first - header.onset + (step - 1) / 2, step)


def of_reading(reading: Reading) -> Chart | None:
    """Four cycles from a rising zero crossing, so that a steady signal stands still."""
    if reading.values is None:
        return None
    count = round(_LIVE_S * reading.rate_hz)
    largest = reading.rms >= 0.5 * reading.rms.max()
    lead = reading.values[int(largest.argmax())][:-count]
    rising = np.flatnonzero((lead[:-1] < 0) & (lead[1:] >= 0))
    first = int(rising[-1]) if rising.size else len(lead)
    values, step = _thinned(reading.values[:, first : first + count], _LIVE_POINTS)
    panels = _by_unit(reading.stream.channels, values)
    return {"start": 0, "step": 1e3 * step / reading.rate_hz, "unit": "ms", "panels": panels}


def of_levels(minutes: Sequence[Minute], first_s: float, last_s: float, step: int) -> Chart:
    """Time that was not watched is left blank."""
    first = int(first_s / 60)
    rows: dict[Channel, Floats] = {}
    count = (int(last_s / 60) - first) // step + 1
    channels: dict[tuple[str, str], Channel] = {}
    for minute in minutes:
        for name, unit, value in minute.channels:
            if (name, unit) not in channels:
                channels[name, unit] = Channel(name, unit)
                rows[channels[name, unit]] = np.full(count, np.nan)
            rows[channels[name, unit]][(minute.number - first) // step] = value
    panels = _by_unit(tuple(rows), np.array([*rows.values()]))
    return {"start": 60 * first, "step": 60 * step, "unit": "clock", "panels": panels}


def colour(channel: Channel, row: int) -> str:
    """The name of one of the style sheet's colours."""
    named = channel.name[-1:].upper() if len(channel.name) == 2 else ""
    phase = "" if channel.name == channel.bay else channel.phase or named  # a feeder's only CT
    return f"phase-{phase.lower()}" if phase in ("A", "B", "C", "N") else f"series-{row % 8}"


def _timed(trace: Trace, panels: list[Chart], first: float, step: float) -> Chart:
    """With time counted from the onset."""
    rate_hz = trace.header.rate_hz
    span_s = trace.values.shape[1] / rate_hz
    unit, factor = ("s", 1.0) if span_s > 10 else ("ms", 1e3) if span_s > 2e-3 else ("µs", 1e6)
    times = {"start": factor * first / rate_hz, "step": factor * step / rate_hz}
    return {**times, "unit": unit, "onset": True, "panels": panels}


def _by_unit(channels: Sequence[Channel], values: Floats) -> list[Chart]:
    """A panel for each unit, and for each bay's currents where there are several.

    Feeders with one CT each share a panel, since the faulted one shows by its polarity.
    """
    panels: dict[tuple[str, str | None], Chart] = {}
    currents = Counter(channel.bay for channel in channels if channel.unit == "A")
    for row, channel in enumerate(channels):
        apart = channel.unit == "A" and len(currents) > 1 and currents[channel.bay] > 1
        unit, bay = channel.unit, channel.bay if apart else None
        title = ", ".join(filter(None, (_TITLES.get(unit, "Signals"), bay)))
        panel = panels.setdefault((unit, bay), {"title": title, "unit": unit, "series": []})
        own = colour(channel, row)
        taken = any(series["colour"] == own for series in panel["series"])
        panel["series"].append(
            _series(channel.name, f"series-{row % 8}" if taken else own, values[row])
        )
    return list(panels.values())


def _series(name: str, colour_name: str, values: Floats) -> Chart:
    known = np.isfinite(values)
    scale = float(np.abs(values[known]).max(initial=0)) / _FULL_SCALE or 1.0
    counts = np.where(known, np.rint(values / scale), _MISSING).astype("<i2")
    data = base64.b64encode(counts.tobytes()).decode()
    return {"name": name, "colour": colour_name, "scale": scale, "data": data}


def _thinned(values: Floats, most: int) -> tuple[Floats, int]:
    """Of each run of samples the one farthest from zero, so that no peak is lost."""
    step = -(-values.shape[1] // most)
    if step <= 1:
        return values, 1
    runs = values[:, : values.shape[1] // step * step].reshape(len(values), -1, step)
    return np.take_along_axis(runs, np.abs(runs).argmax(axis=2)[..., None], 2)[..., 0], step
