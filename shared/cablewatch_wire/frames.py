"""Frames from the device to the host. docs/protocol.md is the specification.

Nothing here allocates after construction, and no integer passes 30 bits, above which
MicroPython on a 32-bit chip would put it on the heap.
"""

import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeAlias

    Bytes: TypeAlias = bytes | bytearray | memoryview

# 0xC1 never occurs in UTF-8, and neither byte can be the high byte of a 14-bit sample.
SYNC = b"\xc1\xa7"
_FIELDS = "<2sBBHHH"  # sync, kind, flags, run, sequence, payload length
HEADER_FORMAT = _FIELDS + "QI"  # then the first sample's index, and the CRC-32 of all these
INDEX_AT = 10
CHECK_AT = 18
HEADER_BYTES = 22
CRC_BYTES = 4
MAX_PAYLOAD_BYTES = 0xFFFF
SEQUENCE_MASK = 0xFFFF

# Kinds of frame
DESCRIPTION = 0x01
STARTED = 0x02
REFUSED = 0x03
STATUS = 0x04
CONTINUOUS = 0x10
BURST = 0x11
TREND = 0x12

# Flags
RUNNING = 0x01
OVER_RANGE = 0x02
UNLOCKED = 0x04


def advance(counter: bytearray, at: int, count: int) -> None:
    """Add `count`, below 2**29, to the little-endian 64-bit integer at `counter[at]`."""
    end = at + 8
    while count and at < end:
        count += counter[at]
        counter[at] = count & 0xFF
        count >>= 8
        at += 1


class Header:
    """The header of the next frame of one kind."""

    def __init__(self, kind: int, run: int = 0) -> None:
        self.kind = kind
        self.run = run
        self.sequence = 0
        self.data = bytearray(HEADER_BYTES)

    def advance(self, samples: int) -> None:
        advance(self.data, INDEX_AT, samples)

    def set_index(self, index: "Bytes") -> None:
        for byte in range(8):
            self.data[INDEX_AT + byte] = index[byte]


class FrameWriter:
    """Sends a frame in parts, straight from the buffers that hold them.

    `write(data, start, count)` returns how many bytes it sent. `crc32(state, data, start, count)`
    continues the little-endian CRC-32 held in the four bytes of `state`.
    """

    def __init__(
        self,
        write: "Callable[[Bytes, int, int], int]",
        crc32: "Callable[[bytearray, Bytes, int, int], None]",
    ) -> None:
        self.short_writes = 0
        self._write = write
        self._crc32 = crc32
        self._crc = bytearray(CRC_BYTES)
        self._cut = False

    def send(self, header: Header, payload: "Bytes", flags: int = 0) -> None:
        self.begin(header, len(payload), flags)
        self.add(payload, 0, len(payload))
        self.end(header)

    def begin(self, header: Header, length: int, flags: int = 0) -> None:
        data, crc = header.data, self._crc
        struct.pack_into(
            _FIELDS, data, 0, SYNC, header.kind, flags, header.run, header.sequence, length
        )
        struct.pack_into("<I", crc, 0, 0)
        self._crc32(crc, data, 0, CHECK_AT)
        for byte in range(CRC_BYTES):
            data[CHECK_AT + byte] = crc[byte]
        self._cut = False
        self._put(data, 0, HEADER_BYTES)

    def add(self, data: "Bytes", start: int, count: int) -> None:
        self._crc32(self._crc, data, start, count)
        self._put(data, start, count)

    def end(self, header: Header) -> None:
        self._put(self._crc, 0, CRC_BYTES)
        header.sequence = (header.sequence + 1) & SEQUENCE_MASK

    def withdraw(self) -> None:
        """End a frame whose payload cannot be trusted, with a CRC that is sure to be wrong."""
        self._crc[0] ^= 0xFF
        self._put(self._crc, 0, CRC_BYTES)

    def _put(self, data: "Bytes", start: int, count: int) -> None:
        # Each further write to a stalled link would block again, for a frame already lost.
        if count and not self._cut and self._write(data, start, count) != count:
            self._cut = True
            self.short_writes = (self.short_writes + 1) & SEQUENCE_MASK
