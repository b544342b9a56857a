"""`cablewatch events`"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cablewatch.cli.common import Command
from cablewatch.cli.event_options import (
    NUMBER,
    json_option,
    note_option,
    with_filter,
    with_history,
    with_history_path,
)
from cablewatch.cli.running import stop_on_signals, web_address
from cablewatch.core.errors import InputError

if TYPE_CHECKING:
    from cablewatch.history.database import Db
    from cablewatch.history.events import Event, Filter

_LISTED = 50


class _Events(click.Group):
    command_class = Command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """The command may follow --history or --site, and is `list` if there is none."""
        start = 0
        while args[start : start + 1] in (["--history"], ["--site"]):
            start += 2
        named = args[start : start + 1]
        if named and (named == ["--help"] or not named[0].startswith("-")):
            return super().parse_args(ctx, [*named, *args[:start], *args[start + 1 :]])
        return super().parse_args(ctx, ["list", *args])


@click.group(cls=_Events)
def events() -> None:
    """Look through, acknowledge, correct and export what the monitor has found.

    With no command, it lists the latest events.
    """


@events.command("list")
@with_filter
@click.option(
    "--limit",
    type=click.IntRange(0, 2**62),
    metavar="N",
    help=f"At most N; 0 for all.  [default: {_LISTED} in a table, otherwise all]",
)
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@with_history
def list_(db: Db, wanted: Filter, limit: int | None, as_json: bool, as_csv: bool) -> None:
    """List events, newest first."""
    from cablewatch.history.events import search
    from cablewatch.terminal import history as shown

    if as_json:
        shown.print_objects(event.to_dict() for event in search(db, wanted, limit or None))
    elif as_csv:
        shown.print_csv(search(db, wanted, limit or None))
    elif found := list(search(db, wanted, _LISTED + 1 if limit is None else limit or None)):
        shown.print_events(found if limit is not None else found[:_LISTED])
        if limit is None and len(found) > _LISTED:
            click.echo("There are older ones: see --limit and --until.")
    else:
        click.echo("No events." if wanted == type(wanted)() else "No events match.")


@events.command()
@click.argument("number", type=NUMBER)
@json_option
@with_history
def show(db: Db, number: int, as_json: bool) -> None:
    """Show an event's findings and their evidence."""
    from cablewatch.history.events import event
    from cablewatch.terminal import history as shown

    found = event(db, number)
    shown.print_objects([found.to_dict()]) if as_json else shown.print_event(found)


@events.command()
@click.option("--all", "closed_too", is_flag=True, help="Also the last 1000 that are closed.")
@json_option
@with_history
def alarms(db: Db, closed_too: bool, as_json: bool) -> None:
    """List the open alarms."""
    from cablewatch.history.alarms import closed_alarms, open_alarms
    from cablewatch.terminal import history as shown

    found = open_alarms(db) + closed_alarms(db, 1000 * closed_too)
    if as_json:
        shown.print_objects(alarm.to_dict() for alarm in found)
    else:
        shown.print_alarms(found) if found else click.echo("No open alarms.")


@events.command()
@json_option
@with_history
def counters(db: Db, as_json: bool) -> None:
    """Count the events against each phase of each bay."""
    from cablewatch.history.counters import counters as counted
    from cablewatch.history.counters import defects_at
    from cablewatch.terminal import history as shown

    found = [(one, defects_at(db, one.place.id)) for one in counted(db, time.time())]
    if as_json:
        shown.print_objects(shown.counter_fields(*pair) for pair in found)
    else:
        shown.print_counters(found) if found else click.echo("Nothing counts against any bay.")


