"""Alarms. One stays open until it has been acknowledged and its cause has gone.

While one is open, more of the same adds to its count and may escalate it, but raises no other.
"""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from cablewatch.core.errors import InputError
from cablewatch.core.times import iso
from cablewatch.history.database import Db, inserted

type Level = Literal["warning", "critical"]
type Change = Literal["raised", "escalated", "returned", "cleared", "acknowledged"]
type Key = tuple[str, str, str, str]
_OPEN = "(active OR acknowledged_unix_s IS NULL)"
_RULES = ("", "repeated", "rising", "lasting")
"""Each is worse news than the one before."""


@dataclass(frozen=True, slots=True)
class Trouble:
    """A reason for an alarm."""

    kind: str
    source: str
    text: str
    subject: str = ""
    """The bay, channel, component or output."""
    phase: str = ""
    level: Level = "warning"
    rule: str = ""
    active: bool = False
    """Whether it is a condition that goes on, and not something that has happened."""
    place: int | None = None
    event: int | None = None

    @property
    def key(self) -> Key:
        return self.kind, self.source, self.subject, self.phase


@dataclass(frozen=True, slots=True, kw_only=True)
class Alarm(Trouble):
    id: int
    count: int
    raised_unix_s: float
    last_unix_s: float
    acknowledged_unix_s: float | None
    change: Change | None = None
    """What has just happened to it, when it is being announced."""

    @property
    def state(self) -> str:
        seen = "unacknowledged" if self.acknowledged_unix_s is None else "acknowledged"
        return f"{seen}, {self.cause}" if self.cause else seen

    @property
    def cause(self) -> str:
        """Whether it is still there, where that can be told."""
        return "still present" if self.active else "" if self.kind == "fault" else "over"

    def to_dict(self) -> dict[str, Any]:
        names = ("id", "change", "kind", "rule", "level", "source", "subject", "phase", "text")
        return {
            "type": "alarm",
            **{name: getattr(self, name) for name in (*names, "count", "event", "active")},
            "raised": iso(self.raised_unix_s),
            "last": iso(self.last_unix_s),
            "acknowledged": iso(self.acknowledged_unix_s),
        }


def open_alarms(db: Db) -> list[Alarm]:
    """Those that most need someone first."""
    order = "acknowledged_unix_s IS NOT NULL, level, last_unix_s DESC"
    return _alarms(db, f"INDEXED BY open_alarms WHERE {_OPEN} ORDER BY {order}")


def closed_alarms(db: Db, limit: int, before: int | None = None) -> list[Alarm]:
    return _alarms(
        db, f"WHERE NOT {_OPEN} AND id < ? ORDER BY id DESC LIMIT ?", before or 2**62, limit
    )


def alarm(db: Db, number: int) -> Alarm:
    if not (found := _alarms(db, "WHERE id = ?", number)):
        raise InputError(f"there is no alarm {number}")
    return found[0]


def open_for(db: Db, key: Key) -> Alarm | None:
    same = "kind = ? AND source = ? AND subject = ? AND phase = ?"
    return next(iter(_alarms(db, f"WHERE {same} AND {_OPEN}", *key)), None)


def report(db: Db, trouble: Trouble, unix_s: float, times: int = 1) -> Alarm:
    """Raise an alarm or add `times` to the open one. Its `change` is None unless this is news."""
    if not (old := open_for(db, trouble.key)):
        when = {"raised_unix_s": unix_s, "last_unix_s": unix_s}
        number = inserted(db, "alarms", **asdict(trouble), count=1, **when)
        return replace(alarm(db, number), change="raised")
    worse = _gravity(trouble) > _gravity(old)
    gravest = trouble if _gravity(trouble) >= _gravity(old) else old
    db.execute(
        "UPDATE alarms SET count = count + ?, last_unix_s = ?, event = ?, active = active OR ?, "
        "level = ?, rule = ?, text = ?, acknowledged_unix_s = ? WHERE id = ?",
        [
            *(times, unix_s, trouble.event, trouble.active),
            *(gravest.level, gravest.rule, gravest.text),
            *(None if worse else old.acknowledged_unix_s, old.id),
        ],
    )
    returned = trouble.active and not old.active
    change: Change | None = "escalated" if worse else "returned" if returned else None
    return replace(alarm(db, old.id), change=change)


def clear(db: Db, number: int) -> Alarm:
    """Its cause has gone."""
    db.execute("UPDATE alarms SET active = 0 WHERE id = ?", [number])
    return replace(alarm(db, number), change="cleared")


def _gravity(trouble: Trouble) -> tuple[bool, int]:
    return trouble.level == "critical", _RULES.index(trouble.rule)


def _alarms(db: Db, clause: str, *values: object) -> list[Alarm]:
    rows = db.execute(f"SELECT * FROM alarms {clause}", values)
    return [Alarm(**{**row, "active": bool(row["active"])}) for row in rows]
