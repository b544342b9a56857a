"""Reading events back, newest first."""

import heapq
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

from cablewatch.core.errors import InputError
from cablewatch.core.findings import NONE, UNDETERMINED
from cablewatch.core.times import iso
from cablewatch.diagnoses.incipient import PERMANENT
from cablewatch.history import verdicts
from cablewatch.history.counters import Place
from cablewatch.history.database import Db
from cablewatch.history.times import moment

FACETS = ("source", "bay", "phase", "diagnosis", "label")
_KINDS = "kinds JOIN places ON places.id = place"
_BURSTS_SEARCHED = 20


@dataclass(frozen=True, slots=True)
class Entry:
    """A finding in the history."""

    id: int
    place: Place
    label: str
    """As corrected. The document keeps the diagnosis's own."""
    counts: bool
    struck: bool
    """Whether it is the one finding by which its bay counts the event."""
    corrected: bool
    waiting: bool
    defect: int | None
    waveform: int | None
    device: str
    document: dict[str, Any]

    @property
    def diagnosis(self) -> str:
        return str(self.document["diagnosis"])

    @property
    def verdict(self) -> str:
        return verdicts.in_words(self.diagnosis, self.label)

    @property
    def suspect(self) -> bool:
        """Like a fault, and not shown to be elsewhere, but too little to count against a bay."""
        elsewhere = verdicts.is_elsewhere(self.document)
        return verdicts.is_fault(self.label) and not (self.counts or elsewhere or self.corrected)

    @property
    def summary(self) -> str:
        if self.label == self.document["label"]:
            return str(self.document["summary"])
        return f"Corrected to {self.label}. The diagnosis had said: {self.document['summary']}"


@dataclass(frozen=True, slots=True)
class Event:
    id: int
    unix_s: float
    acknowledged_unix_s: float | None
    note: str
    entries: tuple[Entry, ...]
    """The one that best says what happened comes first."""

    @property
    def lead(self) -> Entry:
        return self.entries[0]

    @property
    def counted(self) -> Entry:
        """The one that the counters and the look-alikes go by."""
        return next((entry for entry in self.entries if entry.struck), self.lead)

    @property
    def waiting(self) -> bool:
        return any(entry.waiting for entry in self.entries)

    @property
    def state(self) -> str:
        if self.waiting:
            return "ALARM"
        if any(entry.corrected for entry in self.entries):
            return "reviewed"
        return "acknowledged" if self.acknowledged_unix_s or self.lead.counts else ""

    @property
    def timed(self) -> bool:
        """False for an event from a file that has no clock."""
        return self.lead.document["time"] is not None

    def to_dict(self) -> dict[str, Any]:
        lead = self.lead
        return {
            "type": "event",
            "id": self.id,
            "time": iso(self.unix_s) if self.timed else None,
            "source": lead.place.source,
            "bay": lead.place.bay,
            "phase": lead.place.phase,
            "diagnosis": lead.diagnosis,
            "label": lead.label,
            "confidence": None if lead.corrected else lead.document["confidence"],
            "alarm": lead.counts,
            "corrected": lead.corrected,
            "unacknowledged": self.waiting,
            "acknowledged": iso(self.acknowledged_unix_s),
            "defect": self.counted.defect,
            "summary": lead.summary,
            "note": self.note,
            "findings": [
                {**entry.document, "corrected_to": entry.label if entry.corrected else None}
                for entry in self.entries
            ],
        }


@dataclass(frozen=True, slots=True)
class Filter:
    """An event passes if one of its findings meets every condition. Letter case is ignored."""

    source: str | None = None
    bay: str | None = None
    phase: str | None = None
    diagnosis: str | None = None
    label: str | None = None
    alarms: bool = False
    unacknowledged: bool = False
    corrected: bool = False
    defect: int | None = None
    since_s: float = -math.inf
    until_s: float = math.inf


def filter_from(since: str | None, until: str | None, **rest: Any) -> Filter:
    """From what a person typed."""
    return Filter(
        since_s=moment(since) if since else -math.inf,
        until_s=moment(until, end=True) if until else math.inf,
        **{name: value for name, value in rest.items() if value},
    )


def event(db: Db, number: int) -> Event:
    if not (row := db.execute("SELECT * FROM events WHERE id = ?", [number]).fetchone()):
        raise InputError(f"there is no event {number}")
    found = db.execute(
        "SELECT findings.*, place, places.source, bay, phase, stream, label, counts, device "
        f"FROM findings JOIN ({_KINDS}) ON kinds.id = kind JOIN runs ON runs.id = run "
        "WHERE event = ? ORDER BY findings.id",
        [number],
    )
    return Event(**row, entries=_best_first([*map(_entry, found)]))


