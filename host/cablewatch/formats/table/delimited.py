"""Text tables with any separator."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from cablewatch.core.errors import InputError
from cablewatch.core.signals import Notice
from cablewatch.formats.parts import About, Options, Part
from cablewatch.formats.table.cell_units import units_in_cells, without_units
from cablewatch.formats.table.grid import HEAD_ROWS, Grid, find_grid, is_value
from cablewatch.formats.table.header import Header, read_header, stated_rate_hz
from cablewatch.formats.table.indicators import (
    header_end,
    indicator_parts,
    join_broken_cells,
    rows_of,
)
from cablewatch.formats.table.kinds import holds_indicators
from cablewatch.formats.table.layout import find_layout
from cablewatch.formats.table.lines import Body, cells, find_separator, parse_lines
from cablewatch.formats.table.rows import Table
from cablewatch.formats.table.sheet import Sheet, find_sheet, grid_of_words
from cablewatch.formats.text import decoded, line_batches
from cablewatch.formats.units import split_unit


@dataclass(frozen=True, slots=True)
class _Head:
    """What the first lines show, whatever kind of table follows."""

    separator: str
    units: dict[int, str]
    grid: Grid
    header: Header


def parts(path: Path, options: Options) -> Iterator[Part]:
    with path.open("rb") as file:
        batches = line_batches(decoded(file, options.encoding))
        yield from parts_of_lines(batches, options, "text table", _rate_beside(path))


def parts_of_lines(
    batches: Iterator[tuple[list[str], bool]],
    options: Options,
    file_format: str,
    stated_hz: float | None = None,
) -> Iterator[Part]:
    lines, unfinished = next(batches, ([], False))
    join_broken_cells(lines, HEAD_ROWS)
    head = _read_head(_head(lines))
    if sheet := _sheet_of(head, options, stated_hz):
        above = head.grid.above[: header_end(head.grid.above, sheet)]
        rest = chain(lines[len(above) :], chain.from_iterable(b for b, _ in batches))
        rows = rows_of(rest, head.separator, head.units)
        yield from indicator_parts(rows, sheet, above, file_format)
        return
    body = _find_body(head, options, stated_hz)
    layout = body.layout
    table, row_count, unreadable = Table(layout.roles), 0, ""
    if layout.wordy:
        yield Notice(f"Left out for holding text: {', '.join(layout.wordy)}.", problem=False)
    for lines, unfinished in chain([(lines[layout.first_row :], unfinished)], batches):  # noqa: B020
        if unfinished and _is_cut(lines, body):
            yield Notice(f"The last row is truncated and was left out: {lines.pop()[-40:]!r}.")
        batch = parse_lines(lines, body)
        yield from table.add(batch.numbers, batch.stamps)
        row_count += batch.numbers.shape[1]
        unreadable = unreadable or batch.unreadable
    yield from table.finish()
    if unreadable:
        yield Notice(f"Some rows hold text in place of numbers, such as {unreadable[:40]!r}.")
    if layout.length and row_count < layout.length:
        yield Notice(f"The header declares {layout.length} samples; the file holds {row_count}.")
    yield About(file_format, table.channels)


def _head(lines: list[str]) -> list[str]:
    """The first lines, with at least as many of values as of header if the file has them."""
    count, is_worded = HEAD_ROWS, re.compile(r"\W*[^\W\d]").match
    while count < len(lines) and is_worded(lines[count // 2]) and not is_worded(lines[-count // 2]):
        count *= 2
    return lines[:count]


def _read_head(lines: list[str]) -> _Head:
    if sum(line.rstrip("\0").count("\0") for line in lines[:8]) > 3:
        raise InputError("it is not text, nor in another format that cablewatch reads")
    separator = find_separator(lines)
    head = [cells(line, separator) for line in lines]
    if units := units_in_cells(head):
        head = [without_units(row, units) for row in head]
    if any(is_value(cell) for row in head for cell in row):
        grid = find_grid(head)
        return _Head(separator, units, grid, read_header(grid))
    grid = grid_of_words(head)
    titles = dict(enumerate(map(split_unit, grid.above[-1])))
    return _Head(separator, units, grid, Header(titles, None, None))


def _sheet_of(head: _Head, options: Options, stated_hz: float | None) -> Sheet | None:
    """None for a table of signals."""
    sampled = options.rate_hz or options.channels or stated_hz or head.header.rate_hz
    if sampled and not options.indicators and head.grid.columns:
        return None
    titles = head.header.titles
    titles = titles | {c: (titles[c][0], unit) for c, unit in head.units.items() if c in titles}
    sheet = find_sheet(head.grid, titles)
    if options.indicators and not sheet.titles:
        raise InputError("it has no header that names its columns")
    if not head.grid.columns and not options.indicators and len(sheet.titles) < 3:
        raise InputError("it holds no columns of numbers")
    return sheet if options.indicators or holds_indicators(head.grid, sheet) else None


def _find_body(head: _Head, options: Options, stated_hz: float | None) -> Body:
    separator, units = head.separator, head.units
    layout = find_layout(head.grid, head.header, units, options, stated_hz)
    widths = Counter(map(len, head.grid.sample))
    last_used = max(layout.roles.columns + layout.stamps)
    return Body(separator, layout, max(widths.most_common(1)[0][0], last_used + 1), units)


def _is_cut(lines: list[str], body: Body) -> bool:
    """Whether a last line with no end is a beginning of the form that the lines above all have."""
    tails = [(cells(line, body.separator) or [""])[-1] for line in lines[-33:]]
    *above, last = (re.sub(r"\d", "0", re.sub(r"^[-+]?\d*", "", tail)) for tail in tails)
    forms = {form.replace("+", "-") for form in above}
    return len(above) >= 16 and len(forms) == 1 and len(last) < len(forms.pop())


def _rate_beside(path: Path) -> float | None:
    """R&S scopes write the values to NAME.Wfm.csv and their settings to NAME.csv."""
    settings = path.with_name(re.sub(r"\.wfm(?=\.csv$)", "", path.name, flags=re.IGNORECASE))
    if settings == path or not settings.is_file():
        return None
    with settings.open(encoding="latin-1") as file:
        notes = file.read(2**16)
    return stated_rate_hz(notes, "signalresolution") or stated_rate_hz(notes, "resolution")
