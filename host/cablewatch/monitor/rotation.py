"""Endless recording in files of bounded size, and the thread that keeps the disk from filling."""

import re
import secrets
import shutil
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cablewatch import formats
from cablewatch.core.errors import CablewatchError, OutputError
from cablewatch.core.signals import Block, Item, Notice, Settings
from cablewatch.core.site import CaptureSettings, Site
from cablewatch.history import database, retention
from cablewatch.history.alarms import Trouble
from cablewatch.history.database import Db

ROUND_S = 5.0
_RETRY_S = 10.0
_FILES_IN_BUDGET = 8
_BYTES_A_BLOCK = 100
_LEAST_FREE_BYTES, _LEAST_FREE_SHARE = 200e6, 0.05
_GB = 1e9


class Housekeeper:
    """Does the slow work on the disk, so that no other thread has to."""

    def __init__(self, history: Path, site: Site, sources: int) -> None:
        self.troubles: list[Trouble] = []
        self.room = True
        """Whether captures may be written."""
        self.busy: dict[str, tuple[str, ...]] = {}
        """For each source, its last two files: findings may still be due from the older."""
        self._history, self._site = history, site
        self._jobs: deque[Callable[[Db], None]] = deque()
        self._wake, self._closing = threading.Event(), False
        budget = site.captures.budget_gb * _GB if site.captures else 0
        self.file_bytes = budget / _FILES_IN_BUDGET / sources
        self._kept_bytes = budget - sources * self.file_bytes  # the open files have yet to grow

    def submit(self, job: Callable[[Db], None]) -> None:
        self._jobs.append(job)
        self._wake.set()

    def close(self) -> None:
        self._closing = True
        self._wake.set()

    def run(self) -> None:
        while True:
            last = self._closing
            self._wake.clear()
            self.troubles = [t for step in (self._catch_up, self._tidy) for t in self._try(step)]
            if last:
                return
            self._wake.wait(ROUND_S)

    def _try(self, step: Callable[[Db], list[Trouble]]) -> list[Trouble]:
        try:
            with database.opened(self._history) as db:
                return step(db)
        except (CablewatchError, OSError) as error:
            return [_trouble("housekeeping", f"Old files cannot be cleared away: {error}.")]

    def _catch_up(self, db: Db) -> list[Trouble]:
        while self._jobs:
            self._jobs[0](db)  # which stays for the next round if it fails
            self._jobs.popleft()
        return []

    def _tidy(self, db: Db) -> list[Trouble]:
        found = self._tidy_captures(db, self._site.captures) if self._site.captures else []
        if retention.prune_waveforms(db, self._site.history.budget_gb * _GB):
            text = "The history is over its budget: acknowledge its events, or raise budget_gb."
            found.append(_trouble("history budget", text))
        if _shortage(self._history.parent) > 0:
            found.append(
                _trouble("history", f"The disk that holds {self._history} is nearly full.")
            )
        return found

    def _tidy_captures(self, db: Db, settings: CaptureSettings) -> list[Trouble]:
        folder = Path(settings.folder)
        busy = [name for names in list(self.busy.values()) for name in names]
        # Twice the margin, so that a full disk is cleared before it stops the recording.
        excess = retention.prune_captures(db, folder, self._kept_bytes, _shortage(folder, 2), busy)
        short = _shortage(folder) > 0
        self.room = not (excess or short)
        why = "its disk is nearly full" if short else "its budget is full of unacknowledged events"
        return (
            [] if self.room else [_trouble("captures", f"Recording to {folder} is paused: {why}.")]
        )


def _trouble(subject: str, text: str) -> Trouble:
    return Trouble("disk", "", text, subject, active=True)


def _shortage(folder: Path, margins: int = 1) -> float:
    disk = shutil.disk_usage(folder)
    return margins * min(_LEAST_FREE_BYTES, _LEAST_FREE_SHARE * disk.total) - disk.free


@dataclass(slots=True)
class _File:
    path: Path
    writer: formats.CaptureWriter
    first_s: float
    last_s: float
    size: int = 0
    entry: int = 0


class Rotation:
    """One source's captures. After a failure it tries again with a new file."""

    def __init__(
        self, name: str, run: int, settings: Settings, wishes: CaptureSettings, keeper: Housekeeper
    ) -> None:
        self._name, self._run, self._settings = name, run, settings
        self._folder, self._file_s = Path(wishes.folder), 60 * wishes.file_minutes
        self._keeper = keeper
        self._file: _File | None = None
        self._retry_s = 0.0
        self._closer = ThreadPoolExecutor(1, "capture-end")
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OutputError(f"cannot create {self._folder}: {error.strerror}") from error

    def write(self, item: Item) -> Notice | None:
        try:
            if isinstance(item, Block):
                self._make_way(item)
            if self._file:
                self._file.writer.write(item)
        except OutputError as error:
            self._end_file()
            self._retry_s = time.monotonic() + _RETRY_S
            return Notice(f"Recording is interrupted, but monitoring goes on: {error}")
        return None

    def close(self) -> None:
        self._end_file()
        self._closer.shutdown()

    def _end_file(self) -> None:
        if file := self._file:
            self._file = None
            self._closer.submit(self._finish, file)

    def _finish(self, file: _File) -> None:
        with suppress(OutputError):  # a failing disk is reported by the next file, or as full
            file.writer.close()
        self._keeper.submit(lambda db: retention.close_capture(db, file.entry, file.last_s))

    def _make_way(self, block: Block) -> None:
        keeper, file, now_s = self._keeper, self._file, block.stream.time_s(block.first)
        full = file and (file.size >= keeper.file_bytes or now_s - file.first_s >= self._file_s)
        if full or not keeper.room:
            self._end_file()
        if not self._file and keeper.room and time.monotonic() >= self._retry_s:
            self._file = self._begin(now_s)
        if file := self._file:
            file.size += block.samples.nbytes + _BYTES_A_BLOCK
            file.last_s = max(file.last_s, block.stream.time_s(block.end))

    def _begin(self, first_s: float) -> _File:
        stem = re.sub(r"\W+", "-", self._name).strip("-")[-60:]
        stamp = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"[:-3]
        path = self._folder / f"{stem}-{stamp}Z-{secrets.token_hex(3)}.mcap"
        file = _File(path, formats.CaptureWriter(path, self._settings), first_s, first_s)
        busy = self._keeper.busy
        busy[self._name] = (*busy.get(self._name, ())[-1:], path.name)

        def enter(db: Db) -> None:
            file.entry = retention.enter_capture(db, path, self._run, first_s)

        self._keeper.submit(enter)
        return file
