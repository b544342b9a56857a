"""`cablewatch flash`"""

import sys
from pathlib import Path

import click

from cablewatch.cli.common import Command
from cablewatch.core.text import harmless
from cablewatch_firmware.profiles import DEFAULT_BAUD, PROFILES

_PATH = click.Path(path_type=Path)


@click.command(cls=Command)
@click.argument("port", default="auto")
@click.option(
    "--board",
    type=click.Choice(list(PROFILES), case_sensitive=False),
    help="The converters wired to it.  [default: as before, or else pico]",
)
@click.option(
    "--baud",
    type=click.IntRange(9600, DEFAULT_BAUD),
    metavar="N",
    help=f"The rate of its UART.  [default: as before, or else {DEFAULT_BAUD}]",
)
@click.option("--uf2", type=_PATH, metavar="FILE", help="MicroPython, for a board that has none.")
@click.option("--drive", type=_PATH, metavar="DIR", help="Where its boot loader's drive is.")
@click.option("--replace-main", is_flag=True, help="Rename a main.py of your own to make way.")
@click.option("--keep-main", is_flag=True, help="Leave main.py alone: it starts the firmware.")
def flash(
    port: str,
    board: str | None,
    baud: int | None,
    uf2: Path | None,
    drive: Path | None,
    replace_main: bool,
    keep_main: bool,
) -> None:
    """Install the firmware on a Raspberry Pi Pico, verify it and start it.

    PORT is the Pico's own USB port, and is needed only if several are plugged in. If the command
    is interrupted, run it again.
    """
    if keep_main and (replace_main or board or baud):
        raise click.UsageError("With --keep-main, your main.py chooses the board and the rate.")
    if port != "auto" and uf2:
        raise click.UsageError("A board in its boot loader has no port: give PORT or --uf2.")
    if drive and not uf2:
        raise click.UsageError("--drive says where to copy the file that --uf2 names.")

    from cablewatch.device.flashing import Flash

    def may_replace_main() -> bool:
        question = "The board has a main.py of your own. Rename it and go on?"
        return replace_main or (sys.stdin.isatty() and click.confirm(question))

    job = Flash(lambda text: click.echo(harmless(text)), may_replace_main, board, baud, keep_main)
    if port == "auto":
        port = job.find_board(uf2, drive)
    description = job.install(port)
    job.tell(
        f"Firmware {description.firmware} answers as the board {description.device}. "
        f"Next: `cablewatch doctor {port}`."
    )
