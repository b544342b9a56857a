"""What the page of trends shows."""

import time
from typing import Any

from cablewatch.history import counters, levels
from cablewatch.history.counters import HOUR_S, Counter
from cablewatch.history.database import Db
from cablewatch.web import charts, figures

SPANS = {"24 hours": (1, 24), "7 days": (6, 28), "30 days": (24, 30), "1 year": (168, 52)}
"""The hours in a bar, and the number of bars."""
_MOST_PLACES = 12


def context(db: Db, span: str | None) -> dict[str, Any]:
    span = span if span in SPANS else "7 days"
    (step_hours, steps), now_s = SPANS[span], time.time()
    last_s = (now_s // HOUR_S + 1) * HOUR_S
    first_s = last_s - step_hours * steps * HOUR_S
    counted = counters.counters(db, now_s)
    watched = {name: levels.between(db, name, first_s, last_s) for name in levels.sources(db)}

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
        "levels": {
            name: charts.of_levels(minutes, first_s, last_s, step)
            for name, (step, minutes) in watched.items()
            if minutes
        },
    }
