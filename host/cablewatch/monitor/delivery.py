"""Each output on a thread of its own, behind an outbox, so that none can delay anything."""

import threading
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Protocol

from cablewatch.core.errors import CablewatchError
from cablewatch.history import database
from cablewatch.history.alarms import Trouble
from cablewatch.history.database import Db
from cablewatch.history.outbox import Message, Outbox

ALARM_AFTER_S = 10.0
_RETRY_S = 1.0
_GRACE_S = 3.0


class Output(Protocol):
    name: str
    destination: str
    topics: Collection[str]
    at_a_time: int
    trouble: str | None
    """Why it is not working, while it is not."""

    def open(self) -> None: ...

    def send(self, messages: Sequence[Message], abort: threading.Event) -> int:
        """Returns how many, from the first, are done with. The rest will be offered again."""

    def close(self) -> None: ...


class Delivery:
    def __init__(self, output: Output, history: Path, owner: str) -> None:
        self.outbox = Outbox(output.name, owner, output.destination, output.topics)
        self._output, self._history = output, history
        self._draining, self._abort = threading.Event(), threading.Event()
        self._failure: str | None = None
        self._well_s = time.monotonic()
        self._thread = threading.Thread(target=self._run, name=output.name, daemon=True)

    def start(self, db: Db) -> None:
        self.outbox.adopt(db)
        self._output.open()
        self._thread.start()

    def finish(self, stop: threading.Event) -> str | None:
        """Send what can be sent, in a hurry once `stop` is set. Says why, if something is left."""
        self._draining.set()
        self.outbox.news.set()
        while self._thread.is_alive() and not stop.is_set():
            self._thread.join(0.1)
        self._thread.join(_GRACE_S)
        self._abort.set()
        self._thread.join()
        why = self._failure or self._output.trouble or "there was no time to send them"
        self._output.close()
        with database.opened(self._history) as db:
            left = self.outbox.take(db, 1)
        return f"Messages for {self._output.name} are left in the outbox: {why}" if left else None

    def troubles(self) -> list[Trouble]:
        if not (why := self._failure or self._output.trouble):
            self._well_s = time.monotonic()
        if time.monotonic() - self._well_s < ALARM_AFTER_S:
            return []
        name = self._output.name
        return [Trouble("output", "", f"The {name} output is failing: {why}", name, active=True)]

    def _run(self) -> None:
        while not self._abort.is_set():
            try:
                with database.opened(self._history) as db:
                    self._failure = None
                    return self._deliver(db)
            except CablewatchError as error:
                self._failure = str(error)
                if self._draining.wait(_RETRY_S):
                    return None
        return None

    def _deliver(self, db: Db) -> None:
        while not self._abort.is_set():
            last = self._draining.is_set()
            if not (messages := self.outbox.take(db, self._output.at_a_time)):
                if last:
                    return
                self.outbox.news.wait(_RETRY_S)
            elif done := self._output.send(messages, self._abort):
                self.outbox.arrived(db, messages[:done])
            elif last:
                return
            else:
                self._draining.wait(_RETRY_S)
