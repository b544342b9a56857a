"""The thread that stores findings and keeps the alarms. Nothing is shown before it is on the disk.

When the history cannot be written, findings are shown and sent all the same, and stored later.
"""

import json
import queue
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from typing import Any

from cablewatch.core.errors import OutputError
from cablewatch.core.findings import Finding
from cablewatch.core.signals import Gap, Health, Notice, Skip
from cablewatch.core.site import AlarmSettings
from cablewatch.history import alarms, database, levels
from cablewatch.history.alarms import Alarm, Key, Trouble
from cablewatch.history.database import Db
from cablewatch.history.journal import Journal, Run, is_event
from cablewatch.history.levels import Minute
from cablewatch.history.outbox import Message, Outbox
from cablewatch.monitor.board import Board, Entered, Report, Show, Watch

type Posted = Finding | Gap | Notice | Skip | Trouble | Minute | Health
TICK_S = 0.5
STORM_ENDS_S = 4000.0  # a storm that goes on is reported again each hour
_PATIENCE_S = 1.0
_RETRY_S = 5.0
_LOCKED_S = 60.0  # for so long another writer, such as `cablewatch events`, is no failure
_SETTLED_S = 10.0  # by when a cause that outlasted a restart has shown itself again
_BATCH = 256
_MAX_HELD_WINDOWS, _MAX_HELD = 1000, 100_000


@dataclass(frozen=True, slots=True)
class _Entry:
    watch: Watch | None
    item: Posted
    told: bool = False
    """It was shown and sent while the history could not take it."""


