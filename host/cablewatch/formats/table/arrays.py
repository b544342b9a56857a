"""Columns of numbers that are already arrays, as NumPy, MATLAB and TDMS files hold them."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.errors import InputError
from cablewatch.core.signals import Floats, Notice
from cablewatch.formats.parts import BATCH_BYTES, About, Options, Part, check_channel_count
from cablewatch.formats.table.roles import PROBE_ROWS, Title, assign_roles
from cablewatch.formats.table.rows import Table
from cablewatch.formats.units import split_unit

_RATE_NAME = re.compile(r"fs|sr|(?:sampl(?:e|ing)_?)?rate(?:_hz)?|sampl(?:e|ing)_?freq\w*", re.I)
_PERIOD_NAME = re.compile(r"dt|ts|xinc|tinterval|sampl(?:e|ing)_?(?:interval|period|time)", re.I)
_UNIT_NAME = re.compile(r"(?:vertical_?|y_?)units?", re.I)


def is_real(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biuf"


def column_parts(
    file_format: str,
    titles: Sequence[Title],
    length: int,
    fetch: Callable[[slice], Sequence[NDArray[Any]]],
    options: Options,
    stated_hz: float | None = None,
    origin_unix_s: float | None = None,
    ids: Iterator[int] | None = None,
) -> Iterator[Part]:
    """`fetch` gives some rows of every column."""
    head = np.array(fetch(slice(0, min(length, PROBE_ROWS))), np.float64)

    def probe(column: int) -> Floats:
        values: Floats = head[column, np.abs(head[column]) < 1e37]
        return values

    roles = assign_roles(dict(enumerate(titles)), probe, options, stated_hz)
    table, step = Table(roles, origin_unix_s, ids), max(PROBE_ROWS, BATCH_BYTES // len(titles) // 4)
    for first in range(0, length, step):
        columns = fetch(slice(first, min(length, first + step)))
        yield from table.add(np.array([columns[c] for c in roles.columns], np.float64))
    yield from table.finish()
    yield About(file_format, table.channels)


def named_columns(name: str, array: NDArray[Any]) -> list[tuple[str, NDArray[Any]]]:
    """An array's channels: its fields, or its rows or columns, whichever are fewer."""
    array = array.squeeze() if array.size > 1 else array.ravel()
    if array.dtype.names and array.ndim == 1:
        fields = (field for field in array.dtype.names if is_real(array.dtype[field]))
        return [(field, array[field]) for field in fields]
    if not is_real(array.dtype) or array.ndim > 2:
        return []
    if array.ndim == 1:
        return [(name, array)]
    check_channel_count(min(array.shape))
    rows = array if array.shape[0] < array.shape[1] else array.T
    return [(name and f"{name} {place}", row) for place, row in enumerate(rows, 1)]


def variable_parts(
    file_format: str, variables: Mapping[str, Any], options: Options
) -> Iterator[Part]:
    """A workspace, whose longest arrays are the channels and whose scalars may give the rate."""
    arrays = {name: np.asarray(value) for name, value in variables.items()}
    signals = {name: array for name, array in arrays.items() if array.size > 1}
    length = max((max(a.shape) for a in signals.values() if named_columns("", a)), default=0)
    if not length:
        raise InputError("it holds no arrays of real numbers")
    longest = {name: array for name, array in signals.items() if max(array.shape) == length}
    shorter = [name for name, a in signals.items() if name not in longest and a.size > 16]
    if shorter:
        yield Notice(f"Left out for being shorter than the rest: {', '.join(shorter)}.")
    # A lone matrix has no names of its own, so that its first column may prove to be the time.
    columns = [
        column
        for name, array in longest.items()
        for column in named_columns("" if len(longest) == 1 < array.ndim else name, array)
    ]
    scalars = {name.rpartition(".")[2]: a.item() for name, a in arrays.items() if a.size == 1}
    unit = next((str(v) for name, v in scalars.items() if _UNIT_NAME.fullmatch(name)), "")
    titles = [split_unit(name.rpartition(".")[2]) for name, _ in columns]
    if unit and len(titles) <= 2:
        titles = [(name, "" if name.lower() == "time" else unit) for name, _ in titles]
    yield from column_parts(
        file_format,
        titles,
        length,
        lambda rows: [array[rows] for _, array in columns],
        options,
        _stated_hz(scalars),
    )


def _stated_hz(scalars: Mapping[str, Any]) -> float | None:
    for name, value in scalars.items():
        if isinstance(value, int | float) and 1e-15 < value < math.inf:
            if _RATE_NAME.fullmatch(name):
                return float(value)
            if _PERIOD_NAME.fullmatch(name):
                return float(f"{1 / value:.12g}")
    return None
