"""Writing COMTRADE, revisions 1999 and 2013."""

import math
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise
from typing import IO

import msgspec
import numpy as np
from numpy.typing import NDArray

from cablewatch.core.errors import OutputError
from cablewatch.core.signals import Block, Channel, Floats
from cablewatch.formats.comtrade.config import Segment, row_type
from cablewatch.formats.comtrade.data import MISSING, NO_STAMP
from cablewatch.formats.selection import Selection

_FULL_SCALE = {"ASCII": 99998, "BINARY": 2**15 - 1, "BINARY32": 2**31 - 1}
_HEADROOM = 0.98
"""Keeps a rescaled peak off the declared limit, where it would pass for clipping."""
_MAX_RATES = 999


@dataclass(frozen=True, slots=True)
class Plan:
    """Everything that the configuration must say before the data is written."""

    selection: Selection
    revision: int
    data_format: str
    channels: tuple[Channel, ...]
    """With the scale and offset of the numbers to be written."""
    rounded: bool
    """Whether any channel had to be fitted to the format's whole numbers."""
    segments: tuple[Segment, ...]
    start_s: float
    end_s: float
    start_unix_s: float
    tick_us: float
    line_hz: float


def plan(selection: Selection, revision: int, *, as_text: bool) -> Plan:
    data_format = "ASCII" if as_text else "BINARY"
    channels, rounded = _scaled(selection, _FULL_SCALE[data_format])
    if rounded and revision == 2013 and not as_text:
        data_format = "BINARY32"
        channels, rounded = _scaled(selection, _FULL_SCALE[data_format])
    extents = selection.extents.values()
    spans = sorted((*span, e.stream.rate_hz) for e in extents for span in e.times_s())
    start_s, end_s = spans[0][0], spans[-1][1]
    earliest = min(extents, key=lambda extent: extent.times_s()[0])
    return Plan(
        selection,
        revision,
        data_format,
        channels,
        rounded,
        _segments(spans),
        start_s,
        end_s,
        start_s if earliest.unix_s is None else earliest.unix_s,
        _tick_us(end_s - start_s, max(span[2] for span in spans), timed=len(spans) > 1),
        earliest.stream.line_hz or 0.0,
    )


def _scaled(selection: Selection, full_scale: int) -> tuple[tuple[Channel, ...], bool]:
    """Keep each channel's own counts where they fit, and otherwise spread its range over them."""
    count = len(selection.channels)
    peaks, exact = np.zeros(count), np.ones(count, bool)
    for extent in selection.extents.values():
        ranges = zip(extent.stream.channels, extent.lows, extent.highs, strict=True)
        for place, (c, low, high) in zip(selection.places(extent.stream), ranges, strict=True):
            peaks[place] = max(peaks[place], *(abs(n * c.scale + c.offset) for n in (low, high)))
            ours = selection.channels[place]
            exact[place] &= (
                extent.whole_numbers
                and max(-low, high) <= full_scale
                and (c.scale, c.offset) == (ours.scale, ours.offset)
                and c.scale != 0
            )
    channels = tuple(
        c
        if kept
        else replace(c, scale=float(f"{peak / _HEADROOM / full_scale:.6g}") or 1, offset=0)
        for c, kept, peak in zip(selection.channels, exact, peaks, strict=True)
    )
    return channels, bool(peaks[~exact].any())


def _segments(spans: list[tuple[float, float, float]]) -> tuple[Segment, ...]:
    """With holes there is no rate to declare: other programs would join the stretches."""
    ends = np.cumsum([round((end_s - start_s) * rate_hz) for start_s, end_s, rate_hz in spans])
    joined = all(abs(b[0] - a[1]) < 0.25 / max(a[2], b[2]) for a, b in pairwise(spans))
    if not joined or len(spans) > _MAX_RATES:
        return (Segment(0.0, int(ends[-1])),)
    return tuple(Segment(span[2], int(end)) for span, end in zip(spans, ends, strict=True))


def _tick_us(duration_s: float, rate_hz: float, *, timed: bool) -> float:
    """A microsecond, unless that is too coarse for the rate or too fine for 32 bits."""
    fine_enough = min(0, math.floor(math.log10(1e6 / rate_hz / 50)))
    tick_us = 10.0 ** max(fine_enough, math.ceil(math.log10(duration_s * 1e6 / (NO_STAMP - 1))))
    if duration_s * rate_hz > NO_STAMP - 1 or (timed and tick_us > 0.2e6 / rate_hz):
        raise OutputError(
            f"COMTRADE cannot time {duration_s:.0f} s at {rate_hz:g} samples a second; "
            "choose a shorter range with --start and --end"
        )
    return tick_us


