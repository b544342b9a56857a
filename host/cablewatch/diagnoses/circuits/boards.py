"""Joins the recordings of several instruments into one survey, by time and a shared reference."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from cablewatch.core.errors import InputError
from cablewatch.core.signals import Block, Channel, Floats, Item, Stream
from cablewatch.diagnoses.circuits.columns import find_columns, find_reference
from cablewatch.diagnoses.circuits.log import polar, usual_step_s, zero_unix_s
from cablewatch.diagnoses.circuits.traces import Indices


@dataclass(frozen=True, slots=True, eq=False)
class _Board:
    names: list[str]
    times_s: Floats
    on_the_clock: bool
    points: Floats
    """Magnitudes, then angles from the reference, each (channels, points)."""


def join(sources: Mapping[str, Iterable[Item]], reference: str | None) -> Block:
    """One table, at the times of the slowest instrument while all were recording.

    `reference` is the channel that carries the same signal on each; by default, one named "ref".
    """
    boards = {label: _gather(label, items, reference) for label, items in sources.items()}
    if len({board.on_the_clock for board in boards.values()}) > 1:
        raise InputError("only some of the files have clock times, so they cannot be lined up")
    step_s, times_s = max(
        ((usual_step_s(board.times_s), board.times_s) for board in boards.values()),
        key=lambda entry: entry[0],
    )
    for board in boards.values():
        times_s = times_s[np.abs(board.times_s[_nearest(board, times_s)] - times_s) <= 0.6 * step_s]
    if not len(times_s):
        raise InputError("the files were not recorded at the same time")
    uses = Counter(name for board in boards.values() for name in board.names)
    names = [
        name if max(uses.values()) == 1 else f"{label}:{name}"
        for label, board in boards.items()
        for name in board.names
    ]
    points = np.hstack([b.points[:, :, _nearest(b, times_s)] for b in boards.values()])
    channels = (
        *(Channel(name, "A") for name in names),
        *(Channel(f"{n}_rad", "rad") for n in names),
    )
    return Block(
        Stream(0, "table", 1.0, channels),
        0,
        points.reshape(len(channels), -1),
        unix_s=float(times_s[0]) if all(b.on_the_clock for b in boards.values()) else None,
        times_s=times_s - times_s[0],
    )


def _gather(label: str, items: Iterable[Item], reference: str | None) -> _Board:
    blocks = [i for i in items if isinstance(i, Block) and i.stream.kind in ("trend", "table")]
    channels = max((block.stream.channels for block in blocks), key=len, default=())
    blocks = [block for block in blocks if block.stream.channels == channels]
    zero = find_reference(channels, reference)
    if reference and zero is None:
        raise InputError(f"{label} has no channel named {reference!r}")
    columns = tuple(c for c in find_columns(channels) if zero is None or c.row != zero.row)
    if not columns:
        raise InputError(f"{label} holds no trend of sheath currents")
    times_s = np.concatenate([block.row_times_s() + (zero_unix_s(block) or 0) for block in blocks])
    if not np.isfinite(times_s).any():
        raise InputError(f"{label} has no times, so it cannot be lined up: give --rate")
    points = np.dstack([polar(b, b.values(), (*columns, zero or columns[0])) for b in blocks])
    points[1] -= points[1, -1] if zero else np.nan
    order = np.argsort(times_s)[: np.isfinite(times_s).sum()]
    names = [column.name for column in columns]
    return _Board(names, times_s[order], blocks[0].unix_s is not None, points[:, :-1, order])


def _nearest(board: _Board, times_s: Floats) -> Indices:
    return np.searchsorted((board.times_s[1:] + board.times_s[:-1]) / 2, times_s)
