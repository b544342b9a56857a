"""Opening what the user named: a port, the demo or a file."""

import re
import threading
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cablewatch import formats
from cablewatch.core.errors import DeviceError
from cablewatch.core.signals import Block, Item, Notice, Settings
from cablewatch.core.site import Site, Source, for_source
from cablewatch.core.text import harmless
from cablewatch.device import DeviceSource, open_device
from cablewatch.dsp.explaining import Say
from cablewatch.monitor.board import Watch
from cablewatch.monitor.meter import Meter
from cablewatch.monitor.recorder import Recorder
from cablewatch.monitor.warming import warm_up
from cablewatch.pipeline.analysis import Analysis
from cablewatch.simulation import box

if TYPE_CHECKING:
    from cablewatch.device.modbus import ModbusSource

type _Device = "DeviceSource | ModbusSource"
_RETRY_S = 2.0


@dataclass(frozen=True, slots=True)
class Request:
    ports: tuple[str, ...]
    site: Site | None = None
    record: str | None = None
    duration_s: float | None = None
    baud: int | None = None
    file_options: dict[str, Any] = field(default_factory=dict)
    """As for `read`. A device takes `rate_hz` as the rate to sample at."""
    history: str | None = None
    remember: bool = True
    linger: bool = False
    """Whether to wait to be stopped once a file has ended, for the dashboard's sake."""

    def stated(self, port: str) -> Source | None:
        """What the site file says of a source."""
        listed = self.site.source if self.site else ()
        return next((source for source in listed if source.port == port), None)


def is_demo(source: str) -> bool:
    return source.partition(":")[0] == "demo"


def is_file(source: str) -> bool:
    path = Path(source)
    if is_demo(source) or "://" in source or re.fullmatch(r"(\\\\\.\\)?COM\d+", source, re.I):
        return False
    if path.is_file() or path.is_dir():
        return True
    return bool(path.suffix) and not path.exists() and not source.startswith("/dev/")


def open_watches(
    request: Request, stack: ExitStack, stop: threading.Event, say: Say
) -> list[Watch]:
    """Of several devices, those that do not answer are waited for, unless none does."""
    watches, failures = [], []
    for port in request.ports:
        if is_file(port):
            watches.append(_open_file(request, port, stack, stop))
            continue
        device = _device(request, port, stack, say)
        try:
            device.describe()  # so that a wrong port is named before the wait for the kernels
        except DeviceError as error:
            failures.append(error)
            if len(failures) == len(request.ports):
                raise DeviceError(" ".join(map(str, failures))) from error
        watches.append(_open_device(request, port, device, stack, stop))
    return watches


def _name(request: Request, port: str) -> str:
    stated = request.stated(port)
    return harmless(stated.name if stated and stated.name else port)


def _open_file(request: Request, path: str, stack: ExitStack, stop: threading.Event) -> Watch:
    items = formats.stream(path, **request.file_options)
    first = next(items)
    recorded = first if isinstance(first, Settings) else None
    own = recorded.source if recorded and not request.stated(path) else path
    site = request.site and for_source(request.site, own)
    analysis = Analysis(path, site)
    wanted = _until(chain([first], items), request.duration_s)
    watch = Watch(
        path,
        _name(request, path),
        False,
        analysis,
        Meter(site or Site()),
        lambda: takewhile(lambda _: not stop.is_set(), wanted),
    )
    if request.record:
        settings = recorded if recorded and not site else analysis.settings()
        watch.recorders.append(stack.enter_context(Recorder(request.record, settings)))
    return watch


def _device(request: Request, port: str, stack: ExitStack, say: Say) -> _Device:
    if polled := _polled(request, port, stack):
        from cablewatch.device.modbus import ModbusSource

        return ModbusSource(polled, baud=request.baud)
    rate_hz = request.file_options.get("rate_hz")
    if is_demo(port):
        stated = request.stated(port) or Source("")
        served = _serve_demo(request, port, stack, say)
        return DeviceSource(served, rate_hz=rate_hz or stated.rate_hz)
    return open_device(port, request.site, request.baud, rate_hz)


def _polled(request: Request, port: str, stack: ExitStack) -> Source | None:
    if port == f"demo:{box.SCENARIO}":
        from cablewatch.simulation.box.server import serve

        return stack.enter_context(serve())
    stated = request.stated(port) or Source(port)
    return stated if stated.modbus or port.startswith("modbus://") else None


def _open_device(
    request: Request, port: str, device: _Device, stack: ExitStack, stop: threading.Event
) -> Watch:
    site = request.site and for_source(request.site, port)
    analysis = Analysis(port, site, provisional=True)

    def items() -> Iterator[Item]:
        arriving = _once_there(device, stop) if len(request.ports) > 1 else device.items(stop)
        with closing(arriving):
            yield from _until(arriving, request.duration_s)

    watch = Watch(port, _name(request, port), True, analysis, Meter(site or Site()), items)
    if request.record:
        watch.recorders.append(stack.enter_context(Recorder(request.record, analysis.settings())))
    return watch


def _once_there(device: _Device, stop: threading.Event) -> Generator[Item]:
    said = None
    while not stop.is_set():
        try:
            yield from device.items(stop)
        except DeviceError as error:
            if str(error) != said:
                said = str(error)
                yield Notice(f"{error} Retrying.")
            stop.wait(_RETRY_S)


def _serve_demo(request: Request, port: str, stack: ExitStack, say: Say) -> str:
    from cablewatch.monitor.demo import served
    from cablewatch.simulation.device.feed import scenario_feed

    scenario = scenario_feed(port.partition(":")[2] or None).name
    analysis = Analysis(port, request.site and for_source(request.site, port))
    return stack.enter_context(served(scenario, say, meanwhile=partial(warm_up, analysis.warm_up)))


def _until(items: Iterator[Item], duration_s: float | None) -> Iterator[Item]:
    """The items of the first `duration_s` seconds of signal."""
    if duration_s is None:
        yield from items
        return
    for item in items:
        if isinstance(item, Block) and item.stream.kind in ("continuous", "poll"):
            wanted = round((duration_s - item.stream.start_s) * item.stream.rate_hz) - item.first
            if wanted <= item.samples.shape[1]:
                if wanted > 0:
                    yield replace(item, samples=item.samples[:, :wanted])
                return
        yield item
