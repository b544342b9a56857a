"""Continuous blocks and bursts, sent straight from the converters' rings."""

import struct

from cablewatch_firmware.board import TICKS_MASK, WORDS_MASK, BurstCapture, Sampler
from cablewatch_wire import frames, messages
from cablewatch_wire.frames import FrameWriter, Header

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cablewatch_wire.frames import Bytes

BLOCKS_PER_S = 50


class Stream:
    """The frames of one kind in one run."""

    def __init__(self, writer: FrameWriter, header: Header, facts: "dict[str, float]") -> None:
        self.header = header
        self.facts = facts  # what the host is told when the run starts
        self.overruns = 0
        self._writer = writer

    def poll(self, now_ms: int) -> bool:
        """Do one step of whatever is due. Return False if nothing was."""
        raise NotImplementedError

    def count_overrun(self) -> None:
        self.overruns = (self.overruns + 1) & frames.SEQUENCE_MASK


class Cursor:
    """A reader's place in the sampler's ring. It moves by whole scans, so no channel can shift."""

    def __init__(self, sampler: Sampler, every: int = 1) -> None:
        """With `every`, that many scans count as one, whose later channels go unread."""
        self.channels = every * len(sampler.channels)
        self.position = 0
        # One scan is kept clear, because the converter is writing it while we look.
        self.room = len(sampler.ring) // 2 // self.channels - 1
        self._written = sampler.written  # finding a method costs MicroPython as much as calling it

    def waiting(self) -> int:
        """Scans written and not yet passed. Above `room`, the first of them are overwritten."""
        words = (self._written() - self.position) & WORDS_MASK
        return words // self.channels if words <= WORDS_MASK // 2 else 0  # or we skipped ahead

    def skip(self, scans: int) -> None:
        self.position = (self.position + scans * self.channels) & WORDS_MASK


def _add_from_ring(writer: FrameWriter, ring: "Bytes", position: int, count: int) -> None:
    size = len(ring)
    start = (2 * position) & (size - 1)
    if start + count > size:
        writer.add(ring, start, size - start)
        start, count = 0, start + count - size
    writer.add(ring, start, count)


class Continuous(Stream):
    def __init__(self, writer: FrameWriter, run: int, sampler: Sampler, rate_hz: float) -> None:
        super().__init__(writer, Header(frames.CONTINUOUS, run), {"rate_hz": rate_hz})
        self._ring = sampler.ring
        self._cursor = cursor = Cursor(sampler)
        most = min(cursor.room // 4, frames.MAX_PAYLOAD_BYTES // (2 * cursor.channels))
        self._scans = max(1, min(round(rate_hz / BLOCKS_PER_S), most))

    def poll(self, now_ms: int) -> bool:
        cursor, writer = self._cursor, self._writer
        waiting = cursor.waiting()
        if waiting < self._scans:
            return False
        if waiting > cursor.room:
            self.count_overrun()
            self._pass(waiting - cursor.room // 2)
            return True
        length = 2 * self._scans * cursor.channels
        writer.begin(self.header, length)
        _add_from_ring(writer, self._ring, cursor.position, length)
        if cursor.waiting() > cursor.room:
            writer.withdraw()  # overwritten while it was being sent; the next poll counts it
        else:
            writer.end(self.header)
            self._pass(self._scans)
        return True

    def _pass(self, scans: int) -> None:
        self._cursor.skip(scans)
        self.header.advance(scans)


def burst_bytes(capture: BurstCapture) -> int:
    return struct.calcsize(messages.BURST_FORMAT) + 2 * capture.samples * len(capture.channels)


class Bursts(Stream):
    """Bursts go no closer than `spacing_ms`, so that a storm cannot crowd out the other streams."""

    def __init__(
        self,
        writer: FrameWriter,
        run: int,
        capture: BurstCapture,
        facts: "dict[str, float]",
        status: bytearray,
    ) -> None:
        super().__init__(writer, Header(frames.BURST, run), facts)
        self._capture = capture
        self._status = status
        self._prefix = bytearray(struct.calcsize(messages.BURST_FORMAT))
        self._length = burst_bytes(capture)
        self._pre_trigger = int(facts["pre_trigger"])
        self._spacing_ms = int(facts["spacing_ms"])
        self._sent_ms = -1

    def poll(self, now_ms: int) -> bool:
        capture, writer, prefix = self._capture, self._writer, self._prefix
        if self._sent_ms >= 0 and (now_ms - self._sent_ms) & TICKS_MASK >= self._spacing_ms:
            self._sent_ms = -1
        # Asked first, so that it can read the mains phase before the sampler's ring moves on.
        if not capture.ready() or self._sent_ms >= 0:
            return False
        struct.pack_into(messages.BURST_FORMAT, prefix, 0, self._pre_trigger, capture.mains_phase)
        self.header.set_index(capture.index)
        writer.begin(self.header, self._length)
        writer.add(prefix, 0, len(prefix))
        _add_from_ring(writer, capture.ring, capture.position, self._length - len(prefix))
        writer.end(self.header)
        frames.advance(self._status, messages.STATUS_DEAD_TIME_AT, capture.arm())
        self._sent_ms = now_ms
        return True