def config_text(plan: Plan) -> str:
    about = plan.selection.about
    trigger_s = about.trigger_s
    if trigger_s is None or not plan.start_s <= trigger_s <= plan.end_s:
        trigger_s = plan.start_s
    analog_count, status_count = len(plan.channels), len(about.status)
    lines = [
        f"{_field(about.station)},{_field(about.device) or 'cablewatch'},{plan.revision}",
        f"{analog_count + status_count},{analog_count}A,{status_count}D",
        *(_analog_line(n, c, plan.data_format) for n, c in enumerate(plan.channels, 1)),
        *(f"{n},{_field(status.name)},,,0" for n, status in enumerate(about.status, 1)),
        f"{plan.line_hz:g}",
        str(len(plan.segments) if plan.segments[0].rate_hz else 0),
        *(f"{segment.rate_hz:.15g},{segment.end}" for segment in plan.segments),
        _stamp(plan.start_unix_s),
        _stamp(plan.start_unix_s + trigger_s - plan.start_s),
        plan.data_format,
        f"{plan.tick_us:g}",
        # Times in UTC; clock quality unknown (F); no knowledge of leap seconds (3).
        *(["0,0", "F,3"] if plan.revision == 2013 else []),
    ]
    return "\r\n".join(lines) + "\r\n"


def single_file_head(plan: Plan) -> str:
    """What precedes the data in a `.cff` file."""
    data = f"DAT {plan.data_format}"
    if plan.data_format != "ASCII":
        row = row_type(plan.data_format, len(plan.channels), len(plan.selection.about.status))
        data += f": {row.itemsize * plan.segments[-1].end}"
    sections = {"CFG": config_text(plan), "INF": "", "HDR": "", data: ""}
    return "".join(f"--- file type: {name} ---\r\n{text}" for name, text in sections.items())


def _analog_line(number: int, c: Channel, data_format: str) -> str:
    full_scale = _FULL_SCALE[data_format]
    limits = [(limit - c.offset) / c.scale for limit in c.clip_limits or (-math.inf, math.inf)]
    low, high = np.clip(sorted(limits), -full_scale, full_scale).round().astype(np.int64)
    names = ",".join(_field(text or "") for text in (c.name, c.phase, c.bay, c.unit))
    side = "P" if c.primary_ratio == 1 else "S"
    scaling = f"{float(c.scale)!r},{float(c.offset)!r}"
    return f"{number},{names},{scaling},0,{low},{high},{c.primary_ratio:.15g},1,{side}"


def _field(text: str) -> str:
    return " ".join(text.replace(",", " ").replace("\x1a", " ").split())


def _stamp(unix_s: float) -> str:
    return (datetime(1970, 1, 1) + timedelta(seconds=unix_s)).strftime("%d/%m/%Y,%H:%M:%S.%f")


def write_data(plan: Plan, file: IO[bytes]) -> None:
    status = [(s.initial, np.array(s.changes_s)) for s in plan.selection.about.status]
    written = 0
    for block in plan.selection.blocks():
        times_s = block.stream.start_s + np.arange(block.first, block.end) / block.stream.rate_hz
        numbers = written + 1 + np.arange(len(times_s))
        stamps = np.rint((times_s - plan.start_s) * 1e6 / plan.tick_us).astype(np.int64)
        states = _states(status, times_s + 0.5 / block.stream.rate_hz)
        counts = _counts(plan, block)
        if plan.data_format == "ASCII":
            table = np.vstack([numbers, stamps, counts, states]).T.tolist()
            file.write(msgspec.json.encode(table)[2:-2].replace(b"],[", b"\r\n") + b"\r\n")
        else:
            rows = np.zeros(len(times_s), row_type(plan.data_format, len(counts), len(states)))
            rows["number"], rows["stamp"], rows["analog"] = numbers, stamps, counts.T
            packed = np.packbits(states, axis=0, bitorder="little")
            rows["status"][:, : len(packed)] = packed.T
            file.write(rows.tobytes())
        written += len(times_s)


def _counts(plan: Plan, block: Block) -> NDArray[np.int32]:
    values = plan.selection.widened(block.stream, block.values())
    values -= [[channel.offset] for channel in plan.channels]
    values /= [[channel.scale] for channel in plan.channels]
    values[np.isnan(values)] = MISSING[plan.data_format][0]
    return np.rint(values, out=values).astype(np.int32)


def _states(status: list[tuple[bool, Floats]], times_s: Floats) -> NDArray[np.uint8]:
    states = np.empty((len(status), len(times_s)), np.uint8)
    for row, (initial, changes_s) in zip(states, status, strict=True):
        row[:] = (initial + np.searchsorted(changes_s, times_s)) & 1 if len(changes_s) else initial
    return states
