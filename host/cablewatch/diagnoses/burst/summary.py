"""Measures of a whole burst: its pulses' shapes, sizes and spacing, and its spectrum.

An arc's pulses are irregular and have echoes, which are blunter. A converter's are regular and
alike. Switching sends one wave, which comes back at one interval.
"""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.burst import SAMPLES
from cablewatch.diagnoses.burst.cleaning import typical
from cablewatch.diagnoses.burst.edges import APART, FIRST_FRAME, Edges, Singles, compressed
from cablewatch.dsp.compiling import kernel, step

MEASURES = 260
_PULSES = 8
_SHAPE = np.array([-24, -12, -7, -4, -2, -1, 0, 1, 2, 3, 4, 6, 8, 11, 15, 21, 30, 44, 66, 100, 160])
_BANDS = np.array([0, 1, 2, 4, 7, 12, 20, 33, 55, 90, 140, 210, 300, 420, 600, 850])
_BAND_WIDTHS = np.diff(_BANDS, append=SAMPLES // 2 + 1)
_STRETCHES = np.array([0, 1, 2, 4, 7, 12, 20, 33, 54, 89])  # in frames after the first pulse's
_HIGHS, _LOWS = np.array([1, 3, 8, 9]), np.array([5, 7, 8, 9])  # the series followed through them
_LEAST_LAG = 40

type _Pulse = tuple[int, float, float]
"""Its place, its likeness to the first pulse, and its sharpness."""


def summarise(signal: Floats, edges: Edges, series: Singles) -> Floats:
    """`series` is that of `edges`."""
    places, sharpness = np.empty(1 + _PULSES, np.intp), np.empty(1 + _PULSES)
    shapes, floors = np.zeros((2, len(_SHAPE) - 1)), np.empty(len(edges.by_scale), np.float32)
    count = _measure(edges, places, sharpness, shapes, floors, np.empty(SAMPLES))
    columns = places[:count], edges.likeness[places[:count]], sharpness[:count]
    first, *later = zip(*(column.tolist() for column in columns), strict=True)
    return np.concatenate(
        [
            np.arcsinh(4 * (shapes - shapes[:, :1])).ravel(),
            _pulses(first, later) + _regularity(first, later) + _repetition(edges.by_scale),
            _bands(signal),
            compressed(floors),
            *_over_time(series[:, :-1]),
        ]
    )


@kernel
def _measure(
    edges: Edges,
    places: NDArray[np.intp],
    sharpness: Floats,
    shapes: Floats,
    floors: Singles,
    scratch: Floats,
) -> int:
    """Count the pulses. `shapes` are the first and the strongest after it; `floors`, by scale."""
    places[0] = edges.onset
    count = _add_later_pulses(edges.likeness, places, scratch)
    for pulse in range(count):
        sharpness[pulse] = _sharpness(edges.by_scale, places[pulse])
        if pulse < len(shapes):
            _shape(edges.levels, places[pulse], shapes[pulse])
    for row in range(len(floors)):
        floors[row] = typical(edges.by_scale[row], scratch)
    return count


@step
def _add_later_pulses(likeness: Floats, places: NDArray[np.intp], sizes: Floats) -> int:
    """From the strongest down. Returns how many `places` then holds."""
    floor = max(5 * typical(likeness, sizes), 0.01)
    for k in range(SAMPLES):
        sizes[k] = abs(likeness[k]) if k >= places[0] + APART else 0.0
    for count in range(1, len(places)):
        at, strongest = 0, floor
        for k in range(SAMPLES):
            if sizes[k] > strongest:
                at, strongest = k, sizes[k]
        if not at:
            return count
        places[count] = at
        for k in range(at - APART, min(at + 2 * APART, SAMPLES)):
            sizes[k] = 0.0
    return len(places)


@step
def _sharpness(by_scale: Floats, at: int) -> float:
    """Of the steepest edges at the two fine scales, against those at the two coarse ones."""
    fine = coarse = 0.01
    for row in range(len(by_scale)):
        steepest = 0.0
        for k in range(max(at - 3, 0), min(at + 4, SAMPLES)):
            steepest = max(steepest, abs(by_scale[row, k]))
        if row < 2:
            fine += steepest
        else:
            coarse += steepest
    return math.log(fine / coarse)


@step
def _shape(levels: Floats, at: int, means: Floats) -> None:
    """A pulse, in steps that widen with the time from its edge."""
    for part in range(len(means)):
        start, stop = at + _SHAPE[part], at + _SHAPE[part + 1]
        for k in range(start, stop):
            means[part] += levels[min(max(k, 0), SAMPLES - 1)] / (stop - start)


def _pulses(first: _Pulse, later: list[_Pulse]) -> list[float]:
    """In order of time: sizes, gaps and sharpness. From the strongest down: sizes and delays."""
    in_turn, missing = sorted(later), [0.0] * (_PULSES - len(later))
    rows = (
        [math.asinh(4 * likeness) for _, likeness, _ in in_turn],
        [math.log((b[0] - a[0]) / APART) / 2 for a, b in pairwise([first, *in_turn])],
        [2 * (sharpness - first[2]) for _, _, sharpness in in_turn],
        [math.asinh(4 * likeness) for _, likeness, _ in later],
        [math.log((at - first[0]) / APART) / 2 for at, _, _ in later],
    )
    return [value for row in rows for value in row + missing]


def _regularity(first: _Pulse, later: list[_Pulse]) -> list[float]:
    """Of the strong pulses: how many, where they start and stop, and how evenly they come."""
    strong = [first[0], *sorted(at for at, likeness, _ in later if abs(likeness) > 0.3)]
    gaps = [b - a for a, b in pairwise(strong)]
    changes = (
        [abs(math.log(b / a)) for a, b in zip(gaps, gaps[lag:], strict=False)] for lag in (1, 2)
    )
    unevenness = [math.log(sum(sizes) / len(sizes) + 0.01) if sizes else 0.0 for sizes in changes]
    widest = max([APART, *gaps])
    spans = strong[0] + APART, SAMPLES - strong[-1], widest, min([widest, *gaps])
    return [len(strong) / 3, len(later) / 3, *unevenness, *(math.log(span / 200) for span in spans)]


def _repetition(by_scale: Floats) -> list[float]:
    """Of three kinds of edge: the extremes of the autocorrelation beyond 4 µs, and their places."""
    rows = np.zeros((4, 2 * SAMPLES), np.float32)  # the FFT takes four rows as fast as one
    values = rows[:3, :SAMPLES]
    values[0], values[1], values[2] = by_scale[0] + by_scale[1], by_scale[2], np.abs(by_scale[1])
    values -= values.sum(axis=1, keepdims=True) / SAMPLES
    spectra = np.fft.rfft(rows, norm="forward")
    measures = []
    for lags in np.fft.irfft(spectra * spectra.conj())[:3]:
        later, whole = lags[_LEAST_LAG:SAMPLES], max(lags.item(0), 1e-30)
        extremes = int(later.argmax()), int(later.argmin())
        measures += [3 * later.item(at) / whole for at in extremes]
        measures += [math.log1p(at / _LEAST_LAG) / 2 for at in extremes]
    return measures


def _bands(signal: Floats) -> Floats:
    """The slope's power in each, against its mean."""
    power = np.abs(np.fft.rfft(signal[1:] - signal[:-1], SAMPLES)) ** 2
    bands = np.add.reduceat(power, _BANDS)
    return np.asarray(np.log10(bands / _BAND_WIDTHS / (bands.sum() / len(power) or 1) + 1e-4) / 1.5)


def _over_time(series: Singles) -> list[Singles]:
    """Each series just before the first pulse, at it and after it."""
    later = np.ascontiguousarray(series[FIRST_FRAME + 1 :].T)
    highs, lows = (f.reduceat(later, _STRETCHES, axis=1) for f in (np.maximum, np.minimum))
    means = later.sum(axis=1) / later.shape[1]
    centred = later - means[:, None]
    return [
        series[FIRST_FRAME - 1],
        series[FIRST_FRAME],
        highs.max(axis=1),
        lows.min(axis=1),
        means,
        np.sqrt(np.vecdot(centred, centred) / later.shape[1]),
        highs[_HIGHS].ravel(),
        lows[_LOWS].ravel(),
    ]
