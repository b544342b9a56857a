"""`cablewatch simulate`"""

import signal
import time
from contextlib import suppress
from typing import Any

import click

from cablewatch.cli.common import Command, file_options
from cablewatch.simulation import box


@click.command(cls=Command)
@click.argument("scenario", required=False)
@click.option("--play", metavar="FILE", help="Play a recording in place of a scenario.")
@file_options
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, help="Chooses the noise and the events."
)
@click.option("--socket", is_flag=True, help="Serve on a loopback socket in place of a pty.")
@click.option("--list", "list_only", is_flag=True, help="List the scenarios and exit.")
def simulate(
    scenario: str | None, play: str | None, seed: int, socket: bool, list_only: bool, **file: Any
) -> None:
    """Run the firmware on a simulated board, until Ctrl-C.

    The first line of output is the serial port to give to host-monitor. The signal starts from
    the top each time a host asks for it.
    """
    if scenario and play is not None:
        raise click.UsageError("Give a scenario or --play, not both.")
    if play is None and any(value is not None for value in file.values()):
        raise click.UsageError("--rate, --channels and --encoding describe the file for --play.")
    if list_only:
        _list_scenarios()
        return
    for number in (signal.SIGINT, signal.SIGTERM):  # a shell's background job starts deaf to SIGINT
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        if scenario == box.SCENARIO:
            from cablewatch.cli.simulate_box import serve_box

            serve_box(seed)
        else:
            _serve(scenario, play, seed, socket, file)


def _list_scenarios() -> None:
    from cablewatch.simulation.scenarios import DEFAULT_SCENARIO, SCENARIOS

    width = max(map(len, SCENARIOS))
    for name, scenario in SCENARIOS.items():
        default = " (the default)" * (name == DEFAULT_SCENARIO)
        click.echo(f"{name:{width}}  {scenario.description}{default}")
    click.echo(f"{box.SCENARIO:{width}}  {box.DESCRIPTION}")


def _serve(
    scenario: str | None, play: str | None, seed: int, socket: bool, file: dict[str, Any]
) -> None:
    from cablewatch.core.text import harmless
    from cablewatch.simulation.device import Playback, serve

    playback, notes = None, []
    if play is not None:
        from cablewatch.formats import read

        recording = read(play, **file)
        playback = Playback.of(recording)
        notes = [
            *recording.notes,
            *playback.notes,
            f"The record starts at {playback.start_s:.4f} s and ends at {playback.end_s:.4f} s "
            "of stream time; before and after it, its first and last cycles are continued.",
        ]
    with serve(playback.feed if playback else scenario, seed=seed, socket=socket) as port:
        click.echo(port)
        for note in [*notes, f"Run `host-monitor {port}` in another terminal. Ctrl-C stops."]:
            click.echo(harmless(note), err=True)
        while True:
            time.sleep(0.2)  # a signal that lands on another thread does not end a longer sleep
