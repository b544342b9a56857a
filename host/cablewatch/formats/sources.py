"""Choosing the reader for a file."""

import math
import re
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path

from cablewatch.core.errors import InputError
from cablewatch.core.recording import Recording
from cablewatch.core.signals import Block, Item
from cablewatch.formats.comtrade.files import beside
from cablewatch.formats.memory import collect
from cablewatch.formats.parts import About, Options, Part

_CAPTURE, _COMTRADE, _TEXT = "capture.reader", "comtrade.reader", "table.delimited"
_BY_SUFFIX = {
    **dict.fromkeys([".cfg", ".cff", ".dat"], _COMTRADE),
    **dict.fromkeys([".csv", ".tsv", ".txt"], _TEXT),
    **dict.fromkeys([".xlsx", ".xlsm"], "table.workbook"),
    **dict.fromkeys([".npy", ".npz"], "npy"),
    ".mat": "mat",
    ".mcap": _CAPTURE,
    ".tdms": "tdms",
    ".wav": "wav",
}
_BY_SIGNATURE = {
    b"\x89MCAP": _CAPTURE,
    b"\x93NUMPY": "npy",
    b"MATLAB 5": "mat",
    b"RIFF": "wav",
    b"TDSm": "tdms",
}
_FIRST_COMTRADE_ROW = re.compile(rb"\s*\d+ *,[-+\d ]*,|.*\0", re.DOTALL)


def read(
    path: str | Path,
    *,
    rate_hz: float | None = None,
    channels: Sequence[str] | None = None,
    encoding: str | None = None,
) -> Recording:
    """Load a recording in any supported format, or raise `InputError`.

    `rate_hz` is for a file with no time base, `channels` names the columns of a table or an
    array, and `encoding` overrides the guess at a text encoding.
    """
    return collect(str(path), parts(path, Options(rate_hz, channels, encoding)))


def stream(
    path: str | Path,
    *,
    rate_hz: float | None = None,
    channels: Sequence[str] | None = None,
    encoding: str | None = None,
) -> Iterator[Item]:
    """What `read` loads, as blocks, gaps and notices, without holding the file in memory."""
    for part in parts(path, Options(rate_hz, channels, encoding)):
        if not isinstance(part, About):
            yield part


def parts(path: str | Path, options: Options) -> Iterator[Part]:
    """Run the file's reader, and put the file's name to its errors."""
    try:
        if options.rate_hz is not None and not 0 < options.rate_hz < math.inf:
            raise InputError(f"--rate must be a positive number, not {options.rate_hz}")
        reader = _reader_for(Path(path))
        # A capture may rightly hold nothing but a device's complaints.
        has_samples = reader == _CAPTURE
        for part in import_module(f"cablewatch.formats.{reader}").parts(Path(path), options):
            only_status = isinstance(part, About) and bool(part.status) and not part.channels
            has_samples = has_samples or only_status or isinstance(part, Block)
            yield part
        if not has_samples:
            raise InputError("it holds no samples")
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error


def _reader_for(path: Path) -> str:
    if path.is_dir():
        raise InputError("it is a folder")
    with path.open("rb") as file:
        head = file.read(64)
    if not head:
        raise InputError("it is empty")
    suffix = path.suffix.lower()
    for signature, reader in _BY_SIGNATURE.items():
        if head.startswith(signature) and suffix != ".cfg":
            return reader
    if suffix in (".xls", ".ods"):
        raise InputError("save the spreadsheet as .xlsx or .csv")
    if suffix == ".dat" and not beside(path, ".cfg") and not _FIRST_COMTRADE_ROW.match(head):
        return _TEXT
    return _COMTRADE if suffix in (".hdr", ".inf") else _BY_SUFFIX.get(suffix, _TEXT)


def find_recordings(folder: str | Path) -> list[Path]:
    """The files under a folder that are named like recordings, one for each record, sorted.

    A `.dat` with no `.cfg` is listed too, so that reading it can say what is missing.
    """
    found = [
        path
        for path in Path(folder).rglob("*")
        if path.suffix.lower() in _BY_SUFFIX
        and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        and path.is_file()
    ]
    names = [str(path).lower() for path in found]
    companions = {name[:-4] + ".dat" for name in names if name.endswith(".cfg")}
    companions |= {name[:-8] + ".csv" for name in names if name.endswith(".wfm.csv")}
    return sorted(path for path in found if str(path).lower() not in companions)
