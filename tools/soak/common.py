"""The real command in a process forked from a warm one, which spares each start its imports."""

import json
import multiprocessing
import os
import select
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

import cablewatch.monitor.session  # noqa: F401
from cablewatch.cli.monitor import main
from cablewatch.core.signals import Floats
from cablewatch.history import database, events
from cablewatch.pipeline.analysis import Analysis
from cablewatch.simulation.device import Feed, serve
from cablewatch.simulation.scenarios import SCENARIOS

type Results = Iterator[tuple[str, bool]]
"""Each figure in words, and whether it keeps its promise."""
FORK = multiprocessing.get_context("fork")
RATE_HZ = 10_000
_PATIENCE_S = 120


class Monitor:
    """`host-monitor --json`. SIGUSR1 and SIGUSR2 set its clock forward and back by an hour."""

    def __init__(self, *arguments: object) -> None:
        self._output, theirs = os.pipe()
        self.process = FORK.Process(target=_become, args=[theirs, [*map(str, arguments), "--json"]])
        self.process.start()
        os.close(theirs)
        self.text, self._searched = "", 0

    def read(self, wait_s: float) -> bool:
        """False once it has ended."""
        if not select.select([self._output], [], [], wait_s)[0]:
            return True
        self.text += (more := os.read(self._output, 1 << 20)).decode()
        return bool(more)

    def wait(self, done: Callable[[], bool], what: str) -> None:
        deadline_s = time.monotonic() + _PATIENCE_S
        while not done():
            if not self.read(0.1) or time.monotonic() > deadline_s:
                self.process.kill()
                raise RuntimeError(f"the monitor never {what}: {self.text[-2000:]}")

    def until(self, words: str) -> None:
        self.wait(lambda: self.text.find(words, self._searched) >= 0, f"said {words!r}")
        self._searched = self.text.index(words, self._searched) + len(words)

    def send(self, number: int) -> None:
        os.kill(self.process.pid, number)

    def end(self, number: int | None = signal.SIGTERM) -> int:
        if number:
            self.send(number)
        while self.read(_PATIENCE_S):
            pass
        os.close(self._output)
        self.process.join()
        return self.process.exitcode

    def said(self, type_: str) -> list[dict[str, Any]]:
        whole = (line for line in self.text.splitlines() if line[:1] + line[-1:] == "{}")
        return [fields for fields in map(json.loads, whole) if fields["type"] == type_]

    def events(self) -> list[dict[str, Any]]:
        return [f for f in self.said("finding") if f["event_id"] and not f.get("folded")]


def _become(output: int, arguments: list[str]) -> None:
    sys.stdout = sys.stderr = os.fdopen(output, "w", 1, "utf-8")
    for name in Path("/proc/self/fd").iterdir():  # or a cable could not be unplugged
        if name.resolve().name == "ptmx":
            os.close(int(name.name))

    def step(number: int, _: object) -> None:
        before, step_s = time.time, 3600 if number == signal.SIGUSR1 else -3600
        time.time = lambda: before() + step_s

    signal.signal(signal.SIGUSR1, step)
    signal.signal(signal.SIGUSR2, step)
    main(arguments)


def missing_from(history: Path, reported: list[dict[str, Any]]) -> int:
    """How many of the findings are not in a sound history, with their waveforms."""
    with database.opened(history) as db:
        if db.execute("PRAGMA integrity_check").fetchone()[0] != "ok":
            return len(reported)
        stored = {
            json.dumps(entry.document)
            for event in events.search(db, events.Filter())
            for entry in event.entries
            if entry.waveform
        }
    return sum(json.dumps(finding) not in stored for finding in reported)


@contextmanager
def arcing_device() -> Iterator[tuple[str, Any]]:
    """The port of a device whose joint arcs every 0.6 s, in a process of its own.

    With it comes a pair: when the device last started, and how many samples it has made since.
    """
    scenario, made = SCENARIOS["failing-joint"], FORK.RawArray("d", 2)
    chunks = scenario.signal(RATE_HZ)
    arc = np.hstack([next(chunks) for _ in range(23)])[:, 17_000:23_000]

    def looped(_rate_hz: float, _seed: int) -> Iterator[Floats]:
        made[:] = time.monotonic(), 0
        while True:
            for piece in np.hsplit(arc, 30):
                made[1] += piece.shape[1]
                yield piece

    def power() -> None:
        feed = Feed("arcing", scenario.channels, scenario.sensors, 50.0, looped, has_bursts=False)
        with serve(feed) as port:
            theirs.send(port)
            theirs.recv()

    ours, theirs = FORK.Pipe()
    device = FORK.Process(target=power, daemon=True)
    device.start()
    Analysis("").warm_up()
    try:
        yield ours.recv(), made
    finally:
        ours.send(None)
        device.join()
