"""The templates, which escape everything that they are given, and what they show of an event."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from cablewatch import __version__
from cablewatch.history import evidence, traces
from cablewatch.history.database import Db
from cablewatch.history.events import Entry, Event
from cablewatch.history.times import local
from cablewatch.web import charts, figures

STATIC = Path(__file__).with_name("static")


@dataclass(frozen=True, slots=True)
class Signals:
    """The figures of one finding's waveform."""

    entry: Entry
    rate_hz: float
    waveforms: charts.Chart
    modes: charts.Chart | None
    phasors: dict[str, list[figures.Arrow]]


def signals_of(db: Db, event: Event, finding: int | None = None) -> Signals | None:
    entries = [entry for entry in event.entries if entry.waveform]
    entry = next((one for one in entries if one.id == finding), next(iter(entries), None))
    if not entry or not (trace := traces.load(db, entry.waveform)):
        return None
    drawn = charts.of_trace(trace), charts.of_modes(trace, entry.place.bay), figures.phasors(trace)
    return Signals(entry, trace.header.rate_hz, *drawn)


def render(template: str, **context: Any) -> str:
    page = _environment().get_template(template).render(context)
    return page.encode(errors="backslashreplace").decode()  # a file's name need not be Unicode


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals |= {"version": __version__, "box": figures, "colour": charts.colour}
    environment.filters |= {
        "local": local,
        "number": evidence.number,
        "shown": evidence.shown,
        "name_of": evidence.name_of,
        "in_words": evidence.in_words,
        "packed": lambda chart: json.dumps(chart, separators=(",", ":")),
    }
    return environment
