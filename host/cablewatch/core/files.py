"""Telling whether a file has changed."""

from pathlib import Path


def stamp_of(path: Path) -> tuple[int, int] | None:
    """Its size and its date, or None if it cannot be reached."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