@events.command()
@click.argument("numbers", nargs=-1, type=NUMBER)
@click.option("--alarm", "alarms", multiple=True, type=NUMBER, metavar="N", help="And its events.")
@click.option("--all", "everything", is_flag=True, help="Every open alarm, and their events.")
@note_option
@with_history
def ack(
    db: Db, numbers: tuple[int, ...], alarms: tuple[int, ...], everything: bool, note: str
) -> None:
    """Acknowledge events by their numbers, or alarms."""
    from cablewatch.history import review
    from cablewatch.history.alarms import alarm, open_alarms

    if not (numbers or alarms or everything):
        raise click.UsageError("Give the numbers of events, --alarm N or --all.")
    chosen = open_alarms(db) if everything else [alarm(db, number) for number in alarms]
    if numbers:
        review.acknowledge_events(db, numbers, note)
    for one in chosen:
        review.acknowledge_alarm(db, one.id, note)
    waiting = sum(one.acknowledged_unix_s is None for one in open_alarms(db))
    click.echo(f"Acknowledged. Alarms still to acknowledge: {waiting or 'none'}.")


@events.command()
@click.argument("number", type=NUMBER)
@click.argument("label")
@click.option("--diagnosis", metavar="NAME", help="Whose finding, where the event has several.")
@click.option("--bay", metavar="NAME", help="Which bay's.")
@note_option
@with_history
def correct(
    db: Db, number: int, label: str, diagnosis: str | None, bay: str | None, note: str
) -> None:
    """Correct or confirm an event's label, which also acknowledges it."""
    from cablewatch.core.text import harmless
    from cablewatch.history import review
    from cablewatch.history.events import event

    found = event(db, number)
    entry = review.entry_to_correct(found, label, diagnosis, bay)
    label = review.correct(db, found, entry, label, note)
    click.echo(harmless(f"Event {number}: {entry.diagnosis} on {entry.place.name} is {label}."))


@events.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.argument("numbers", nargs=-1, type=NUMBER)
@click.option(
    "--format",
    "format_",
    type=click.Choice(["comtrade", "cff", "csv"], case_sensitive=False),
    default="comtrade",
    show_default=True,
)
@with_filter
@with_history
def export(db: Db, folder: Path, numbers: tuple[int, ...], wanted: Filter, format_: str) -> None:
    """Write events' waveforms into FOLDER: those with these numbers, or all that pass the filter.

    With --corrected it writes one diagnosis's corrected findings and a labels.csv, which
    cablewatch-train --data reads for incipient and burst.
    """
    from cablewatch.history import export as exporting
    from cablewatch.history.verdicts import TRAINABLE

    if wanted.corrected:
        diagnosis, count = exporting.export_corrected(
            db, _chosen(db, numbers, wanted), folder, format_, wanted.diagnosis
        )
        advice = f" Next: cablewatch-train {diagnosis} --data {folder}" * (diagnosis in TRAINABLE)
        click.echo(f"Recordings written: {count}.{advice}")
        return
    written, bare = exporting.export(db, _chosen(db, numbers, wanted), folder, format_)
    click.echo(f"Recordings written to {folder}: {written}.")
    if bare:
        click.echo(f"Events that have no waveform: {bare}.")


@events.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.argument("numbers", nargs=-1, type=NUMBER)
@with_filter
@with_history
def report(db: Db, file: Path, numbers: tuple[int, ...], wanted: Filter) -> None:
    """Write one self-contained HTML FILE on events, chosen as for export."""
    from cablewatch.history.export import write_with_folder
    from cablewatch.web.report import on_events

    write_with_folder(file, on_events(db, _chosen(db, numbers, wanted)).encode())
    click.echo(f"Wrote {file}.")


@events.command()
@click.argument("port", callback=web_address)
@with_history_path
def web(path: Path, port: tuple[str, int]) -> None:
    """Serve the dashboard on a history, with no device, until Ctrl-C."""
    from cablewatch.history.database import opened
    from cablewatch.monitor.board import Board
    from cablewatch.web.server import Dashboard

    with (
        stop_on_signals() as stop,
        opened(path),
        Dashboard(*port) as dashboard,
        dashboard.serving(Board(path)),
    ):
        click.echo(f"The dashboard is at {dashboard.url}")
        while not stop.wait(0.2):
            pass


def _chosen(db: Db, numbers: tuple[int, ...], wanted: Filter) -> Iterator[Event]:
    from cablewatch.history.events import event, search

    if numbers:
        return iter([event(db, number) for number in dict.fromkeys(numbers)])
    if not any(search(db, wanted, 1)):
        raise InputError("no events match")
    return search(db, wanted)
