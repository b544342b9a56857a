"""The options that the commands of `cablewatch events` share."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from pathlib import Path

type _Function = Callable[..., None]
NUMBER = click.IntRange(1, 2**62)
_FILTERS: dict[str, dict[str, Any]] = {
    "since": {"metavar": "WHEN", "help": "From 2027-01-05, 2027-01-05T14:30, or 12h or 7d ago."},
    "until": {"metavar": "WHEN", "help": "Up to then; a date is taken whole."},
    **{name: {"metavar": "NAME"} for name in ("source", "bay", "phase", "diagnosis", "label")},
    "defect": {"type": NUMBER, "metavar": "N", "help": "Only the look-alike events of a defect."},
    "alarms": {"is_flag": True, "help": "Only those that count against a bay."},
    "unacknowledged": {"is_flag": True, "help": "Only those still to be acknowledged."},
    "corrected": {"is_flag": True, "help": "Only those whose label was corrected or confirmed."},
}
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
note_option = click.option("--note", default="", metavar="TEXT", help="Keep this with the event.")


def with_history_path(command: _Function) -> _Function:
    """Give a command `path`, the history that --history or --site names."""

    @click.option("--history", metavar="FILE", help="The history, if not in your data folder.")
    @click.option("--site", metavar="FILE", help="A site file that names the history.")
    @functools.wraps(command)
    def located(history: str | None, site: str | None, **options: Any) -> None:
        from cablewatch.core.site import load_site
        from cablewatch.history.database import location

        command(path=location(history, load_site(site) if site else None), **options)

    return located


def with_history(command: _Function) -> _Function:
    """Give a command `db`, the open history."""

    @functools.wraps(command)
    def connected(path: Path, **options: Any) -> None:
        from cablewatch.history.database import opened

        with opened(path) as db:
            command(db=db, **options)

    return with_history_path(connected)


def with_filter(command: _Function) -> _Function:
    """Give a command `wanted`, the filter that its options describe."""

    @functools.wraps(command)
    def filtered(**options: Any) -> None:
        from cablewatch.history.events import filter_from

        wanted = filter_from(**{name: options.pop(name) for name in _FILTERS})
        command(wanted=wanted, **options)

    result: _Function = filtered
    for name, settings in reversed(_FILTERS.items()):
        result = click.option(f"--{name}", **settings)(result)
    return result
