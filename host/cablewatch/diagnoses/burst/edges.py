"""A burst as its edges, with time counted from its first pulse and that pulse turned upwards."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.burst import SAMPLES
from cablewatch.diagnoses.burst.cleaning import typical
from cablewatch.dsp.compiling import kernel, step

type Singles = NDArray[np.float32]

SCALES = (1, 3, 9, 27)
"""An edge is the difference between the means of so many samples after it and before it."""
FRAMES = 128
APART = 10
"""Samples between two pulses."""
FIRST_FRAME = 3
"""The frame that holds the first pulse. What came long before it is wrapped round to the end."""
SERIES = (
    *(f"{way} over {scale}" for way in ("rise", "fall") for scale in SCALES),
    "level",
    "likeness to the first pulse",
    "before the first pulse",
)

_FAINT = 0.02  # of the steepest edge
_FALL, _LEVEL, _LIKENESS = len(SCALES), 2 * len(SCALES), 2 * len(SCALES) + 1  # in `SERIES`
_FRAME = SAMPLES // FRAMES
_LEAD = FIRST_FRAME * _FRAME + _FRAME // 2  # samples of the frames before the first pulse
_PLACES = np.arange(SAMPLES).reshape(FRAMES, _FRAME).T - _LEAD
_PULSE, _PULSE_LEAD = 20, 6  # the samples that are taken for the first pulse, and before its edge


class Edges(NamedTuple):
    onset: int
    gain: float
    """Makes the steepest edge 1, and the first one positive."""
    by_scale: Floats
    levels: Floats
    likeness: Floats
    """To the first pulse. It gives an echo's sign even through a sensor that rings."""

    def framed(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Shaped (..., samples of a frame, frames), which numpy reduces fastest."""
        return np.take(rows, _PLACES + self.onset, axis=-1, mode="wrap")

    def waves_and_series(self) -> tuple[Singles, Singles]:
        """The slope and the level at each sample of the frames, and `SERIES` for each frame."""
        sizes = np.zeros(2 * SAMPLES + FRAMES * len(SERIES), np.float32)
        waves, series = (
            sizes[: 2 * SAMPLES].reshape(-1, 2),
            sizes[2 * SAMPLES :].reshape(FRAMES, -1),
        )
        _frame(self.by_scale, self.levels, self.likeness, self.onset, waves, series)
        sizes[:] = compressed(sizes)
        series[:, -1] = (_PLACES[-1] + self.onset) % SAMPLES < self.onset
        return waves, series


def compressed(sizes: Singles) -> Singles:
    """So that a faint echo counts beside the pulse. numpy's own arcsinh is far slower."""
    ratios = np.abs(sizes) / _FAINT
    return np.asarray(np.copysign(np.log(ratios + np.sqrt(ratios * ratios + 1)) / 2, sizes))


def find(signal: Floats) -> Edges:
    """`signal` is a `prepared` burst."""
    by_scale, (levels, likeness) = np.zeros((len(SCALES), SAMPLES)), np.zeros((2, SAMPLES))
    onset, gain = _find(signal, by_scale, levels, likeness, np.zeros(SAMPLES + _PULSE))
    return Edges(onset, gain, by_scale, levels, likeness)


@kernel
def _find(
    signal: Floats, by_scale: Floats, levels: Floats, likeness: Floats, scratch: Floats
) -> tuple[int, float]:
    steepest = _differences(signal, by_scale, scratch)
    onset = _first_pulse(by_scale, levels, scratch)
    gain = math.copysign(1 / (steepest or 1.0), by_scale[1, onset])
    start, stop, before = max(onset - 60, 0), max(onset - 20, 1), 0.0
    for k in range(start, stop):
        before += signal[k] / (stop - start)
    for k in range(SAMPLES):
        levels[k] = gain * (signal[k] - before)
        for row in range(len(by_scale)):
            by_scale[row, k] *= gain
    _liken(by_scale, onset, likeness, scratch)
    return onset, gain


@step
def _differences(signal: Floats, by_scale: Floats, sums: Floats) -> float:
    """Fill `by_scale`, and return its largest size."""
    for k in range(SAMPLES):
        sums[k + 1] = sums[k] + (signal[k] - signal[0])
    steepest = 0.0
    for row in range(len(SCALES)):
        scale = SCALES[row]
        for k in range(scale, SAMPLES - scale + 1):
            after, before = sums[k + scale] - sums[k], sums[k] - sums[k - scale]
            by_scale[row, k] = after / scale - before / scale
            steepest = max(steepest, abs(by_scale[row, k]))
    return steepest


@step
def _first_pulse(by_scale: Floats, sizes: Floats, scratch: Floats) -> int:
    """The first steep crest, once the edges have risen nearly halfway to their largest."""
    largest = 0.0
    for k in range(SAMPLES):
        sizes[k] = abs(by_scale[1, k]) + abs(by_scale[2, k])
        largest = max(largest, sizes[k])
    floor, at = typical(sizes, scratch), 0
    while sizes[at] - floor < 0.45 * (largest - floor):
        at += 1
    stop, steepest = min(at + 2 * APART, SAMPLES), 0.0
    for k in range(at, stop):
        steepest = max(steepest, abs(by_scale[1, k]))
    for k in range(at, stop):
        size = abs(by_scale[1, k])
        if size >= 0.6 * steepest > 0 and (k + 1 == stop or abs(by_scale[1, k + 1]) < size):
            return k
    return at


@step
def _liken(by_scale: Floats, onset: int, likeness: Floats, wide: Floats) -> None:
    for k in range(len(wide)):
        at = k - _PULSE_LEAD
        wide[k] = by_scale[0, at] + by_scale[1, at] if 0 <= at < SAMPLES else 0.0
    power = 0.0
    for k in range(onset, onset + _PULSE):
        power += wide[k] * wide[k]
    for lag in range(_PULSE):
        weight = wide[onset + lag] / max(power, 0.05)
        for k in range(SAMPLES):
            likeness[k] += weight * wide[k + lag]


@kernel
def _frame(
    by_scale: Floats, levels: Floats, likeness: Floats, onset: int, waves: Singles, series: Singles
) -> None:
    for k in range(SAMPLES):
        at = (k + onset - _LEAD) % SAMPLES
        waves[k, 0], waves[k, 1] = by_scale[0, at], levels[at] / 4
    for frame in range(FRAMES):
        start = frame * _FRAME + onset - _LEAD
        for row in range(len(by_scale)):
            series[frame, _FALL + row], series[frame, row] = _extremes(by_scale[row], start)
        least, most = _extremes(likeness, start)
        level = 0.0
        for k in range(start, start + _FRAME):
            level += levels[k % SAMPLES] / _FRAME
        series[frame, _LEVEL], series[frame, _LIKENESS] = level, most if most > -least else least


@step
def _extremes(values: Floats, start: int) -> tuple[float, float]:
    """Of one frame."""
    least, most = math.inf, -math.inf
    for k in range(start, start + _FRAME):
        least, most = min(least, values[k % SAMPLES]), max(most, values[k % SAMPLES])
    return least, most
