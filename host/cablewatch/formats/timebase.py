"""From a column of times, as rounded or broken as files have them, to evenly sampled runs."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cablewatch.core.errors import InputError
from cablewatch.core.signals import Floats

_JITTER = 0.45
"""How far, in sampling periods, a step may differ from the last without breaking a run."""
_WANDER = 0.01
"""The relative change of rate within a run. Relays that follow the mains frequency stay inside."""
_SHORTEST_RUN = 4


class UnevenTimesError(InputError):
    """The times do not describe sampling at a steady rate."""


@dataclass(frozen=True, slots=True)
class Run:
    rows: slice
    start_s: float
    rate_hz: float
    slack_s: float = 0.0
    """How far rounding may have moved `start_s`."""


def even_runs(times_s: Floats, last: Run | None = None) -> list[Run]:
    """Split finite times at holes, steps back and changes of rate. `last` is the run before."""
    slack_s = _rounding_s(times_s, last)
    spans = _spans(times_s, slack_s)
    if last is None and len(spans) > max(3, len(times_s) / _SHORTEST_RUN):
        backwards = np.median(np.diff(times_s)) < 0
        raise UnevenTimesError(
            "its times run backwards; sort the rows by time"
            if backwards
            else "its times are not evenly spaced; resample it, or give --rate to ignore them"
        )
    # The longest run is fitted first, since a short one may have to borrow its rate.
    longest = max(spans, key=lambda rows: rows.stop - rows.start)
    known_hz = _fit(times_s, longest, slack_s, last.rate_hz if last else None).rate_hz
    return [_fit(times_s, rows, slack_s, known_hz) for rows in spans]


def _rounding_s(times_s: Floats, last: Run | None) -> Floats:
    """For each time, the value of its last digit if that is coarse enough to disturb the steps."""
    none = np.zeros(len(times_s))
    steps = np.diff(times_s)
    if len(steps) < 16 * _SHORTEST_RUN and last:
        return none + last.slack_s
    if len(steps) < 2:
        return none
    usual = np.median(steps)
    odd = np.abs(steps - usual) > _JITTER / 2 * usual
    if np.count_nonzero(odd) < 3:
        return none
    digit = _last_digit(times_s)
    # A row missing from exact times also makes a step that is one digit too long. Only rounding
    # does so often, or so regularly that the times keep to a line.
    by_one_digit = odd & (np.abs(steps - usual) < 1.5 * digit[1:])
    if np.mean(by_one_digit) > 0.1 or np.ptp(_off_line(times_s, _period_s(times_s))) < 1.1 * max(
        digit
    ):
        return digit
    return none


def _last_digit(times_s: Floats) -> Floats:
    """Times are printed to a number of decimals or of significant digits; find which."""
    decade = 10.0 ** np.floor(np.log10(np.maximum(np.abs(times_s), 1e-30)))
    digit = np.zeros(len(times_s))
    for leading in (np.full_like(decade, decade.max()), decade):
        for place in range(12):
            multiples = times_s / leading * 10.0**place
            if np.abs(multiples - np.rint(multiples)).max() < 1e-4:
                digit = np.maximum(digit, leading / 10.0**place)
                break
    return digit


def _spans(times_s: Floats, slack_s: Floats) -> list[slice]:
    steps = np.diff(times_s)
    if len(steps) == 0:
        return [slice(0, 1)]
    slack = 1.01 * np.maximum(slack_s[1:], slack_s[:-1])
    usual = np.median(steps)
    inside = (np.abs(steps - usual) <= _JITTER * usual + slack) & (steps >= 0) & (usual >= 0)
    if not inside.all():
        # An unusual step is a hole, unless it is one of many alike: those are another rate.
        shorter = np.minimum(steps[1:], steps[:-1])
        alike = np.abs(np.diff(steps)) <= np.maximum(_JITTER * shorter, slack[1:])
        alike = (alike & (shorter > 0)) | (inside[1:] & inside[:-1])
        groups = np.append(0, np.cumsum(~alike))
        inside |= np.bincount(groups)[groups] >= 2 * _SHORTEST_RUN
        # Recorders give the sample between two rates to the later one.
        inside[:-1] &= alike | ~inside[1:]
    edges = [0, *(np.flatnonzero(~inside) + 1).tolist(), len(times_s)]
    return [
        span for edge in pairwise(edges) for span in _steady_spans(times_s, slice(*edge), slack_s)
    ]


def _steady_spans(times_s: Floats, rows: slice, slack_s: Floats) -> list[slice]:
    """Split where the rate changes by too little to show in a single step."""
    times = times_s[rows]
    if len(times) < 2 * _SHORTEST_RUN:
        return [rows]
    period_s = (times[-1] - times[0]) / (len(times) - 1)
    error_s = np.abs(_off_line(times - times[0], period_s))
    corner = int(np.argmax(error_s))
    nearer_end_s = period_s * min(corner, len(times) - corner)
    if error_s[corner] <= max(period_s + slack_s[rows].max(), _WANDER * nearer_end_s):
        return [rows]
    middle = rows.start + int(np.clip(corner, 1 + len(times) // 64, len(times) * 63 // 64))
    halves = slice(rows.start, middle), slice(middle, rows.stop)
    return [span for half in halves for span in _steady_spans(times_s, half, slack_s)]


def _fit(times_s: Floats, rows: slice, slack_s: Floats, known_hz: float | None) -> Run:
    """The plainest rate that explains the times as well as the best-fitting one does."""
    times, slack = times_s[rows], float(slack_s[rows].max())
    period_s = _period_s(times)
    if known_hz and (period_s <= 0 or np.ptp(_off_line(times, 1 / known_hz)) < 0.25 / known_hz):
        rate_hz = known_hz
    elif period_s <= 0:
        raise UnevenTimesError("its times do not advance; give --rate to ignore them")
    else:
        allowed_s = 1.02 * np.ptp(_off_line(times, period_s)) + 8 * np.spacing(np.abs(times).max())
        plain = [known_hz] if known_hz else []
        for digits in range(9):
            plain += [float(f"{1 / period_s:.{digits}e}"), 1 / float(f"{period_s:.{digits // 2}e}")]
        if known_hz:
            allowed_s = max(allowed_s, 1.01 * slack)
        fitting = (hz for hz in plain if np.ptp(_off_line(times, 1 / hz)) <= allowed_s)
        rate_hz = next(fitting, 1 / period_s)
    start_s = float(_off_line(times, 1 / rate_hz).mean() if slack else times[0])
    return Run(rows, start_s, rate_hz, slack)


def _period_s(times_s: Floats) -> float:
    """The least-squares step."""
    if len(times_s) < 2:
        return 0.0
    index = np.arange(len(times_s)) - (len(times_s) - 1) / 2
    return float((index * (times_s - times_s[0])).sum() / (index * index).sum())


def _off_line(times_s: Floats, period_s: float) -> Floats:
    return times_s - period_s * np.arange(len(times_s))
