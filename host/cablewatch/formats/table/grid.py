"""Finding the block of values among a table's titles, notes and headers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from cablewatch.core.errors import InputError
from cablewatch.formats.clock import is_stamp
from cablewatch.formats.parts import MAX_CHANNELS
from cablewatch.formats.table.numbers import is_blank, is_number

type Row = Sequence[str]

HEAD_ROWS = 2000
"""How many rows are searched for the layout, unless the header is longer than half of them."""
_STREAK = 6


@dataclass(frozen=True, slots=True)
class Grid:
    above: list[Row]
    """The rows before the first row of values."""
    sample: list[Row]
    """The first rows of values, without the empty ones."""
    columns: tuple[int, ...]
    """Those that usually hold a value."""


def cell_at(row: Row, column: int) -> str:
    return row[column] if column < len(row) else ""


def is_value(cell: str) -> bool:
    return is_number(cell) or is_stamp(cell)


def spread(rows: Sequence[Row], count: int) -> Sequence[Row]:
    """About `count` rows from all over, or fewer if they are wide."""
    count = max(3, count * 16 // max(16, len(rows[-1]))) if rows else 1
    return rows[:: len(rows) // count | 1]


def _usual_columns(rows: Sequence[Row]) -> tuple[int, ...]:
    """The commonest set of columns with values, favouring wide ones."""
    cover: Counter[tuple[int, ...]] = Counter()
    for row in rows:
        columns = tuple(column for column, cell in enumerate(row) if is_value(cell))
        cover[columns] += sum(len(row[column]) + 1 for column in columns)
    return max(cover, key=lambda columns: cover[columns] * len(columns), default=())


def find_grid(head: list[Row]) -> Grid:
    if max(map(len, head), default=0) > 4 * MAX_CHANNELS:
        raise InputError("it has too many columns; each channel must be a column, not a row")
    filled = [number for number, row in enumerate(head) if any(row)]
    columns = _usual_columns(spread([head[number] for number in filled[len(filled) // 2 :]], 40))
    if not columns:
        columns = _usual_columns([head[number] for number in filled[:100] + filled[-8:]])
    if not columns:
        raise InputError("it holds no columns of numbers")
    start = _first_streak([head[number] for number in filled], columns)
    # One bad cell near the top does not turn the rows above it into a header.
    while start > 0 and _belongs([head[k] for k in filled[max(start - 2, 0) : start]], columns):
        start -= 1
    if start + 1 < len(filled) and _numbers_columns(head[filled[start]], head[filled[start + 1]]):
        start += 1
    return Grid(head[: filled[start]], [head[number] for number in filled[start:]], columns)


def _first_streak(rows: list[Row], columns: tuple[int, ...]) -> int:
    best_start = best_length = start = 0
    # Scopes that leave the times out keep their column, empty, below the keys of their settings.
    keyed = columns[0] == 1 and not rows[-1][0]
    for number, row in enumerate(rows):
        cells = [cell_at(row, column) for column in ((0, *columns) if keyed else columns)]
        if not any(map(is_value, cells)) or not all(is_value(c) or is_blank(c) for c in cells):
            start = number + 1
        elif number + 1 - start > best_length:
            best_start, best_length = start, number + 1 - start
            if best_length == _STREAK:
                break
    return best_start


def _belongs(rows: list[Row], columns: tuple[int, ...]) -> bool:
    """Whether the last row is one of values: by itself, or for lying right below another."""
    *above, row = rows
    below_values = any(
        len(other) == len(row)
        and is_value(cell_at(other, columns[0]))
        and _mostly_values(other, columns)
        for other in above
    )
    return _mostly_values(row, columns) or (below_values and any(map(is_value, row)))


def _mostly_values(row: Row, columns: tuple[int, ...]) -> bool:
    cells = [cell_at(row, column) for column in columns]
    if is_value(cells[0]):
        return 2 * sum(map(is_value, cells)) >= len(cells)
    # Scopes name their channels 1, 2…, and a setting is a name and a number.
    return len(cells) > 2 and all(map(is_value, cells[1:])) and not all(map(str.isdigit, cells[1:]))


def _numbers_columns(row: Row, below: Row) -> bool:
    """Whether a row is the header 0,1,2… that pandas writes for unnamed columns."""
    cells = [cell for cell in row if cell]
    counts = len(cells) > 2 and cells == [str(column) for column in range(len(cells))]
    return counts and not all(cell.lstrip("-").isdigit() for cell in below if cell)
