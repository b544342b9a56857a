"""A batch on this machine, in several processes when that pays."""

import multiprocessing
import os
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial

from cablewatch.batch.jobs import Job, Outcome, analyze_file, files_of
from cablewatch.batch.ordered import in_order

# Starting a process takes about as long as analysing this many small files, or this many bytes.
_FILES_A_PROCESS, _BYTES_A_PROCESS = 100, 100e6


def on_this_machine(sources: Sequence[str], job: Job, jobs: int | None) -> Iterator[Outcome]:
    workers = min(jobs or _worthwhile_workers(sources), len(sources))
    task = partial(analyze_file, job=job)
    if workers <= 1:
        return map(task, sources)
    # Ctrl-C reaches every process: the workers stop at once, and without a traceback each.
    quietly = (signal.SIGINT, signal.SIG_DFL)
    spawn = multiprocessing.get_context("spawn")
    start = partial(ProcessPoolExecutor, workers, spawn, signal.signal, quietly)
    return in_order(sources, start, task, 8 * workers, BrokenProcessPool)


def _worthwhile_workers(sources: Sequence[str]) -> int:
    cores = os.process_cpu_count() or 1
    by_count = len(sources) / _FILES_A_PROCESS
    if by_count >= cores:
        return cores
    return min(cores, int(by_count + sum(map(_size_bytes, sources)) / _BYTES_A_PROCESS))


def _size_bytes(source: str) -> int:
    try:
        return sum(path.stat().st_size for path in files_of(source))
    except OSError:
        return 0
