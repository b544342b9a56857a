"""Lines of a text table to cells and numbers."""

import csv
import math
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.formats.table.cell_units import blank_units, without_units
from cablewatch.formats.table.grid import Row, cell_at, is_value
from cablewatch.formats.table.layout import Layout
from cablewatch.formats.table.numbers import is_blank, number

_SEPARATORS = "\t;,|"
_SPACES = " "
_WORD = re.compile(r'"([^"]*)"|(\S+(?: [(\[][^\s)\]]*[)\]])?)')
_GROUPING = re.compile(r'["(\[]')
_FEW_LINES = 128


@dataclass(frozen=True, slots=True)
class Body:
    separator: str
    layout: Layout
    width: int
    """The usual number of cells in a row."""
    units: Mapping[int, str]
    """For the columns whose every number is followed by a unit, that unit."""


@dataclass(frozen=True, slots=True, eq=False)
class Batch:
    numbers: Floats
    """Shaped (`Roles.columns`, rows), NaN where a cell holds no number."""
    stamps: list[str]
    unreadable: str = ""
    """The first text that should have been a number."""


def find_separator(lines: list[str]) -> str:
    """The one that turns the most text into values."""
    lines = [line for line in lines if any(map(str.isalnum, line))]
    sample = [blank_units(line[:2000]) for line in lines[len(lines) // 2 :: len(lines) // 24 | 1]]
    candidates = [mark for mark in _SEPARATORS if any(mark in line for line in sample)]
    if candidates == [","] and _is_one_column(lines):
        return ";"
    if not candidates and all(len(line.split()) == 1 for line in sample):
        # One column: only the header can show a separator.
        return next((mark for mark in _SEPARATORS if any(mark in line for line in lines[:4])), ";")
    tabbed = 2 * sum(map(_is_tabbed, sample)) > len(sample)
    return max(
        candidates if tabbed else [*candidates, _SPACES],
        key=lambda mark: sum(
            len(cell) + 1 for line in sample for cell in cells(line, mark) if is_value(cell)
        ),
    )


def _is_tabbed(line: str) -> bool:
    """Whether tabs alone part its values. Parting by spaces too would pick numbers from remarks."""
    fields = cells(line, "\t")
    crowded = (field for field in fields if " " in field and not is_value(field))
    return len(fields) > 1 and not any(all(map(is_value, field.split())) for field in crowded)


def _is_one_column(lines: list[str]) -> bool:
    """A lone column with decimal commas shows itself by its header, or by fractions like ,05."""
    if not all(re.fullmatch(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?", line) for line in lines[1:]):
        return False
    return "," not in lines[0] or any(re.search(r",0\d|[eE]", line) for line in lines[1:])


def cells(line: str, separator: str) -> Row:
    line = line.strip("\x1a\0\ufeff")
    if separator == _SPACES:
        if not _GROUPING.search(line):
            return line.split()
        return [quoted or word for quoted, word in _WORD.findall(line)]
    if '"' not in line:
        return list(map(str.strip, line.split(separator)))
    try:
        row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]
    return [cell.strip() for cell in row]


def parse_lines(lines: list[str], body: Body) -> Batch:
    try:
        return _parse_regular(lines, body)
    except ValueError:
        if len(lines) <= _FEW_LINES:
            return _parse_by_cell(lines, body)
    # Keep the slow way for the neighbourhood of the odd rows.
    step = max(_FEW_LINES, len(lines) // 16)
    pieces = [parse_lines(lines[at : at + step], body) for at in range(0, len(lines), step)]
    return Batch(
        np.hstack([piece.numbers for piece in pieces]),
        [stamp for piece in pieces for stamp in piece.stamps],
        next(filter(None, (piece.unreadable for piece in pieces)), ""),
    )


def _parse_regular(lines: list[str], body: Body) -> Batch:
    """NumPy's compiled parser, which takes only rows that are all alike."""
    layout, columns = body.layout, body.layout.roles.columns
    if layout.point == ",":
        text = "\n".join(lines)
        if body.separator == "," or re.search(r"(?<![\d.])\d{1,3}\.\d{3}(?![\d.])", text):
            raise ValueError("quoted decimal commas, or thousands")
        lines = text.replace(",", ".").split("\n")
    kinds = dict.fromkeys(columns, "f8") | dict.fromkeys(layout.stamps, "O")
    with warnings.catch_warnings(action="ignore"):  # about lines that are all empty
        rows = np.loadtxt(
            lines,
            np.dtype([(str(column), kinds.get(column, "U1")) for column in range(body.width)]),
            delimiter=None if body.separator == _SPACES else body.separator,
            comments=None,
            quotechar='"',
            ndmin=1,
        )
    if len(rows) < len(lines) and len(rows) != sum(map(bool, map(str.strip, lines))):
        raise ValueError("a stray quote has swallowed lines")
    stamps = zip(*(map(str.strip, rows[str(column)]) for column in layout.stamps), strict=True)
    return Batch(np.array([rows[str(column)] for column in columns]), list(map(" ".join, stamps)))


def _parse_by_cell(lines: list[str], body: Body) -> Batch:
    layout, columns = body.layout, body.layout.roles.columns
    numbers, stamps, unreadable = [], [], ""
    for line in lines:
        row = without_units(cells(line, body.separator), body.units)
        if not any(row) or re.match(r"\s*(# |#$|//|```)", line):
            continue
        texts = [cell_at(row, column) for column in columns] if _lines_up(row, body) else []
        values = [number(text, layout.point) for text in texts] or [math.nan] * len(columns)
        if not unreadable and any(map(math.isnan, values)):
            bad = (t for t, v in zip(texts or [line], values, strict=False) if math.isnan(v))
            unreadable = next((text for text in bad if not is_blank(text)), "")
        numbers.append(values)
        if layout.stamps:
            stamps.append(" ".join(cell_at(row, column) for column in layout.stamps))
    return Batch(np.array(numbers).reshape(-1, len(columns)).T, stamps, unreadable)


def _lines_up(row: Row, body: Body) -> bool:
    """Whether a row's cells can be trusted to stand in their own columns."""
    if len(row) > body.width:
        return not any(cell[-1:].isdigit() for cell in row[body.width :])
    return len(row) > max(body.layout.roles.columns) or len(row) == body.width
