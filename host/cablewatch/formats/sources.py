"""Choosing the reader for a file."""

import math
import os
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
_ARCHIVES = (b"PK\3\4", b"\x1f\x8b", b"7z\xbc\xaf", b"Rar!")
_BESIDE_A_CONFIGURATION = (".dat", ".hdr", ".inf", ".dmf", ".xml")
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
    if head.startswith(_ARCHIVES) and suffix not in _BY_SUFFIX:
        raise InputError("it is an archive; unpack it first")
    if suffix == ".dat" and not beside(path, ".cfg") and not _FIRST_COMTRADE_ROW.match(head):
        return _TEXT
    return _COMTRADE if suffix in (".hdr", ".inf") else _BY_SUFFIX.get(suffix, _TEXT)


def find_recordings(folder: str | Path) -> list[Path]:
    """The files under a folder that are named like recordings, one for each record, sorted.

    A `.dat` with no `.cfg` is listed too, as is a folder that cannot be opened, so that reading
    them can say what is wrong.
    """
    found: list[Path] = []
    errors: list[OSError] = []
    for root, folders, names in os.walk(folder, onerror=errors.append):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths = (Path(root, name) for name in names if not name.startswith((".", "~$")))
        found += [path for path in paths if path.suffix.lower() in _BY_SUFFIX and path.is_file()]
    return sorted(one_for_each_record(found) + [Path(error.filename) for error in errors])


def one_for_each_record[PathLike: (str, Path)](paths: Sequence[PathLike]) -> list[PathLike]:
    """Without the files that are read, or passed over, along with another of these."""
    names = [str(path).lower() for path in paths]
    companions = {
        name[:-4] + suffix
        for name in names
        if name.endswith(".cfg")
        for suffix in _BESIDE_A_CONFIGURATION
    }
    companions |= {name[:-8] + ".csv" for name in names if name.endswith(".wfm.csv")}
    return [path for path, name in zip(paths, names, strict=True) if name not in companions]
