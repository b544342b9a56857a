"""`cablewatch convert`: a recording in the form that another tool opens."""

import math
import signal
from pathlib import Path
from typing import Any

import click

from cablewatch.cli.common import Command, file_options
from cablewatch.core.text import harmless

_PATH = click.Path(readable=False, path_type=Path)


@click.command(cls=Command)
@click.argument("source", metavar="IN", type=_PATH)
@click.argument("target", metavar="OUT", type=_PATH)
@click.option("--start", "start_s", default=-math.inf, metavar="S", help="Seconds into IN.")
@click.option("--end", "end_s", default=math.inf, metavar="S", help="Seconds into IN.")
@click.option(
    "--revision", type=click.Choice([1999, 2013]), help="Of COMTRADE; 1999 unless OUT is a .cff."
)
@click.option("--ascii", "as_text", is_flag=True, help="Write COMTRADE data as text.")
@click.option("--primary", is_flag=True, help="Write primary values to CSV.")
@click.option(
    "--only",
    "kind",
    type=click.Choice(["continuous", "burst", "trend"]),
    help="The samples to take, where COMTRADE or CSV cannot hold them all.",
)
@click.option("--force", "overwrite", is_flag=True, help="Overwrite OUT.")
@file_options
def convert(
    source: Path,
    target: Path,
    rate_hz: float | None,
    channels: list[str] | None,
    encoding: str | None,
    **wishes: Any,
) -> None:
    """Write a recording as COMTRADE (OUT.cfg or OUT.cff), OUT.csv or a capture (OUT.mcap)."""
    if not wishes["start_s"] < wishes["end_s"]:
        raise click.UsageError("--start must be before --end")

    from cablewatch.formats.convert import Wishes, convert
    from cablewatch.formats.parts import Options

    # Like Ctrl-C, a request to stop must leave no draft behind.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        notes = convert(source, target, Options(rate_hz, channels, encoding), Wishes(**wishes))
    finally:
        signal.signal(signal.SIGTERM, previous)
    for note in notes:
        click.echo(harmless(note), err=True)
