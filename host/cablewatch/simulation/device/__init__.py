"""The real firmware on a simulated board, behind a serial port."""

from cablewatch.simulation.device.feed import Feed, Pulse
from cablewatch.simulation.device.playback import Playback
from cablewatch.simulation.device.server import serve

__all__ = ["Feed", "Playback", "Pulse", "serve"]
