"""Messages on their way out. Each is stored with its finding, and removed once it has arrived."""

import sqlite3
import threading
from collections import deque
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from cablewatch.history.database import Db, inserted, transaction

_MAX_UNSTORED = 10_000


@dataclass(frozen=True, slots=True)
class Message:
    topic: str
    body: str
    id: int | None = None
    """None for one that the disk would not take."""


class Outbox:
    """One output's queue, for the monitor that watches the sources named by `owner`."""

    def __init__(self, output: str, owner: str, destination: str, topics: Collection[str]) -> None:
        self.topics = topics
        self._names = {"output": output, "owner": owner, "destination": destination}
        self._unstored: deque[Message] = deque(maxlen=_MAX_UNSTORED)
        self._arrived = 0
        self.news = threading.Event()

    def adopt(self, db: Db) -> None:
        """Take over what an earlier run left, though its port or its broker may have changed."""
        db.execute(
            "UPDATE outbox SET owner = :owner, destination = :destination "
            "WHERE output = :output AND (owner = :owner OR destination = :destination)",
            self._names,
        )

    def put(self, db: Db, message: Message) -> None:
        inserted(db, "outbox", **self._names, topic=message.topic, body=message.body)

    def put_unstored(self, message: Message) -> None:
        self._unstored.append(message)
        self.news.set()

    def take(self, db: Db, count: int) -> list[Message]:
        """The oldest that have not arrived. They stay here until `arrived` is told."""
        self.news.clear()
        rows = db.execute(
            "SELECT topic, body, id FROM outbox WHERE output = :output AND owner = :owner "
            "AND id > :arrived ORDER BY id LIMIT :count",
            {**self._names, "arrived": self._arrived, "count": count},
        ).fetchall()
        return [Message(*row) for row in rows] or list(self._unstored.copy())[:count]

    def arrived(self, db: Db, messages: Sequence[Message]) -> None:
        for message in messages:
            if message.id is not None:
                self._arrived = message.id
            elif self._unstored and self._unstored[0] is message:
                self._unstored.popleft()
        # A full disk must not stop delivery. At worst these are sent again after a restart.
        with suppress(sqlite3.OperationalError), transaction(db):
            db.execute(
                "DELETE FROM outbox WHERE output = :output AND owner = :owner AND id <= :arrived",
                {**self._names, "arrived": self._arrived},
            )
