"""Runs the firmware's main loop in a thread, for as long as a `with` block lasts."""

import sys
import threading
import traceback
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from cablewatch.core.recording import Recording
from cablewatch.simulation.device.board import PowerOffError, SimulatedBoard
from cablewatch.simulation.device.feed import Feed, scenario_feed
from cablewatch.simulation.device.links import PtyLink, SocketLink
from cablewatch.simulation.device.playback import Playback
from cablewatch_firmware import loop

_REBOOT_S = 0.5


@contextmanager
def serve(
    source: str | Recording | Feed | None = None,
    *,
    seed: int = 0,
    speed: float = 1.0,
    socket: bool = False,
) -> Iterator[str]:
    """Yield the port of a simulated device that runs a scenario, by name, or plays a recording.

    Its signal begins afresh each time a host starts it, and runs at `speed` times real time or as
    fast as the host reads. The port is a pty on Linux, and otherwise or on request a socket.
    """
    if isinstance(source, Recording):
        source = Playback.of(source).feed
    feed = source if isinstance(source, Feed) else scenario_feed(source)
    # macOS has ptys, but they refuse the baud rates that pyserial sets by ioctl.
    link = SocketLink() if socket or sys.platform != "linux" else PtyLink()
    with closing(link), ThreadPoolExecutor(1, "simulated-signal") as worker:
        board = SimulatedBoard(feed, link, worker, seed, speed)
        # So that numba compiles before a host is waiting.
        next(board.sampler.counts(feed.rate_hz, deque()))
        thread = threading.Thread(target=_power, args=[board], name="simulated-device", daemon=True)
        thread.start()
        try:
            yield link.port
        finally:
            board.power_off.set()
            thread.join()


def _power(board: SimulatedBoard) -> None:
    """Like a real board, print a traceback to the port and restart."""
    while True:
        try:
            loop.run(board)
        except PowerOffError:
            return
        except Exception:
            text = traceback.format_exc().encode()
            board.link.write(text, 0, len(text))
            board.power_off.wait(_REBOOT_S)
