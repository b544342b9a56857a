"""Writing captures, in the caller's thread or behind it."""

import os
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, Self

import msgspec
import numpy as np
from mcap.writer import CompressionType, Writer

from cablewatch.core.errors import OutputError
from cablewatch.core.files import create
from cablewatch.core.signals import Block, Gap, Health, Item, Notice, Settings, Skip, Stream
from cablewatch.formats.capture import messages
from cablewatch.formats.capture.messages import Event, Hole
from cablewatch.formats.parts import BLOCK_SAMPLES

FLUSH_INTERVAL_S = 0.4
MAX_BACKLOG_BYTES = 512 * 2**20
_CHUNK_BYTES = 2**20
_CLOCK_STEP_S = 1e-6
_EVENT_FIELDS = {Health: "health", Notice: "notice", Skip: "skip", Settings: "settings"}


class Encoder:
    """Turns items into MCAP chunks, each of which can be decoded without the others."""

    def __init__(self, file: IO[bytes], settings: Settings) -> None:
        # Only `flush` may end a chunk, so that no block is parted from its stream's description.
        self._mcap = Writer(file, chunk_size=2**62, compression=CompressionType.NONE)
        self._mcap.start(profile=messages.PROFILE)
        json = self._mcap.register_schema("cablewatch.Event", "jsonschema", b'{"type":"object"}')
        cdr = self._mcap.register_schema("cablewatch/msg/Block", "ros2msg", messages.BLOCK_SCHEMA)
        self._mcap.register_channel("/events", "json", json)
        self._mcap.register_channel("/samples", "cdr", cdr)
        self._sequence = self._time_ns = self._chunk_bytes = 0
        self._described: dict[int, Stream] = {}
        self._began: dict[int, int] = {}
        self._ends: dict[int, int] = {}
        for _ in range(2):  # A replay needs the settings, so they must survive a damaged chunk.
            self._add_event(Event(version=messages.VERSION, settings=settings))
            self.flush()

    def add(self, item: Item) -> None:
        if isinstance(item, Block):
            self._enter(item.stream, item.first, item.end)
            self._add(messages.SAMPLES_CHANNEL, messages.encode_block(item))
        elif isinstance(item, Gap):
            self._enter(item.stream, item.first, item.first + item.count)
            hole = Hole(item.stream.id, item.first, item.count, item.cause, item.exact)
            self._add_event(Event(gap=hole))
        else:
            fields: dict[str, Any] = {_EVENT_FIELDS[type(item)]: item}
            self._add_event(Event(**fields))
        if self._chunk_bytes >= _CHUNK_BYTES:
            self.flush()

    def flush(self) -> None:
        self._mcap.flush()  # type: ignore[no-untyped-call]
        self._described.clear()
        self._chunk_bytes = 0

    def finish(self) -> None:
        self.flush()
        self._add_event(Event(ends=self._ends))
        self._mcap.finish()  # type: ignore[no-untyped-call]

    def _enter(self, stream: Stream, first: int, end: int) -> None:
        self._time_ns = max(self._time_ns, round(min(stream.time_s(first) * 1e9, 2**63)))
        self._ends[stream.id] = end
        if self._described.get(stream.id) is not stream:
            self._described[stream.id] = stream
            self._add_event(Event(stream=stream, began=self._began.setdefault(stream.id, first)))

    def _add_event(self, event: Event) -> None:
        self._add(messages.EVENTS_CHANNEL, msgspec.json.encode(event, enc_hook=_plain))

    def _add(self, channel: int, data: bytes) -> None:
        self._mcap.add_message(channel, self._time_ns, data, self._time_ns, self._sequence)
        self._sequence = (self._sequence + 1) % 2**32
        self._chunk_bytes += len(data)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else os.fspath(value)


class CaptureWriter:
    """Records items to a new file. Any thread may call `write`, and none waits for the disk."""

    def __init__(self, path: str | Path, settings: Settings) -> None:
        self._path = path
        self._file = create(path)  # the writing thread closes it
        self._lock = threading.Lock()
        self._backlog: list[Item] = []
        self._backlog_bytes = 0
        self._failure: str | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(
            target=self._run, args=[settings], name="capture", daemon=True
        )
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def write(self, item: Item) -> None:
        """Queue an item, whose arrays must not change afterwards."""
        with self._lock:
            if self._backlog_bytes > MAX_BACKLOG_BYTES:
                self._failure = "the disk is too slow for the data"
            self._raise_failure()
            if self._closing.is_set():
                raise OutputError(f"cannot write {self._path}: it is closed")
            self._backlog.append(item)
            self._backlog_bytes += item.samples.nbytes if isinstance(item, Block) else 0

    def close(self) -> None:
        with self._lock:
            self._closing.set()
        self._thread.join()
        self._raise_failure()

    def _raise_failure(self) -> None:
        if self._failure:
            raise OutputError(
                f"cannot write {self._path}: {self._failure}; what it holds so far can be read"
            )

    def _run(self, settings: Settings) -> None:
        try:
            with self._file:
                encoder = Encoder(self._file, settings)
                self._sync()
                while not self._closing.wait(FLUSH_INTERVAL_S):
                    self._drain(encoder)
                self._drain(encoder)
                encoder.finish()
                self._sync()
        except Exception as error:  # Whatever stops this thread must reach the caller.
            self._failure = getattr(error, "strerror", None) or str(error)

    def _drain(self, encoder: Encoder) -> None:
        with self._lock:
            backlog, self._backlog, self._backlog_bytes = self._backlog, [], 0
        if backlog:
            for item in _joined(backlog):
                encoder.add(item)
            encoder.flush()
            self._sync()

    def _sync(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())


def _joined(items: Iterable[Item]) -> Iterator[Item]:
    """The items in order, with neighbouring blocks of a continuous stream made into one."""
    groups: list[list[Any]] = []
    for item in items:
        if groups and _continues(groups[-1], item):
            groups[-1].append(item)
        else:
            groups.append([item])
    for group in groups:
        if len(group) == 1:
            yield group[0]
        else:
            yield replace(group[0], samples=np.hstack([block.samples for block in group]))


def _continues(group: list[Item], item: Item) -> bool:
    head, last = group[0], group[-1]
    if not (isinstance(head, Block) and isinstance(last, Block) and isinstance(item, Block)):
        return False
    if head.unix_s is None or item.unix_s is None:
        same_clock = head.unix_s is item.unix_s
    else:
        elapsed_s = (item.first - head.first) / head.stream.rate_hz
        same_clock = abs(item.unix_s - head.unix_s - elapsed_s) < _CLOCK_STEP_S
    return (
        same_clock
        and item.stream is head.stream
        and item.stream.kind == "continuous"
        and item.first == last.end
        and item.end - head.first <= BLOCK_SAMPLES
        and (item.over_range, item.samples.dtype) == (head.over_range, head.samples.dtype)
    )
