"""Each channel's level, minute by minute. A minute that is missing was not watched."""

import json
from dataclasses import dataclass

from cablewatch.history.database import Db

_POINTS = 480


@dataclass(frozen=True, slots=True)
class Minute:
    number: int
    """Since 1970."""
    channels: tuple[tuple[str, str, float], ...]
    """Name, unit and mean RMS value."""


def save(db: Db, source: str, minute: Minute) -> None:
    row = [source, minute.number, json.dumps(minute.channels)]
    db.execute("INSERT OR REPLACE INTO levels VALUES (?, ?, ?)", row)


def sources(db: Db) -> list[str]:
    watched = "EXISTS (SELECT 1 FROM levels WHERE source = runs.source)"
    query = f"SELECT DISTINCT source FROM runs WHERE {watched}"
    return sorted(row[0] for row in db.execute(query))


def between(db: Db, source: str, first_s: float, last_s: float) -> tuple[int, list[Minute]]:
    """A step in minutes that gives a few hundred, and the first minute watched in each step."""
    step = max(round((last_s - first_s) / 60 / _POINTS), 1)
    query = (
        "SELECT minute, channels FROM levels WHERE source = ? AND minute BETWEEN ? AND ? LIMIT 1"
    )
    starts = range(int(first_s / 60), int(last_s / 60) + 1, step)
    rows = (db.execute(query, [source, start, start + step - 1]).fetchone() for start in starts)
    return step, [Minute(row[0], tuple(map(tuple, json.loads(row[1])))) for row in rows if row]


def first_watched_s(db: Db, source: str) -> float:
    (minute,) = db.execute("SELECT min(minute) FROM levels WHERE source = ?", [source]).fetchone()
    return float(60 * minute)
