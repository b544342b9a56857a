"""Choosing the reader for a file."""

import math
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path

from cablewatch.core.errors import InputError
from cablewatch.core.recording import Recording
from cablewatch.core.signals import Block, Item
from cablewatch.formats.memory import collect
from cablewatch.formats.parts import About, Options, Part

_TEXT = "table.delimited"
_BY_SUFFIX = {
    ".mcap": "capture.reader",
    **dict.fromkeys([".csv", ".tsv", ".txt"], _TEXT),
}
_BY_SIGNATURE = {b"\x89MCAP": "capture.reader"}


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
        has_samples = reader == "capture.reader"
        for part in import_module(f"cablewatch.formats.{reader}").parts(Path(path), options):
            has_samples = has_samples or isinstance(part, Block)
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
    signed = (reader for signature, reader in _BY_SIGNATURE.items() if head.startswith(signature))
    return next(signed, _BY_SUFFIX.get(path.suffix.lower(), _TEXT))


def find_recordings(folder: str | Path) -> list[Path]:
    """The files under a folder that are named like recordings, one for each record, sorted."""
    return sorted(
        path
        for path in Path(folder).rglob("*")
        if path.suffix.lower() in _BY_SUFFIX and path.is_file()
    )
