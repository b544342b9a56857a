"""The `cablewatch` command."""

import click

from cablewatch import __version__


@click.group()
@click.version_option(__version__)
def main() -> None:
    """Diagnose cable and feeder faults from recordings. For a live device, run host-monitor."""
