"""Between a flow of items and a `Recording` in memory."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from cablewatch.core.recording import Recording, Table, Trend, Waveform
from cablewatch.core.signals import Block, Channel, Gap, Item, Notice, Stream
from cablewatch.formats.parts import BLOCK_SAMPLES, About, Part


def collect(source: str, parts: Iterable[Part]) -> Recording:
    runs: list[list[Block]] = []
    latest: dict[int, list[Block]] = {}
    gaps, notes, rows, about = [], [], [], About("")
    for part in parts:
        if isinstance(part, Block) and part.stream.tabular:
            rows.append(part)
        elif isinstance(part, Block):
            run = latest.get(part.stream.id)
            if run and run[-1].end == part.first and part.stream.kind != "burst":
                run.append(part)
            else:
                latest[part.stream.id] = [part]
                runs.append(latest[part.stream.id])
        elif isinstance(part, Gap):
            gaps.append(replace(part, stream=_unscaled(part.stream)))
        elif isinstance(part, Notice):
            notes.append(part.text)
        elif isinstance(part, About):
            about = part
    heads = [run[0] for run in runs] + rows[:1]
    clocks = (b.unix_s - b.stream.time_s(b.first) for b in heads if b.unix_s is not None)
    table = _table(rows) if rows else None
    stretches = [_stretch(run) for run in runs]
    present = (
        c
        for stream in dict.fromkeys([s.stream for s in stretches] + [b.stream for b in rows[:1]])
        if stream
        for c in stream.channels
    )
    return Recording(
        source,
        waveforms=tuple(s for s in stretches if not isinstance(s, Trend)),
        gaps=tuple(gaps),
        line_hz=next((b.stream.line_hz for b in heads if b.stream.line_hz), None),
        start_unix_s=next(clocks, None),
        notes=tuple(notes),
        trends=tuple(s for s in stretches if isinstance(s, Trend)),
        channels=_unscaled_channels(about.channels) or tuple(dict.fromkeys(present)),
        status=about.status,
        format=about.format,
        station=about.station,
        device=about.device,
        trigger_s=about.trigger_s,
        table=table,
    )


def _table(blocks: list[Block]) -> Table:
    stream = _unscaled(blocks[0].stream)
    values = np.hstack([block.values() for block in blocks])
    return Table(stream.channels, values, np.hstack([b.row_times_s() for b in blocks]), stream)


def table_blocks(table: Table, origin_unix_s: float | None) -> Iterator[Block]:
    stream = table.stream
    if stream and stream.kind == "poll" and stream.channels == table.channels:
        for time_s, row in zip(table.times_s.tolist(), table.values.T, strict=True):
            unix_s = None if origin_unix_s is None else origin_unix_s + time_s
            yield Block(
                stream, round((time_s - stream.start_s) * stream.rate_hz), row[:, None], unix_s
            )
        return
    stream = Stream(0, "table", 1.0, table.channels)
    for first in range(0, len(table.times_s), BLOCK_SAMPLES):
        rows = slice(first, first + BLOCK_SAMPLES)
        yield Block(
            stream, first, table.values[:, rows], origin_unix_s, times_s=table.times_s[rows]
        )


@lru_cache(maxsize=16)
def _unscaled(stream: Stream) -> Stream:
    """The stream whose samples are this one's values."""
    return replace(stream, channels=_unscaled_channels(stream.channels))


def _unscaled_channels(channels: Iterable[Channel]) -> tuple[Channel, ...]:
    return tuple(replace(channel, scale=1.0, offset=0.0) for channel in channels)


def _stretch(run: list[Block]) -> Waveform:
    head, stream = run[0], _unscaled(run[0].stream)
    scales, offsets = np.array([(c.scale, c.offset) for c in head.stream.channels]).T[..., None]
    values = np.empty((len(stream.channels), run[-1].end - head.first))
    for block in run:
        part = values[:, block.first - head.first : block.end - head.first]
        np.multiply(block.samples, scales, out=part)
        if offsets.any():
            part += offsets
    fields = (stream.channels, stream.rate_hz, values, stream.time_s(head.first), stream)
    over_range = any(block.over_range for block in run)
    if stream.kind != "trend":
        trigger_s = None if head.trigger_index is None else stream.time_s(head.trigger_index)
        return Waveform(*fields, over_range, trigger_s, head.mains_phase_deg)
    phasors = [block.phasors for block in run if block.phasors is not None]
    if len(phasors) < len(run):
        return Trend(*fields, over_range)
    return Trend(*fields, over_range, phasors=(np.hstack(phasors) * scales).astype(np.complex64))


def items(recording: Recording) -> Iterator[Item]:
    """A recording as a source: its notes, then its blocks and gaps in order of time."""
    yield from map(Notice, recording.notes)
    stretches = recording.stretches
    streams = [gap.stream for gap in recording.gaps] + [s.stream for s in stretches if s.stream]
    spare_id = max((stream.id for stream in streams), default=-1) + 1
    timed: list[Block | Gap] = list(recording.gaps)
    for number, stretch in enumerate(stretches):
        timed += _blocks(stretch, _stream_of(stretch, spare_id + number, recording), recording)
    if recording.table:
        timed += table_blocks(recording.table, recording.start_unix_s)
    yield from sorted(timed, key=lambda item: item.stream.time_s(item.first))


def _stream_of(stretch: Waveform, spare_id: int, recording: Recording) -> Stream:
    known = stretch.stream
    if known and (known.channels, known.rate_hz) == (stretch.channels, stretch.rate_hz):
        return known
    stream = Stream(
        spare_id,
        "trend" if isinstance(stretch, Trend) else known.kind if known else "continuous",
        stretch.rate_hz,
        stretch.channels,
        stretch.start_s,
        recording.line_hz,
    )
    return _unscaled(stream)


def _blocks(stretch: Waveform, stream: Stream, recording: Recording) -> Iterator[Block]:
    def index(time_s: float) -> int:
        return round((time_s - stream.start_s) * stream.rate_hz)

    phasors = stretch.phasors if isinstance(stretch, Trend) else None
    clock_s = recording.start_unix_s
    for offset in range(0, stretch.values.shape[1], BLOCK_SAMPLES):
        first, rows = index(stretch.start_s) + offset, slice(offset, offset + BLOCK_SAMPLES)
        yield Block(
            stream,
            first,
            stretch.values[:, rows],
            None if clock_s is None else clock_s + stream.time_s(first),
            stretch.over_range,
            None if stretch.trigger_s is None else index(stretch.trigger_s),
            stretch.mains_phase_deg,
            None if phasors is None else phasors[:, rows],
        )
