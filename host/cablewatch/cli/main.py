"""The `cablewatch` command."""

import click

from cablewatch import __version__
from cablewatch.cli.analyze import analyze
from cablewatch.cli.circuits import circuits
from cablewatch.cli.convert import convert
from cablewatch.cli.decompose import decompose
from cablewatch.cli.doctor import doctor
from cablewatch.cli.events import events
from cablewatch.cli.flash import flash
from cablewatch.cli.info import info
from cablewatch.cli.locate import locate
from cablewatch.cli.simulate import simulate
from cablewatch.cli.tune import tune

_FOR_FILES = [analyze, circuits, convert, decompose, events, info, locate, tune]
_FOR_DEVICES = [doctor, flash, simulate]


for _command in _FOR_FILES + _FOR_DEVICES:  # or the list of commands would cut each sentence short
    _command.short_help = _command.get_short_help_str(limit=200)


@click.group(commands=_FOR_FILES + _FOR_DEVICES)
@click.version_option(__version__)
def main() -> None:
    """Diagnose cable and feeder faults from recordings. For a live device, run host-monitor."""
