"""The DTW recursion, with one pair of series in each lane of a vector.

A cell is the cost of the cheapest path to it and that path's length; of equally cheap paths the
shortest counts, a rule that treats both series alike. Two rows are swept at once, which halves the
traffic to the one row that is stored and gives the processor two chains of additions to overlap.
"""

from typing import Any, NamedTuple

import numpy as np

from cablewatch.dsp.compiling import kernel, step
from cablewatch.dsp.extrema import Array
from cablewatch.dsp.vectors import MAX_LANES, lanes, load, select, splat, square, store

_ALIGNMENT_BYTES = 64


class Series(NamedTuple):
    """All the series end to end, from the shortest to the longest."""

    values: Array
    starts: Array
    lengths: Array
    dimensions: int


class Workspace(NamedTuple):
    """One thread's arrays. Each holds a vector for every position."""

    x: Array
    y: Array
    row: Array
    """The cost, then the length, of each cell of the last row, after a column for the start."""
    walls: Array
    """For each diagonal from the main one up: zero inside a lane's band, infinity beyond it."""


def workspace(series: Series) -> Workspace:
    size = (int(series.lengths[-1]) + 2) * MAX_LANES
    counts = (size * series.dimensions, size * series.dimensions, 2 * size, size)
    return Workspace(*(_aligned_zeros(count, series.values.dtype) for count in counts))


def _aligned_zeros(count: int, dtype: np.dtype[Any]) -> Array:
    """A vector that straddles two cache lines takes twice as long to load and store."""
    memory = np.zeros(count + _ALIGNMENT_BYTES, dtype)
    skip = -memory.ctypes.data % _ALIGNMENT_BYTES // dtype.itemsize
    return memory[skip : skip + count]


@kernel
def warp_pairs(
    series: Series, firsts: Array, seconds: Array, band: int, space: Workspace, out: Array
) -> None:
    """Fill `out` with cost over length. `firsts` ascends, and each is below its second."""
    width = lanes(space.row)
    for at in range(0, len(out), width):
        count = min(width, len(out) - at)
        columns, reach, walled = _load_lanes(series, firsts, seconds, at, count, band, space)
        general = walled or series.dimensions > 1
        done = 0
        for lane in range(count):
            rows = series.lengths[firsts[at + lane]]
            while done < rows:
                both = rows - done > 1
                limits = done, both, columns, band, reach
                # Each call is compiled apart, so the usual case pays nothing for the others.
                if general:
                    _sweep(space, limits, series.dimensions, True)
                else:
                    _sweep(space, limits, 1, False)
                done += 1 + both
            last = 2 * width * series.lengths[seconds[at + lane]] + lane
            out[at + lane] = np.float64(space.row[last]) / space.row[last + width]


@step
def _load_lanes(
    series: Series, firsts: Array, seconds: Array, at: int, count: int, band: int, space: Workspace
) -> tuple[int, int, bool]:
    """The columns and upper diagonals that the widest lane needs, and whether some need fewer."""
    width, columns = lanes(space.row), 0
    least, most = series.lengths[seconds[at]], 0
    for lane in range(count):
        first, second = firsts[at + lane], seconds[at + lane]
        _interleave(series, first, space.x, lane)
        _interleave(series, second, space.y, lane)
        excess = series.lengths[second] - series.lengths[first]
        columns = max(columns, series.lengths[second])
        least, most = min(least, excess), max(most, excess)
    for column in range(columns + 1):
        _put(space.row, column, _nowhere(space.row))
        store(space.walls, column * width, 0.0)
    store(space.row, 0, 0.0)
    walled = least < most and band + least < columns
    for lane in range(count if walled else 0):
        excess = series.lengths[seconds[at + lane]] - series.lengths[firsts[at + lane]]
        for diagonal in range(band + excess + 1, columns):
            space.walls[diagonal * width + lane] = np.inf
    return columns, band + most, walled


@step
def _interleave(series: Series, which: int, target: Array, lane: int) -> None:
    start, width = np.uint64(series.starts[which] * series.dimensions), np.uint64(lanes(target))
    for k in range(np.uint64(series.lengths[which] * series.dimensions)):
        target[k * width + np.uint64(lane)] = series.values[start + k]


@step
def _sweep(space: Workspace, limits: Any, dimensions: int, general: bool) -> None:
    """Row `i` and, if `both`, the next, whose band lies one column further to the right."""
    i, both, columns, band, reach = limits
    row = space.row
    start, stop = max(0, i - band), min(columns, i + reach + 1)
    diagonal = _get(row, start)
    upper = lower = _nowhere(row)
    _put(row, start, upper)
    alone_until = max(0, i + 1 - band) if both else stop
    for j in range(start, alone_until):
        above = _get(row, j + 1)
        upper = _cell(_cost(space, i, j, dimensions, general), diagonal, above, upper)
        _put(row, j + 1, upper)
        diagonal = above
    if not both:
        return
    for j in range(alone_until, stop):
        above, before = _get(row, j + 1), upper
        upper = _cell(_cost(space, i, j, dimensions, general), diagonal, above, upper)
        lower = _cell(_cost(space, i + 1, j, dimensions, general), before, upper, lower)
        _put(row, j + 1, lower)
        diagonal = above
    if stop < columns:
        cost = _cost(space, i + 1, stop, dimensions, general)
        _put(row, stop + 1, _cell(cost, upper, _nowhere(row), lower))


@step
def _cost(space: Workspace, i: int, j: int, dimensions: int, general: bool) -> Any:
    width = lanes(space.row)
    x, y = i * dimensions * width, j * dimensions * width
    cost = square(load(space.x, x) - load(space.y, y))
    if general:
        for k in range(width, dimensions * width, width):
            cost = cost + square(load(space.x, x + k) - load(space.y, y + k))
        cost = cost + load(space.walls, max(j - i, 0) * width)
    return cost


@step
def _cell(cost: Any, diagonal: Any, above: Any, left: Any) -> Any:
    least = _lesser(_lesser(diagonal[0], above[0]), left[0])
    length = select(diagonal[0] == least, diagonal[1], np.inf)
    length = select(above[0] == least, _lesser(above[1], length), length)
    length = select(left[0] == least, _lesser(left[1], length), length)
    return least + cost, length + 1.0


@step
def _lesser(a: Any, b: Any) -> Any:
    return select(a < b, a, b)


@step
def _nowhere(row: Array) -> Any:
    return splat(row, np.inf), splat(row, 0.0)


@step
def _get(row: Array, column: int) -> Any:
    return load(row, 2 * column * lanes(row)), load(row, (2 * column + 1) * lanes(row))


@step
def _put(row: Array, column: int, cell: Any) -> None:
    store(row, 2 * column * lanes(row), cell[0])
    store(row, (2 * column + 1) * lanes(row), cell[1])
