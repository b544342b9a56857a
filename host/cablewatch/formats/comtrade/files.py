"""Finding a record's configuration and data, in a pair of files or in one `.cff`."""

import re
from dataclasses import dataclass
from pathlib import Path

from cablewatch.core.errors import InputError

_MAX_CONFIG_BYTES = 2**24
_SECTION = re.compile(
    rb"-+ *file +type\W*(CFG|INF|HDR|DAT)(?: +(?:ASCII|BINARY\d*|FLOAT32))?"
    rb"(?: *: *(\d{1,18}))? *-+ *\r*\n",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Files:
    config: bytes
    data_path: Path
    data_start: int
    data_bytes: int


def beside(path: Path, suffix: str) -> Path | None:
    """The file that differs from this one only in its suffix, and perhaps in letter case."""
    alike = path.with_suffix(suffix.upper() if path.suffix.isupper() else suffix)
    for candidate in (alike, alike.with_suffix(alike.suffix.swapcase())):
        if candidate.is_file():
            return candidate
    return next((p for p in path.parent.iterdir() if p.name.lower() == alike.name.lower()), None)


def locate(path: Path) -> Files:
    if path.suffix.lower() == ".cff":
        return _sections(path)
    config, data = (
        path if path.suffix.lower() == suffix else beside(path, suffix)
        for suffix in (".cfg", ".dat")
    )
    if config is None:
        raise InputError(f"its configuration, {path.stem}.cfg, is not in the same folder")
    if data is None:
        raise InputError(f"its data, {path.stem}.dat, is not in the same folder")
    with config.open("rb") as file:
        return Files(file.read(_MAX_CONFIG_BYTES), data, 0, data.stat().st_size)


def _sections(path: Path) -> Files:
    config, section = b"", b""
    with path.open("rb") as file:
        lines = []
        while file.tell() < _MAX_CONFIG_BYTES and (line := file.readline(2**16)):
            marker = _SECTION.fullmatch(line.removeprefix(b"\xef\xbb\xbf").lstrip())
            if marker is None:
                lines.append(line)
                continue
            if section == b"CFG":
                config = b"".join(lines)
            section, lines = marker[1].upper(), []
            if section == b"DAT" and config:
                rest = path.stat().st_size - file.tell()
                return Files(config, path, file.tell(), min(rest, int(marker[2] or 0) or rest))
    raise InputError("it lacks the CFG or DAT section of a COMTRADE .cff file")
