"""A live source on its own threads, so that reading and recording never wait for anything."""

import queue
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from cablewatch.core.findings import Finding, Window
from cablewatch.core.signals import Block, Health, Item, Notice
from cablewatch.monitor.recorder import Recorder
from cablewatch.pipeline.analysis import Analysis

MAX_WAITING_WINDOWS = 64
_MAX_WAITING_BLOCKS = 256  # for display only: nothing else is dropped when the output stalls
_POLL_S = 0.1


def run_live(
    items: Callable[[], Iterator[Item]],
    analysis: Analysis,
    recorder: Recorder,
    stop: threading.Event,
) -> Generator[Item | Finding]:
    """What arrives and what is found, until the source ends, as it must once `stop` is set.

    One thread reads, records and triggers. Another diagnoses. The caller's only shows results.
    """
    run = _Run(analysis, recorder)
    with ThreadPoolExecutor(2, "monitor") as pool:
        reading, diagnosing = pool.submit(run.read, items), pool.submit(run.diagnose)
        try:
            yield from _results(run.results, diagnosing)
        finally:
            stop.set()
    reading.result()
    diagnosing.result()
    yield from analysis.conclude()


def _results(
    results: "queue.SimpleQueue[Item | Finding]", diagnosing: Future[None]
) -> Iterator[Item | Finding]:
    while not (diagnosing.done() and results.empty()):
        try:
            yield results.get(timeout=_POLL_S)
        except queue.Empty:
            continue


class _Run:
    def __init__(self, analysis: Analysis, recorder: Recorder) -> None:
        self._analysis, self._recorder = analysis, recorder
        self._windows: queue.SimpleQueue[Window | None] = queue.SimpleQueue()
        self.results: queue.SimpleQueue[Item | Finding] = queue.SimpleQueue()

    def read(self, items: Callable[[], Iterator[Item]]) -> None:
        try:
            for item in items():
                self._pass_on(item)
                self._dispatch(self._analysis.take(item))
            self._dispatch(self._analysis.drain())
        finally:
            self._windows.put(None)

    def diagnose(self) -> None:
        while (window := self._windows.get()) is not None:
            if finding := self._analysis.diagnose(window):
                self.results.put(finding)

    def _pass_on(self, item: Item) -> None:
        if failure := self._recorder.write(item):
            self.results.put(failure)
        if not isinstance(item, Block | Health) or self.results.qsize() < _MAX_WAITING_BLOCKS:
            self.results.put(item)

    def _dispatch(self, found: list[Window | Notice]) -> None:
        for entry in found:
            waiting = self._windows.qsize()
            if isinstance(entry, Notice):
                self.results.put(entry)
            elif entry.provisional:
                if waiting < MAX_WAITING_WINDOWS // 4:  # so that its final window will find room
                    self._windows.put(entry)
            elif waiting < MAX_WAITING_WINDOWS:
                self._windows.put(entry)
            else:
                self._pass_on(self._analysis.skip(entry))
