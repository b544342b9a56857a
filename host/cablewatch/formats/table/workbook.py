"""Excel workbooks, read as the text that their cells hold."""

import math
import re
import zipfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path

from python_calamine import CalamineSheet, CalamineWorkbook

from cablewatch.core.errors import InputError
from cablewatch.core.signals import Notice
from cablewatch.formats.parts import BLOCK_SAMPLES, Options, Part, library_errors
from cablewatch.formats.table.delimited import parts_of_lines
from cablewatch.formats.table.grid import HEAD_ROWS
from cablewatch.formats.table.numbers import decimal_mark, number

MAX_CELLS = 30_000_000


def parts(path: Path, options: Options) -> Iterator[Part]:
    with library_errors("Excel workbook"):
        _check_size(path)
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        sheets = [
            workbook.get_sheet_by_name(name, load_merged_cells=False)
            for name in workbook.sheet_names
        ]
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    if not sheet.height:
        raise InputError("its sheets are empty")
    if sum(other.height > 0 for other in sheets) > 1:
        yield Notice(f"Only the largest sheet, {sheet.name}, was read.", problem=False)
    yield from parts_of_lines(_batches(sheet), options, "Excel workbook")


def _check_size(path: Path) -> None:
    """A sheet is held as a full rectangle, so one stray cell far away could take all memory."""
    with zipfile.ZipFile(path) as archive:
        cells = sum(entry.file_size for entry in archive.infolist()) // 64
        for name in archive.namelist():
            with archive.open(name) as entry:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d+)"', entry.read(2048))
            if corner:
                width = sum(26**n * (letter - 64) for n, letter in enumerate(corner[1][::-1]))
                cells = max(cells, width * int(corner[2]))
    if cells > MAX_CELLS:
        raise InputError(f"it spans more than {MAX_CELLS:,} cells; save the data as CSV")


def _batches(sheet: CalamineSheet) -> Iterator[tuple[list[str], bool]]:
    """Numbers that are stored as text may have another decimal mark than Python's."""
    step = min(sheet.height, HEAD_ROWS) // 60 + 1
    sample = islice(sheet.iter_rows(), 0, HEAD_ROWS, step)
    point = decimal_mark(cell.strip() for row in sample for cell in row if isinstance(cell, str))
    lines = (
        "\t".join([repr(cell) if type(cell) is float else _text(cell, point) for cell in row])
        for row in sheet.iter_rows()
    )
    while batch := list(islice(lines, BLOCK_SAMPLES)):
        yield batch, False


def _text(cell: object, point: str) -> str:
    if point == "," and isinstance(cell, str) and not cell.isdigit():
        value = number(cell.strip(), point)
        cell = cell if math.isnan(value) else value
    if isinstance(cell, timedelta):
        cell = (datetime.min + cell % timedelta(days=1)).time()
    text = " ".join(str(cell).split())
    return '"' + text.replace('"', '""') + '"' if text.startswith('"') else text
