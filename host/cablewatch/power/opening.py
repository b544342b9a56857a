"""What the first cycles of a stream show about its channels."""

import cmath
import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.power.frequency import measure_hz
from cablewatch.power.phasors import Phasors, fit_phasors

_OPENING_S = 0.06
_ENOUGH_RATE_HZ = 10_000
_MOST_DISTORTION = 1.0  # beyond this a channel holds more noise than mains


@dataclass(frozen=True, slots=True, eq=False)
class Survey:
    """One figure for each channel, in the channel's own unit."""

    line_hz: float | None
    phasors: Phasors
    """Zero for a channel without mains, and for all when the stretch is too short to tell."""
    fitted: Phasors
    """The fundamental, however small a part of the channel it is."""
    distortion: Floats
    """The RMS of all but the fundamental and the mean, over the fundamental."""
    direct: Floats
    """The level of a channel that holds a steady value; otherwise zero."""


def opening_samples(rate_hz: float) -> int:
    return max(round(_OPENING_S * rate_hz), 1)


def survey(values: Floats, rate_hz: float) -> Survey:
    step = max(1, int(rate_hz // _ENOUGH_RATE_HZ))
    values, rate_hz = values[:, ::step], rate_hz / step
    nothing = np.zeros(len(values))
    line_hz = measure_hz(values, rate_hz) if values.size else None
    if line_hz is None:
        no_phasors = np.zeros(len(values), np.complex128)
        return Survey(None, no_phasors, no_phasors, nothing, nothing)
    period = rate_hz / line_hz
    values = values[:, : round(period * max(1, values.shape[1] // period))]
    phasors = fit_phasors(values, period)
    level, spread = abs(values.mean(axis=1)), values.std(axis=1)
    rest = np.sqrt(np.maximum(spread**2 - abs(phasors) ** 2, 0))
    live = (rest < _MOST_DISTORTION * abs(phasors)) & (spread > 1e-9 * level)
    return Survey(
        line_hz,
        np.where(live, phasors, 0),
        phasors,
        np.divide(rest, abs(phasors), out=nothing, where=live),
        np.where(level > 10 * spread, level, 0),
    )


def rotation(phasors: Phasors, within_deg: float = 20, size_ratio: float = 1.5) -> int:
    """1 if two or three phasors are alike and each lags the last by 120°, -1 if it leads, or 0."""
    each = phasors.tolist()  # With so few, plain Python is ten times as fast.
    sizes = list(map(abs, each))
    if not max(sizes) < size_ratio * min(sizes):
        return 0
    pairs = pairwise(each + each[:1] if len(each) == 3 else each)
    steps_deg = [math.degrees(cmath.phase(first / second)) for first, second in pairs]
    for sense in (1, -1):
        if all(abs(step_deg - 120 * sense) < within_deg for step_deg in steps_deg):
            return sense
    return 0


def in_line(phasors: Phasors) -> bool:
    """Whether all are live, and in phase or opposed, as several feeders' residual currents are."""
    return bool(phasors.all() and np.all(abs(np.sin(np.angle(phasors / phasors[0]))) < 0.4))
