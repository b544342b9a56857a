"""What the commands share."""

import io
import os
import sys
from collections.abc import Callable
from typing import Any

import click

from cablewatch.core.errors import CablewatchError
from cablewatch.core.text import harmless


class Command(click.Command):
    """Turns our errors into one line on standard error and exit status 1."""

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe's encoding may lack a name's letters
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except CablewatchError as error:
            raise click.ClickException(harmless(str(error))) from error


def one_blas_thread() -> None:
    """Before numpy loads. Our products are too small to share, and an idle BLAS thread spins."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def positive(
    _context: click.Context, _option: click.Parameter, value: float | None
) -> float | None:
    if value is not None and not 0 < value < 1e12:
        raise click.BadParameter(f"{value:g} is not a positive number within reason.")
    return value


def _names(_context: click.Context, _option: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",")]


def file_options[Function: Callable[..., Any]](command: Function) -> Function:
    """Add the options for files that do not describe themselves, named as `read` names them."""
    options = [
        click.option(
            "--rate",
            "rate_hz",
            type=float,
            callback=positive,
            metavar="HZ",
            help="Samples a second, for a file with no time base.",
        ),
        click.option(
            "--channels",
            callback=_names,
            metavar="NAMES",
            help="Column names, for a file with no header: Ia,Ib,Ic,In,Va,Vb,Vc.",
        ),
        click.option("--encoding", metavar="NAME", help="Text encoding, if the guess is wrong."),
    ]
    for option in reversed(options):
        command = option(command)
    return command
