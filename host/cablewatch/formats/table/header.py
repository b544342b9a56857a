"""What the text around a table's values says: names, units, the rate and the length."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cablewatch.core.errors import InputError
from cablewatch.core.text import FORMULA_MARKS
from cablewatch.formats.table.grid import Grid, Row, cell_at, is_value
from cablewatch.formats.table.numbers import is_number, number
from cablewatch.formats.units import is_unit, seconds_in, split_unit

_NO_UNIT = {"", "-", "value", "sequence", "double precision", "single precision"}
_VALUE = r"[ \t:=]*(?:(?:ch\d|analog):)?([-+]?\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)[ \t]*([^\s\d]*)"
_KEY_UNIT = r"[ \t]*(?:[(\[]([^)\]\n]{0,12})[)\]])?"
_RATE_KEYS = r"sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)|fs"
_PERIOD_KEYS = (
    r"sampl(?:e|ing)[ _]?(?:interval|period)|time[ _]?interval|[xt][ _]?inc(?:rement)?|delta_x|dt"
)
_LENGTH_KEYS = r"record[ _]?length|number of data points"
_ASSIGNMENT = re.compile(r"\w ?= ?[-+]?\d")
_UNIT_KEY = re.compile(r"(?:vertical |[vy]_?)units?(?:_label)?:?", re.IGNORECASE)
_SCALE_KEY = re.compile(r"(?:vertical|horizontal) (?:units?|scale|offset)|hunit", re.IGNORECASE)
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}


@dataclass(frozen=True, slots=True)
class Header:
    titles: dict[int, tuple[str, str]]
    """The name and unit of each column that has either."""
    rate_hz: float | None
    length: int | None


def read_header(grid: Grid) -> Header:
    above = [row for row in grid.above if any(row)]
    beside = list(_settings_beside(grid))
    notes = "\n".join("\t".join(row) for row in [*above, *(entry[:2] for entry in beside)])
    names, units = _title_rows(above, grid)
    titles = {}
    for column in range(max(len(names), len(units))):
        name, unit = split_unit(
            re.sub(f"^'(?=[{re.escape(FORMULA_MARKS)}])", "", cell_at(names, column))
        )
        stated = cell_at(units, column).strip("()[] ")
        if stated.lower() not in _NO_UNIT:
            unit = stated
        if channel := re.fullmatch(r"(CH\d)([VA])", name):  # Rigol's DHO and MSO5000
            name, unit = channel.groups()
        if (name or unit) and not is_number(stated) and not _ASSIGNMENT.search(name):
            titles[column] = name, unit
    rate_hz = stated_rate_hz(notes)
    if "increment" in (keys := [name.lower() for name in names]):  # Rigol's DS1000Z to DS4000
        period_s = number(cell_at(units, keys.index("increment")).replace(",", "."), ".")
        rate_hz = 1 / period_s if period_s > 0 else None
    length = _setting(_LENGTH_KEYS, notes)
    titles = _completed(titles, [*_settings_above(above, grid.columns), *beside])
    return Header(titles, rate_hz, round(length[0]) if length else None)


def stated_rate_hz(notes: str, period_keys: str = _PERIOD_KEYS) -> float | None:
    if rate := _setting(_RATE_KEYS, notes):
        return rate[0] * _MULTIPLES.get(rate[1][:1], 1.0)
    if period := _setting(period_keys, notes):
        return float(f"{1 / period[0] / (seconds_in(period[1]) or 1.0):.12g}")
    return None


def _setting(keys: str, notes: str) -> tuple[float, str] | None:
    """A positive setting with its unit, which may come before or after it."""
    match = re.search(rf"\b(?:{keys}){_KEY_UNIT}{_VALUE}", notes, re.IGNORECASE)
    if not match or not 1e-15 < (amount := float(match[2].replace(",", "."))) < 1e15:
        return None
    return amount, match[1] or match[3]


def _title_rows(above: list[Row], grid: Grid) -> tuple[Row, Row]:
    """The row of names and the row of units; either may be empty."""
    rows = [_aligned(row, grid) for row in above[-8:]]
    rows = [row for row in rows if any(any(map(str.isalnum, cell)) for cell in row)]
    titled = [_titles_columns(row, grid.columns) for row in rows]
    if not any(titled):
        return (), ()
    last = max(number for number, is_title in enumerate(titled) if is_title)
    cells = [cell_at(rows[last], column).strip("()[] ") for column in grid.columns]
    unit_count = sum(is_unit(cell) or cell.lower() in _NO_UNIT for cell in cells)
    if _halved(rows[last], grid):
        raise InputError("commas both separate its columns and mark its decimals")
    if last > 0 and titled[last - 1] and 2 * unit_count > len(cells):
        return rows[last - 1], rows[last]
    below = rows[last + 1 : last + 2]
    if below and all(is_unit(cell.strip("()[] ")) for cell in below[0] if cell):
        return rows[last], below[0]
    if cells[0] == "Second" and unit_count == len(cells):  # Siglent, with no row of names
        return (), rows[last]
    return rows[last], ()


def _aligned(row: Row, grid: Grid) -> Row:
    """A header over its values, even if it is a comment or is spaced in another way."""
    row = [row[0].lstrip("#%/ ") if len(row[0]) > 1 else row[0], *row[1:]]
    words = [cell for cell in row if cell]
    if len(words) == 1 < len(grid.columns) and "," in words[0]:
        words = [word.strip() for word in words[0].split(",")]
    if len(words) == len(grid.columns) + 1 and row[0] == "#" and len(row) > len(grid.sample[0]):
        words = words[1:]
    elif len(words) != len(grid.columns) or len(row) == len(grid.sample[0]):
        return row
    placed = dict(zip(grid.columns, words, strict=True))
    return [placed.get(column, "") for column in range(grid.columns[-1] + 1)]


def _titles_columns(row: Row, columns: Sequence[int]) -> bool:
    cells = [cell for column in columns if (cell := cell_at(row, column))]
    is_setting = len(cells) == 2 and is_value(cells[1]) and not re.fullmatch("[1-8]", cells[1])
    if (row[0].endswith(":") and len(row[0]) > 2) or _SCALE_KEY.fullmatch(row[0]):
        return False
    if _UNIT_KEY.fullmatch(row[0]) and any(map(is_unit, row[1:])):
        return False
    if len(columns) == 1:
        return bool(cells) and not re.search("[:=]", cells[0]) and not any(map(is_value, row))
    unnamed_time = len(cells) == 1 and len(columns) == 2 and not cell_at(row, columns[0])
    return unnamed_time or (len(cells) >= max(2, len(columns) / 2) and not is_setting)


def _halved(names: Row, grid: Grid) -> bool:
    """Whether there are far more columns than names, all whole numbers: decimals cut in two."""
    named = sum(map(bool, names))
    whole = all(re.fullmatch(r"[-+]?\d*", cell) for row in grid.sample[:20] for cell in row)
    return whole and named > 1 and math.ceil(1.5 * named) <= len(grid.columns) <= 2 * named


def _settings_above(above: list[Row], columns: Sequence[int]) -> Iterator[tuple[str, str, int]]:
    """Each key, value and column in rows such as `Source,CH1,CH2`."""
    for row in above:
        values = [cell for cell in row[1:] if cell and cell != row[0]]
        signals = [column for column in columns if column > 0] or columns
        # Tektronix's MSO 4, 5 and 6 repeat the key for each channel; a lone channel has column 0.
        moved = len(values) == len(signals) and (row[0] in row[1:] or signals[0] == 0)
        for place, column in enumerate(signals):
            if value := values[place] if moved else column and cell_at(row, column):
                yield row[0], re.sub(r"^CH\d:", "", value), column  # Siglent writes CH1:V.


def _settings_beside(grid: Grid) -> Iterator[tuple[str, str, int]]:
    """Tektronix's TDS and TBS give each channel five columns: key, value, unit, time, sample."""
    for column in grid.columns:
        if column >= 4 and column - 4 not in grid.columns:
            for row in grid.sample[:32]:
                if key := cell_at(row, column - 4):
                    yield key, cell_at(row, column - 3), column


def _completed(
    titles: dict[int, tuple[str, str]], settings: list[tuple[str, str, int]]
) -> dict[int, tuple[str, str]]:
    """With names and units from the settings, where the header gives none, or the same twice."""
    repeats = Counter(name for name, _ in titles.values())
    titles = dict(titles)
    for key, value, column in settings:
        name, unit = titles.get(column, ("", ""))
        if re.fullmatch("source|channel (data|name):?", key, re.IGNORECASE):
            if name in ("", "Value") or repeats[name] > 1:
                titles[column] = value, unit
        elif re.fullmatch("labels?", key, re.IGNORECASE) and re.fullmatch(r"CH\d", name):
            titles[column] = value, unit  # What the user typed into a Tektronix scope.
        elif _UNIT_KEY.fullmatch(key) and is_unit(value):
            titles[column] = name, unit or value
    return titles
