"""Gathers the host's bytes into lines, without allocating."""

from cablewatch_firmware.board import Link
from cablewatch_wire.messages import MAX_LINE_BYTES


class LineReader:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._line = bytearray(MAX_LINE_BYTES)
        self._filled = 0
        self._length = 0

    def poll(self) -> bool:
        """True when a line has come. It can be looked at until the next call."""
        for _ in range(MAX_LINE_BYTES):  # bounded, so that a flood of junk cannot starve a stream
            byte = self._link.read_byte()
            if byte < 0:
                break
            if byte == 0x0A or byte == 0x0D:
                self._length, self._filled = self._filled, 0
                if 0 < self._length <= MAX_LINE_BYTES:
                    return True
            elif 0x20 <= byte < 0x7F and self._filled < MAX_LINE_BYTES:
                self._line[self._filled] = byte
                self._filled += 1
            else:
                self._filled = MAX_LINE_BYTES + 1  # not a command: drop the whole line
        return False

    def begins_with(self, word: bytes) -> bool:
        length = len(word)
        if self._length < length or (self._length > length and self._line[length] != 0x20):
            return False
        at = 0
        while at < length and self._line[at] == word[at]:
            at += 1
        return at == length

    def text(self) -> str:
        """The line as a string, which allocates."""
        return bytes(self._line[: self._length]).decode()
