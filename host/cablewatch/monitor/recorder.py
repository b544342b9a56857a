"""Recording that cannot take the monitor down with it."""

from pathlib import Path
from typing import Self

from cablewatch import formats
from cablewatch.core.errors import OutputError
from cablewatch.core.signals import Item, Notice, Settings


class Recorder:
    """With no path it does nothing. A full disk ends the capture, and is raised again on exit."""

    def __init__(self, path: str | None, settings: Settings) -> None:
        self._path = path
        self._writer = None if path is None else formats.CaptureWriter(path, settings)
        self._used = self._failed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._writer:
            self._writer.close()
        if self._path and error_type and not self._used:
            Path(self._path).unlink()  # or the corrected command would be refused for its name

    def write(self, item: Item) -> Notice | None:
        """Returns a notice when recording fails, the first time only."""
        if self._writer and not self._failed and not isinstance(item, Settings):
            self._used = True
            try:
                self._writer.write(item)
            except OutputError as error:
                self._failed = True
                return Notice(f"Recording has stopped, but monitoring goes on: {error}")
        return None
