"""One run of the monitor, whatever its source: a port, the demo or a file."""

import re
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

from cablewatch import formats
from cablewatch.core.errors import InputError
from cablewatch.core.findings import Finding
from cablewatch.core.signals import Block, Item, Notice, Settings
from cablewatch.core.site import Site, Source
from cablewatch.device import DeviceSource
from cablewatch.monitor.live import run_live
from cablewatch.monitor.recorder import Recorder
from cablewatch.pipeline import run_offline
from cablewatch.pipeline.analysis import Analysis
from cablewatch.pipeline.summary import Summary

Report: TypeAlias = Item | Finding | Summary
_SLOW_START_S = 3.0
_SLOW_START = (
    "Compiling the signal kernels for this processor. Only the first start takes this long."
)
_GRACE_S = 2.0  # past the duration, for a link that has stopped delivering


@dataclass(frozen=True, slots=True)
class Request:
    source: str
    site: Site | None = None
    record: str | None = None
    duration_s: float | None = None
    baud: int | None = None
    file_options: dict[str, Any] = field(default_factory=dict)
    """As for `read`. A device takes `rate_hz` as the rate to sample at."""


def source_in(site: Site | None) -> str | None:
    """The port that a site file names."""
    if site and len(site.source) > 1:
        ports = ", ".join(source.port for source in site.source)
        raise InputError(f"the site file lists several sources: name one of {ports}")
    return site.source[0].port if site and site.source else None


def run(request: Request, show: Callable[[Report], None], stop: threading.Event) -> None:
    """Hand everything to `show`, the summary last, until the source ends or `stop` is set."""
    live = not _is_file(request.source)
    analysis = Analysis(request.source, request.site, provisional=live)
    with ExitStack() as stack:
        reports: Iterator[Item | Finding]
        if live:
            reports = stack.enter_context(
                closing(_start_live(request, analysis, stack, show, stop))
            )
        else:
            reports = _start_file(request, analysis, stack, stop)
        for report in reports:
            show(report)
        show(analysis.summary)


def _is_demo(source: str) -> bool:
    return source.partition(":")[0] == "demo"


def _is_file(source: str) -> bool:
    path = Path(source)
    if _is_demo(source) or "://" in source or re.fullmatch(r"(\\\\\.\\)?COM\d+", source, re.I):
        return False
    if path.is_file() or path.is_dir():
        return True
    return bool(path.suffix) and not path.exists() and not source.startswith("/dev/")


def _start_file(
    request: Request,
    analysis: Analysis,
    stack: ExitStack,
    stop: threading.Event,
) -> Iterator[Item | Finding]:
    items = formats.stream(request.source, **request.file_options)
    first = next(items)
    settings = first if isinstance(first, Settings) and not request.site else None
    recorder = stack.enter_context(Recorder(request.record, settings or analysis.settings()))

    def recorded() -> Iterator[Item]:
        for item in _until(chain([first], items), request.duration_s):
            yield item
            if failure := recorder.write(item):
                yield failure
            if stop.is_set():
                return

    return run_offline(recorded(), analysis)


def _start_live(
    request: Request,
    analysis: Analysis,
    stack: ExitStack,
    show: Callable[[Report], None],
    stop: threading.Event,
) -> Generator[Item | Finding]:
    listed = request.site.source if request.site else ()
    stated = next((source for source in listed if source.port == request.source), Source(""))
    options: dict[str, Any] = {
        "baud": request.baud or stated.baud,
        "rate_hz": request.file_options.get("rate_hz") or stated.rate_hz,
    }
    slow = threading.Timer(_SLOW_START_S, show, [Notice(_SLOW_START, problem=False)])
    slow.start()
    try:
        port = _serve_demo(request.source, stack) if _is_demo(request.source) else request.source
        device = DeviceSource(port, **{k: v for k, v in options.items() if v is not None})
        device.describe()  # so that a wrong port is named before the wait for the kernels
        recorder = stack.enter_context(Recorder(request.record, analysis.settings()))
        # The device idles until asked, so nothing is lost by getting ready first.
        analysis.warm_up()
    finally:
        slow.cancel()

    def items() -> Iterator[Item]:
        if request.duration_s is not None:
            deadline = threading.Timer(request.duration_s + _GRACE_S, stop.set)
            stack.callback(deadline.cancel)
            deadline.start()
        with closing(device.items(stop)) as arriving:
            yield from _until(arriving, request.duration_s)

    return run_live(items, analysis, recorder, stop)


def _serve_demo(source: str, stack: ExitStack) -> str:
    from cablewatch.simulation.device import serve

    return stack.enter_context(serve(source.partition(":")[2] or None))


def _until(items: Iterator[Item], duration_s: float | None) -> Iterator[Item]:
    """The items of the first `duration_s` seconds of signal."""
    if duration_s is None:
        yield from items
        return
    for item in items:
        if isinstance(item, Block) and item.stream.kind == "continuous":
            wanted = round((duration_s - item.stream.start_s) * item.stream.rate_hz) - item.first
            if wanted <= item.samples.shape[1]:
                if wanted > 0:
                    yield replace(item, samples=item.samples[:, :wanted])
                return
        yield item
