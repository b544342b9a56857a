"""The files that make up the firmware on a board, compiled from the installed sources."""

import re
import subprocess
import tempfile
from pathlib import Path

import mpy_cross

import cablewatch_firmware
import cablewatch_wire
from cablewatch.core.errors import DeviceError

PACKAGES = (cablewatch_firmware.__name__, cablewatch_wire.__name__)
MPY_FORMAT = 6 | 3 << 8
"""Version 6.3, as the low ten bits of `sys.implementation._mpy` give it."""
_MAIN = """\
# Written by `cablewatch flash`, which replaces this file unless it has been changed.
from cablewatch_firmware.boards import pico

pico.main("{}", baud={})
"""
_OUR_MAIN = re.compile(r"([\w-]+)".join(map(re.escape, _MAIN.split("{}"))).encode())


def main_script(profile: str, baud: int) -> bytes:
    return _MAIN.format(profile, baud).encode()


def settings_in(script: bytes) -> tuple[str, int] | None:
    """The profile and baud rate in a `main.py` of ours, or None for any other."""
    match = _OUR_MAIN.fullmatch(script)
    return (match[1].decode(), int(match[2])) if match and match[2].isdigit() else None


def compile_firmware() -> dict[str, bytes]:
    """Each module's path on the board, and its bytecode and machine code."""
    files = {}
    with tempfile.TemporaryDirectory() as scratch:
        for package in (cablewatch_firmware, cablewatch_wire):
            folder = Path(package.__path__[0])
            for source in sorted(folder.rglob("*.py")):
                name = source.relative_to(folder.parent)
                compiled = _compile(source, name.as_posix(), Path(scratch, "module.mpy"))
                files[name.with_suffix(".mpy").as_posix()] = compiled
    return files


def _compile(source: Path, name: str, output: Path) -> bytes:
    arguments = ("-march=armv6m", "-s", name, "-o", output, source)
    with mpy_cross.run(*arguments, stderr=subprocess.PIPE, text=True) as process:
        complaint = process.communicate()[1]
    if process.returncode:
        raise DeviceError(f"mpy-cross cannot compile {source}: {' '.join(complaint.split())}")
    return output.read_bytes()
