"""What the page of trends shows."""

import time
from typing import Any

from cablewatch.history import counters, levels
from cablewatch.history.counters import HOUR_S, Counter
from cablewatch.history.database import Db, is_trial
from cablewatch.web import charts, figures

SPANS = {"24 hours": (1, 24), "7 days": (6, 28), "30 days": (24, 30), "1 year": (168, 52)}
"""The hours in a bar, and the number of bars."""
_MOST_PLACES = 12


def context(db: Db, span: str | None) -> dict[str, Any]:
    span = span if span in SPANS else "7 days"
    (step_hours, steps), counted = SPANS[span], counters.counters(db, time.time())
    latest_s = time.time()
    if counted and is_trial(db):  # a replay's events may be years old
        latest_s = max(counter.last_unix_s for counter in counted)
    last_s = (latest_s // HOUR_S + 1) * HOUR_S
    first_s = last_s - step_hours * steps * HOUR_S

    def levels_of(source: str) -> charts.Chart | None:
        since_s = min(max(first_s, levels.first_watched_s(db, source)), last_s - HOUR_S)
        step, minutes = levels.between(db, source, since_s, last_s)
        return charts.of_levels(minutes, since_s, last_s, step) if minutes else None

    def figures_of(counter: Counter) -> dict[str, Any]:
        place = counter.place.id
        strikes = counters.strikes(db, place, first_s)
        series = counters.series(db, place, first_s, step_hours, steps)
        return {
            "counter": counter,
            "in_span": sum(series),
            "plotted": len(strikes),
            "counts": figures.counts(series, first_s, last_s),
            "peaks": figures.peaks(strikes, first_s, last_s),
            "pattern": figures.pattern(strikes),
            "defects": counters.defects_at(db, place),
        }

    return {
        "spans": list(SPANS),
        "span": span,
        "bar": {1: "hour", 24: "day", 168: "week"}.get(step_hours, f"{step_hours} hours"),
        "places": [figures_of(counter) for counter in counted[:_MOST_PLACES]],
        "other_counters": counted[_MOST_PLACES:],
        "levels": {name: chart for name in levels.sources(db) if (chart := levels_of(name))},
    }
