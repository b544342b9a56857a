"""Where a table of indicators keeps what: its names, its words, its numbers and its times."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cablewatch.core.errors import InputError
from cablewatch.core.signals import Floats
from cablewatch.formats.clock import DAY_S, Clock, is_stamp
from cablewatch.formats.table.grid import Grid, Row, cell_at, spread
from cablewatch.formats.table.layout import one_clock
from cablewatch.formats.table.numbers import decimal_mark, is_blank, is_number, number
from cablewatch.formats.table.roles import SPREADSHEET_DAYS, UNIX_S, Title, names_time, tick_of
from cablewatch.formats.table.rows import SPREADSHEET_1970
from cablewatch.formats.units import seconds_in

_BOUND = re.compile(r"([<>≤≥]=?)\s*(.+)")
_PLAIN = re.compile(r"[-+\d.eE\n]*", re.ASCII)


@dataclass(frozen=True, slots=True)
class Sheet:
    titles: dict[int, Title]
    """Of the indicators."""
    wordy: frozenset[int]
    clock: tuple[int, ...]
    """The columns of dates and clock times, or the one of numbers that keeps time."""
    timer: Title | None
    """The title of that one."""
    point: str
    """The decimal mark."""
    odd_points: Mapping[int, str]
    """For a column that was pasted in with the other mark, that mark."""

    def times(self, cells: Sequence[str]) -> tuple[Floats, float | None]:
        """Seconds from the earliest of these rows, and its clock time if that is known."""
        origin_s = None
        if self.timer is None:
            clock = Clock()
            times_s, origin_s = clock.seconds(cells), clock.origin_unix_s
        elif np.isfinite(times_s := numbers(cells, self.point)).any():
            known = times_s[np.isfinite(times_s)]
            tick_s, _ = tick_of(*self.timer, known, None)
            if tick_s == DAY_S and SPREADSHEET_DAYS[0] < known[0] < SPREADSHEET_DAYS[1]:
                origin_s = -SPREADSHEET_1970 * float(DAY_S)
            elif UNIX_S[0] < known[0] * tick_s < UNIX_S[1]:
                origin_s = 0.0
            times_s = times_s * tick_s
        first_s = float(np.fmin.reduce(times_s))
        return times_s - first_s, None if origin_s is None or math.isnan(
            first_s
        ) else origin_s + first_s

    def stamp(self, row: Row) -> str:
        return " ".join(cell_at(row, column) for column in self.clock).strip()


def find_sheet(grid: Grid, titles: Mapping[int, Title]) -> Sheet:
    rows = [*spread(grid.sample, 120), *grid.sample[:8]]
    named = {column: title for column, title in titles.items() if title[0]}
    stamps, wordy = [], set()
    for column in sorted({*named, *grid.columns}):
        cells = _filled(rows, column) or _filled(grid.sample, column)
        if 2 * sum(map(is_stamp, cells)) > len(cells):
            stamps.append(column)
        elif 2 * sum(is_number(_BOUND.sub(r"\2", cell)) for cell in cells) < len(cells):
            wordy.add(column)
    named = {column: title for column, title in named.items() if column not in stamps}
    numeric = [column for column in named if column not in wordy]
    point = decimal_mark(cell_at(row, column) for row in rows for column in numeric)
    other = "," if point == "." else "."
    odd = {c: other for c in numeric if _needs_mark(other, point, _filled(rows, c))}
    if stamps:
        fullest = max(rows, key=lambda row: sum(is_stamp(cell_at(row, c)) for c in stamps))
        return Sheet(named, frozenset(wordy), one_clock(stamps, fullest), None, point, odd)
    for column in numeric:
        if _keeps_time(
            *named[column], numbers([cell_at(r, column) for r in grid.sample[:32]], point)
        ):
            return Sheet(named, frozenset(wordy), (column,), named.pop(column), point, odd)
    return Sheet(named, frozenset(wordy), (), None, point, odd)


def grid_of_words(head: Sequence[Row]) -> Grid:
    """For a table without a number in it, whose header is the first of its fullest rows."""
    counts = [sum(map(bool, row)) for row in head]
    if max(counts, default=0) < 2 or counts.count(max(counts)) < 2:
        raise InputError("it holds no columns of numbers")
    start = counts.index(max(counts)) + 1
    return Grid(list(head[:start]), [row for row in head[start:] if any(row)], ())


def is_no_word(cell: str) -> bool:
    """Among numbers `None` is a gap, but among words it is an answer."""
    return is_blank(cell) and cell.lower() != "none"


def numbers(cells: Sequence[str], point: str) -> Floats:
    """NaN for what is not a number. Laboratories write `<2` for a trace, which is taken as half."""
    if point == "." and _PLAIN.fullmatch("\n".join(cells)):
        try:
            return np.array([cell or "nan" for cell in cells], float)
        except ValueError:
            pass
    values = {cell: _bounded(cell, point) for cell in set(cells)}
    return np.array([values[cell] for cell in cells])


def _bounded(cell: str, point: str) -> float:
    if bound := _BOUND.fullmatch(cell):
        return number(bound[2], point) / (2 if bound[1][0] in "<≤" else 1)
    return number(cell, point)


def _filled(rows: Sequence[Row], column: int) -> list[str]:
    return [cell for row in rows if not is_no_word(cell := cell_at(row, column))]


def _needs_mark(other: str, point: str, cells: Sequence[str]) -> bool:
    """Whether many cells are numbers only with the other mark, and none only with the table's."""
    with_other, with_point = (np.isfinite(numbers(cells, mark)) for mark in (other, point))
    gained, lost = int(np.sum(with_other & ~with_point)), any(with_point & ~with_other)
    return 4 * gained > len(cells) and not lost


def _keeps_time(name: str, unit: str, values: Floats) -> bool:
    """An age or a delay is in units of time too, and T is as often a temperature."""
    if unit and not seconds_in(unit):
        return False
    if len(name) > 2 and names_time(name, "") and not seconds_in(name):
        return True
    steps = np.diff(values[np.isfinite(values)])
    return names_time(name, unit) and len(steps) > 2 and bool(steps.max() > 0 <= steps.min())
