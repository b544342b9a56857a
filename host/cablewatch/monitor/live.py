"""Sources on their own threads, so that reading and recording never wait for anything."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from cablewatch.core.findings import Finding, Window, undetermined
from cablewatch.core.signals import Gap, Health, Item, Notice, Skip
from cablewatch.history.alarms import Trouble
from cablewatch.monitor.board import Watch
from cablewatch.monitor.diagnosing import Diagnosing
from cablewatch.monitor.keeper import Posted
from cablewatch.pipeline import run_offline

MAX_WAITING_WINDOWS = 64
MAX_WAITING_BURSTS = 512
"""Besides the windows. They are small, and hold up no other window."""


def watch_all(
    watches: Sequence[Watch], post: Callable[[Watch, Posted], None], stop: threading.Event
) -> None:
    """Post what arrives and what is found until the sources end, as they must once `stop` is set.

    Each source has a thread that reads, records and triggers. One more diagnoses for them all.
    """

    def follow(watch: Watch) -> None:
        try:
            _Follower(watch, post, diagnosing).follow()
        except BaseException:
            stop.set()
            raise

    with (
        ThreadPoolExecutor(1, "diagnosing") as thread,
        ThreadPoolExecutor(len(watches), "reading") as reading,
    ):
        diagnosing = Diagnosing(thread)
        list(reading.map(follow, watches))


def _is_burst(window: Window) -> bool:
    return window.stream.kind == "burst"


def _most_waiting(window: Window) -> float:
    """A provisional window leaves room for its final one."""
    if _is_burst(window):
        return MAX_WAITING_BURSTS
    return MAX_WAITING_WINDOWS / (4 if window.provisional else 1)


class _Follower:
    def __init__(
        self, watch: Watch, post: Callable[[Watch, Posted], None], diagnosing: Diagnosing
    ) -> None:
        self._watch, self._analysis, self._diagnosing = watch, watch.analysis, diagnosing
        self._post = partial(post, watch)
        # Of bursts and of other windows. Each has one thread that changes it.
        self._submitted, self._diagnosed = Counter[bool](), Counter[bool]()
        self._device = ""

    def follow(self) -> None:
        if not self._watch.live:
            for report in run_offline(self._recorded(), self._analysis):
                if isinstance(report, Finding | Gap | Notice | Skip):
                    self._post(report)
            return
        for item in self._recorded():
            if isinstance(item, Gap | Notice):
                self._post(item)
            if isinstance(item, Gap):
                self._alarm("link", f"Data from {self._watch.name} was lost: {item.cause}.")
            self._dispatch(self._analysis.take(item))
        self._dispatch(self._analysis.drain())
        for finding in self._diagnosing.submit(self._analysis.conclude).result():
            self._post(finding)

    def _recorded(self) -> Iterator[Item]:
        self._watch.meter.start()
        for item in self._watch.items():
            self._record(item)
            if minute := self._watch.meter.take(item):
                self._post(minute)
            if isinstance(item, Health) and item.device != self._device:
                self._device = item.device
                self._post(item)
            yield item
        self._watch.meter.end()

    def _record(self, item: Item) -> None:
        for recorder in self._watch.recorders:
            if failure := recorder.write(item):
                self._post(failure)
                self._alarm("disk", failure.text)

    def _alarm(self, kind: str, text: str, subject: str = "") -> None:
        self._post(Trouble(kind, self._watch.name, text, subject))

    def _dispatch(self, found: list[Window | Notice]) -> None:
        for entry in found:
            if isinstance(entry, Notice):
                self._post(entry)
                continue
            burst = _is_burst(entry)
            if self._submitted[burst] - self._diagnosed[burst] < _most_waiting(entry):
                self._submitted[burst] += 1
                enqueue = self._diagnosing.submit if burst else self._diagnosing.hurry
                enqueue(partial(self._diagnose, entry))
            elif not entry.provisional:
                self._record(skip := self._analysis.skip(entry))
                self._post(skip)
                self._alarm("analysis", f"Analysis of {self._watch.name} skipped events.")

    def _diagnose(self, window: Window) -> None:
        """One window that a diagnosis trips over must not end months of watching."""
        try:
            finding = self._analysis.diagnose(window)
        except Exception as error:
            reason = f"of a fault in cablewatch itself, please report it: {error!r}"
            self._alarm("analysis", f"{window.diagnosis} failed because {reason}", window.diagnosis)
            finding = self._analysis.answer(window, undetermined(window.diagnosis, reason))
        if finding:
            others = {k: v for k, v in self._watch.settling.items() if k != finding.diagnosis}
            self._watch.settling = others | (
                {finding.diagnosis: finding} if finding.settling else {}
            )
            self._post(finding)
        self._diagnosed[_is_burst(window)] += 1
