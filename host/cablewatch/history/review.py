"""What a person does to the history: acknowledging, and correcting a label."""

import re
import time
from collections.abc import Iterable
from itertools import islice

from cablewatch.core.errors import InputError
from cablewatch.core.findings import NONE
from cablewatch.core.text import harmless
from cablewatch.history import alarms, events, verdicts
from cablewatch.history.database import Db, transaction
from cablewatch.history.events import Entry, Event
from cablewatch.history.journal import kind_for, recount

MAX_NOTE = 2000
_AT_A_TIME = 2000  # so that acknowledging a storm never keeps the monitor from writing


def acknowledge_events(db: Db, numbers: Iterable[int], note: str = "") -> None:
    """An alarm goes with the last of its events."""
    chosen = [events.event(db, number).id for number in numbers]  # all of them, or none
    _mark(db, chosen, note)
    for alarm in alarms.open_alarms(db):
        with transaction(db):
            if alarm.place and not _waiting(db, alarm, 1):
                _mark_alarm(db, alarm.id)


def acknowledge_alarm(db: Db, number: int, note: str = "") -> None:
    """And the events that count where it is."""
    alarm = alarms.alarm(db, number)
    if alarm.acknowledged_unix_s is not None:
        return  # what waits there now belongs to a later alarm
    _mark(db, _waiting(db, alarm), note, alarm.place)
    with transaction(db):
        # An event that came meanwhile has not been seen, unless it is one more of a storm.
        if alarm.active or not _waiting(db, alarm, 1):
            _mark_alarm(db, number)


def _waiting(db: Db, alarm: alarms.Alarm, limit: int = -1) -> list[int]:
    """The alarm's events that have not been acknowledged. Each state has an alarm of its own."""
    rows = db.execute(
        "SELECT event FROM findings WHERE waiting AND kind IN "
        "(SELECT id FROM kinds WHERE place = ? AND (? != 'state' OR label = ?)) LIMIT ?",
        [alarm.place, alarm.kind, alarm.subject, limit],
    )
    return [row[0] for row in rows]


def _mark(db: Db, numbers: Iterable[int], note: str, place: int | None = None) -> None:
    """With a place, what an event did in other bays still waits for its own alarm there."""
    note, remaining = _checked(note), iter(numbers)
    while some := list(islice(remaining, _AT_A_TIME)):
        with transaction(db):
            db.executemany(
                "UPDATE events SET acknowledged_unix_s = coalesce(acknowledged_unix_s, ?), "
                "note = coalesce(nullif(?, ''), note) WHERE id = ?",
                [(time.time(), note, number) for number in some],
            )
            db.executemany(
                "UPDATE findings SET waiting = 0 WHERE event = :event AND +waiting AND (:place IS "
                "NULL OR (SELECT place FROM kinds WHERE id = kind) = :place OR strike IS NULL)",
                [{"event": number, "place": place} for number in some],
            )
        if len(some) == _AT_A_TIME:
            time.sleep(0.03)  # SQLite has no queue of writers: the monitor's must find a pause


def _mark_alarm(db: Db, number: int) -> None:
    db.execute(
        "UPDATE alarms SET acknowledged_unix_s = coalesce(acknowledged_unix_s, ?) WHERE id = ?",
        [time.time(), number],
    )


def labels_of(entry: Entry) -> tuple[str, ...]:
    """What a finding can be corrected to. Some diagnoses have only the labels of their model."""
    modelled = entry.document["evidence"].get("probabilities") or ()
    return tuple(dict.fromkeys((*verdicts.LABELS.get(entry.diagnosis, modelled), NONE)))


def entry_to_correct(event: Event, label: str, diagnosis: str | None, bay: str | None) -> Entry:
    """The first of an event's findings that can take the label."""
    entries = [
        entry
        for entry in event.entries
        if diagnosis in (None, entry.diagnosis)
        and (bay is None or bay.casefold() == entry.place.bay.casefold())
    ]
    if not entries:
        held = ", ".join(f"{entry.diagnosis} on {entry.place.bay}" for entry in event.entries)
        raise InputError(f"event {event.id} has no such finding: it has {held}")
    return next((entry for entry in entries if _spelled(label, entry)), entries[0])


def correct(db: Db, event: Event, entry: Entry, label: str, note: str = "") -> str:
    """Set or confirm a label, count the event again, and acknowledge it. Returns the label."""
    if not (spelled := _spelled(label, entry)):
        known = ", ".join(labels_of(entry))
        raise InputError(f"{label!r} is not a label of {entry.diagnosis}: choose from {known}")
    _checked(note)
    counts = verdicts.counts_as(entry.document, spelled)
    with transaction(db):
        kind = kind_for(db, entry.place.id, entry.diagnosis, spelled, counts=counts)
        db.execute("UPDATE findings SET kind = ?, corrected = 1 WHERE id = ?", [kind, entry.id])
        recount(db, event.id)
    acknowledge_events(db, [event.id], note)
    return spelled


def _spelled(label: str, entry: Entry) -> str | None:
    def loosely(text: str) -> str:
        return re.sub("[ -]", "_", text.strip()).casefold()

    return next((known for known in labels_of(entry) if loosely(known) == loosely(label)), None)


def _checked(note: str) -> str:
    if len(note) > MAX_NOTE:
        raise InputError(f"a note may have {MAX_NOTE} characters, and this has {len(note)}")
    return harmless(" ".join(note.split()))
