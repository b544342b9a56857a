"""A computer on which the only ports, USB devices and drives are those that a test plugs in."""

from functools import partial
from types import SimpleNamespace

import pytest
import usb.backend
import usb.core
from serial.tools import list_ports

from cablewatch.device import checkup, ports, uf2


class Descriptor(SimpleNamespace):
    def __getattr__(self, name):
        return 0


class Computer(usb.backend.IBackend):
    def __init__(self):
        self.ports, self.usb, self.mounts = [], [], []

    def plug(self, port, vid=0x2E8A, pid=0x0005):
        self.ports.append(SimpleNamespace(device=port, vid=vid, pid=pid))

    def enumerate_devices(self):
        return list(self.usb)

    def get_device_descriptor(self, dev):
        return Descriptor(idVendor=dev[0], idProduct=dev[1])


@pytest.fixture(autouse=True)
def computer(monkeypatch, tmp_path):
    computer = Computer()
    monkeypatch.setattr(list_ports, "comports", lambda: computer.ports)
    monkeypatch.setattr(usb.core, "find", partial(usb.core.find, backend=computer))
    monkeypatch.setattr(uf2, "_mount_points", lambda: computer.mounts)
    monkeypatch.setattr(ports, "_LASTING_NAMES", tmp_path / "by-id")
    monkeypatch.setattr(checkup, "_RULE_FOLDERS", [tmp_path])
    return computer


@pytest.fixture
def feeder():
    """`feeder(change)` serves a board whose inputs are volts from a healthy, lagging load."""
    import numpy as np

    from cablewatch.core.signals import Channel
    from cablewatch.simulation.device import serve
    from cablewatch.simulation.device.feed import Feed
    from cablewatch.simulation.sensors import Sensor

    channels = tuple(
        Channel(f"{letter}{phase}", "V", quantity, phase.upper())
        for letter, quantity in (("I", "current"), ("V", "voltage"))
        for phase in "abc"
    )

    def serving(change=lambda volts: volts, **options):
        def signal(rate_hz, _seed):
            turns = 50 * np.arange(rate_hz // 5) / rate_hz - np.arange(6)[:, None] / 3
            turns[:3] -= 20 / 360
            volts = change(np.sqrt(2) * np.cos(2 * np.pi * turns) * ([[1]] * 3 + [[4]] * 3))
            while True:
                yield volts

        sensors = (Sensor(10.0, 0.001),) * 6
        feed = Feed("feeder", channels, sensors, 50, signal, 4000.0, has_bursts=False)
        return serve(feed, **options)

    return serving
