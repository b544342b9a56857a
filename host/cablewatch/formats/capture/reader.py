"""Reading captures: finished, unfinished or damaged.

No length or index in the file is trusted. The reader looks for chunks whose checksum holds, and
learns from the messages' sequence numbers whether any were lost between them.
"""

import re
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import msgspec

from cablewatch.core.errors import InputError
from cablewatch.core.signals import Gap, Item, Notice, Stream
from cablewatch.formats.capture import messages
from cablewatch.formats.capture.messages import Event
from cablewatch.formats.parts import About, Options, Part

# MCAP specification, "Chunk": opcode 6, record length, two times, size, CRC, the name of the
# compression (empty) and the size again.
_CHUNK_HEAD = re.compile(rb"\x06.{4}\0{4}.{16}(.{4}\0{4})(.{4})\0{4}\1", re.DOTALL)
_CHUNK_HEAD_BYTES = 49
_MAX_CHUNK_BYTES = 2**28
_SEARCH_BYTES = 4096
_RECORD = struct.Struct("<BQ")
_MESSAGE = struct.Struct("<HIQQ")
_MESSAGE_OPCODE = 5
_CAUSE = "the capture is damaged"
_decode_event = msgspec.json.Decoder(Event).decode


def parts(path: Path, _options: Options) -> Iterator[Part]:
    replay = _Replay()
    with path.open("rb") as file:
        ours = messages.PROFILE.encode() in file.read(32)
        for chunk in _sound_chunks(file):
            try:
                yield from replay.chunk(chunk)
            except InputError:
                raise
            except (ValueError, KeyError, TypeError, struct.error, msgspec.DecodeError) as error:
                raise InputError("it is an MCAP file, but not a cablewatch capture") from error
    if not replay.opened and not replay.streams:
        raise InputError(
            "it is a capture in which nothing readable was recorded"
            if ours
            else "it is not a cablewatch capture"
        )
    if not replay.closed:
        yield Notice("The capture was not closed, or its end is damaged: it may stop early.")
    yield About("capture")


def _sound_chunks(file: IO[bytes]) -> Iterator[bytes]:
    position = 0
    while True:
        file.seek(position)
        window = file.read(_SEARCH_BYTES)
        head = _CHUNK_HEAD.search(window)
        if head is None:
            if len(window) < _SEARCH_BYTES:
                return
            position += _SEARCH_BYTES - _CHUNK_HEAD_BYTES
            continue
        size, crc = (int.from_bytes(field, "little") for field in head.groups())
        file.seek(position + head.end())
        records = file.read(size) if size <= _MAX_CHUNK_BYTES else b""
        if records and zlib.crc32(records) == crc:
            yield records
            position = file.tell()
        else:
            position += head.start() + 1


class _Replay:
    """Turns sound chunks back into items, with a gap wherever samples were lost between them."""

    def __init__(self) -> None:
        self.opened = self.closed = False
        self.streams: dict[int, Stream] = {}
        self._sequence = 0
        self._next: dict[int, int] = {}
        self._descriptions: dict[bytes, Event] = {}
        self._damaged = False
        self._checked: set[int] = set()

    def chunk(self, records: bytes) -> Iterator[Item]:
        view, position = memoryview(records), 0
        while position < len(view):
            opcode, size = _RECORD.unpack_from(view, position)
            start = position + _RECORD.size
            position = start + size
            if opcode != _MESSAGE_OPCODE:
                continue
            channel, sequence, _, _ = _MESSAGE.unpack_from(view, start)
            data = view[start + _MESSAGE.size : position]
            # Messages 0 and 1 are copies of the opening, and either will do.
            if sequence != self._sequence and sequence > (2 if self.opened else 1):
                self._damaged, self._checked = True, set()
                yield Notice("Part of the capture is damaged and was left out.")
            self._sequence = (sequence + 1) % 2**32
            if channel == messages.SAMPLES_CHANNEL:
                block = messages.decode_block(data, self.streams)
                yield from self._advance(block.stream, block.first, block.end)
                yield block
            elif channel == messages.EVENTS_CHANNEL:
                yield from self._event(bytes(data))

    def _event(self, data: bytes) -> Iterator[Item]:
        event = self._descriptions.get(data) or _decode_event(data)
        if event.version is not None:
            if event.version > messages.VERSION:
                raise InputError(f"it is a version {event.version} capture; update cablewatch")
            if self.opened:
                return
            self.opened = True
        if event.stream:
            self._descriptions[data] = event
            self.streams[event.stream.id] = event.stream
            self._next.setdefault(event.stream.id, event.began or 0)
        if hole := event.gap:
            stream = self.streams[hole.stream]
            yield from self._advance(stream, hole.first, hole.first + hole.count)
            yield Gap(stream, hole.first, hole.count, hole.cause, hole.exact)
        if event.ends is not None:
            self.closed = True
            for stream in self.streams.values():
                yield from self._advance(stream, event.ends[stream.id], event.ends[stream.id])
        yield from filter(None, (event.settings, event.health, event.notice, event.skip))

    def _advance(self, stream: Stream, first: int, end: int) -> Iterator[Gap]:
        expected, self._next[stream.id] = self._next[stream.id], end
        if self._damaged and stream.id not in self._checked:
            self._checked.add(stream.id)
            if first > expected and stream.kind != "burst":
                yield Gap(stream, expected, first - expected, _CAUSE)
