"""Readers and writers of recordings. docs/files.md lists the formats."""

from typing import TYPE_CHECKING, Any

from cablewatch.formats.memory import items
from cablewatch.formats.sources import find_recordings, read, stream

if TYPE_CHECKING:
    from cablewatch.formats.capture.writer import CaptureWriter

__all__ = ["CaptureWriter", "find_recordings", "items", "read", "stream"]


def __getattr__(name: str) -> Any:
    """Import the MCAP library only for those who write captures."""
    if name == "CaptureWriter":
        from cablewatch.formats.capture.writer import CaptureWriter

        return CaptureWriter
    raise AttributeError(f"module 'cablewatch.formats' has no attribute {name!r}")
