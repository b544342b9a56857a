"""`host-monitor`"""

import errno
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import click

from cablewatch import __version__
from cablewatch.cli.common import Command, file_options, one_blas_thread, positive
from cablewatch.cli.running import WEB_HELP, stop_on_signals, web_address

if TYPE_CHECKING:
    from cablewatch.monitor.board import Board, Show
    from cablewatch.monitor.delivery import Output
    from cablewatch.monitor.sources import Request


@click.command("host-monitor", cls=Command)
@click.argument("source", required=False)
@click.option("--site", "site_path", metavar="FILE", help="The site file.")
@click.option("--record", metavar="FILE", help="Record everything to a new MCAP capture.")
@click.option(
    "--duration", callback=positive, type=float, metavar="S", help="Stop after S seconds."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@click.option("--web", callback=web_address, metavar="PORT", help=WEB_HELP)
@click.option("--history", metavar="FILE", help="Keep events here, not in your data folder.")
@click.option("--no-history", is_flag=True, help="Forget the events on exit.")
@click.option("--mqtt", metavar="URL", help="Publish to mqtts://HOST[:PORT][/TOPIC] or mqtt://...")
@click.option("--hook", metavar="COMMAND", help="Run this with each finding on standard input.")
@click.option("--log", metavar="FILE", help="Also write each report to a log that rotates.")
@click.option(
    "--baud", type=click.IntRange(min=1), metavar="N", help="For a UART.  [default: 3000000]"
)
@file_options
@click.version_option(__version__)
def main(source: str | None, web: tuple[str, int] | None, **options: Any) -> None:
    """Watch feeders and say when one shows a fault.

    SOURCE is a serial port or pyserial URL, auto, demo, demo:SCENARIO, a capture or any recording.
    Left out, it is every source in the site file. For a device, --rate sets the sampling rate.
    """
    one_blas_thread()
    with ExitStack() as stack:
        stop = stack.enter_context(stop_on_signals())

        from cablewatch.monitor import session
        from cablewatch.monitor.board import Board

        request, board = _request(source, linger=bool(web), **options), Board()
        outputs = _outputs(request, options["mqtt"], options["hook"])
        show = _shower(board, request, stack, options["log"], as_json=options["as_json"])
        beside = _dashboard(web, board, show, stack) if web else None
        session.run(request, board, outputs, show, stop, beside)


def _request(source: str | None, *, linger: bool, **options: Any) -> Request:
    from cablewatch.core.site import load_site
    from cablewatch.monitor.sources import Request

    site = load_site(options["site_path"]) if options["site_path"] else None
    listed = site.source if site else ()
    named = [one.port for one in listed if source in (None, one.name)]
    ports = tuple(named or filter(None, [source]))
    if not ports:
        raise click.UsageError("Name a source, such as /dev/ttyUSB0 or demo.")
    if options["record"] and len(ports) > 1:
        raise click.UsageError("--record takes one source. For several, use [captures].")
    if options["history"] and options["no_history"]:
        raise click.UsageError("Give --history or --no-history, not both.")
    return Request(
        ports,
        site,
        options["record"],
        options["duration"],
        options["baud"],
        {name: options[name] for name in ("rate_hz", "channels", "encoding")},
        options["history"],
        remember=not options["no_history"],
        linger=linger and options["duration"] is None,
    )


def _outputs(request: Request, url: str | None, command: str | None) -> list[Output]:
    """Those of the site file, unless the options name others."""
    from msgspec.structs import replace

    from cablewatch.core.site import HookSettings, MqttSettings, Site
    from cablewatch.monitor.session import site_applies

    site = request.site if request.site and site_applies(request) else Site()
    outputs: list[Output] = []
    # Not merged with the site's: its password is not for another broker.
    if mqtt := MqttSettings(url) if url else site.mqtt:
        from cablewatch.outputs.mqtt import Mqtt

        outputs.append(Mqtt(mqtt))
    hook = site.hook
    if command is not None:
        words = _words(command)
        hook = replace(hook, command=words) if hook else HookSettings(words)
    if hook:
        from cablewatch.outputs.hook import Hook

        outputs.append(Hook(hook))
    return outputs


def _words(command: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(command, posix=os.name == "posix")) or ("",)
    except ValueError as error:
        raise click.BadParameter(f"{error}.", param_hint="--hook") from error


def _shower(
    board: Board, request: Request, stack: ExitStack, log: str | None, *, as_json: bool
) -> Show:
    from cablewatch.terminal import lines

    several = len(request.ports) > 1
    shows: list[Show] = [stack.enter_context(lines.logged(log))] if log else []
    if as_json:
        shows.append(lines.print_json)
    elif sys.stdout.isatty():
        from cablewatch.terminal.view import LiveView

        shows.append(stack.enter_context(LiveView(board, named=several)).show)
    else:
        shows.append(lines.PlainLines(named=several).show)

    def show(report: Any, port: str) -> None:
        for one in shows:
            try:
                one(report, port)
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EFBIG):  # a full disk has its alarm
                    raise

    return show


def _dashboard(address: tuple[str, int], board: Board, show: Show, stack: ExitStack) -> Any:
    """Takes its port at once, so that a busy one is named first, and serves when it is entered."""
    from cablewatch.core.signals import Notice
    from cablewatch.web.server import Dashboard

    dashboard = stack.enter_context(Dashboard(*address))

    @contextmanager
    def serving() -> Iterator[None]:
        with dashboard.serving(board):
            show(Notice(f"The dashboard is at {dashboard.url}", problem=False), "")
            yield

    return serving()
