"""A link over MicroPython streams: a UART, or USB CDC through the standard streams' `buffer`."""

import select

from cablewatch_firmware.board import Link

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cablewatch_wire.frames import Bytes


class StreamLink(Link):
    def __init__(self, reader: "Any", writer: "Any", bytes_per_s: int) -> None:
        self.bytes_per_s = bytes_per_s
        self._reader = reader
        self._writer = writer
        self._byte = bytearray(1)
        poll = select.poll()
        poll.register(reader, select.POLLIN)
        self._ipoll = poll.ipoll
        self._ipoll(0)  # the first call allocates the tuple that later ones reuse

    def read_byte(self) -> int:
        for _ in self._ipoll(0):
            if self._reader.readinto(self._byte):
                return self._byte[0]
        return -1

    def write(self, data: "Bytes", start: int, count: int) -> int:
        return self._writer.write(data, start, count) or 0
