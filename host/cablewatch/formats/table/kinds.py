"""Telling rows of indicators from sampled signals."""

import re

import numpy as np

from cablewatch.core.signals import Channel, Floats
from cablewatch.formats.table.grid import Grid, cell_at
from cablewatch.formats.table.roles import Title, counts_rows
from cablewatch.formats.table.sheet import Sheet, numbers
from cablewatch.power.names import label_channels
from cablewatch.power.units import parse_unit

_ROWS = 256
_FASTEST_LOG_S = 0.09
_SLOWEST_TREND_S = 1800.0
_LIKE_SIZE = 30.0
_BARE_CHANNEL = re.compile(r"(?:ch(?:annel)?|ai|analog|input)[ _]?\w{1,2}|[iuv][a-z0-3]?", re.I)
_OTHER_QUANTITY = re.compile(r"temp|humid|press|level|resist|moist|smoke|discharge|gas|oil", re.I)


def holds_indicators(grid: Grid, sheet: Sheet) -> bool:
    """Signals alternate, come quickly, or are all currents and voltages. Indicators are mixed."""
    if len(sheet.titles) < 2:
        return False
    step_s = _step_s(grid, sheet)
    if step_s < _FASTEST_LOG_S:
        return False
    rows = grid.sample[:_ROWS]
    columns = {
        title: values[np.isfinite(values)]
        for column, title in sheet.titles.items()
        if column not in sheet.wordy and not _is_angle(*title)
        for values in [numbers([cell_at(row, column) for row in rows], sheet.point)]
    }
    columns = {title: v for title, v in columns.items() if len(v) and not counts_rows(v)}
    if not columns:
        return bool(sheet.wordy)
    if 3 * sum(map(_alternates, columns.values())) >= len(columns):
        return False
    # A record's flags say nothing either way, and a medley has as many other kinds.
    measures = {t: v for t, v in columns.items() if len(v) < 8 or not np.isin(v, (0, 1)).all()}
    electrical = [_is_electrical(*title) for title in measures]
    if step_s <= _SLOWEST_TREND_S and not _has_states(grid, sheet):
        alike = _alike(measures)
        electrical = [a or b for a, b in zip(electrical, alike, strict=True)]
    if np.isnan(step_s) and _has_states(grid, sheet):
        return True
    return 4 * sum(electrical) < 3 * len(measures)


def _step_s(grid: Grid, sheet: Sheet) -> float:
    """The mean step, since a clock may tick more slowly than the rows come. NaN without times."""
    if not sheet.clock:
        return np.nan
    times_s, _ = sheet.times([sheet.stamp(row) for row in grid.sample[:32]])
    known = times_s[np.isfinite(times_s)]
    return float(np.abs(np.diff(known)).mean()) if len(known) > 1 else np.nan


def _has_states(grid: Grid, sheet: Sheet) -> bool:
    """Whether a column of words is filled throughout and keeps changing, as a label does."""
    for column in sheet.wordy:
        words = [cell_at(row, column) for row in grid.sample]
        if len(set(words)) > 2 and 2 * sum(map(bool, words)) > len(words):
            return True
    return False


def _alternates(values: Floats) -> bool:
    """Goes both ways smoothly. Unrelated rows, even of standardised numbers, jump about."""
    if len(values) < 8 or min(values.max(), -values.min()) <= 0.2 * np.abs(values).max():
        return False
    return bool(np.mean(np.diff(values) ** 2) < 0.7 * np.var(values))


def _is_angle(name: str, unit: str) -> bool:
    return name.lower().endswith(("_deg", "angle")) or unit.lower() in ("°", "deg", "rad")


def _is_electrical(name: str, unit: str) -> bool:
    if unit:
        return parse_unit(unit)[0] in ("current", "voltage") or unit.lower() in ("pu", "counts")
    if _OTHER_QUANTITY.search(name):
        return False
    (label,) = label_channels((Channel(name),))
    return bool(_BARE_CHANNEL.fullmatch(name)) or label.quantity in ("current", "voltage")


def _alike(columns: dict[Title, Floats]) -> list[bool]:
    """Whether each could be a clamp's reading under any name: without a unit, and of one size."""
    sizes = [float(np.median(np.abs(values))) for values in columns.values()]
    usual = np.median(sizes) if sizes else 0.0
    return [
        not unit and not _OTHER_QUANTITY.search(name) and size <= _LIKE_SIZE * usual
        for (name, unit), size in zip(columns, sizes, strict=True)
    ]
