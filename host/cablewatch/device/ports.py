"""Finds boards: on serial ports with pyserial, and in their boot loader with pyusb."""

from contextlib import closing
from pathlib import Path
from threading import Event

from serial.tools import list_ports

from cablewatch.core.errors import DeviceError
from cablewatch.device.connection import Connection
from cablewatch.device.handshake import Handshake

AUTO = "auto"
UDEV_RULE = Path(__file__).with_name("60-cablewatch.rules")
RASPBERRY_PI = 0x2E8A
BOOT_LOADER = 0x0003
MICROPYTHON = 0x0005
# FTDI, Silicon Labs, WCH and Prolific. Other ports are never written to unless they are named.
_BRIDGE_MAKERS = (0x0403, 0x10C4, 0x1A86, 0x067B)
_LASTING_NAMES = Path("/dev/serial/by-id")


def pico_ports() -> list[str]:
    """The ports of the Picos that run MicroPython."""
    ports = list_ports.comports()
    return sorted(p.device for p in ports if (p.vid, p.pid) == (RASPBERRY_PI, MICROPYTHON))


def bridge_ports() -> list[str]:
    return sorted(port.device for port in list_ports.comports() if port.vid in _BRIDGE_MAKERS)


def boot_loaders() -> int:
    """How many Picos wait in their boot loader. Without libusb none can be seen."""
    import usb.core

    try:
        found = usb.core.find(find_all=True, idVendor=RASPBERRY_PI, idProduct=BOOT_LOADER)
        return len(list(found))
    except usb.core.NoBackendError, usb.core.USBError:
        return 0


def find_port(baud: int, patience_s: float) -> str:
    """The port of the one device that answers. Bridges are asked only if no Pico does."""
    troubles = []
    for ports in (pico_ports(), bridge_ports()):
        answered = []
        for port in ports:
            try:
                with closing(Connection(port, baud)) as connection:
                    Handshake(connection, Event(), patience_s).describe()
                answered.append(port)
            except DeviceError as error:
                troubles.append(str(error))
        if len(answered) > 1:
            raise DeviceError(f"Several devices answer: name one of {', '.join(answered)}.")
        if answered:
            return _lasting_name(answered[0])
    if boot_loaders():
        troubles.append("A Pico is in its boot loader: run `cablewatch flash --uf2 FILE`.")
    advice = "Plug it in with a cable that carries data, or name its port."
    raise DeviceError(f"No cablewatch device was found. {' '.join(troubles) or advice}")


def _lasting_name(port: str) -> str:
    """On Linux, the name that stays when a board comes back as ttyACM1 in place of ttyACM0."""
    links = sorted(_LASTING_NAMES.glob("*"))
    return next((str(link) for link in links if link.resolve() == Path(port)), port)
