"""One run of the monitor: its sources, its history and its outputs, started and ended in order."""

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import (
    AbstractContextManager,
    ExitStack,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from cablewatch.core.errors import InputError, OutputError
from cablewatch.core.signals import Notice
from cablewatch.core.site import Site
from cablewatch.dsp.explaining import explaining_compiling
from cablewatch.history import database
from cablewatch.history.alarms import Trouble
from cablewatch.history.journal import begin_run
from cablewatch.monitor.board import Board, Report, Show, Watch
from cablewatch.monitor.delivery import Delivery, Output
from cablewatch.monitor.keeper import Keeper
from cablewatch.monitor.live import watch_all
from cablewatch.monitor.rotation import Housekeeper, Rotation
from cablewatch.monitor.sources import Request, is_demo, is_file, open_watches
from cablewatch.monitor.vitals import ClockWatch, notify_systemd
from cablewatch.monitor.warming import warm_up

_GRACE_S = 2.0  # past the duration, for a link that has stopped delivering
_POLL_S = 0.1
_MAX_UNSHOWN = 100_000  # if the output stalls for long, reports are still stored and sent


def is_trial(request: Request) -> bool:
    """Whether it is of demos and replays, which have no part in a site's history."""
    trials = {is_demo(port) or is_file(port) for port in request.ports}
    if len(trials) > 1:
        raise InputError("the site file mixes devices with a demo or a file: run these apart")
    return trials.pop()


def run(
    request: Request,
    board: Board,
    outputs: Sequence[Output],
    show: Show,
    stop: threading.Event,
    beside: AbstractContextManager[None] | None = None,
) -> None:
    """Hand everything to `show`, summaries last, until the sources end or `stop` is set.

    `beside` is entered once the board has its history and its sources.
    """
    site = request.site or Site()
    if not site_applies(request) and (site.mqtt or site.hook or site.captures):
        show(Notice("A demo or a replay does not use the site's outputs or captures.", False), "")
        site = replace(site, captures=None)
    with ExitStack() as stack:
        say_once = cache(lambda why: show(Notice(why, problem=False), ""))
        stack.enter_context(explaining_compiling(say_once))
        board.watches = open_watches(request, stack, stop, say_once)
        board.history = _history(request, stack)
        # A device idles until asked, so nothing is lost by getting ready first.
        for watch in (live := [watch for watch in board.watches if watch.live]):
            warm_up(watch.analysis.warm_up)
        stack.enter_context(beside or nullcontext())
        if live and request.duration_s is not None:
            stack.enter_context(_timer(request.duration_s + _GRACE_S, stop.set))
        watch_and_keep(board, site, outputs, show, stop)
        while request.linger and not stop.wait(_POLL_S):
            pass


@contextmanager
def _timer(delay_s: float, action: Callable[[], None]) -> Iterator[None]:
    timer = threading.Timer(min(delay_s, threading.TIMEOUT_MAX / 2), action)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def site_applies(request: Request) -> bool:
    """A site's outputs and captures are not for a demo or a replay, unless it lists that."""
    return not is_trial(request) or all(map(request.stated, request.ports))


def _history(request: Request, stack: ExitStack) -> Path:
    trial = is_trial(request)
    if not request.remember or (trial and not request.history):
        return stack.enter_context(database.temporary(trial=trial))
    path = database.location(request.history, request.site)
    try:
        database.prepare(path, trial=trial)
    except OutputError as error:
        raise OutputError(f"{error}. Name another with --history, or give --no-history.") from error
    return path


def watch_and_keep(
    board: Board,
    site: Site,
    outputs: Sequence[Output],
    show: Show,
    stop: threading.Event,
) -> None:
    """Run the board's sources into its history. Only this thread calls `show`."""
    reports: queue.SimpleQueue[tuple[Report, str]] = queue.SimpleQueue()

    def pass_on(report: Report, port: str) -> None:
        if reports.qsize() < _MAX_UNSHOWN:
            reports.put((report, port))

    service = _Service(board, site, outputs, pass_on)
    with ThreadPoolExecutor(1, "service") as pool:
        serving = pool.submit(service.run, stop)
        try:
            while not (serving.done() and reports.empty()):
                with suppress(queue.Empty):
                    show(*reports.get(timeout=_POLL_S))
        except BaseException:
            stop.set()
            raise
    serving.result()


class _Service:
    def __init__(self, board: Board, site: Site, outputs: Sequence[Output], show: Show) -> None:
        assert board.history
        self._board, self._history, self._site, self._show = board, board.history, site, show
        owner = "\n".join(sorted(watch.name for watch in board.watches))
        self._deliveries = [Delivery(output, board.history, owner) for output in outputs]
        self._housekeeper = Housekeeper(board.history, site, len(board.watches))
        self._clock = ClockWatch()
        with database.opened(board.history) as db:
            self._runs = {watch: begin_run(db, watch.name) for watch in board.watches}
        outboxes = [delivery.outbox for delivery in self._deliveries]
        self._keeper = Keeper(board, self._runs, site.alarms, outboxes, self._conditions, show)

    def run(self, stop: threading.Event) -> None:
        watches, workers = self._board.watches, []
        with ThreadPoolExecutor(2, "keeping") as pool, ExitStack() as stack:
            with database.opened(self._history) as db:
                for delivery in self._deliveries:
                    delivery.start(db)
                    stack.callback(self._finish, delivery, stop)
            rotations = [self._rotation(watch) for watch in watches if watch.live]
            for worker in (self._housekeeper, self._keeper):
                working = pool.submit(worker.run)
                working.add_done_callback(lambda done: stop.set() if done.exception() else None)
                stack.callback(working.exception)  # which waits for it
                stack.callback(worker.close)
                workers.append(working)
            for rotation in filter(None, rotations):
                stack.enter_context(closing(rotation))
            notify_systemd("READY=1")
            watch_all(watches, self._keeper.post, stop)
        for watch in watches:
            self._show(watch.analysis.summary, watch.port)
        for working in workers:
            working.result()

    def _rotation(self, watch: Watch) -> Rotation | None:
        if not (wishes := self._site.captures):
            return None
        run, settings = self._runs[watch].id, watch.analysis.settings()
        rotation = Rotation(watch.name, run, settings, wishes, self._housekeeper)
        watch.recorders.append(rotation)
        return rotation

    def _finish(self, delivery: Delivery, stop: threading.Event) -> None:
        if left := delivery.finish(stop):
            self._show(Notice(left), "")

    def _conditions(self) -> list[Trouble]:
        """What is wrong now. The keeper asks twice a second, which shows that it is alive."""
        notify_systemd("WATCHDOG=1")
        if step := self._clock.step():
            self._keeper.post(None, step)
        live = [watch for watch in self._board.watches if watch.live]
        return [
            *(trouble for watch in live for trouble in watch.meter.troubles(watch.name)),
            *(trouble for delivery in self._deliveries for trouble in delivery.troubles()),
            *self._housekeeper.troubles,
        ]
