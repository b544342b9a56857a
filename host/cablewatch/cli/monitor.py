"""`host-monitor`"""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import click

from cablewatch import __version__
from cablewatch.cli.common import Command, file_options, positive


@click.command("host-monitor", cls=Command)
@click.argument("source", required=False)
@click.option("--site", "site_path", metavar="FILE", help="The site file.")
@click.option("--record", metavar="FILE", help="Record everything to a new MCAP capture.")
@click.option(
    "--duration", callback=positive, type=float, metavar="S", help="Stop after S seconds."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@click.option(
    "--baud", type=click.IntRange(min=1), metavar="N", help="For a UART.  [default: 3000000]"
)
@file_options
@click.version_option(__version__)
def main(
    source: str | None,
    site_path: str | None,
    record: str | None,
    duration: float | None,
    as_json: bool,
    baud: int | None,
    **file: Any,
) -> None:
    """Watch a feeder and say when it shows a fault.

    SOURCE is a serial port or pyserial URL, demo, demo:SCENARIO, a capture or any recording. Left
    out, it is the source in the site file. For a device, --rate sets the sampling rate.
    """
    stop = click.get_current_context().with_resource(_stop_on_signals())

    from cablewatch.core.site import load_site
    from cablewatch.monitor import session
    from cablewatch.terminal.lines import print_json, print_plain

    site = load_site(site_path) if site_path else None
    source = source or session.source_in(site)
    if not source:
        raise click.UsageError("Name a source, such as /dev/ttyUSB0 or demo.")
    with ExitStack() as stack:
        if as_json:
            show: Any = partial(print_json, source=source)
        elif sys.stdout.isatty():
            from cablewatch.terminal.view import LiveView

            show = stack.enter_context(LiveView(source)).show
        else:
            show = print_plain
        session.run(session.Request(source, site, record, duration, baud, file), show, stop)


@contextmanager
def _stop_on_signals() -> Iterator[threading.Event]:
    stop = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, lambda *_: stop.set()) for number in numbers]
    try:
        yield stop
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
