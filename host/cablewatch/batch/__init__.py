"""Analyses many files, on several processes when that pays."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cablewatch import formats
from cablewatch.core.errors import CablewatchError
from cablewatch.core.findings import Finding
from cablewatch.core.signals import Gap, Notice
from cablewatch.core.site import Site
from cablewatch.formats.comtrade.files import beside
from cablewatch.formats.sources import one_for_each_record
from cablewatch.pipeline import run_offline
from cablewatch.pipeline.analysis import Analysis

# Starting a process takes about as long as analysing this many small files, or this many bytes.
_FILES_A_PROCESS, _BYTES_A_PROCESS = 100, 100e6


@dataclass(frozen=True, slots=True)
class Job:
    site: Site | None = None
    only: tuple[str, ...] = ()
    file_options: dict[str, Any] = field(default_factory=dict)
    keep_windows: bool = False


@dataclass(frozen=True, slots=True)
class Outcome:
    source: str
    findings: list[Finding] = field(default_factory=list)
    remarks: list[Gap | Notice] = field(default_factory=list)
    error: str | None = None


def expand(paths: Sequence[str]) -> list[str]:
    """Files as given, and for each folder the recordings under it; an empty folder stays."""
    found: list[str] = []
    for path in paths:
        inside = formats.find_recordings(path) if Path(path).is_dir() else []
        found += map(str, inside) if inside else [path]
    return one_for_each_record(list(dict.fromkeys(found)))


def analyze_file(source: str, job: Job) -> Outcome:
    """Never raises for a file's sake, and keeps what was found before it failed."""
    remarks: list[Gap | Notice] = []
    findings: list[Finding] = []
    error = None
    try:
        if Path(source).is_dir():
            cause = "holds no recordings" if os.access(source, os.R_OK) else "cannot be opened"
            return Outcome(source, error=f"the folder {source} {cause}")
        items = formats.stream(source, **job.file_options)
        for report in run_offline(items, Analysis(source, job.site, job.only)):
            if isinstance(report, Finding):
                findings.append(report if job.keep_windows else replace(report, window=None))
            elif isinstance(report, Gap | Notice):
                remarks.append(report)
    except CablewatchError as failure:
        error = str(failure) if source in str(failure) else f"{source}: {failure}"
    except Exception as failure:
        error = f"{source}: a fault in cablewatch itself, please report it: {failure!r}"
    return Outcome(source, sorted(findings, key=lambda finding: finding.order), remarks, error)


def analyze_files(sources: Sequence[str], job: Job, jobs: int | None = None) -> Iterator[Outcome]:
    """The outcomes in the order of `sources`."""
    workers = min(jobs or _worthwhile_workers(sources), len(sources))
    if workers <= 1:
        yield from (analyze_file(source, job) for source in sources)
        return
    waiting = deque(sources)
    while waiting:
        try:
            yield from _in_processes(waiting, job, workers)
        except BrokenProcessPool:
            # Which file killed its process is not known, so the first is tried on its own.
            suspect = deque([waiting.popleft()])
            try:
                yield from _in_processes(suspect, job, 1)
            except BrokenProcessPool:
                yield Outcome(
                    suspect[0], error=f"{suspect[0]}: its process died, perhaps for memory"
                )


def _in_processes(waiting: deque[str], job: Job, workers: int) -> Iterator[Outcome]:
    """Takes each source off `waiting` as its outcome is handed over."""
    # Ctrl-C reaches every process: the workers stop at once, and without a traceback each.
    quietly = (signal.SIGINT, signal.SIG_DFL)
    pool = ProcessPoolExecutor(
        workers, multiprocessing.get_context("spawn"), signal.signal, quietly
    )
    running: deque[Future[Outcome]] = deque()
    try:
        while waiting:
            while len(running) < min(8 * workers, len(waiting)):
                running.append(pool.submit(analyze_file, waiting[len(running)], job))
            outcome = running.popleft().result()
            waiting.popleft()
            yield outcome
    finally:
        pool.shutdown(cancel_futures=True)


def _worthwhile_workers(sources: Sequence[str]) -> int:
    size = sum(map(_size_bytes, map(Path, sources)))
    return min(os.cpu_count() or 1, int(len(sources) / _FILES_A_PROCESS + size / _BYTES_A_PROCESS))


def _size_bytes(path: Path) -> int:
    try:
        return ((path.suffix.lower() == ".cfg" and beside(path, ".dat")) or path).stat().st_size
    except OSError:
        return 0
