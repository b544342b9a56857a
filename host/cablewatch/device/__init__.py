"""The host's end of the link: ports, frames, clocks and reconnection."""

from cablewatch.device.source import DeviceSource

__all__ = ["DeviceSource"]
