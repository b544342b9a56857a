"""Deciding which of a table's columns keeps time and which are channels."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from cablewatch.core.errors import InputError
from cablewatch.core.signals import Channel, Floats
from cablewatch.formats.parts import Options
from cablewatch.formats.table.clock import is_stamp
from cablewatch.formats.table.grid import Grid, Row, cell_at, find_grid, spread
from cablewatch.formats.table.header import read_header
from cablewatch.formats.table.numbers import decimal_mark, is_blank, is_number, number
from cablewatch.formats.timebase import UnevenTimesError, even_runs
from cablewatch.formats.units import seconds_in, split_unit

_TIME_NAME = re.compile(
    r"(?:\d+\W)?(?:(?:rel|abs|elapsed|unix|sample)\w*\W?)?"
    r"(?:time.?stamp|date.?time|times?|x.axis|x_value|elapsed|epoch|zeit|temps|tiempo|tempo|tijd"
    r"|czas|время|时间|t|x)(?:[ _(\[]*(?:in )?(?P<unit>[^\W_]+)[)\]]?)??",
    re.IGNORECASE,
)
_INDEX_NAME = re.compile(
    r"|#|n|no\.?|nr\.?|i|id|idx|index|row|x|sequence|unnamed: 0"
    r"|(?:sample|point)s?[ _]?(?:#|n\w*\.?|index)?",
    re.IGNORECASE,
)
_UNIX_S = (5e8, 5e9)
_PROBE_ROWS = 256


@dataclass(frozen=True, slots=True)
class Layout:
    first_row: int
    point: str
    """The decimal mark."""
    channels: tuple[Channel, ...]
    columns: tuple[int, ...]
    """The channels' columns, then the column of times or of sample numbers, if there is one."""
    stamps: tuple[int, ...]
    """The columns of dates and clock times."""
    tick_s: float | None
    """What one unit of the last of `columns` lasts; None if that is a channel."""
    unit_is_guess: bool
    rate_hz: float | None
    length: int | None


def find_layout(head: list[Row], options: Options, stated_hz: float | None = None) -> Layout:
    grid = find_grid(head)
    header = read_header(grid)
    rows = spread(grid.sample, 60)
    stamps = [c for c in grid.columns if any(is_stamp(cell_at(row, c)) for row in rows)]
    columns = [c for c in _numeric_columns(grid, set(header.titles)) if c not in stamps]
    point = decimal_mark(cell_at(row, column) for row in rows for column in columns)
    titles = {column: header.titles.get(column, ("", "")) for column in columns}
    if options.channels is not None and len(options.channels) == len(columns) and not header.titles:
        titles = dict(zip(columns, map(split_unit, options.channels), strict=True))
        options = Options(options.rate_hz)

    def probe(column: int) -> Floats:
        values = np.array([number(cell_at(r, column), point) for r in grid.sample[:_PROBE_ROWS]])
        return values[np.isfinite(values)]

    counters = [
        column
        for column in columns[: min(2, len(columns) - 1)]
        if _INDEX_NAME.fullmatch(titles[column][0]) and not seconds_in(titles[column][1])
        if _counts_rows(probe(column))
    ]
    others = [column for column in columns if column not in counters]
    timed = [c for c in others if _names_time(*titles[c]) and _advances(probe(c), *titles[c])]
    if not timed and len(others) > 1 and not stamps:
        timed = [c for c in others[:1] if not titles[c][0] and _is_even(probe(c))]
    # Some scopes repeat the times beside every channel.
    timed += [
        column
        for column in others[2:]
        if timed and not titles[column][0] and np.array_equal(probe(column), probe(timed[0]))
    ]
    columns = [column for column in others if column not in timed]
    rate_hz = options.rate_hz or header.rate_hz or stated_hz
    tick_s, unit_is_guess = None, False
    if timed:
        tick_s, unit_is_guess = _tick_s(*titles[timed[0]], probe(timed[0]), rate_hz)
    elif counters and not stamps:
        timed, tick_s = counters, 1 / (rate_hz or options.needed_rate_hz())
    if options.channels is not None and len(options.channels) == len(columns) + 1:
        names = [name for name in options.channels if not _names_time(*split_unit(name))]
        options = Options(channels=names if timed or stamps else options.channels)
    return Layout(
        len(grid.above),
        point,
        options.named(_channels([titles[column] for column in columns])),
        (*columns, *timed[:1]),
        _one_clock(stamps, grid.sample[0]),
        tick_s,
        unit_is_guess,
        rate_hz,
        header.length,
    )


