"""Choosing what of a source to write: a range of time, and one set of channels."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from cablewatch.core.errors import InputError
from cablewatch.core.signals import Block, Channel, Floats, Gap, Skip, Stream, StreamKind
from cablewatch.formats.parts import About, Part

Source = Callable[[], Iterable[Part]]
"""Each call starts again from the beginning, so that no writer has to hold the samples."""


def between(parts: Iterable[Part], start_s: float, end_s: float) -> Iterator[Part]:
    """What lies from `start_s` up to, but not including, `end_s`."""
    for part in parts:
        if isinstance(part, Block) and part.times_s is not None:
            if (start_s, end_s) != (-math.inf, math.inf):
                raise InputError("a table of indicators is converted whole")
            yield part
        elif isinstance(part, Block):
            first, end = _indices(part.stream, part.first, part.end, start_s, end_s)
            if first < end:
                yield _cut(part, first, end)
        elif isinstance(part, Gap):
            first, end = _indices(part.stream, part.first, part.first + part.count, start_s, end_s)
            if first < end:
                yield replace(part, first=first, count=end - first)
        elif not isinstance(part, Skip) or start_s <= part.start_s < end_s:
            yield part


def _indices(stream: Stream, first: int, end: int, start_s: float, end_s: float) -> tuple[int, int]:
    def index(time_s: float) -> int:
        return math.ceil(min(max((time_s - stream.start_s) * stream.rate_hz - 1e-3, first), end))

    return index(start_s), index(end_s)


def _cut(block: Block, first: int, end: int) -> Block:
    rows = slice(first - block.first, end - block.first)
    return replace(
        block,
        first=first,
        samples=block.samples[:, rows],
        unix_s=None if block.unix_s is None else block.unix_s + rows.start / block.stream.rate_hz,
        phasors=None if block.phasors is None else block.phasors[:, rows],
    )


@dataclass(slots=True)
class Extent:
    """Where one stream's samples lie, and how far they range."""

    stream: Stream
    unix_s: float | None
    lows: Floats
    highs: Floats
    """Like `lows`, as stored."""
    spans: list[list[int]] = field(default_factory=list)
    """The first index of each unbroken stretch, and the index after its last."""
    whole_numbers: bool = True
    has_angles: bool = False

    def times_s(self) -> list[tuple[float, float]]:
        return [(self.stream.time_s(first), self.stream.time_s(end)) for first, end in self.spans]


@dataclass(frozen=True, slots=True)
class Selection:
    """Streams that follow one another and share their channels, as one table can hold them."""

    source: Source
    about: About
    channels: tuple[Channel, ...]
    extents: dict[int, Extent]
    left_out: list[Stream]

    @property
    def has_angles(self) -> bool:
        return any(extent.has_angles for extent in self.extents.values())

    def blocks(self) -> Iterator[Block]:
        for part in self.source():
            if isinstance(part, Block) and part.stream.id in self.extents:
                # A capture may have grown since it was surveyed.
                end = min(part.end, self.extents[part.stream.id].spans[-1][1])
                if part.first < end:
                    yield _cut(part, part.first, end)

    def places(self, stream: Stream) -> list[int]:
        """Where a stream's channels stand among the selection's."""
        return _places(stream.channels, self.channels) or []

    def widened(self, stream: Stream, values: Floats) -> Floats:
        """A stream's values among all the channels, with NaN for those that it lacks."""
        if len(stream.channels) == len(self.channels):
            return values
        wide = np.full((len(self.channels), values.shape[1]), np.nan)
        wide[self.places(stream)] = values
        return wide


def select(source: Source, kind: StreamKind | None) -> Selection:
    """The widest stream of a kind, with the others that fit before or after it."""
    extents, about = _survey(source())
    order = [kind] if kind else ["continuous", "burst", "trend"]
    wanted = [extent for extent in extents if extent.stream.kind in order]
    if not wanted:
        raise InputError(f"there are no {kind + ' ' if kind else ''}samples to write")
    wanted.sort(key=lambda e: (order.index(e.stream.kind), -len(e.stream.channels)))
    channels = wanted[0].stream.channels
    chosen: dict[int, Extent] = {}
    taken = np.empty((0, 2))
    for extent in wanted:
        times_s = np.array(extent.times_s())
        margin_s = 0.99 / extent.stream.rate_hz
        # Stretches that do not overlap have their starts and ends in the same order.
        starts, ends = np.sort(taken, axis=0).T
        begun = np.searchsorted(starts, times_s[:, 1] - margin_s)
        ended = np.searchsorted(ends, times_s[:, 0] + margin_s, "right")
        if _places(extent.stream.channels, channels) and (begun <= ended).all():
            chosen[extent.stream.id], taken = extent, np.vstack([taken, times_s])
    left_out = [extent.stream for extent in extents if extent.stream.id not in chosen]
    return Selection(source, about, channels, chosen, left_out)


def _places(some: tuple[Channel, ...], among: tuple[Channel, ...]) -> list[int] | None:
    remaining = iter(enumerate(among))
    places = [
        next((n for n, other in remaining if (other.name, other.unit) == (c.name, c.unit)), -1)
        for c in some
    ]
    return None if -1 in places else places


def _survey(parts: Iterable[Part]) -> tuple[list[Extent], About]:
    extents: dict[int, Extent] = {}
    about = About("")
    for part in parts:
        if isinstance(part, About):
            about = part
        if not isinstance(part, Block):
            continue
        samples = part.samples
        lows, highs = samples.min(axis=1).astype(float), samples.max(axis=1).astype(float)
        extent = extents.setdefault(part.stream.id, Extent(part.stream, part.unix_s, lows, highs))
        extent.lows, extent.highs = np.minimum(extent.lows, lows), np.maximum(extent.highs, highs)
        if samples.dtype.kind == "f" and extent.whole_numbers:
            extent.whole_numbers = bool((samples == np.rint(samples)).all())
        extent.has_angles |= part.phasors is not None
        if extent.spans and extent.spans[-1][1] == part.first:
            extent.spans[-1][1] = part.end
        else:
            extent.spans.append([part.first, part.end])
    return list(extents.values()), about
