"""Output for a pipe or a log: one flushed line a report."""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import click

from cablewatch.core.errors import OutputError
from cablewatch.core.findings import Finding
from cablewatch.terminal.words import as_json, as_line

LOG_BYTES, OLDER_LOGS = 10_000_000, 4
_SAME_ONSET_S = 0.02  # triggers place one onset up to a cycle apart


def print_plain(report: object, source: str = "") -> None:
    if line := as_line(report, source):
        click.echo(line[0])


class PlainLines:
    """Prints reports, but says only once that an event has begun, for all that observe it."""

    def __init__(self, *, named: bool) -> None:
        self._named = named
        self._begun_s: dict[tuple[str, str | None], float] = {}

    def show(self, report: object, port: str) -> None:
        if isinstance(report, Finding) and report.provisional and not report.settling:
            last_s = self._begun_s.get((port, report.bay), -math.inf)
            if abs(report.start_s - last_s) < _SAME_ONSET_S:
                return
            self._begun_s[port, report.bay] = report.start_s
        print_plain(report, port * self._named)


def print_json(report: object, source: str) -> None:
    if fields := as_json(report, source):
        click.echo(json.dumps(fields))


@contextmanager
def logged(path: str) -> Iterator[Callable[[object, str], None]]:
    """Yields a function that adds a report to a log, which never holds more than 50 MB."""
    import logging.handlers

    try:
        handler = logging.handlers.RotatingFileHandler(path, "a", LOG_BYTES, OLDER_LOGS, "utf-8")
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%dT%H:%M:%S%z"))
    # A full disk has its alarm, and needs no traceback for each line.
    handler.handleError = lambda record: None  # type: ignore[method-assign]

    def log(report: object, source: str) -> None:
        provisional = isinstance(report, Finding) and report.provisional
        if not provisional and (line := as_line(report, source)):
            handler.handle(logging.makeLogRecord({"msg": line[0].lstrip()}))

    try:
        yield log
    finally:
        with suppress(OSError):
            handler.close()
