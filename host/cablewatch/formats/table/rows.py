"""From a table's rows to items, whatever kind of file held them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from cablewatch.core.errors import InputError
from cablewatch.core.signals import Floats, Item, Notice
from cablewatch.formats.assembler import SAME_RATE, Assembler
from cablewatch.formats.parts import Options
from cablewatch.formats.table.clock import Clock
from cablewatch.formats.table.grid import Row, cell_at
from cablewatch.formats.table.layout import Layout
from cablewatch.formats.table.numbers import is_blank, number
from cablewatch.formats.timebase import UnevenTimesError, even_runs

_NO_VALUE = 9.9e37
"""SCPI instruments write this, or more, for a sample that is out of range or absent."""
_UNIX_FROM_S = 5e8


@dataclass(frozen=True, slots=True, eq=False)
class Batch:
    numbers: Floats
    """Shaped (`Layout.columns`, rows), NaN where a cell holds no number."""
    stamps: list[str]
    unreadable: str = ""
    """The first cell that should have been a number."""


def parse_rows(rows: Iterable[Row], layout: Layout, width: int | None = None) -> Batch:
    """Read rows cell by cell. `width` is how many cells a row must have for them to line up."""
    numbers, stamps, unreadable = [], [], ""
    for row in rows:
        if not any(row) or row[0].startswith(("# ", "//")) or row[0] == "#":
            continue
        cells = [cell_at(row, column) for column in layout.columns]
        values = [number(cell, layout.point) for cell in cells]
        if width is not None and len(row) != width:
            values = [math.nan] * len(cells)
            unreadable = unreadable or " ".join(row)
        elif not unreadable:
            bad = (c for c, v in zip(cells, values, strict=True) if v != v and not is_blank(c))
            unreadable = next(bad, "")
        numbers.append(values)
        stamps.append(" ".join(cell_at(row, column) for column in layout.stamps))
    return Batch(np.array(numbers).reshape(-1, len(layout.columns)).T, stamps, unreadable)


def table_items(layout: Layout, batches: Iterable[Batch], options: Options) -> Iterator[Item]:
    table, rows, unreadable = _Table(layout, options), 0, ""
    for batch in batches:
        if batch.numbers.shape[1]:
            yield from table.add(batch)
        rows += batch.numbers.shape[1]
        unreadable = unreadable or batch.unreadable
    if unreadable:
        yield Notice(f"Some rows hold text in place of numbers, such as {unreadable[:40]!r}.")
    if layout.length and rows < layout.length:
        yield Notice(f"The header states {layout.length} samples, but the file holds {rows}.")


class _Table:
    """Settles the time base on the first batch, and keeps to it."""

    def __init__(self, layout: Layout, options: Options) -> None:
        self._layout, self._options = layout, options
        self._clock = Clock()
        self._assembler: Assembler | None = None
        self._tick_s = layout.tick_s or 1.0
        self._origin = 0.0
        self._timed = bool(layout.tick_s or layout.stamps)

    def add(self, batch: Batch) -> Iterator[Item]:
        layout = self._layout
        samples = batch.numbers[: len(layout.channels)]
        samples[np.abs(samples) >= _NO_VALUE] = np.nan
        times = batch.numbers[-1]
        if layout.stamps and not layout.tick_s:
            times = self._clock.seconds(batch.stamps)
        if self._assembler is None:
            if self._timed:
                yield from self._settle_times(times[np.isfinite(times)])
            self._assembler = Assembler(layout.channels, origin_unix_s=self._origin_unix_s(batch))
        if self._timed:
            yield from self._assembler.add_timed(samples, (times - self._origin) * self._tick_s)
        else:
            rate_hz = layout.rate_hz or self._options.needed_rate_hz()
            yield from self._assembler.add(samples, None, rate_hz)

    def _settle_times(self, times: Floats) -> Iterator[Notice]:
        if len(times) == 0:
            raise InputError("its column of times holds none that can be read")
        if times[0] * self._tick_s > _UNIX_FROM_S:
            self._origin = math.floor(times[0] * self._tick_s) / self._tick_s
        given_hz = self._layout.rate_hz
        if given_hz is None:
            return
        try:
            found_hz = even_runs((times - self._origin) * self._tick_s)[0].rate_hz
        except UnevenTimesError:
            self._timed = False
            yield Notice(f"The times are uneven; the rate was taken as {given_hz:g} a second.")
            return
        if math.isclose(found_hz, given_hz, rel_tol=SAME_RATE):
            return
        if self._layout.unit_is_guess:
            self._tick_s *= found_hz / given_hz
        else:
            yield Notice(f"The times give {found_hz:g} samples a second, not {given_hz:g}.")

    def _origin_unix_s(self, batch: Batch) -> float | None:
        if self._origin or not self._layout.stamps:
            return self._origin * self._tick_s or None
        if not self._layout.tick_s:
            return self._clock.origin_unix_s
        first_s = self._clock.seconds(batch.stamps)[0] - batch.numbers[-1, 0] * self._tick_s
        midnight_s = self._clock.origin_unix_s
        return None if midnight_s is None or math.isnan(first_s) else float(midnight_s + first_s)
