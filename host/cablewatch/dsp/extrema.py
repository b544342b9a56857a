"""Finding a signal's extrema and mirroring them past its ends, as PyEMD does.

A signal's sample `i` is at `signal[LEAD + i]`, with NaN on both sides, so that comparisons fail
there and no loop needs a special last vector. `marks` has one lane mask for each vector of samples.
Maxima and minima alternate, so one list of knots holds both envelopes: each has every other slot.
"""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from cablewatch.dsp.compiling import step
from cablewatch.dsp.vectors import (
    MAX_LANES,
    compress,
    count_lanes,
    lane_numbers,
    lanes,
    load,
    store,
)

type Array = NDArray[Any]

LEAD = MAX_LANES
FIRST = 68  # slot of the first extremum: four mirrored knots, and room for the solver, come before


class Knots(NamedTuple):
    times: Array
    values: Array
    marks: Array


@step
def find_extrema(signal: Array, n: int, knots: Knots) -> int:
    """List and mark the extrema, and return their number."""
    if _mark_turns(signal, n, knots.marks):
        _mark_plateaus(signal, n, knots.marks)
    width = lanes(signal)
    times = lane_numbers(signal)
    slot = FIRST
    for block in range((n + width - 1) // width):
        mask = knots.marks[block]
        store(knots.times, slot, compress(times, mask))
        store(knots.values, slot, compress(load(signal, LEAD + block * width), mask))
        slot += count_lanes(mask)
        times = times + width
    return slot - FIRST


@step
def _mark_turns(signal: Array, n: int, marks: Array) -> bool:
    """Mark the samples above or below both neighbours. Return whether any neighbours tie."""
    width = lanes(signal)
    ties = 0
    for block in range((n + width - 1) // width):
        at = LEAD + block * width
        here, after = load(signal, at), load(signal, at + 1)
        marks[block] = (here - load(signal, at - 1)) * (after - here) < 0
        ties |= here == after
    return ties != 0


@step
def _mark_plateaus(signal: Array, n: int, marks: Array) -> None:
    """Mark the middle of each run of equal samples that is a peak or a trough."""
    width = lanes(signal)
    start = 0
    while start < n - 1:
        ties = load(signal, LEAD + start) == load(signal, LEAD + start + 1)
        if not ties:
            start += width
            continue
        start += count_lanes(~ties & (ties - 1))
        end = start + 1
        while signal[LEAD + end + 1] == signal[LEAD + start]:
            end += 1
        # PyEMD ignores a run from sample 1, and enters one from sample 0 by the signal's last step.
        entry = LEAD + (start if start else n - 1)
        slope_in = signal[entry] - signal[entry - 1]
        slope_out = signal[LEAD + end + 1] - signal[LEAD + end]
        if start != 1 and slope_in * slope_out < 0:
            middle = (start + end) // 2
            middle += (start + end) & middle & 1  # halves round to even
            marks[middle // width] |= 1 << middle % width
        start = end + 1


@step
def mirror_end(
    signal: Array, n: int, knots: Knots, count: int, outward: int
) -> tuple[int, int, int]:
    """Carry both envelopes past the start (`outward` is -1) or the end (+1) with mirrored knots.

    Return the outermost slot of the even and of the odd envelope, and how many of the new knots
    fall inside the signal.
    """
    times, values = knots.times, knots.values
    last = FIRST + count - 1 if outward > 0 else FIRST
    edge = n - 1 if outward > 0 else 0
    edge_value, previous = signal[LEAD + edge], values[last - outward]
    added = min(4, count - 1)
    own, other, inside = 4, 3, 0  # how far out the envelope of `last` reaches, and the other one

    if edge_value <= previous if values[last] > previous else edge_value >= previous:
        # The edge sample swings past the previous extremum, so it is a knot, and the mirror.
        times[last + outward], values[last + outward] = edge, edge_value
        for k in range(3):
            _reflect(knots, last - k * outward, edge, last + (k + 2) * outward)
    elif (2 * times[last] - times[last - (added - 1) * outward] - edge) * outward >= 0:
        # Mirrored in the last extremum, both envelopes reach the edge.
        own, other = added & ~1, (added - 1) | 1
        for k in range(1, added + 1):
            time = _reflect(knots, last - k * outward, int(times[last]), last + k * outward)
            if 0 < time < n - 1:
                knots.marks[time // lanes(signal)] |= 1 << time % lanes(signal)
                inside += 1
    else:
        # They would fall short, so mirror in the edge. Each knot stays with its own envelope.
        other = 3 if count > 3 else 1
        for k in range(min(4, count)):
            _reflect(knots, last - k * outward, edge, last + (k if k % 2 else k + 2) * outward)

    own, other = last + own * outward, last + other * outward
    return (other, own, inside) if last % 2 else (own, other, inside)


@step
def _reflect(knots: Knots, source: int, mirror: int, target: int) -> int:
    time = 2 * mirror - int(knots.times[source])
    knots.times[target], knots.values[target] = time, knots.values[source]
    return time
