"""The labels.csv that lists a folder's recordings, with the columns file, label and group."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cablewatch.core.errors import InputError
from cablewatch.formats.text import encoding_of

_COLUMNS = ("file", "label", "group")


@dataclass(frozen=True, slots=True)
class LabelRow:
    file: str
    label: str
    group: str


def read_labels(folder: Path, labels: Sequence[str]) -> list[LabelRow]:
    path = folder / "labels.csv"
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    lines = content.decode(encoding_of(content, None), "replace").splitlines()
    rows: dict[str, LabelRow] = {}
    for number, (file, label, group) in _cells(path, lines):
        row = LabelRow(file.replace("\\", "/"), re.sub("[ -]", "_", label.lower()), group.lower())
        if row.label not in labels:
            raise InputError(f"{path}, line {number}: {label!r} is not one of {', '.join(labels)}")
        if not row.file or not row.group:
            raise InputError(f"{path}, line {number}: the file or its group is missing")
        if rows.setdefault(row.file, row) != row:
            raise InputError(f"{path}, line {number}: {file} is listed twice, differently")
    if not rows:
        raise InputError(f"{path} lists no recordings")
    return list(rows.values())


def _cells(path: Path, lines: list[str]) -> list[tuple[int, list[str]]]:
    """The line number and the three cells of each row below the header."""
    for separator in ",;\t|":
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        table = ([cell.strip() for cell in row] for row in reader)
        for row in table:
            header = [cell.lower() for cell in row]
            if set(_COLUMNS) <= set(header):
                columns = [header.index(name) for name in _COLUMNS]
                padded = (row + [""] * len(header) for row in table if any(row))
                return [(reader.line_num, [row[k] for k in columns]) for row in padded]
    raise InputError(f"{path} needs a header with the columns {', '.join(_COLUMNS)}")
