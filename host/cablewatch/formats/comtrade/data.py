"""The rows of a data file, a few megabytes at a time."""

import io
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, BinaryIO, Self

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.errors import InputError
from cablewatch.core.signals import Floats
from cablewatch.formats.clipping import clipped_runs
from cablewatch.formats.comtrade.config import Config, row_type
from cablewatch.formats.comtrade.files import Files
from cablewatch.formats.parts import BATCH_BYTES, check_claim
from cablewatch.formats.text import decoded, line_batches

NO_STAMP = 0xFFFFFFFF
MISSING = {"ASCII": (99999, 999999), "BINARY": (-(2**15),), "BINARY32": (-(2**31),)}
"""The stored numbers that stand for no value."""
_LARGEST_FLOAT32 = 3.4e38
_RESAVED = ((" ", ""), ('"', ""), ("−", "-"))
"""Padding, and what a spreadsheet or an editor may have made of the text."""
_PADDING = "\x1a\0 \t\r\n"


@dataclass(frozen=True, slots=True, eq=False)
class Rows:
    numbers: Floats
    stamps: Floats
    """NaN where a row has none."""
    analog: NDArray[Any]
    """As stored, shaped (channels, rows)."""
    status: NDArray[np.uint8]
    """Shaped (rows, bytes), with the first channel in the lowest bit."""

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: slice | NDArray[np.bool_]) -> Self:
        return type(self)(
            self.numbers[rows], self.stamps[rows], self.analog[:, rows], self.status[rows]
        )


def data_rows(files: Files, config: Config) -> Iterator[Rows]:
    with files.data_path.open("rb") as file:
        file.seek(files.data_start)
        read = _ascii_rows if config.data_format == "ASCII" else _binary_rows
        yield from read(file, files.data_bytes, config)


def _binary_rows(file: BinaryIO, size: int, config: Config) -> Iterator[Rows]:
    row = row_type(config.data_format, len(config.channels), len(config.status_names))
    count, batch = size // row.itemsize, max(64, BATCH_BYTES // row.itemsize)
    unsigned = False
    check_claim(config.length, count)
    for first in range(0, count, batch):
        rows = np.fromfile(file, row, min(batch, count - first))
        numbers = rows["number"].astype(np.float64)
        if first == 0 and not counts_up(numbers) and abs(count - config.length) > 1:
            raise InputError(
                f"its data does not fit its configuration, which gives {config.length} "
                f"{config.data_format} rows of {row.itemsize} bytes"
            )
        stamps = np.where(rows["stamp"] == NO_STAMP, np.nan, rows["stamp"])
        analog = _by_channel(rows["analog"])
        unsigned = unsigned or _is_unsigned(analog, config)
        yield Rows(numbers, stamps, analog.view("<u2") if unsigned else analog, rows["status"])


def _is_unsigned(analog: NDArray[Any], config: Config) -> bool:
    """Some recorders declare 0 to 65535 and mean it: read with a sign, their waves would tear."""
    if analog.dtype != "<i2" or not all(0 <= low < 2**15 <= high for low, high in config.ranges):
        return False
    signed, unsigned = (np.abs(np.diff(analog.view(t).astype(int))).sum() for t in ("<i2", "<u2"))
    return bool(unsigned < signed)


