"""The device's end of a simulated serial port. Like USB CDC, it waits a second for a slow host."""

import os
import select
import socket
import sys
from collections import deque
from contextlib import suppress

from cablewatch.device.clock import AttentiveClock
from cablewatch_firmware.board import Link

_WRITE_WAIT_S = 1.0


class SimulatedLink(Link):
    bytes_per_s = 10_000_000
    port: str
    """What a host opens."""

    def __init__(self) -> None:
        self._received: deque[int] = deque()

    def read_byte(self) -> int:
        return self._received.popleft() if self._received else -1

    def write(self, data: bytes | bytearray | memoryview, start: int, count: int) -> int:
        rest = memoryview(data)[start : start + count]
        clock = AttentiveClock()
        while rest := rest[self._send(rest) :]:
            if clock() > _WRITE_WAIT_S:
                break
        return count - len(rest)

    def listen(self, wait_s: float) -> None:
        """Take in what the host has sent, waiting this long if there is nothing."""
        self._received.extend(self._receive(0 if self._received else wait_s))

    def close(self) -> None:
        raise NotImplementedError

    def _send(self, data: memoryview) -> int:
        """Send what fits. If nothing does, wait briefly for room."""
        raise NotImplementedError

    def _receive(self, wait_s: float) -> bytes:
        raise NotImplementedError


class PtyLink(SimulatedLink):
    def __init__(self) -> None:
        assert sys.platform != "win32"
        import tty

        super().__init__()
        # The host's end is held open too, or ours would fail whenever no host has it.
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        os.set_blocking(self._ours, False)
        self.port = os.ttyname(self._theirs)

    def close(self) -> None:
        os.close(self._ours)
        os.close(self._theirs)

    def _send(self, data: memoryview) -> int:
        try:
            return os.write(self._ours, data)
        except BlockingIOError:
            select.select([], [self._ours], [], 0.02)
            return 0

    def _receive(self, wait_s: float) -> bytes:
        readable, _, _ = select.select([self._ours], [], [], wait_s)
        return os.read(self._ours, 4096) if readable else b""


class SocketLink(SimulatedLink):
    """Serves one host at a time, on the loopback interface only."""

    def __init__(self) -> None:
        super().__init__()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._host: socket.socket | None = None
        self.port = f"socket://127.0.0.1:{self._listener.getsockname()[1]}"

    def close(self) -> None:
        self._hang_up()
        self._listener.close()

    def _send(self, data: memoryview) -> int:
        if self._host:
            try:
                return self._host.send(data)
            except BlockingIOError:
                select.select([], [self._host], [], 0.02)
                return 0
            except OSError:
                self._hang_up()
        return len(data)  # with no host, a USB device too reports success and drops the bytes

    def _receive(self, wait_s: float) -> bytes:
        watched = [self._listener, self._host] if self._host else [self._listener]
        readable, _, _ = select.select(watched, [], [], wait_s)
        # The present host is read first, because it may be leaving to make way for the next.
        if self._host and self._host in readable:
            with suppress(OSError):
                if data := self._host.recv(4096):
                    return data
            self._hang_up()
        elif readable:
            self._answer()
        return b""

    def _answer(self) -> None:
        with suppress(OSError):
            caller, _ = self._listener.accept()
            if self._host:
                caller.close()
                return
            caller.setblocking(False)
            caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            self._host = caller

    def _hang_up(self) -> None:
        if self._host:
            self._host.close()
            self._host = None
