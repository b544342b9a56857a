"""Turns blocks of rows into windows: one for each row of a file, one for each poll."""

import math
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from cablewatch.core.findings import Window
from cablewatch.core.signals import Block, Floats, Stream
from cablewatch.diagnoses.substation import NAME
from cablewatch.diagnoses.substation.columns import Matching
from cablewatch.diagnoses.substation.profile import Space
from cablewatch.diagnoses.substation.stuck import StuckSensors
from cablewatch.diagnoses.substation.verdict import Reading, listed, read_rows
from cablewatch.onsets.watcher import new_event_id

_RECENT_POLLS = 200
_FOREIGN = 0.6  # of the limit on one row's strangeness


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class RowWindow(Window):
    time_s: float
    reading: Reading | None = None
    blind: str | None = None
    """Why there is no reading."""
    stuck: tuple[str, ...] = ()
    strange_site: bool = False
    """Whether most of the rows around it are unlike the training data."""

    @property
    def start_s(self) -> float:
        return self.time_s

    @property
    def end_s(self) -> float:
        return self.time_s


class RowWatcher:
    def __init__(self, stream: Stream, space: Space, matching: Matching) -> None:
        self._stream, self._space, self._matching = stream, space, matching
        self._names = tuple(channel.name for channel in stream.channels)
        self._sensors = StuckSensors(space.profile.columns)
        self._strange: deque[bool] = deque(maxlen=_RECENT_POLLS if stream.kind == "poll" else None)
        self._begun = False
        self._lows, self._highs = np.array(
            [(-np.inf, np.inf) if c.categories else (c.low, c.high) for c in space.profile.columns]
        ).T

    def feed(self, block: Block, values: Floats) -> list[Window]:
        first_block, self._begun = not self._begun, True
        if not self._matching.enough:
            blind = replace(self._window(block, values, 0), blind=self._mismatch())
            return [blind] if first_block else []
        rows, times_s = self._matching.rows(values), block.row_times_s()
        # A file is judged whole. A poll is judged by its past alone, as it was when it was live.
        step = 1 if self._stream.kind == "poll" else len(rows)
        windows: list[Window] = []
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            stuck = self._sensors.find(rows[part], times_s[part])
            readings = read_rows(self._space, rows[part])
            self._strange.extend(
                self._is_foreign(r)
                for r, marks in zip(readings, stuck, strict=True)
                if not marks.any()
            )
            strange_site = 2 * sum(self._strange) > len(self._strange)
            for place, (reading, marks) in enumerate(zip(readings, stuck, strict=True), start):
                window = self._window(block, values, place)
                names = tuple(self._space.profile.columns[k].name for k in marks.nonzero()[0])
                found = replace(window, reading=reading, stuck=names, strange_site=strange_site)
                windows.append(replace(found, event_id=new_event_id(window)))
        return windows

    def interrupt(self, reason: str) -> list[Window]:
        return []

    def _is_foreign(self, reading: Reading) -> bool:
        """Odd enough that most of a site's rows should not be so, though any one of them may."""
        if reading.fit.strangeness > _FOREIGN * self._space.profile.strangeness_limit:
            return True
        return reading.strange or bool(
            ((reading.row < self._lows) | (reading.row > self._highs)).any()
        )

    def _window(self, block: Block, values: Floats, place: int) -> RowWindow:
        index = block.first + place
        if block.times_s is None:
            time_s, later_s = self._stream.time_s(index), place / self._stream.rate_hz
        else:
            time_s = later_s = float(block.times_s[place])
        return RowWindow(
            diagnosis=NAME,
            bay=NAME,
            stream=self._stream,
            names=self._names,
            values=values[:, place : place + 1],
            first=index,
            onset=0,
            unix_s=None if block.unix_s is None or math.isnan(time_s) else block.unix_s + later_s,
            time_s=time_s,
        )

    def _mismatch(self) -> str:
        names = [column.name for column in self._space.profile.columns]
        return "; ".join(
            [
                f"the table has {self._matching.count} of the model's {len(names)} indicators "
                f"({listed(names)})",
                *self._matching.problems[:3],
                "train a model on this site with cablewatch-train substation --data FILE",
                *["if it is a recording, give its --rate"] * (self._matching.count == 0),
            ]
        )
