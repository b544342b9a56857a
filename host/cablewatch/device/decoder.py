"""Finds the good frames in a stream of bytes, whatever else it holds."""

import struct
from typing import NamedTuple
from zlib import crc32

from cablewatch_wire.frames import CHECK_AT, CRC_BYTES, HEADER_BYTES, HEADER_FORMAT, SYNC

_HEADER = struct.Struct(HEADER_FORMAT)
_CRC = struct.Struct("<I")


class Frame(NamedTuple):
    kind: int
    flags: int
    run: int
    sequence: int
    first: int
    payload: memoryview


class Decoder:
    """Gives back every byte once, in order: in a good `Frame`, or among the bytes between them."""

    def __init__(self) -> None:
        self._held = b""

    def feed(self, received: bytes) -> list[Frame | bytes]:
        data = self._held + received
        view = memoryview(data)
        found: list[Frame | bytes] = []
        given = 0
        at = _find_header(data, 0)
        while at + HEADER_BYTES <= len(data):
            _, kind, flags, run, sequence, length, first, check = _HEADER.unpack_from(data, at)
            end = at + HEADER_BYTES + length
            if end + CRC_BYTES > len(data):
                # Wait for the rest, unless a later header shows that this frame was cut short.
                following = _find_header(data, at + 1)
                if following + HEADER_BYTES > len(data):
                    break
                at = following
                continue
            payload = view[at + HEADER_BYTES : end]
            if crc32(payload, check) != _CRC.unpack_from(data, end)[0]:
                at = _find_header(data, at + 1)
                continue
            if at > given:
                found.append(data[given:at])
            found.append(Frame(kind, flags, run, sequence, first, payload))
            given = end + CRC_BYTES
            at = _find_header(data, given)
        if at > given:
            found.append(data[given:at])
        self._held = data[at:]
        return found

    def flush(self) -> bytes:
        """Give up on an unfinished frame, which may hold a dying device's last words."""
        held, self._held = self._held, b""
        return held


def _find_header(data: bytes, start: int) -> int:
    """Where a header that passes its check begins, or may yet begin; failing that, the end."""
    at = data.find(SYNC, start)
    while at >= 0:
        if at + HEADER_BYTES > len(data):
            return at
        if crc32(data[at : at + CHECK_AT]) == _CRC.unpack_from(data, at + CHECK_AT)[0]:
            return at
        at = data.find(SYNC, at + 1)
    return len(data) - data.endswith(SYNC[:1], start)
