"""What the commands that run until they are stopped share."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click

WEB_HELP = "Serve the dashboard to this computer. HOST:PORT, for others, needs CABLEWATCH_TOKEN."


@contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    stop = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, lambda *_: stop.set()) for number in numbers]
    try:
        yield stop
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


def web_address(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> tuple[str, int] | None:
    if text is None:
        return None
    host, _, port = text.rpartition(":")
    if not (port.isdecimal() and int(port) < 2**16):
        raise click.BadParameter(f"{text!r} is not PORT or HOST:PORT.")
    return host.strip("[]") or "127.0.0.1", int(port)
