"""How many events have counted against each phase of each bay, and whether that is a pattern."""

from dataclasses import dataclass
from typing import NamedTuple

from cablewatch.history.database import Db

HOUR_S, DAY_S = 3600, 86400
_BASELINE_DAYS = 28
_LEAST_RISING = 3
_LEAST_RISE = 2.0
_BY_CHANCE = 0.01
_POINTS, _DEFECTS = 500, 20


@dataclass(frozen=True, slots=True)
class Place:
    id: int
    source: str
    bay: str
    phase: str
    stream: str

    @property
    def name(self) -> str:
        phase = self.phase and f"phase{'s' * (len(self.phase) > 1)} {self.phase}"
        bursts = "bursts" * (self.stream == "burst")
        return ", ".join(filter(None, (self.bay, phase, bursts))) or self.source


@dataclass(frozen=True, slots=True)
class Counter:
    place: Place
    day: int
    week: int
    total: int
    last_unix_s: float


class Strike(NamedTuple):
    event: int
    unix_s: float
    peak: float | None
    angle_deg: float | None


@dataclass(frozen=True, slots=True)
class Defect:
    id: int
    count: int
    last_unix_s: float
    size: float
    """The peak that its first event added."""


def place_of(db: Db, place: int) -> Place:
    return Place(*db.execute("SELECT * FROM places WHERE id = ?", [place]).fetchone())


def count_since(db: Db, place: int, unix_s: float) -> int:
    """With no upper limit, so that setting the clock back hides nothing."""
    hour = int(unix_s / HOUR_S)
    row = db.execute(
        "SELECT (SELECT total(count) FROM tallies WHERE place = :place AND hour > :hour) + "
        "(SELECT count(*) FROM findings WHERE strike = :place AND unix_s BETWEEN :since AND :end)",
        {"place": place, "hour": hour, "since": unix_s, "end": (hour + 1) * HOUR_S - 1e-6},
    ).fetchone()
    return int(row[0])


def counters(db: Db, now_s: float) -> list[Counter]:
    """Every place that has had an event, the busiest lately first."""
    rows = db.execute(
        "SELECT *, (SELECT total(count) FROM tallies WHERE place = places.id), "
        "(SELECT max(unix_s) FROM findings WHERE strike = places.id) AS last "
        "FROM places WHERE last IS NOT NULL"
    ).fetchall()
    found = [
        Counter(
            Place(*row[:5]),
            count_since(db, row["id"], now_s - DAY_S),
            count_since(db, row["id"], now_s - 7 * DAY_S),
            int(row[5]),
            row["last"],
        )
        for row in rows
    ]
    return sorted(found, key=lambda counter: (-counter.week, -counter.total))


def series(db: Db, place: int, first_s: float, step_hours: int, steps: int) -> list[int]:
    """The events in each of so many steps, from the hour in which `first_s` falls."""
    hour, counts = int(first_s / HOUR_S), [0] * steps
    for step, count in db.execute(
        "SELECT (hour - :hour) / :step, sum(count) FROM tallies "
        "WHERE place = :place AND hour >= :hour GROUP BY 1",
        {"place": place, "hour": hour, "step": step_hours},
    ):
        counts[min(step, steps - 1)] += count
    return counts


def strikes(db: Db, place: int, since_s: float) -> list[Strike]:
    """The latest few hundred."""
    rows = db.execute(
        "SELECT event, unix_s, peak, angle_deg FROM findings WHERE strike = ? AND unix_s >= ? "
        "ORDER BY unix_s DESC LIMIT ?",
        [place, since_s, _POINTS],
    )
    return [Strike(*row) for row in rows]


def defects_at(db: Db, place: int) -> list[Defect]:
    """Those with the most events, leaving out events that stand alone."""
    rows = db.execute(
        "SELECT id, count, last_unix_s, size FROM defects WHERE place = ? AND count > 1 "
        "ORDER BY count DESC LIMIT ?",
        [place, _DEFECTS],
    )
    return [Defect(*row) for row in rows]


def rise(db: Db, place: Place, now_s: float) -> tuple[int, float] | None:
    """The last day's count and the usual one, if the first is too far above the second for chance.

    If the rate were steady, each event would fall in the last day with a probability equal to that
    day's share of the time watched. This is the exact test for two Poisson rates.
    """
    recent = count_since(db, place.id, now_s - DAY_S)
    if recent < _LEAST_RISING:
        return None
    first_s = now_s - (1 + _BASELINE_DAYS) * DAY_S
    (minutes,) = db.execute(
        "SELECT count(*) FROM levels WHERE source = ? AND minute BETWEEN ? AND ?",
        [place.source, first_s / 60, (now_s - DAY_S) / 60],
    ).fetchone()
    days, total = minutes * 60 / DAY_S, count_since(db, place.id, first_s)
    if days < 1 or recent < _LEAST_RISE * (usual := (total - recent) / days):
        return None
    from scipy.special import bdtrc  # slow to import, and seldom needed

    return (recent, usual) if bdtrc(recent - 1, total, 1 / (1 + days)) < _BY_CHANCE else None