def _numeric_columns(grid: Grid, titled: set[int]) -> list[int]:
    """The usual columns, and those that are empty for a while but hold no words."""
    rows = [*spread(grid.sample, 60), *grid.sample[:16]]
    found = set(grid.columns)
    for column in set(range(max(map(len, rows)))) - found:
        cells = [cell for row in rows if not is_blank(cell := cell_at(row, column))]
        numbers = sum(map(is_number, cells))
        if column in titled:
            is_setting = not cells and column > grid.columns[-1]
            if 2 * numbers >= len(cells) and not is_setting:
                found.add(column)
        elif 3 * numbers > len(rows) and numbers == len(cells):
            found.add(column)
    return sorted(found)


def _channels(titles: list[tuple[str, str]]) -> list[Channel]:
    if not titles:
        raise InputError("it holds times, but no channels")
    names = [
        f"CH{name or place}" if name.isdigit() or not name else name
        for place, (name, _) in enumerate(titles, 1)
    ]
    repeats = Counter(names)
    return [
        Channel(name if repeats[name] == 1 else f"{name} {place}", unit)
        for place, (name, (_, unit)) in enumerate(zip(names, titles, strict=True), 1)
    ]


def _one_clock(stamps: list[int], row: Row) -> tuple[int, ...]:
    """The first column with a time of day, after its column of dates if that is separate."""
    times = [column for column in stamps if ":" in cell_at(row, column)][:1]
    dates = [column for column in stamps if ":" not in cell_at(row, column)][:1]
    has_date = times and re.match(r"\d\d?:", cell_at(row, times[0])) is None
    return tuple(times if has_date else dates + times)


def _named_unit_s(name: str, unit: str) -> float | None:
    match = _TIME_NAME.fullmatch(name)
    spelled = unit or (match and match["unit"]) or name.removeprefix("in ")
    return seconds_in(spelled)


def _names_time(name: str, unit: str) -> bool:
    match = _TIME_NAME.fullmatch(name)
    return _named_unit_s(name, unit) is not None or bool(match and not match["unit"] and not unit)


def _advances(values: Floats, name: str, unit: str) -> bool:
    """Short names such as T, X and S also belong to phases, whose values go up and down."""
    steps = np.diff(values)
    if len(name) > 2 or seconds_in(unit):
        return len(values) > 0
    return bool((steps > 0).any() and np.mean(steps < 0) < 0.1)


def _counts_rows(values: Floats) -> bool:
    return len(values) > 1 and not (values % 1).any() and bool(np.mean(np.diff(values) == 1) > 0.8)


def _is_even(values: Floats) -> bool:
    if len(values) < 3 or np.mean(np.diff(values) < 0) > 0.01:
        return False
    try:
        runs = even_runs(values)
    except UnevenTimesError:
        return False
    return len(runs) <= 4 and all(abs(run.rate_hz / runs[0].rate_hz - 1) < 0.01 for run in runs)


def _tick_s(name: str, unit: str, times: Floats, rate_hz: float | None) -> tuple[float, bool]:
    """The unit of a column of times, and whether it is only a guess."""
    if stated_s := _named_unit_s(name, unit):
        return stated_s, False
    for tick_s in (1.0, 1e-3, 1e-6, 1e-9):
        if _UNIX_S[0] < times[0] * tick_s < _UNIX_S[1]:
            return tick_s, False
    if not name and rate_hz is None and not (times % 1).any():
        raise InputError("its first column counts in no stated unit; give the rate with --rate")
    return 1.0, True
