"""One HTML file that holds everything it shows, for forwarding."""

import base64
import hashlib
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from cablewatch.batch import Outcome
from cablewatch.core.findings import NONE, UNDETERMINED
from cablewatch.core.signals import Notice
from cablewatch.core.site import AlarmSettings
from cablewatch.history import database, events
from cablewatch.history.database import Db
from cablewatch.history.events import Event
from cablewatch.history.journal import Journal, begin_run, is_event
from cablewatch.history.verdicts import is_elsewhere
from cablewatch.web.rendering import STATIC, render, signals_of

MOST_LISTED, MOST_IN_FULL = 2000, 100
_MOST_REMARKS = 10


@dataclass(slots=True)
class Files:
    """A batch's events, kept on disk until its report is made, and its files' remarks."""

    db: Db
    count: int = 0
    quiet: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    remarks: list[tuple[str, str]] = field(default_factory=list)

    def add(self, outcome: Outcome) -> None:
        found = [f for f in outcome.findings if is_event(f)]
        with database.transaction(self.db):
            run = begin_run(self.db, outcome.source)
            for finding in found:
                Journal(self.db, (run,), AlarmSettings()).add(run, finding)
        remarks = [
            r.text if isinstance(r, Notice) else f"{r.count:,} samples are missing: {r.cause}."
            for r in outcome.remarks
        ]
        unjudged = [f for f in outcome.findings if not is_event(f) and f.label == UNDETERMINED]
        remarks = [f"{f.diagnosis}: {f.summary}" for f in unjudged] + remarks
        if more := remarks[_MOST_REMARKS:]:
            remarks[_MOST_REMARKS:] = [f"And {len(more):,} more."]
        self.count += 1
        self.remarks += [(outcome.source, remark) for remark in remarks]
        if outcome.error:
            self.failures.append(outcome.error)
        elif not found and any(finding.label == NONE for finding in outcome.findings):
            self.quiet.append(outcome.source)

    def report(self, paths: Sequence[str]) -> str:
        rows = self.db.execute("SELECT id FROM events ORDER BY id")
        found = (events.event(self.db, row[0]) for row in rows)
        title = paths[0] if len(paths) == 1 else f"{self.count:,} recordings"
        return _page(self.db, found, title, self)


@contextmanager
def collecting() -> Iterator[Files]:
    with database.temporary() as path, database.opened(path) as db:
        yield Files(db)


def on_events(db: Db, chosen: Iterable[Event]) -> str:
    return _page(db, chosen, None, None)


def _page(db: Db, chosen: Iterable[Event], title: str | None, files: Files | None) -> str:
    """Where not all events fit, faults come first, then the suspect and the undetermined."""
    ranks: tuple[list[Event], ...] = ([], [], [], [])
    verdicts: Counter[tuple[int, str, str, str]] = Counter()
    for event in chosen:
        lead = event.lead
        rank = [lead.counts, lead.suspect, lead.label == UNDETERMINED, True].index(True)
        elsewhere = is_elsewhere(lead.document) and not lead.counts
        where = "elsewhere on the network" if elsewhere else f"on {lead.place.name}" * (not files)
        verdicts[rank, lead.diagnosis, lead.verdict, where] += 1
        if len(ranks[rank]) < MOST_LISTED:
            ranks[rank].append(event)
    listed, total = [event for rank in ranks for event in rank][:MOST_LISTED], verdicts.total()
    script = (STATIC / "charts.js").read_text(encoding="utf-8")
    return render(
        "report.html",
        title=title or (f"Event {listed[0].id}" if total == 1 else f"{total:,} events"),
        files=files,
        trial=not files and database.is_trial(db),
        total=total,
        by_rank=[sum(n for key, n in verdicts.items() if key[0] == rank) for rank in range(4)],
        verdicts=sorted(verdicts.items(), key=lambda pair: (pair[0][0], -pair[1])),
        listed=listed,
        in_full=[(event, signals_of(db, event)) for event in listed[:MOST_IN_FULL]],
        now_s=time.time(),
        style=(STATIC / "style.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
