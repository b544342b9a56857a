"""The mean of the two cubic-spline envelopes through a list of knots.

A spline's unknowns are its bends, half the second derivative at each knot. A knot's neighbours in
its own envelope are two slots away, so both splines are one system of equations:

    bend[j] = before[j] * bend[j - 2] + after[j] * bend[j + 2] + drive[j]

Cyclic reduction solves it with whole vectors. Each pass substitutes the neighbours' equations,
which doubles the distance to the neighbours and squares their weight. The weight starts near
0.27, so it is soon below rounding error.
"""

from typing import NamedTuple

from cablewatch.dsp.compiling import step
from cablewatch.dsp.extrema import FIRST, LEAD, Array, Knots, mirror_end
from cablewatch.dsp.vectors import (
    count_lanes,
    lane_numbers,
    lanes,
    load,
    shift_in,
    splat,
    spread,
    store,
)

_START = FIRST - 4  # the lowest slot that can hold a knot


class System(NamedTuple):
    before: Array
    after: Array
    drive: Array


class Cubics(NamedTuple):
    """Twice the envelopes' mean, as a polynomial in the time since each slot's knot."""

    constant: Array
    linear: Array
    square: Array
    cube: Array


@step
def fit_mean(signal: Array, n: int, knots: Knots, count: int, system: System, mean: Cubics) -> int:
    """Fit the envelopes' mean between each knot and the next. Return the slot for sample 0."""
    even_start, odd_start, inside = mirror_end(signal, n, knots, count, -1)
    even_end, odd_end, _ = mirror_end(signal, n, knots, count, 1)
    envelopes = (even_start, even_end), (odd_start, odd_end)
    stop = FIRST + count + 4
    reach = 4 * signal.itemsize  # slots between neighbours in the last pass: 8 or 16 knots

    _write_equations(knots, system, stop, reach)
    for start, end in envelopes:
        _close_equations(knots.times, system, start, end, stop)
    lag = _solve(system, stop, reach)
    for start, end in envelopes:
        _extend_bends(knots.times, system.drive, lag, start, end)
    _add_cubics(knots, system.drive, lag, stop, mean)
    return FIRST - 1 - inside


@step
def _write_equations(knots: Knots, system: System, stop: int, reach: int) -> None:
    """Ask for a continuous slope at every knot, with empty equations on both sides."""
    times, values, _ = knots
    width = lanes(times)
    for j in range(_START, stop, width):
        time, value = load(times, j), load(values, j)
        left, right = time - load(times, j - 2), load(times, j + 2) - time
        kink = (load(values, j + 2) - value) * left - (value - load(values, j - 2)) * right
        scale = -0.5 / (left * right * (left + right))
        before = left * left * right * scale
        store(system.before, j, before)
        store(system.after, j, -0.5 - before)
        store(system.drive, j, -3 * kink * scale)
    for row in system.before, system.after, system.drive:
        for j in range(0, 2 * reach, width):
            store(row, _START - 2 * reach + j, 0)
            store(row, stop + j, 0)


@step
def _close_equations(times: Array, system: System, start: int, end: int, stop: int) -> None:
    """Give one envelope its end conditions: not-a-knot, or natural if it has only three knots."""
    before, after, drive = system
    for j in start, end, _START + start % 2, stop - 1 - (stop - 1 - end) % 2:
        before[j] = after[j] = drive[j] = 0
    before[start + 2] = after[end - 2] = 0
    if end - start > 4:
        for j, inward, weight in (start + 2, 2, after), (end - 2, -2, before):
            outer, inner = times[j] - times[j - inward], times[j + inward] - times[j]
            scale = 1 / (outer + 2 * inner)
            weight[j] = (outer - inner) * scale
            drive[j] *= 2 * inner * scale


@step
def _solve(system: System, stop: int, reach: int) -> int:
    """Leave the bend of slot `j` in `drive[j - lag]`, and return the lag.

    Each pass writes an equation over its left neighbour, which no later one needs.
    """
    before, after, drive = system
    width = lanes(drive)
    lag, gap = 0, 2
    while gap < reach:
        lag += gap
        for left in range((_START - lag) & -width, stop, width):
            j, right = left + gap, left + 2 * gap
            a, b = load(before, j), load(after, j)
            scale = 1 / (1 - a * load(after, left) - b * load(before, right))
            pull = load(drive, j) + a * load(drive, left) + b * load(drive, right)
            store(before, left, a * load(before, left) * scale)
            store(after, left, b * load(after, right) * scale)
            store(drive, left, pull * scale)
        gap *= 2
    lag += gap
    for left in range((_START - lag) & -width, stop - lag, width):
        j, right = left + gap, left + 2 * gap
        a, b = load(before, j), load(after, j)
        store(drive, left, load(drive, j) + a * load(drive, left) + b * load(drive, right))
    return lag


@step
def _extend_bends(times: Array, bends: Array, lag: int, start: int, end: int) -> None:
    """Not-a-knot: the two outer pieces at each end are one cubic, so the bend runs straight on."""
    if end - start > 4:
        for j, inward in (start + 2, 2), (end - 2, -2):
            ratio = (times[j] - times[j - inward]) / (times[j + inward] - times[j])
            bend = bends[j - lag]
            bends[j - lag - inward] = bend + ratio * (bend - bends[j - lag + inward])


@step
def _add_cubics(knots: Knots, bends: Array, lag: int, stop: int, mean: Cubics) -> None:
    """Add the piece that starts at each knot to the other envelope's, from a slot before."""
    times, values, _ = knots
    linear = cube = splat(times, 0)
    for j in range(_START, stop - 2, lanes(times)):
        time, value, bend = load(times, j), load(values, j), load(bends, j - lag)
        span = load(times, j + 2) - time
        per_span = 1 / span
        growth = (load(bends, j - lag + 2) - bend) * (1 / 3)
        earlier_linear, earlier_cube = linear, cube
        linear = (load(values, j + 2) - value) * per_span - (bend + growth) * span
        cube = growth * per_span

        # Horner's scheme, three times over, moves the other piece's origin to this knot.
        shift = time - load(times, j - 1)
        c3 = shift_in(earlier_cube, cube)
        c2 = load(bends, j - lag - 1) + c3 * shift
        c1 = shift_in(earlier_linear, linear) + c2 * shift
        c0 = load(values, j - 1) + c1 * shift
        c2 = c2 + c3 * shift
        store(mean.constant, j, value + c0)
        store(mean.linear, j, linear + c1 + c2 * shift)
        store(mean.square, j, bend + c2 + c3 * shift)
        store(mean.cube, j, cube + c3)


@step
def subtract_mean(signal: Array, n: int, knots: Knots, mean: Cubics, slot: int, out: Array) -> None:
    """Evaluate the mean a vector of samples at a time, each lane with the cubic it falls in."""
    width = lanes(signal)
    times = lane_numbers(signal)
    for block in range((n + width - 1) // width):
        mask = knots.marks[block]
        since = times - spread(load(knots.times, slot), mask)
        both = spread(load(mean.cube, slot), mask)
        both = both * since + spread(load(mean.square, slot), mask)
        both = both * since + spread(load(mean.linear, slot), mask)
        both = both * since + spread(load(mean.constant, slot), mask)
        at = LEAD + block * width
        store(out, at, load(signal, at) - 0.5 * both)
        slot += count_lanes(mask)
        times = times + width
