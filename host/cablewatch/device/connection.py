"""An open port: commands go out, and frames and lines of text come in."""

import errno
import sys
from collections import deque
from contextlib import suppress

import serial

from cablewatch.core.errors import DeviceError
from cablewatch.core.text import harmless
from cablewatch.device.clock import steady_s
from cablewatch.device.decoder import Decoder, Frame
from cablewatch.device.text import TextFinder

_READ_WAIT_S = 0.01  # half a frame; waking twice as often costs a hundredth of a slow core
_READ_BYTES = 1 << 16
_WRITE_WAIT_S = 0.05
_LINES_HELD = 40


class Connection:
    """Raises DeviceError if the port cannot be opened, or fails later."""

    def __init__(self, port: str, baud: int) -> None:
        self.port = port
        self.baud = baud
        self.arrival_s = 0.0
        """When the frame last received came in, on the steady clock."""
        self.stray_bytes = 0
        self.lines: deque[str] = deque(maxlen=_LINES_HELD)
        """The latest text from the device, for the caller to take."""
        self._serial = _open(port, baud)
        self._decoder = Decoder()
        self._text = TextFinder()
        self._frames: deque[Frame] = deque()

    def send(self, command: str) -> None:
        try:
            # The first newline ends whatever noise or another program left on the line.
            self._serial.write(f"\n{command}\n".encode())
        except serial.SerialTimeoutException:
            pass  # a device that does not listen is found out by its silence
        except OSError as error:
            raise self._lost() from error

    def receive(self) -> Frame | None:
        """The next frame, or None if a few milliseconds bring none."""
        if not self._frames:
            try:
                data = self._serial.read(_READ_BYTES)
            except OSError as error:
                raise self._lost() from error
            self.arrival_s = steady_s()
            for piece in self._decoder.feed(data) if data else ():
                if isinstance(piece, Frame):
                    self._frames.append(piece)
                else:
                    self._take_stray(piece)
        return self._frames.popleft() if self._frames else None

    def close(self) -> None:
        self._take_stray(self._decoder.flush())
        self.lines.extend(self._text.feed(b"\n"))
        with suppress(OSError):
            self._serial.close()

    def _take_stray(self, data: bytes) -> None:
        self.stray_bytes += len(data)
        self.lines.extend(self._text.feed(data))

    def _lost(self) -> DeviceError:
        return DeviceError(
            f"{self.port} was disconnected: check the cable, and that no other program is using it."
        )


def _open(port: str, baud: int) -> serial.Serial:
    try:
        opened = serial.serial_for_url(
            port, baud, timeout=_READ_WAIT_S, write_timeout=_WRITE_WAIT_S, exclusive=True
        )
    except Exception as error:  # pyserial also lets through termios.error, KeyError and others
        raise DeviceError(_explain(port, baud, error)) from error
    if sys.platform == "win32" and hasattr(opened, "set_buffer_size"):
        opened.set_buffer_size(rx_size=1 << 20)  # pyserial's 4096 bytes last 13 ms
    return opened


def _explain(port: str, baud: int, error: Exception) -> str:
    # On Windows pyserial gives no errno, only the text of the error, and "denied" means busy.
    text = str(error)
    number = getattr(error, "errno", None) or getattr(error.__context__, "errno", None)
    if number in (errno.ENOENT, errno.ENODEV, errno.ENXIO) or "FileNotFoundError" in text:
        return (
            f"There is no port {port}: plug the device in, "
            "or list the ports with `python -m serial.tools.list_ports`."
        )
    if number in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in text:
        return f"{port} is busy: close the other program that is using it."
    if number in (errno.EACCES, errno.EPERM):
        return (
            f"No permission to open {port}: join the dialout group "
            "(`sudo usermod -aG dialout $USER`; uucp on Arch), then log in again."
        )
    if number == errno.ECONNREFUSED:
        return f"Nothing is listening at {port}: start the device or simulator first."
    if number == errno.EISDIR or "Inappropriate ioctl" in text:
        return f"{port} is not a serial port: name one such as /dev/ttyACM0 or COM3."
    return f"Cannot open {port} at {baud} baud ({harmless(text)}): check the name and the rate."