def _best_first(entries: list[Entry]) -> tuple[Entry, ...]:
    def bay(entry: Entry) -> tuple[str, ...]:
        return entry.place.source, entry.place.bay, entry.place.stream

    def rank(entry: Entry) -> tuple[bool, ...]:
        return (
            *(bay(entry) not in struck, not entry.corrected, not entry.counts),
            *(entry.label == NONE, entry.label == UNDETERMINED, entry.place.stream == "burst"),
            not verdicts.is_fault(entry.label),
            entry.label == PERMANENT,  # another diagnosis says what kind of fault it is
            *(entry.diagnosis != name for name in verdicts.LABELS),  # whichever was faster
        )

    struck = {bay(entry) for entry in entries if entry.struck}
    return tuple(sorted(entries, key=rank))


def _entry(row: Any) -> Entry:
    return Entry(
        place=Place(*(row[name] for name in ("place", "source", "bay", "phase", "stream"))),
        document=json.loads(row["document"]),
        **{name: row[name] for name in ("id", "label", "defect", "waveform", "device")},
        counts=bool(row["counts"]),
        struck=row["strike"] is not None,
        corrected=bool(row["corrected"]),
        waiting=bool(row["waiting"]),
    )


def latest(db: Db, count: int) -> list[Event]:
    """In order of arrival, whatever the clock has done."""
    rows = db.execute("SELECT id FROM events ORDER BY id DESC LIMIT ?", [count]).fetchall()
    return [event(db, row[0]) for row in rows]


def search(
    db: Db, wanted: Filter, limit: int | None = None, after: int | None = None
) -> Iterator[Event]:
    """The events that pass, going on from the event `after` if it is given."""
    return (event(db, number) for number in islice(numbers(db, wanted, after), limit))


def numbers(db: Db, wanted: Filter, after: int | None = None) -> Iterator[int]:
    """Each kind's findings lie in time order in an index, so merging those reads only a page."""
    end = (event(db, after).unix_s, after) if after else (wanted.until_s, 0)
    span = "unix_s >= ? AND (unix_s, {0}) < (?, ?) ORDER BY unix_s DESC, {0} DESC"
    if wanted == Filter(since_s=wanted.since_s, until_s=wanted.until_s):
        query = f"SELECT id FROM events WHERE {span.format('id')}"
        return (row[0] for row in db.execute(query, [wanted.since_s, *end]))
    flags = "waiting AND " * wanted.unacknowledged + "corrected AND " * wanted.corrected
    flags += f"defect = {wanted.defect:d} AND " if wanted.defect else ""
    query = f"SELECT unix_s, event FROM findings WHERE kind = ? AND {flags}{span.format('event')}"
    lists = [
        map(tuple, db.execute(query, [kind, wanted.since_s, *end])) for kind in _kinds(db, wanted)
    ]
    return (number for (_, number), _ in groupby(heapq.merge(*lists, reverse=True)))


def _kinds(db: Db, wanted: Filter) -> list[int]:
    given = {name: text.casefold() for name in FACETS if (text := getattr(wanted, name))}
    phases = set(given.pop("phase", "")) - set(" ,-")
    return [
        row["kind"]
        for row in db.execute(f"SELECT kinds.id AS kind, * FROM {_KINDS}")
        if (row["counts"] or not wanted.alarms)
        and phases <= set(row["phase"].casefold())
        and all(row[name].casefold() == text for name, text in given.items())
    ]


def states(db: Db) -> list[tuple[Event, Entry]]:
    """For each source, the latest word of each diagnosis whose findings supersede one another."""
    query = f"SELECT DISTINCT source, bay, diagnosis FROM {_KINDS} WHERE stream != 'continuous'"
    return [pair for row in db.execute(query).fetchall() for pair in islice(_states(db, *row), 1)]


def _states(db: Db, source: str, bay: str, diagnosis: str) -> Iterator[tuple[Event, Entry]]:
    """The state of a sensor of bursts is its pattern, which an undetermined burst lacks."""
    for found in search(db, Filter(source, bay, diagnosis=diagnosis), _BURSTS_SEARCHED):
        for entry in found.entries:
            own = (entry.place.source, entry.place.bay, entry.diagnosis) == (source, bay, diagnosis)
            if own and (entry.place.stream != "burst" or "pattern" in entry.document["evidence"]):
                yield found, entry


def choices(db: Db) -> dict[str, list[str]]:
    """The values that each of `FACETS` takes."""
    rows = db.execute(f"SELECT * FROM {_KINDS}").fetchall()
    return {name: sorted({row[name] for row in rows} - {""}) for name in FACETS}
