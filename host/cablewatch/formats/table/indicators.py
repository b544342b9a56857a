"""Reading and writing rows of named indicators, which may be numbers or words and may have gaps."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import IO

import numpy as np

from cablewatch.core.errors import InputError
from cablewatch.core.recording import Table
from cablewatch.core.signals import Channel, Floats, Notice
from cablewatch.core.text import FORMULA_MARKS, inert
from cablewatch.core.times import utc
from cablewatch.formats.memory import table_blocks
from cablewatch.formats.parts import About, Part, check_channel_count
from cablewatch.formats.table.cell_units import without_units
from cablewatch.formats.table.grid import Row, cell_at
from cablewatch.formats.table.lines import cells
from cablewatch.formats.table.numbers import is_blank
from cablewatch.formats.table.sheet import Sheet, is_no_word, numbers
from cablewatch.formats.units import is_unit

MAX_VALUES = 50_000_000
_BATCH_ROWS = 8192
_TOTALS = re.compile(r"(?:(?:grand |sub)?totals?|sum|summe|gesamt|итого|合计):?", re.IGNORECASE)
_OPEN_QUOTE = re.compile(r'(?:^|[,;\t|])"(?:[^"]|"")*$')


def join_broken_cells(lines: list[str], within: int) -> None:
    """Puts each row among the first lines on one, where a cell in quotes holds line breaks."""
    for place in reversed(range(min(within, len(lines)))):
        if lines[place].count('"') % 2 and _OPEN_QUOTE.search(lines[place]):
            following = enumerate(lines[place + 1 : place + 8], place + 1)
            end = next((k for k, line in following if line.count('"') % 2), None)
            if end and not _OPEN_QUOTE.search(lines[end]):
                lines[place : end + 1] = [" ".join(lines[place : end + 1])]


def header_end(above: Sequence[Row], sheet: Sheet) -> int:
    """How many rows precede the values. A first row without numbers looks like more header."""
    for place, row in reversed(list(enumerate(above))):
        named = sum(name in cell_at(row, column) for column, (name, _) in sheet.titles.items())
        if 2 * named > len(sheet.titles):
            later = range(place + 1, len(above))
            return next((k for k in later if _is_data(above[k], len(row))), len(above))
    return len(above)


def _is_data(row: Row, width: int) -> bool:
    units = any(is_unit(cell.strip("()[] ")) for cell in row)
    return len(row) == width and not units and not all(map(is_blank, row))


def rows_of(lines: Iterable[str], separator: str, units: Mapping[int, str]) -> Iterator[Row]:
    """A remark in quotes may run over several lines."""
    lines = (line.strip("\x1a\0\ufeff") + "\n" for line in lines)
    split: Iterable[Row]
    if separator == " ":
        split = (cells(line, separator) for line in lines)
    else:
        split = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in split:
            if any(stripped := list(map(str.strip, row))):
                yield without_units(stripped, units)
    except csv.Error as error:
        raise InputError("a cell opens a quotation mark that never closes") from error


def indicator_parts(
    rows: Iterator[Row], sheet: Sheet, above: Sequence[Row], file_format: str
) -> Iterator[Part]:
    """`above` is what came before the rows, where a header that is repeated below is found."""
    check_channel_count(len(sheet.titles))
    reader = _Reader(sheet, max(map(len, above)))
    headers = {tuple(row) for row in above}
    while batch := list(islice(rows, _BATCH_ROWS)):
        reader.add([row for row in batch if tuple(row) not in headers and not reader.is_note(row)])
    table, origin_unix_s = reader.table()
    yield from map(Notice, reader.remarks.values())
    yield from table_blocks(table, origin_unix_s)
    yield About(file_format, table.channels)


class _Reader:
    def __init__(self, sheet: Sheet, width: int) -> None:
        self._sheet, self._width = sheet, width
        self._words: dict[int, dict[str, int]] = {column: {} for column in sheet.wordy}
        self._batches = [np.empty((len(sheet.titles), 0))]
        self._stamps: list[str] = []
        self._count = 0
        self.remarks: dict[object, str] = {}

    def is_note(self, row: Row) -> bool:
        """A comment, or a line of text or of totals below the table."""
        if _TOTALS.fullmatch(row[0]):
            return True
        if any(row[1:]):
            return row[0].startswith(("# ", "//"))
        is_label = len(row) == self._width and (0 in self._sheet.wordy or 0 in self._sheet.clock)
        return not is_label and bool(np.isnan(numbers(row[:1], self._sheet.point)).all())

    def add(self, rows: list[Row]) -> None:
        if (self._count + len(rows)) * len(self._sheet.titles) > MAX_VALUES:
            raise InputError(f"a table of indicators may hold {MAX_VALUES:,} values; split it")
        for place, row in enumerate(rows):
            if any(row[self._width :]):
                rows[place] = ()
                number = self._count + place + 1
                text = f"Row {number} has more cells than the header, so none of them is used."
                self.remarks.setdefault("wide", text)
        if rows:
            columns = [
                self._column(c, [cell_at(row, c) for row in rows]) for c in self._sheet.titles
            ]
            self._batches.append(np.array(columns))
            self._stamps += map(self._sheet.stamp, rows) if self._sheet.clock else ()
            self._count += len(rows)

    def _column(self, column: int, texts: list[str]) -> Floats:
        if (words := self._words.get(column)) is not None:
            codes = {
                text: math.nan if is_no_word(text) else words.setdefault(_word(text), len(words))
                for text in dict.fromkeys(texts)
            }
            return np.array([codes[text] for text in texts], float)
        values = numbers(texts, self._sheet.odd_points.get(column, self._sheet.point))
        values[np.isinf(values)] = np.nan
        for place in np.flatnonzero(np.isnan(values)):
            if column not in self.remarks and not is_blank(texts[place]):
                self.remarks[column] = (
                    f"{self._sheet.titles[column][0]} holds text such as {texts[place][:40]!r} "
                    f"(row {self._count + place + 1}), which is taken as missing."
                )
        return values

    def table(self) -> tuple[Table, float | None]:
        times_s, origin_unix_s = np.full(self._count, np.nan), None
        if self._stamps:
            times_s, origin_unix_s = self._sheet.times(self._stamps)
        channels = tuple(
            Channel(name, unit, categories=tuple(self._words.get(column, ())))
            for column, (name, unit) in self._sheet.titles.items()
        )
        return Table(channels, np.hstack(self._batches), times_s), origin_unix_s


def _word(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    guarded = text.startswith("'") and text[1:].startswith(tuple(FORMULA_MARKS))
    return " ".join(text[guarded:].strip("\0").split())


def write_table(table: Table, file: IO[bytes], origin_unix_s: float | None = None) -> None:
    """As CSV, which reads back as the same table."""
    titles = [f"{c.name} ({c.unit})" if c.unit else c.name for c in table.channels]
    columns = [
        _cells(values, c.categories) for c, values in zip(table.channels, table.values, strict=True)
    ]
    if np.isfinite(table.times_s).any():
        titles.insert(0, "time (s)" if origin_unix_s is None else "time")
        columns.insert(0, _time_cells(table.times_s, origin_unix_s))
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")  # Excel needs the byte-order mark
    csv.writer(text, lineterminator="\n").writerows(
        chain([map(inert, titles)], zip(*columns, strict=True))
    )
    text.detach()


def _cells(values: Floats, categories: Sequence[str]) -> Iterator[str]:
    for value in map(float, values):
        if math.isnan(value):
            yield ""
        else:
            yield inert(categories[int(value)]) if categories else f"{value:.12g}"


def _time_cells(times_s: Floats, origin_unix_s: float | None) -> Iterator[str]:
    if origin_unix_s is None:
        return _cells(times_s, ())
    clock = (None if math.isnan(s) else utc(origin_unix_s + s) for s in times_s)
    return (time.isoformat(timespec="milliseconds") if time else "" for time in clock)
