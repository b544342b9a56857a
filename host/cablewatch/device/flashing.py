"""Installs the firmware so that an interruption at any point can be mended by doing it again.

The new `main.py` is written first under another name, and takes its own only when every module
has been verified. So a board never starts half a firmware, and does not forget its profile.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from itertools import count
from pathlib import Path, PurePosixPath

from cablewatch.core.errors import DeviceError
from cablewatch.device import firmware_files, ports, uf2
from cablewatch.device.repl import Repl, open_repl
from cablewatch.device.replies import Description
from cablewatch.device.source import DeviceSource
from cablewatch_firmware import __version__
from cablewatch_firmware.profiles import DEFAULT_BAUD, PROFILES

_MAIN = "main.py"
_NEXT_MAIN = "main.cablewatch"
_FIRST_PROFILE = "pico"
_RESTART_S = 30.0


@dataclass(frozen=True, slots=True)
class Flash:
    """What to install. A `profile` or `baud` left out stays as it is on the board."""

    tell: Callable[[str], None]
    may_replace_main: Callable[[], bool]
    profile: str | None = None
    baud: int | None = None
    keep_main: bool = False

    def find_board(self, image: Path | None, drive: Path | None) -> str:
        """The port of the one Pico, after giving it MicroPython if it is in its boot loader."""
        before = ports.pico_ports()
        if image is None and before:
            return _only(before)
        drives = [drive] if drive else uf2.boot_drives()
        if not drives and not ports.boot_loaders():
            if before:
                self.tell(f"No board is in its boot loader, so {image} is not used.")
            return _only(before)
        if image is None:
            raise DeviceError(
                f"The Pico is in its boot loader: give --uf2 with {uf2.WHERE_TO_GET}."
            )
        data = uf2.read_uf2(image)
        uf2.copy_uf2(data, _only_drive(drives))
        self.tell(f"Copied {image.name} to {drives[0]}.")
        deadline_s = time.monotonic() + _RESTART_S
        while not (new := [port for port in ports.pico_ports() if port not in before]):
            if time.monotonic() > deadline_s:
                raise DeviceError(f"The Pico did not come back with MicroPython: is {image} that?")
            time.sleep(0.2)
        time.sleep(1)  # for udev to set the new port's permissions
        return _only(new)

    def install(self, port: str) -> Description:
        """Install, verify, restart, and return what the new firmware says of itself."""
        files = firmware_files.compile_firmware()
        with open_repl(port) as board:
            self._check_board(board, port)
            board.stop_watchdog()
            if not self.keep_main:
                self._set_main_aside(board)
            self._copy(board, files)
            if not self.keep_main:
                board.run(f"os.rename({_NEXT_MAIN!r}, {_MAIN!r})")
        description = DeviceSource(port, patience_s=_RESTART_S).describe()
        if description.firmware != __version__:
            raise DeviceError(
                f"The board on {port} starts firmware {description.firmware}, not {__version__}: "
                "its boot.py or main.py loads another copy."
            )
        return description

    def _check_board(self, board: Repl, port: str) -> None:
        machine, release, mpy = board.value(
            "(os.uname().machine, os.uname().release, getattr(sys.implementation, '_mpy', 0))"
        )
        if "RP2040" not in machine:
            raise DeviceError(f"The board on {port} is a {machine}; the firmware needs an RP2040.")
        if mpy & 0x3FF != firmware_files.MPY_FORMAT:
            raise DeviceError(
                f"MicroPython {release} on {port} cannot load this firmware: hold BOOTSEL while "
                f"plugging the board in, and give --uf2 with {uf2.WHERE_TO_GET}."
            )
        self.tell(f"Found a {machine} on {port}, with MicroPython {release}.")

    def _set_main_aside(self, board: Repl) -> None:
        names = board.value("os.listdir()")
        ours = {
            name: firmware_files.settings_in(board.read(name, 512))
            for name in (_MAIN, _NEXT_MAIN)
            if name in names
        }
        foreign = _MAIN in names and not ours[_MAIN]
        if foreign and not self.may_replace_main():
            raise DeviceError(
                "The board has a main.py of your own, so nothing was changed. Give --replace-main "
                "to keep it under another name, or --keep-main if it starts this firmware itself."
            )
        profile, baud = ours.get(_NEXT_MAIN) or ours.get(_MAIN) or (_FIRST_PROFILE, DEFAULT_BAUD)
        profile, baud = self.profile or profile, self.baud or baud
        if profile not in PROFILES:
            raise DeviceError(f"There is no board profile {profile!r}: choose one with --board.")
        script = firmware_files.main_script(profile, baud)
        _write_verified(board, _NEXT_MAIN, script)
        if foreign:
            kept = next(name for n in count(1) if (name := f"main-{n}.py") not in names)
            board.run(f"os.rename({_MAIN!r}, {kept!r})")
            self.tell(f"Your main.py is now {kept} on the board.")
        elif _MAIN in names:
            board.run(f"os.remove({_MAIN!r})")

    def _copy(self, board: Repl, files: dict[str, bytes]) -> None:
        for folder in sorted({str(PurePosixPath(path).parent) for path in files}):
            board.make_folder(folder)
        present: dict[str, bytes] = {}
        for package in firmware_files.PACKAGES:
            present |= board.digests(package)
        for path in present.keys() - files.keys():  # a stray .py would be loaded before its .mpy
            board.run(f"os.remove({path!r})")
        changed = [path for path in files if present.get(path) != sha256(files[path]).digest()]
        for path in changed:
            _write_verified(board, path, files[path])
        self.tell(f"Wrote {len(changed)} of {len(files)} modules, and verified all.")


def _write_verified(board: Repl, path: str, data: bytes) -> None:
    board.write(path, data)
    if board.value(f"digest({path!r})") != sha256(data).digest():
        raise DeviceError(f"{path} reads back wrong from the board: run the command again.")


def _only(found: list[str]) -> str:
    if len(found) > 1:
        raise DeviceError(f"Several Picos are plugged in: name one of {', '.join(found)}.")
    if not found:
        raise DeviceError(
            "No Pico was found: plug it in with a cable that carries data. If it has no "
            "MicroPython yet, hold BOOTSEL while you do, and give --uf2."
        )
    return found[0]


def _only_drive(drives: list[Path]) -> Path:
    if not drives:
        raise DeviceError(
            "A Pico is in its boot loader, but its drive RPI-RP2 was not found: mount it, and "
            "give the folder as --drive."
        )
    if len(drives) > 1:
        names = ", ".join(map(str, drives))
        raise DeviceError(
            f"Several Picos are in their boot loader: give one of {names} as --drive."
        )
    if not uf2.is_boot_drive(drives[0]):
        raise DeviceError(f"{drives[0]} is not the drive of an RP2040's boot loader.")
    return drives[0]
