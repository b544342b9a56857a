"""Where a text table keeps what, and how it spells it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.formats.clock import is_stamp
from cablewatch.formats.parts import Options
from cablewatch.formats.table.grid import Grid, Row, cell_at, spread
from cablewatch.formats.table.header import Header
from cablewatch.formats.table.numbers import decimal_mark, is_blank, is_number, number
from cablewatch.formats.table.roles import PROBE_ROWS, Roles, Title, assign_roles, names_time


@dataclass(frozen=True, slots=True)
class Layout:
    first_row: int
    point: str
    """The decimal mark."""
    roles: Roles
    stamps: tuple[int, ...]
    """The columns of dates and clock times."""
    length: int | None
    """The number of rows that the header declares."""
    wordy: tuple[str, ...]
    """The names of the columns that hold text."""


def find_layout(
    grid: Grid,
    header: Header,
    cell_units: Mapping[int, str],
    options: Options,
    stated_hz: float | None,
) -> Layout:
    rows = spread(grid.sample, 60)
    stamps = [c for c in grid.columns if any(is_stamp(cell_at(row, c)) for row in rows)]
    columns, wordy = _numeric_columns(grid, header.titles)
    titles = {column: header.titles.get(column, ("", "")) for column in columns}
    titles |= {c: (titles[c][0], unit) for c, unit in cell_units.items() if c in titles}
    for column in stamps:
        del titles[column]
    point = decimal_mark(cell_at(row, column) for row in rows for column in titles)

    @cache
    def probe(column: int) -> Floats:
        values: Floats = np.array(
            [number(cell_at(r, column), point) for r in grid.sample[:PROBE_ROWS]]
        )
        return values[np.isfinite(values)]

    return Layout(
        len(grid.above),
        point,
        assign_roles(titles, probe, options, header.rate_hz or stated_hz, has_clock=bool(stamps)),
        one_clock(stamps, rows[len(rows) // 2]),
        header.length,
        tuple(header.titles[column][0] for column in wordy),
    )


def _numeric_columns(grid: Grid, titles: Mapping[int, Title]) -> tuple[list[int], list[int]]:
    """The columns of values, with those that are empty for a while; and the named ones of text."""
    rows = [*spread(grid.sample, 60), *grid.sample[:16]]
    width = len(grid.sample[len(grid.sample) // 2])
    found, wordy = set(grid.columns), []
    for column in sorted(set(range(width)) - found):
        cells = [cell for row in rows if not is_blank(cell := cell_at(row, column))]
        numbers = sum(map(is_number, cells))
        if column < grid.columns[0] and _is_margin(column, grid, titles, cells):
            continue
        if column not in titles:
            if 3 * numbers > len(rows) and numbers == len(cells) and column > grid.columns[0]:
                found.add(column)
        elif 2 * numbers >= len(cells):
            found.add(column)
        else:
            wordy.append(column)
    return sorted(found), wordy


def _is_margin(column: int, grid: Grid, titles: Mapping[int, Title], cells: list[str]) -> bool:
    """Whether a column left of the values is a scope's settings, or times that it left empty."""
    if not cells:
        name, unit = titles.get(column, ("", ""))
        return names_time(name, unit) or name == "TraceName"  # Yokogawa's key for the names
    settings_end = all(not cell_at(row, column) for row in grid.sample[32:64] or grid.sample[-1:])
    return settings_end and grid.columns[0] - 1 not in titles


def one_clock(stamps: list[int], row: Row) -> tuple[int, ...]:
    """The first column with a time of day, after its column of dates if that is separate."""
    times = [column for column in stamps if ":" in cell_at(row, column)][:1]
    dates = [column for column in stamps if ":" not in cell_at(row, column)][:1]
    has_date = times and re.match(r"\d\d?:", cell_at(row, times[0])) is None
    return tuple(times if has_date else dates + times)
