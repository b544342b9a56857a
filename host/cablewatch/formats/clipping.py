"""Telling a signal that has left its input's range from one that has no value."""

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats

_Mask = NDArray[np.bool_]


def clipped_runs(marked: _Mask, near: _Mask) -> _Mask:
    """The runs of marked samples that the signal runs into or out of, from `near` the limit."""
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False))
    starts, stops = edges[::2], edges[1::2]
    beside = np.pad(near & ~marked, 1)
    clipped = marked.copy()
    clipped[marked] = np.repeat(beside[starts] | beside[stops + 1], stops - starts)
    return clipped


def hold_over_range(values: Floats, over: Floats) -> tuple[float, float] | None:
    """Give a flat top, as a converter would, where `over` is 1 or -1 and `values` are NaN.

    The top is at the furthest value seen on that side, so it never overstates the peak. Returns
    the range that this implies, or None if the signal never ran into a mark.
    """
    peak = float(np.fmax.reduce(np.abs(values)))
    limits, held = [-peak, peak], False
    for side, sign in enumerate((-1, 1)):
        furthest = float(np.fmax.reduce(sign * values))
        clipped = clipped_runs(over == sign, sign * values > abs(furthest) / 2)
        if clipped.any():
            values[clipped] = limits[side] = sign * furthest
            held = True
    return (limits[0], limits[1]) if held else None