class Keeper:
    def __init__(
        self,
        board: Board,
        runs: dict[Watch, Run],
        rules: AlarmSettings,
        outboxes: Sequence[Outbox],
        conditions: Callable[[], list[Trouble]],
        show: Show,
    ) -> None:
        self._board, self._runs, self._rules = board, runs, rules
        self._outboxes, self._conditions, self._show = outboxes, conditions, show
        self._inbox: queue.SimpleQueue[_Entry | None] = queue.SimpleQueue()
        self._held: list[_Entry] = []
        self._failure: str | None = None
        self._dropped = 0
        self._retry_s = self._tick_s = 0.0
        self._locked_since_s: float | None = None
        self._settled_s = time.monotonic() + _SETTLED_S
        self._inherited: set[Key] = set()
        self._present: set[Key] = set()
        self._listed: list[tuple[Any, ...]] | None = None
        self._trial = self._ended = False

    def post(self, watch: Watch | None, item: Posted) -> None:
        self._inbox.put(_Entry(watch, item))
        while watch and not watch.live and self._inbox.qsize() > _BATCH and not self._ended:
            time.sleep(0.01)  # a file can wait

    def close(self) -> None:
        self._inbox.put(None)

    def run(self) -> None:
        """Until `close`. Raises OutputError at the end if findings could not be stored."""
        assert self._board.history
        try:
            with database.opened(self._board.history, _PATIENCE_S) as db:
                self._trial = database.is_trial(db)
                self._board.alarms = alarms.open_alarms(db)
                self._inherited = {alarm.key for alarm in self._board.alarms if alarm.active}
                journal = Journal(db, tuple(self._runs.values()), self._rules)
                for batch in self._batches():
                    self._keep(journal, batch)
                self._retry_s = self._tick_s = 0.0
                self._keep(journal, [])
        finally:
            self._ended = True
        if lost := self._dropped + sum(isinstance(entry.item, Finding) for entry in self._held):
            raise OutputError(f"findings missing from the history: {lost} ({self._failure})")

    def _batches(self) -> Iterator[list[_Entry]]:
        while True:
            batch: list[_Entry] = []
            try:
                while len(batch) < _BATCH:
                    if (entry := self._inbox.get(not batch, TICK_S)) is None:
                        yield batch
                        return
                    batch.append(entry)
            except queue.Empty:
                pass
            yield batch

    def _keep(self, journal: Journal, batch: list[_Entry]) -> None:
        now_s = time.monotonic()
        troubles = self._conditions() if now_s >= self._tick_s else None
        if troubles is not None:
            self._tick_s = now_s + 0.9 * TICK_S
        if now_s >= self._retry_s:
            try:
                self._store(journal, self._held + batch, troubles)
                self._locked_since_s = None
                return
            except sqlite3.Error as error:
                locked = getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")
                self._locked_since_s = (self._locked_since_s or now_s) if locked else None
                self._failure, self._retry_s = str(error), time.monotonic() + _RETRY_S
        self._hold(batch, troubles or [])

    def _store(
        self, journal: Journal, entries: list[_Entry], troubles: list[Trouble] | None
    ) -> None:
        db, told = journal.db, []
        due = [] if troubles is None else self._reconcile(db, troubles)
        listed = self._listed
        if due or listed is None or any(_is_stored(entry.item) for entry in entries):
            with database.transaction(db):
                told += [pair for entry in entries for pair in self._enter(journal, entry)]
                told += [self._announced(db, change()) for change in due]
                listed = self._list_alarms(db)
        else:
            told += [pair for entry in entries for pair in self._enter(journal, entry)]
        self._held, self._failure, self._listed = [], None, listed
        self._board.unstored = []
        if troubles is not None:
            self._board.alarms = alarms.open_alarms(db)
            self._present = {trouble.key for trouble in troubles}
        for outbox in self._outboxes if told else ():
            outbox.news.set()
        for report, port in told:
            self._tell(report, port)

    def _enter(self, journal: Journal, entry: _Entry) -> Iterator[tuple[Report, str]]:
        db, watch, item = journal.db, entry.watch, entry.item
        news: list[Alarm] = []
        if isinstance(item, Trouble):
            news = [alarms.report(db, item, time.time())]
        elif watch and isinstance(item, Minute):
            levels.save(db, self._runs[watch].source, item)
        elif watch and isinstance(item, Health):
            db.execute(
                "UPDATE runs SET device = ? WHERE id = ?", [item.device, self._runs[watch].id]
            )
        elif watch and isinstance(item, Finding) and is_event(item):
            event, news = journal.add(self._runs[watch], item)
            if not entry.told:
                self._send(
                    db, "finding", {**item.to_dict(), "source_name": watch.name, "event": event}
                )
            item = Entered(**{f.name: getattr(item, f.name) for f in fields(item)}, event=event)
        if isinstance(item, Finding | Gap | Notice | Skip) and not entry.told:
            yield item, watch.port if watch else ""
        yield from (self._announced(db, alarm) for alarm in news if alarm.change)

    def _reconcile(self, db: Db, troubles: list[Trouble]) -> list[Callable[[], Alarm]]:
        """The changes that would bring the alarms into line with what is wrong now."""
        now_s, present = time.time(), {trouble.key: trouble for trouble in troubles}
        standing = alarms.open_alarms(db)
        active = {alarm.key: alarm for alarm in standing if alarm.active}
        ours = self._present | (self._inherited if time.monotonic() > self._settled_s else set())
        over = [
            alarm
            for key, alarm in active.items()
            if (self._storm_is_over(alarm) if alarm.place else key in ours - present.keys())
        ]
        self._inherited &= active.keys()
        waiting = {alarm.id for alarm in standing if alarm.acknowledged_unix_s is None}
        seen = [a for a in self._board.alarms if not a.acknowledged_unix_s and a.id not in waiting]
        return [
            *(partial(alarms.report, db, present[k], now_s) for k in present if k not in active),
            *(partial(alarms.clear, db, alarm.id) for alarm in over),
            *(partial(_acknowledged, db, alarm.id) for alarm in seen),
        ]

    def _storm_is_over(self, alarm: Alarm) -> bool:
        live = any(watch.live for watch in self._runs)  # a replay's times are long past
        return (
            live and alarm.kind == "bursts" and abs(time.time() - alarm.last_unix_s) > STORM_ENDS_S
        )

    def _announced(self, db: Db | None, alarm: Alarm) -> tuple[Report, str]:
        self._send(db, "alarm", alarm.to_dict())
        return alarm, ""

    def _list_alarms(self, db: Db) -> list[tuple[Any, ...]]:
        """For those who subscribe late, and for what was acknowledged while we were not running."""
        standing = alarms.open_alarms(db)
        listed = sorted((a.id, a.level, a.active, a.acknowledged_unix_s) for a in standing)
        if listed != self._listed:
            body = {"type": "open_alarms", "alarms": [alarm.to_dict() for alarm in standing]}
            self._send(db, "open_alarms", body)
        return listed

    def _send(self, db: Db | None, topic: str, body: dict[str, Any]) -> None:
        for outbox in self._outboxes:
            if topic in outbox.topics:
                message = Message(topic, json.dumps({**body, "trial": self._trial}))
                outbox.put(db, message) if db else outbox.put_unstored(message)

    def _tell(self, report: Report, port: str) -> None:
        if isinstance(report, Notice):
            self._board.notices.append((time.time(), report))
        self._show(replace(report, window=None) if isinstance(report, Finding) else report, port)

    def _hold(self, batch: list[_Entry], troubles: list[Trouble]) -> None:
        text = f"The history cannot be written ({self._failure}). Findings wait in memory."
        failure = Trouble("disk", "", text, "writing", level="critical")
        since_s = self._locked_since_s
        brief = since_s is not None and time.monotonic() - since_s < _LOCKED_S
        if not brief and all(alarm.key != failure.key for alarm in self._board.unstored):
            batch = [*batch, _Entry(None, failure)]
        for entry in batch:
            watch, item = entry.watch, entry.item
            if watch and isinstance(item, Finding) and is_event(item):
                self._send(
                    None, "finding", {**item.to_dict(), "source_name": watch.name, "event": None}
                )
            if isinstance(item, Finding | Gap | Notice | Skip):
                self._tell(item, watch.port if watch else "")
            if _is_stored(item):
                self._put_by(replace(entry, told=True))
        for trouble in [*(e.item for e in batch if isinstance(e.item, Trouble)), *troubles]:
            if all(alarm.key != trouble.key for alarm in self._board.unstored):
                self._board.unstored = [*self._board.unstored, _unstored(trouble)]
                self._tell(*self._announced(None, self._board.unstored[-1]))

    def _put_by(self, entry: _Entry) -> None:
        item = entry.item
        if len(self._held) >= _MAX_HELD:
            self._dropped += isinstance(item, Finding)
            return
        if len(self._held) >= _MAX_HELD_WINDOWS and isinstance(item, Finding) and item.window:
            bare = replace(item.window, values=item.window.values[:, :0].copy())
            entry = replace(entry, item=replace(item, window=bare))
        self._held.append(entry)


def _is_stored(item: Posted) -> bool:
    return (
        is_event(item) if isinstance(item, Finding) else isinstance(item, Trouble | Minute | Health)
    )


def _acknowledged(db: Db, number: int) -> Alarm:
    return replace(alarms.alarm(db, number), change="acknowledged")


def _unstored(trouble: Trouble) -> Alarm:
    now_s = time.time()
    times = {"raised_unix_s": now_s, "last_unix_s": now_s, "acknowledged_unix_s": None}
    return Alarm(**asdict(trouble), id=0, count=1, **times, change="raised")  # type: ignore[arg-type]
