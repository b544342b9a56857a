"""Gives MicroPython to a Pico in its boot loader, which appears as a small USB drive."""

import os
import string
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cablewatch.core.errors import DeviceError, InputError

_BLOCK = struct.Struct("<8s6I476x4s")
_MAGIC = (b"UF2\nWQ]\x9e", b"0o\xb1\n")
_RP2040_FAMILY = 0xE48BFF56
_LARGEST_BYTES = 32 << 20  # what holds the 16 MiB of flash that the chip can address
_MOUNTS = ("media/*/RPI-RP2*", "media/RPI-RP2*", "run/media/*/RPI-RP2*", "Volumes/RPI-RP2*")
WHERE_TO_GET = "MicroPython 1.23 or later for the RPI_PICO, from micropython.org"


def read_uf2(path: Path) -> bytes:
    """The file's bytes. A boot loader given a wrong or partial file says nothing, so check."""
    try:
        with path.open("rb") as file:
            image = file.read(_LARGEST_BYTES)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    blocks = list(_BLOCK.iter_unpack(image[: len(image) - len(image) % _BLOCK.size]))
    if not blocks or any((block[0], block[-1]) != _MAGIC for block in blocks):
        raise InputError(f"{path} is not a UF2 file: download {WHERE_TO_GET}")
    totals = [total for *_, total, family, _ in blocks if family == _RP2040_FAMILY]
    if not totals:
        raise InputError(f"{path} is not for the RP2040: download {WHERE_TO_GET}")
    if len(totals) != totals[0]:
        raise InputError(f"{path} holds {len(totals)} of its {totals[0]} blocks: download it again")
    return image


def is_boot_drive(folder: Path) -> bool:
    with suppress(OSError):
        return b"RPI-RP2" in (folder / "INFO_UF2.TXT").read_bytes()
    return False


def boot_drives() -> list[Path]:
    return sorted(filter(is_boot_drive, _mount_points()))


def _mount_points() -> Iterator[Path]:
    if sys.platform == "win32":
        yield from (Path(f"{letter}:/") for letter in string.ascii_uppercase[2:])
    for pattern in _MOUNTS:
        yield from Path("/").glob(pattern)


def copy_uf2(image: bytes, drive: Path) -> None:
    try:
        with (drive / "micropython.uf2").open("wb", buffering=0) as file:
            file.write(image)
            # The board restarts at the last block, and may be gone before this returns.
            with suppress(OSError):
                os.fsync(file.fileno())
    except OSError as error:
        if is_boot_drive(drive):
            raise DeviceError(f"Cannot write to {drive}: {error.strerror}.") from error
