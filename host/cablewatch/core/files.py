"""Making files without replacing any, and telling whether one has changed."""

from io import BufferedWriter
from pathlib import Path

from cablewatch.core.errors import OutputError


def create(path: str | Path) -> BufferedWriter:
    try:
        return Path(path).open("xb")
    except FileExistsError:
        raise OutputError(f"{path} already exists; choose another name") from None
    except OSError as error:
        raise OutputError(f"cannot create {path}: {error.strerror}") from error


def write_new(path: str | Path, content: bytes) -> None:
    try:
        with create(path) as file:
            file.write(content)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error


def stamp_of(path: Path) -> tuple[int, int] | None:
    """Its size and its date, or None if it cannot be reached."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
