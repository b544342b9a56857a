"""The host's end of the link: ports, frames, clocks, reconnection, flashing and checks."""

from cablewatch.device.opening import open_device
from cablewatch.device.source import DeviceSource

__all__ = ["DeviceSource", "open_device"]
