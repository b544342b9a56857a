"""A batch on this machine, in several processes when that pays."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from multiprocessing.synchronize import Lock

from cablewatch.batch.jobs import Job, Outcome, analyze_file, size_bytes
from cablewatch.batch.ordered import in_order
from cablewatch.dsp.explaining import Say, explain_compiling, explaining_compiling

# Starting a process takes about as long as analysing this many small files, or this many bytes.
_FILES_A_PROCESS, _BYTES_A_PROCESS = 100, 100e6


def on_this_machine(
    sources: Sequence[str], job: Job, jobs: int | None, say: Say
) -> Iterator[Outcome]:
    workers = min(jobs or _worthwhile_workers(sources), len(sources))
    task = partial(analyze_file, job=job)
    if workers <= 1:
        with explaining_compiling(say):
            yield from map(task, sources)
        return
    spawn = multiprocessing.get_context("spawn")
    start = partial(ProcessPoolExecutor, workers, spawn, _begin_worker, (say, spawn.Lock()))
    yield from in_order(sources, start, task, 8 * workers, BrokenProcessPool)


def _begin_worker(say: Say, unsaid: Lock) -> None:
    # Ctrl-C reaches every process: the workers stop at once, and without a traceback each.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    explain_compiling(lambda why: unsaid.acquire(block=False) and say(why))
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """Or the workers of a command that was killed would wait for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _worthwhile_workers(sources: Sequence[str]) -> int:
    cores = os.process_cpu_count() or 1
    by_count = len(sources) / _FILES_A_PROCESS
    if by_count >= cores:
        return cores
    return min(cores, int(by_count + sum(map(size_bytes, sources)) / _BYTES_A_PROCESS))
