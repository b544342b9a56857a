"""Text tables with any separator."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from cablewatch.core.errors import InputError
from cablewatch.formats.parts import About, Options, Part
from cablewatch.formats.table.grid import HEAD_ROWS, Row, spread, usual_columns
from cablewatch.formats.table.header import stated_rate_hz
from cablewatch.formats.table.layout import Layout, find_layout
from cablewatch.formats.table.rows import Batch, parse_rows, table_items
from cablewatch.formats.text import encoding_of, line_batches

_SEPARATORS = "\t;,|"
_SPACES = " "
_SAMPLE_BYTES = 8192
_WORD = re.compile(r'"([^"]*)"|(\S+(?: [(\[][^\s)\]]*[)\]])?)')


@dataclass(frozen=True, slots=True)
class _Body:
    separator: str
    layout: Layout
    width: int
    """The usual number of cells in a row."""


def parts(path: Path, options: Options) -> Iterator[Part]:
    with path.open("rb") as file:
        encoding = encoding_of(file.read(_SAMPLE_BYTES), options.encoding)
        file.seek(0)
        with io.TextIOWrapper(file, encoding, "replace") as text:
            batches = line_batches(text)
            lines = next(batches, [])
            if any("\0" in line.rstrip("\0") for line in lines[:4]):
                raise InputError("it is not text, nor in a format that cablewatch reads")
            separator = _separator(lines[:HEAD_ROWS])
            head = [_cells(line, separator) for line in lines[:HEAD_ROWS]]
            layout = find_layout(head, options, _rate_beside(path))
            widths = Counter(len(row) for row in head[layout.first_row :] if any(row))
            body = _Body(separator, layout, widths.most_common(1)[0][0])
            batches = chain([lines[layout.first_row :]], batches)
            yield from table_items(layout, (_parse(lines, body) for lines in batches), options)
    yield About("text table")


def _separator(lines: list[str]) -> str:
    """The one that turns the most text into values."""
    lines = [line for line in lines if line.strip()]
    sample = lines[len(lines) // 2 :: len(lines) // 24 | 1]
    candidates = [mark for mark in _SEPARATORS if any(mark in line for line in sample)]
    if not candidates:
        return _SPACES
    # A lone column with decimal commas shows itself by its header, or by fractions such as ,05.
    if all(re.fullmatch(r"[-+]?\d+(,\d+)?", line) for line in sample):
        headed = "," not in lines[0] and not lines[0].lstrip("+-").isdigit()
        if any(",0" in line and not line.endswith(",0") for line in lines) or (
            headed and re.fullmatch(r"[-+]?\d+,\d+", lines[1])
        ):
            return ";"
    return max(
        [*candidates, _SPACES],
        key=lambda mark: usual_columns(spread([_cells(line, mark) for line in sample], 12))[1],
    )


def _cells(line: str, separator: str) -> Row:
    line = line.strip("\x1a\0\ufeff")
    if separator == _SPACES:
        return [quoted or word for quoted, word in _WORD.findall(line)]
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    try:
        row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]
    return [cell.strip() for cell in row]


def _parse(lines: list[str], body: _Body) -> Batch:
    try:
        return _parse_regular(lines, body)
    except ValueError:
        pass
    if len(lines) > 256:  # Keep the slow way for the neighbourhood of the odd rows.
        step = len(lines) // 8
        pieces = [_parse(lines[at : at + step], body) for at in range(0, len(lines), step)]
        return Batch(
            np.hstack([piece.numbers for piece in pieces]),
            [stamp for piece in pieces for stamp in piece.stamps],
            next(filter(None, (piece.unreadable for piece in pieces)), ""),
        )
    rows = (_fitted(_cells(line, body.separator), body) for line in lines)
    return parse_rows(rows, body.layout, body.width)


def _fitted(row: Row, body: _Body) -> Row:
    """Make a row as wide as the others, where that cannot move a value to the wrong column."""
    last = max(body.layout.columns + body.layout.stamps)
    if len(row) > body.width and not any(cell[-1:].isdigit() for cell in row[body.width :]):
        return row[: body.width]
    if last < len(row) < body.width:
        return [*row, *[""] * (body.width - len(row))]
    return row


def _parse_regular(lines: list[str], body: _Body) -> Batch:
    """NumPy's compiled parser, which takes only rows that are all alike."""
    layout = body.layout
    if layout.point == ",":
        text = "\n".join(lines)
        if body.separator == "," or ("." in text and not layout.stamps):
            raise ValueError("quoted decimal commas, or thousands")
        numeric_lines = text.replace(",", ".").split("\n")
    else:
        numeric_lines = lines
    kinds = dict.fromkeys(layout.columns, "f8") | dict.fromkeys(layout.stamps, "O")
    with warnings.catch_warnings(action="ignore"):  # about lines that are all empty
        rows = np.loadtxt(
            numeric_lines,
            np.dtype([(str(column), kinds.get(column, "U1")) for column in range(body.width)]),
            delimiter=None if body.separator == _SPACES else body.separator,
            comments=None,
            quotechar='"',
            ndmin=1,
        )
    stamps = zip(*(map(str.strip, rows[str(column)]) for column in layout.stamps), strict=True)
    return Batch(np.array([rows[str(c)] for c in layout.columns]), list(map(" ".join, stamps)))


def _rate_beside(path: Path) -> float | None:
    """R&S scopes write the values to NAME.Wfm.csv and their settings to NAME.csv."""
    settings = path.with_name(re.sub(r"\.wfm(?=\.csv$)", "", path.name, flags=re.IGNORECASE))
    if settings == path or not settings.is_file():
        return None
    with settings.open(encoding="latin-1") as file:
        return stated_rate_hz(file.read(_SAMPLE_BYTES), "resolution")
