"""The monitor's own dealings with its computer: the clock, and the service manager."""

import os
import socket
import time
from contextlib import suppress

from cablewatch.device.clock import steady_s
from cablewatch.history.alarms import Trouble

_STEP_S = 2.0


class ClockWatch:
    def __init__(self) -> None:
        self._offset_s = time.time() - steady_s()

    def step(self) -> Trouble | None:
        """A step of the clock since the last call."""
        before_s = steady_s()
        offset_s = time.time() - before_s
        if steady_s() - before_s > _STEP_S / 4:  # we were held up between the two readings
            return None
        step_s, self._offset_s = offset_s - self._offset_s, offset_s
        if abs(step_s) < _STEP_S:
            return None
        way = "forward" if step_s > 0 else "back"
        text = f"The clock was set {way} by {abs(step_s):,.0f} s. Earlier events keep their times."
        return Trouble("clock", "", text)


def notify_systemd(state: str) -> None:
    """See sd_notify(3). Does nothing unless systemd started us."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
            line.setblocking(False)
            line.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)
