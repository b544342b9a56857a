"""`cablewatch analyze` on an archive: killed on this machine, then resumed on a failing cluster.

The records are copies of 200 small ones, an eighth of them with an event. Each must get the
findings that its original gets in one undisturbed process. A tenth of the archive goes first, to
show how time and memory grow.
"""

import itertools
import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from _inputs import events, write_record
from _programs import Program
from common import Results

_ORIGINALS, _A_FOLDER = 200, 1000
_RATE_HZ, _EVENT_S, _QUIET_S = 1000, 0.25, 0.07
_OPTIONS = ("--only", "short_circuit", "--json")
_KILLED_AT, _WORKER_LOST_AT = 0.5, 0.75
_PATIENCE_S = 60
type _Reports = list[dict[str, Any]]


class _Cost(NamedTuple):
    cpu_s: float
    command_mb: float
    scheduler_mb: float
    worker_mb: float


def run(folder: Path, count: int) -> Results:
    originals = _write_originals(folder / "originals")
    with Program("cablewatch", "analyze", *originals, "--jobs", 1, *_OPTIONS) as alone:
        expected = [reports for _, reports in _by_file(alone)]
    costs = []
    for size in count // 10, count:
        records = _copy(originals, folder / f"archive-{size}", size)
        costs.append((yield from _trial(records, expected)))
    for name, small, large in zip(_Cost._fields, *costs, strict=True):
        yield f"{name}: {small:.0f}, and {large:.0f} for ten times as many", large < 10.5 * small


def _trial(records: list[str], expected: list[_Reports]) -> Iterator[tuple[str, bool]]:
    archive, size = Path(records[0]).parent.parent, len(records)
    command = ["cablewatch", "analyze", archive, "--resume", f"{archive}.progress", *_OPTIONS]
    began_s = sum(os.times()[2:4])
    with Program(*command, "--jobs", 2, PYTHONWARNINGS="ignore:resource_tracker") as first:
        list(itertools.islice(_by_file(first), round(_KILLED_AT * size)))
        orphans = first.process.children()
        began_s -= sum(sum(orphan.cpu_times()[:2]) for orphan in orphans)
        first.process.kill()
    yield f"{size:,} records: no worker outlives the kill", not any(map(_lingers, orphans))
    same = 0
    with (
        _cluster(archive.with_suffix(".json")) as (address, scheduler, (lost, kept)),
        Program(*command, "--scheduler", address) as second,
    ):
        for number, found in enumerate(_by_file(second)):
            same += found == (records[number], expected[number % _ORIGINALS])
            if number == round(_WORKER_LOST_AT * size):
                lost.process.kill()
    yield f"{same:,} have their original's findings, in order", same == number + 1 == size
    cpu_s = sum(os.times()[2:4]) - began_s
    return _Cost(cpu_s, max(first.peak_mb, second.peak_mb), scheduler.peak_mb, kept.peak_mb)


def _lingers(process: psutil.Process) -> bool:
    psutil.wait_procs([process], 5)
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def _by_file(program: Program) -> Iterator[tuple[str, _Reports]]:
    for source, reports in itertools.groupby(program.reports(), lambda one: one.pop("source")):
        yield source, list(reports)


def _write_originals(folder: Path) -> list[Path]:
    folder.mkdir()
    paths = [folder / f"{number}.cfg" for number in range(_ORIGINALS)]
    for eight, values in zip(
        itertools.batched(paths, 8, strict=True),
        events(_ORIGINALS // 8, _RATE_HZ, _EVENT_S),
        strict=True,
    ):
        write_record(eight[0], values, _RATE_HZ)
        for shift, path in enumerate(eight[1:]):
            write_record(path, values[:, shift:][:, : round(_QUIET_S * _RATE_HZ)], _RATE_HZ)
    return paths


def _copy(originals: list[Path], archive: Path, size: int) -> list[str]:
    records = []
    for number, original in zip(range(size), itertools.cycle(originals)):
        record = archive / f"{number // _A_FOLDER:04}" / f"{number:07}.cfg"
        record.parent.mkdir(parents=True, exist_ok=True)
        for suffix in ".cfg", ".dat":
            record.with_suffix(suffix).hardlink_to(original.with_suffix(suffix))
        records.append(str(record))
    return records


@contextmanager
def _cluster(card: Path) -> Iterator[tuple[str, Program, list[Program]]]:
    """The address of a scheduler on loopback, that scheduler, and two workers that stay dead."""
    private = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    with ExitStack() as stack:

        def dask(*words: object) -> Program:
            quiet = {"DASK_LOGGING__DISTRIBUTED": "error"}
            program = stack.enter_context(Program("dask", *words, *private, **quiet))
            stack.callback(lambda: program.process.poll() or program.process.kill())
            return program

        scheduler = dask("scheduler", "--port", 0, "--scheduler-file", card)
        while not (card.exists() and card.read_text().rstrip().endswith("}")):
            if scheduler.elapsed_s() > _PATIENCE_S:
                raise RuntimeError("the scheduler did not start")
            time.sleep(0.1)
        address = json.loads(card.read_text())["address"]
        workers = [dask("worker", address, "--nthreads", 1, "--no-nanny") for _ in range(2)]
        yield address, scheduler, workers
