"""A year's events on eight bays, and the time that the dashboard takes over each page.

One event is the failing joint's first arc, entered as the monitor enters it. The others are copies
made in SQL, with its document and its waveform.
"""

import http.client
import itertools
import time
from pathlib import Path

import numpy as np
from common import Results

from cablewatch.core.findings import Finding
from cablewatch.core.signals import Block, Stream
from cablewatch.core.site import AlarmSettings
from cablewatch.history import database, levels
from cablewatch.history.database import Db
from cablewatch.history.journal import Journal, begin_run, kind_for
from cablewatch.monitor.board import Board
from cablewatch.pipeline import run_offline
from cablewatch.pipeline.analysis import Analysis
from cablewatch.simulation.scenarios import SCENARIOS
from cablewatch.web.server import Dashboard

_YEAR_S = 365 * 86400
_LIMIT_MS = 200


def run(folder: Path, count: int) -> Results:
    path, arc = folder / "history.sqlite3", _arc()
    database.prepare(path, trial=False)
    with database.opened(path) as db:
        journal = Journal(db, (begin_run(db, "north"),), AlarmSettings())
        db.execute("PRAGMA cache_size = -1000000")
        with database.transaction(db):
            journal.add(journal.runs[0], arc)
            _multiply(db, count)
        entry_ms = np.median([_entry_ms(journal, arc) for _ in range(5)])
    yield (
        f"{count:,} events in {path.stat().st_size / 1e9:.1f} GB; one more takes {entry_ms:.0f} ms",
        True,
    )
    long_ago = time.strftime("%Y-%m-%d", time.localtime(time.time() - _YEAR_S / 2))
    pages = [
        *("/", "/alarms", "/events", f"/events?after={count // 2}", f"/events?until={long_ago}"),
        *("/events?show=unacknowledged", "/events?show=corrected", "/events?defect=1"),
        f"/events?diagnosis=incipient&until={long_ago}",
        "/events?bay=Bay+3&phase=C&label=multi_cycle",
        "/events?label=permanent",
        f"/events/{count // 2}",
        *("/trends", "/trends?span=1+year"),
    ]
    with Dashboard("127.0.0.1", 0) as dashboard, dashboard.serving(Board(path)):
        for page in pages:
            first_ms, *later_ms = (_time_ms(dashboard.url.split("/")[2], page) for _ in range(4))
            usual_ms = float(np.median(later_ms))
            yield (
                f"{usual_ms:4.0f} ms (the first time {first_ms:4.0f})  {page}",
                usual_ms < _LIMIT_MS,
            )


def _entry_ms(journal: Journal, finding: Finding) -> float:
    began_s = time.process_time()
    with database.transaction(journal.db):
        journal.add(journal.runs[0], finding)
    return 1e3 * (time.process_time() - began_s)


def _time_ms(address: str, page: str) -> float:
    """Processor time, of the server and the client together."""
    began_s, connection = time.process_time(), http.client.HTTPConnection(address)
    connection.request("GET", page)
    with connection.getresponse() as response:
        if response.status != 200 or not response.read():
            raise RuntimeError(f"{page} gave {response.status}")
    connection.close()
    return 1e3 * (time.process_time() - began_s)


def _arc() -> Finding:
    scenario = SCENARIOS["failing-joint"]
    values = np.hstack(list(itertools.islice(scenario.signal(10_000), 23)))
    block = Block(Stream(0, "continuous", 10_000, scenario.channels), 0, values, time.time() - 9)
    return list(run_offline([block], Analysis("north", only=["incipient"])))[-1]


def _multiply(db: Db, count: int) -> None:
    """Two events in three count against their bay, and none has been acknowledged."""
    labels = ("sub_cycle", "multi_cycle", "disturbance")
    combinations = list(itertools.product(range(8), "ABC", labels))
    for bay, phase, label in combinations:
        names = {"source": "north", "bay": f"Bay {bay}", "phase": phase, "stream": "continuous"}
        place = database.interned(db, "places", **names)
        kind_for(db, place, "incipient", label, counts=label != "disturbance")
    db.execute(
        "WITH RECURSIVE n(k) AS (VALUES (2) UNION ALL SELECT k + 1 FROM n WHERE k < :count) "
        "INSERT INTO events (id, unix_s) SELECT k, :now - :year * (1 - 1.0 * k / :count) FROM n",
        {"count": count, "now": time.time() - 60, "year": _YEAR_S},
    )
    db.execute(
        "INSERT INTO findings "
        "(event, unix_s, run, start_s, kind, waiting, peak, angle_deg, waveform, document) "
        "SELECT events.id, events.unix_s, 1, events.id, kinds.id, counts, 3000 + random() % 999, "
        "random() % 360, 1, (SELECT document FROM findings WHERE id = 1) "
        "FROM events CROSS JOIN kinds ON kinds.id = 2 + events.id % ? WHERE events.id > 1",
        [len(combinations)],
    )
    db.execute(
        "UPDATE findings SET strike = (SELECT place FROM kinds WHERE id = kind), defect = 1 "
        "WHERE +waiting AND id > 1"
    )
    channels = tuple((f"I{k}", "A", 100.0 + k) for k in range(16))
    for minute in range(int(time.time() - _YEAR_S) // 60, int(time.time()) // 60, 5):
        levels.save(db, "north", levels.Minute(minute, channels))
