"""The history as `cablewatch events` prints it."""

import csv
import json
import sys
from collections.abc import Iterable, Iterator, Sequence

import click

from cablewatch.core.text import harmless, inert
from cablewatch.core.times import iso
from cablewatch.history import evidence
from cablewatch.history.alarms import Alarm
from cablewatch.history.counters import Counter, Defect
from cablewatch.history.events import Event
from cablewatch.history.times import local

_CSV_FIELDS = (
    *("id", "time", "source", "bay", "phase", "diagnosis", "label", "confidence", "alarm"),
    *("corrected", "unacknowledged", "acknowledged", "defect", "summary", "note"),
)
_CSV_EVIDENCE = ("direction", "cleared_by", "peak_a", "cycles", "point_on_wave_deg")


def print_objects(objects: Iterable[dict[str, object]]) -> None:
    for fields in objects:
        click.echo(json.dumps(fields))


def print_events(events: Sequence[Event]) -> None:
    several = len({event.lead.place.source for event in events}) > 1
    rows = [
        (
            str(event.id),
            local(event.unix_s),
            event.state,
            event.lead.place.name + f" ({event.lead.place.source})" * several,
            event.lead.label,
            event.lead.summary,
        )
        for event in events
    ]
    _print_table(("Event", "Time", "State", "Where", "Label", "What happened"), rows)


def print_csv(events: Iterable[Event]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([*_CSV_FIELDS, *_CSV_EVIDENCE])
    for event in events:
        fields = event.to_dict()
        found = {**event.counted.document["evidence"], **event.lead.document["evidence"]}
        cells = [*(fields[name] for name in _CSV_FIELDS), *map(found.get, _CSV_EVIDENCE)]
        writer.writerow([inert(harmless(c)) if isinstance(c, str) else c for c in cells])


def print_event(event: Event) -> None:
    for line in _event_lines(event):
        click.echo(harmless(line))


def _event_lines(event: Event) -> Iterator[str]:
    yield f"Event {event.id}, {local(event.unix_s, '%Y-%m-%d %H:%M:%S %Z')} {event.state}".strip()
    if event.note:
        yield f"Note: {event.note}"
    for entry in event.entries:
        yield ""
        yield f"{entry.diagnosis}: {entry.label}, on {entry.place.name} ({entry.place.source})"
        yield entry.summary
        facts = {"confidence": entry.document["confidence"], **evidence.shown(entry.document)}
        for key, value in (facts | ({"defect": entry.defect} if entry.defect else {})).items():
            rows = value if isinstance(value, list) and value and isinstance(value[0], dict) else []
            for k, row in enumerate(rows or [value]):
                yield f"  {'' if k else evidence.name_of(key):27} {evidence.in_words(key, row)}"


def print_alarms(alarms: Sequence[Alarm]) -> None:
    rows = [
        (str(a.id), a.level, a.state, local(a.raised_unix_s), f"{a.count:,}", a.text)
        for a in alarms
    ]
    _print_table(("Alarm", "Level", "State", "Raised", "Times", "What"), rows)


def counter_fields(counter: Counter, defects: Sequence[Defect]) -> dict[str, object]:
    return {
        "type": "counter",
        **{name: getattr(counter.place, name) for name in ("source", "bay", "phase", "stream")},
        **{name: getattr(counter, name) for name in ("day", "week", "total")},
        "last": iso(counter.last_unix_s),
        "defects": [{"id": defect.id, "count": defect.count} for defect in defects],
    }


def print_counters(counters: Sequence[tuple[Counter, Sequence[Defect]]]) -> None:
    rows = [
        (
            counter.place.source,
            counter.place.name,
            *(f"{count:,}" for count in (counter.day, counter.week, counter.total)),
            local(counter.last_unix_s),
            ", ".join(f"defect {defect.id} ({defect.count:,})" for defect in defects),
        )
        for counter, defects in counters
    ]
    _print_table(("Source", "Where", "24 h", "7 days", "All", "Last", "Look-alikes"), rows)


def _print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """One line a row, so that it can be searched."""
    table = [headings, *([harmless(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        line = "  ".join(map(str.ljust, row, widths, strict=True)).rstrip()
        click.secho(line, bold=row is headings, fg="red" if "ALARM" in row else None)
