"""Sensors that repeat one value for longer than their indicator could keep still."""

from collections.abc import Sequence

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.substation.columns import Column
from cablewatch.diagnoses.substation.profile import Mask

LEAST_ROWS = 8
_CHANCE = 1e-9
"""That unrelated rows agree so often by accident."""
_CROSSING_S = 30 * 12 * 3600.0
"""Thirty times the half day in which weather and load take an indicator across its spread."""


class StuckSensors:
    """Follows each column's run of equal values from one block of rows to the next."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        self._last = np.full(len(columns), np.nan)
        self._since_s = np.full(len(columns), np.nan)
        self._rows = np.zeros(len(columns), int)
        self._finest = np.full(len(columns), np.inf)

    def find(self, rows: Floats, times_s: Floats) -> Mask:
        """Shaped like `rows`. As much of a run as lies in these rows is marked, from its start."""
        stuck = np.zeros(rows.shape, bool)
        for index, column in enumerate(self._columns):
            known = ~np.isnan(rows[:, index])
            if known.any() and not column.categories and not column.steady:
                stuck[known, index] = self._runs(index, rows[known, index], times_s[known])
        return stuck

    def _runs(self, index: int, values: Floats, times_s: Floats) -> Mask:
        column = self._columns[index]
        changes = np.abs(values - np.append(self._last[index], values[:-1]))
        begins = changes != 0
        run = np.cumsum(begins)  # 0 is the run that earlier rows began
        lengths = np.bincount(run)
        lengths[0] += self._rows[index]
        since_s = np.append(self._since_s[index], times_s[begins])
        lasted_s = np.abs(times_s[np.maximum(np.bincount(run).cumsum() - 1, 0)] - since_s)
        self._last[index], self._since_s[index] = values[-1], since_s[-1]
        self._rows[index] = lengths[-1]
        self._finest[index] = np.min(changes[changes > 0], initial=self._finest[index])
        step = max(column.step, self._finest[index] if self._finest[index] < np.inf else 0)
        scaled = column.scaled(np.stack([values, values + step]))
        share = np.clip(scaled[1] - scaled[0], 1e-6, 0.5)  # of the spread, that one step is
        improbable = lengths[run] >= np.maximum(1 + np.log(_CHANCE) / np.log(share), LEAST_ROWS)
        too_soon = lasted_s[run] < _CROSSING_S * share  # false for rows without times
        resting = np.isclose(values[:, None], column.rests, 1e-6, 0).any(axis=1) | (values == 0)
        return np.asarray(improbable & ~too_soon & ~resting)