def _by_channel(table: NDArray[Any]) -> NDArray[Any]:
    """The transpose, made in tiles that fit the processor's nearest cache."""
    channels = np.empty(table.shape[::-1], table.dtype)
    tile = max(128, 2**15 // table.strides[0]) if table.size else len(table)
    for first in range(0, len(table), tile):
        channels[:, first : first + tile] = table[first : first + tile].T
    return channels


def counts_up(numbers: Floats) -> bool:
    """Whether a file that begins with these sample numbers can be checked by them."""
    steps = np.diff(numbers[:17])
    return bool(2 * np.count_nonzero(steps == 1) >= len(steps))


def _ascii_rows(file: BinaryIO, size: int, config: Config) -> Iterator[Rows]:
    analog_end = 2 + len(config.channels)
    width = analog_end + len(config.status_names)
    check_claim(config.length, size // width)
    count = 0
    for lines, may_be_cut in line_batches(decoded(file, None)):
        lines[-1] = lines[-1].rstrip(_PADDING)
        if may_be_cut and count + len(lines) < config.length:
            lines.pop()  # Its last number may have lost digits.
        table = _table(lines, width)
        if count == 0 and _unreadable(table) and (line := next(filter(str.strip, lines), None)):
            raise InputError(
                f"its data does not fit its configuration, which gives rows of {width} numbers "
                f"between commas; the first has {line.count(',') + 1}: {line.strip()[:40]!r}"
            )
        count += len(table)
        if len(table):
            yield Rows(
                table[:, 0].astype(np.float64),
                table[:, 1].astype(np.float64),
                _by_channel(table[:, 2:analog_end]),
                np.packbits(table[:, analog_end:] > 0, axis=1, bitorder="little"),
            )


def _unreadable(table: NDArray[Any]) -> bool:
    return len(table) == 0 or bool(np.isnan(table[:, 2:]).all() and table.shape[1] > 2)


def _table(lines: list[str], width: int) -> NDArray[Any]:
    """The lines that have the right number of fields, with NaN for a field that is no number."""
    with suppress(ValueError):
        return _load(lines, width, np.int32)
    text = "\n".join(line.strip(_PADDING) for line in lines) + "\n"
    for typed, plain in _RESAVED:
        text = text.replace(typed, plain)
    if text.partition("\n")[0].count(",") == width:
        text = text.replace(",\n", "\n")
    for empty, filled in ((",,", ",nan,"), (",,", ",nan,"), (",\n", ",nan\n")):
        text = text.replace(empty, filled)
    with suppress(ValueError):
        return _load(io.StringIO(text), width, np.float64)
    rows = (line.split(",") for line in text.split("\n") if re.search(r"\d", line))
    table = [[_number(field) for field in row] for row in rows if len(row) == width]
    return np.array(table).reshape(-1, width)


def _load(lines: list[str] | io.StringIO, width: int, dtype: type) -> NDArray[Any]:
    with warnings.catch_warnings(action="ignore"):  # about lines that are all empty
        table: NDArray[Any] = np.loadtxt(lines, dtype, delimiter=",", comments=None, ndmin=2)
    if table.shape[1] != width:
        raise ValueError
    return table


def _number(field: str) -> float:
    try:
        return float(field)
    except ValueError:
        return math.nan


def blank_missing(analog: NDArray[Any], config: Config) -> NDArray[Any]:
    """The samples with NaN for each mark of a missing value, or as they were if none is."""
    if config.data_format == "FLOAT32":  # It has no mark of its own, so the largest number serves.
        return np.where(np.abs(analog) < _LARGEST_FLOAT32, analog, np.nan)
    for mark in MISSING[config.data_format]:
        extremes = np.fmin.reduce(analog, axis=1) if mark < 0 else np.fmax.reduce(analog, axis=1)
        for channel in np.flatnonzero(extremes / mark >= 1):
            missing = _marked(analog[channel], mark, *config.ranges[channel])
            if missing.any():
                analog = analog.astype(np.float64, copy=False)
                analog[channel, missing] = np.nan
    return analog


def _marked(values: NDArray[Any], mark: int, low: float, high: float) -> NDArray[np.bool_]:
    """Where the declared range includes the mark, a signal may really reach it, or clip at it."""
    marked: NDArray[np.bool_] = values == mark
    if not low <= mark <= high:
        return marked
    if (values == (high if mark < 0 else low)).any():
        return np.zeros_like(marked)
    return marked & ~clipped_runs(marked, values / mark > 0.5)
