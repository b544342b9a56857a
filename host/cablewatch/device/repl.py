"""A MicroPython board's files, reached through mpremote's raw REPL."""

import ast
import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any

from mpremote.transport import TransportError, TransportExecError
from mpremote.transport_serial import SerialTransport

from cablewatch.core.errors import DeviceError
from cablewatch.device.connection import Connection
from cablewatch_firmware.profiles import WATCHDOG_CLEAR, WATCHDOG_ENABLE

_REPL_BAUD = 115_200
_PATIENCE_S = 10
_CHUNK_BYTES = 1024
_HELPERS = """
import hashlib, os, sys
def digest(path):
    h = hashlib.sha256()
    with open(path, "rb") as f:
        while b := f.read(512):
            h.update(b)
    return h.digest()
def walk(folder):
    for name, kind, *_ in os.ilistdir(folder):
        if kind == 0x4000:
            yield from walk(folder + "/" + name)
        else:
            yield folder + "/" + name
"""


class Repl:
    def __init__(self, transport: SerialTransport) -> None:
        self._transport = transport

    def run(self, code: str) -> bytes:
        printed, complaint = self._transport.exec_raw(code, timeout=10 * _PATIENCE_S)
        if complaint:
            raise TransportExecError(printed, complaint.decode(errors="replace"))
        return bytes(printed)

    def value(self, expression: str) -> Any:
        return ast.literal_eval(self.run(f"print(repr({expression}))").decode().strip())

    def digests(self, folder: str) -> dict[str, bytes]:
        """The SHA-256 of every file below a folder."""
        return dict(self.value(f"[(p, digest(p)) for p in walk({folder!r})]"))

    def read(self, path: str, most_bytes: int) -> bytes:
        return bytes(self.value(f"open({path!r}, 'rb').read({most_bytes})"))

    def write(self, path: str, data: bytes) -> None:
        self._transport.fs_writefile(path, data, chunk_size=_CHUNK_BYTES)

    def make_folder(self, path: str) -> None:
        with suppress(FileExistsError):
            self._transport.fs_mkdir(path)

    def stop_watchdog(self) -> None:
        """An RP2040's goes on running after the program that started it has crashed."""
        self.run(f"import machine; machine.mem32[{WATCHDOG_CLEAR}] = {WATCHDOG_ENABLE}")


@contextmanager
def open_repl(port: str) -> Iterator[Repl]:
    """Interrupt whatever the board is running. On leaving, it starts its `main.py` afresh."""
    Connection(port, _REPL_BAUD).close()  # unlike mpremote, this says why a port will not open
    transport = None
    try:
        with redirect_stdout(io.StringIO()):  # mpremote prints what it did not expect
            transport = SerialTransport(port, _REPL_BAUD, timeout=_PATIENCE_S)
            transport.enter_raw_repl(timeout_overall=_PATIENCE_S)
        repl = Repl(transport)
        repl.run(_HELPERS)
        yield repl
    except (TransportError, OSError, struct.error) as error:
        raise DeviceError(
            _explain(port, error, bool(transport and transport.in_raw_repl))
        ) from error
    finally:
        if transport:
            with suppress(OSError):
                if transport.in_raw_repl:
                    transport.serial.write(b"\r\x03\x02\x04")  # leave the raw REPL; soft reset
                    # Closing the port before the board has taken those keys can lose them.
                    transport.read_until(1, b"soft reboot", timeout_overall=_PATIENCE_S)
            with suppress(OSError):
                transport.serial.close()


def _explain(port: str, error: Exception, answered: bool) -> str:
    if not answered:
        return (
            f"MicroPython does not answer on {port}: use the Pico's own USB socket, or hold "
            "BOOTSEL while plugging it in and give --uf2."
        )
    cause = (str(error).strip().splitlines() or [type(error).__name__])[-1]
    if "ENOSPC" in cause or cause == "OSError: 28" or getattr(error, "errno", None) == 28:
        return f"The board on {port} is full: remove files with mpremote, then flash it again."
    return f"The board on {port} was lost ({cause}). It is safe to run the command again."
