"""Deciding which of a table's columns keeps time and which are channels."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from cablewatch.core.errors import InputError
from cablewatch.core.signals import Channel, Floats
from cablewatch.formats.clock import DAY_S
from cablewatch.formats.parts import Options, check_channel_count
from cablewatch.formats.timebase import UnevenTimesError, even_runs
from cablewatch.formats.units import seconds_in, split_unit

type Title = tuple[str, str]
"""A column's name and unit; either may be empty."""

PROBE_ROWS = 1024
UNIX_S = (5e8, 5e9)
"""Times in this range are taken to count from 1970."""
SPREADSHEET_DAYS = (36526, 55000)
"""A spreadsheet's dates from 2000 to 2050, which show as numbers when they lose their format."""
_LOGGING_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600]
_TIME_NAME = re.compile(
    r"(?:\d+\W)?(?:(?:rel|abs|elapsed|unix|sample)[a-z]*[\W_]?)?"
    r"(?:time.?stamp|date.?time|date|times?|x.axis|x_value|time tags.*|elapsed|epoch|zeit"
    r"|temps|tiempo|tempo|tijd|czas|время|时间|tout|t|x)"
    r"(?:[ _(\[]*(?:in )?(?P<unit>[^\W_]+)[)\]]?)??",
    re.IGNORECASE,
)
_INDEX_NAME = re.compile(
    r"|#|№|n|no\.?|nr\.?|id|idx|index|row|x|seq(?:uence)?|unnamed: 0"
    r"|(?:sample|point|scan)s?[ _]?(?:#|n\w*\.?|index)?",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Roles:
    channels: tuple[Channel, ...]
    columns: tuple[int, ...]
    """The channels' columns, then the column of times or of sample numbers, if there is one."""
    tick_s: float | None
    """What one unit of that last column lasts; None if there is none."""
    unit_is_guess: bool
    rate_hz: float | None
    """As the user or the header gives it."""


def assign_roles(
    titles: Mapping[int, Title],
    probe: Callable[[int], Floats],
    options: Options,
    stated_hz: float | None,
    *,
    has_clock: bool = False,
) -> Roles:
    """`probe` gives a column's first finite values, and `has_clock` says that stamps keep time."""
    check_channel_count(len(titles) - 1)
    untitled = not any(name for name, _ in titles.values())
    if options.channels is not None and len(options.channels) == len(titles) and untitled:
        titles = dict(zip(titles, map(split_unit, options.channels), strict=True))
        options = replace(options, channels=None)
    counters = [
        column
        for column in list(titles)[: min(2, len(titles) - 1)]
        if _INDEX_NAME.fullmatch(titles[column][0])
        and not seconds_in(titles[column][1])
        and counts_rows(probe(column))
    ]
    others = {column: title for column, title in titles.items() if column not in counters}
    timers = _time_columns(others, probe, has_clock)
    rate_hz = options.rate_hz or stated_hz
    tick_s, unit_is_guess = None, False
    if timers:
        tick_s, unit_is_guess = tick_of(*titles[timers[0]], probe(timers[0]), rate_hz)
    elif counters and not has_clock:
        timers, tick_s = counters, 1 / (rate_hz or options.needed_rate_hz())
    columns = [column for column in others if column not in timers]
    if options.channels and len(options.channels) == len(columns) + 1 and (timers or has_clock):
        names = [name for name in options.channels if not names_time(*split_unit(name))]
        options = replace(options, channels=names)
    channels = options.named(_channels([titles[column] for column in columns]))
    return Roles(channels, (*columns, *timers[:1]), tick_s, unit_is_guess, rate_hz)


def _time_columns(
    titles: dict[int, Title], probe: Callable[[int], Floats], has_clock: bool
) -> list[int]:
    named = [c for c, title in titles.items() if names_time(*title) and _advances(probe(c), *title)]
    first = next(iter(titles), 0)
    if not named and len(titles) > 1 and not has_clock and not any(titles[first]):
        named = [first] if _is_even(probe(first)) else []
    if not named:
        return []
    # Some scopes repeat the times beside every channel.
    times = probe(named[0])
    return named + [
        c for c in list(titles)[2:] if not titles[c][0] and np.array_equal(probe(c), times)
    ]


def _channels(titles: list[Title]) -> list[Channel]:
    if not titles:
        raise InputError("it holds times, but no channels")
    names = [
        f"CH{name or place}" if name.isdigit() or not name else name
        for place, (name, _) in enumerate(titles, 1)
    ]
    repeats = Counter(names)
    return [
        Channel(name if repeats[name] == 1 else f"{name} {place}", unit)
        for place, (name, (_, unit)) in enumerate(zip(names, titles, strict=True), 1)
    ]


def _named_unit_s(name: str, unit: str) -> float | None:
    match = _TIME_NAME.fullmatch(name)
    return seconds_in(unit or (match and match["unit"]) or name.removeprefix("in "))


def names_index(name: str) -> bool:
    return _INDEX_NAME.fullmatch(name) is not None


def names_time(name: str, unit: str) -> bool:
    match = _TIME_NAME.fullmatch(name)
    return _named_unit_s(name, unit) is not None or bool(match and not match["unit"] and not unit)


def _advances(values: Floats, name: str, unit: str) -> bool:
    """Short names such as T, X and S also belong to phases, whose values go up and down."""
    if len(name) > 2 or seconds_in(unit):
        return len(values) > 0
    steps = np.diff(values)
    return bool((steps > 0).any() and np.mean(steps < 0) < 0.1)


def counts_rows(values: Floats) -> bool:
    return len(values) > 1 and not (values % 1).any() and bool(np.mean(np.diff(values) == 1) > 0.8)


def _is_even(values: Floats) -> bool:
    if len(values) < 3 or np.mean(np.diff(values) < 0) > 0.01:
        return False
    try:
        runs = even_runs(values)
    except UnevenTimesError:
        return False
    return len(runs) <= 4 and all(abs(run.rate_hz / runs[0].rate_hz - 1) < 0.01 for run in runs)


def tick_of(name: str, unit: str, times: Floats, rate_hz: float | None) -> tuple[float, bool]:
    """The unit of a column of times, and whether it is only a guess."""
    if stated_s := _named_unit_s(name, unit):
        return stated_s, False
    for tick_s in (1.0, 1e-3, 1e-6, 1e-9):
        if UNIX_S[0] < times[0] * tick_s < UNIX_S[1]:
            return tick_s, False
    if rate_hz is None and SPREADSHEET_DAYS[0] < times[0] < SPREADSHEET_DAYS[1] and len(times) > 1:
        step_s = np.median(np.diff(times)) * DAY_S
        if np.isclose(step_s, _LOGGING_STEPS_S, rtol=0.01).any() or "date" in name.lower():
            return DAY_S, False
    if not name and rate_hz is None and not (times % 1).any():
        raise InputError("its first column counts in no stated unit; give the rate with --rate")
    return 1.0, True
