"""Tables in which a unit follows every number of a column, as in `12.5 A`."""

import re
from collections.abc import Mapping

from cablewatch.core.errors import InputError
from cablewatch.formats.table.grid import Row, cell_at, spread
from cablewatch.formats.table.numbers import is_number
from cablewatch.formats.units import is_unit

_SUFFIX = re.compile(r"(?<=\d)\s?((?:[^\W\d_]|[%°])+)(?![\w.:/])")


def blank_units(line: str) -> str:
    """The line without any unit that follows a number."""
    return _SUFFIX.sub(lambda match: "" if is_unit(match[1]) else match[0], line)


def units_in_cells(head: list[Row]) -> dict[int, str]:
    """The unit of each such column, going by the later rows, which are past any header."""
    rows = spread([row for row in head[len(head) // 2 :] if any(row)], 24)
    units = {}
    for column in range(len(rows[0]) if rows else 0):
        if is_number(cell_at(rows[0], column)):
            continue
        found = [unit for row in rows if (unit := _unit_of(cell_at(row, column)))]
        if 2 * len(found) > len(rows):
            if other := next((unit for unit in found if unit != found[0]), None):
                raise InputError(
                    f"column {column + 1} mixes {found[0]} and {other}; "
                    "give its numbers in one unit, and put that in the header"
                )
            units[column] = found[0]
    return units


def without_units(row: Row, units: Mapping[int, str]) -> Row:
    """A cell in another unit than its column's keeps it, and so is not taken for a number."""
    if not units:
        return row
    return [
        cell.removesuffix(units[column]).rstrip()
        if column in units and _unit_of(cell) == units[column]
        else cell
        for column, cell in enumerate(row)
    ]


def _unit_of(cell: str) -> str:
    match = _SUFFIX.search(cell)
    whole = match and match.end() == len(cell) and is_number(cell[: match.start()])
    return match[1] if match and whole and is_unit(match[1]) else ""
