"""Measures of a whole burst: its pulses' shapes, sizes and spacing, and its spectrum.

An arc's pulses are irregular and have echoes, which are blunter. A converter's are regular and
alike. Switching sends one wave, which comes back at one interval.
"""

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.burst import SAMPLES
from cablewatch.diagnoses.burst.cleaning import typical
from cablewatch.diagnoses.burst.edges import APART, FIRST_FRAME, Edges, compressed

MEASURES = 260
_PULSES = 8
_SHAPE = np.array([-24, -12, -7, -4, -2, -1, 0, 1, 2, 3, 4, 6, 8, 11, 15, 21, 30, 44, 66, 100, 160])
_AROUND = np.arange(_SHAPE[0], _SHAPE[-1])
_BANDS = np.array([0, 1, 2, 4, 7, 12, 20, 33, 55, 90, 140, 210, 300, 420, 600, 850])
_STRETCHES = FIRST_FRAME + np.array([1, 2, 3, 5, 8, 13, 21, 34, 55, 90])  # in frames
_LEAST_LAG = 40


def summarise(signal: Floats, edges: Edges, series: Floats) -> Floats:
    """`series` is that of `edges`."""
    places = _later_pulses(edges)
    later = series[:-1, _STRETCHES[0] :]
    stretches = _STRETCHES - _STRETCHES[0]
    power = np.abs(np.fft.rfft(signal[1:] - signal[:-1], SAMPLES)) ** 2
    bands = np.add.reduceat(power, _BANDS) / np.diff(_BANDS, append=len(power))
    return np.concatenate(
        [
            _shape(edges.levels, edges.onset),
            _shape(edges.levels, places[0]) if places else np.zeros(len(_SHAPE) - 1),
            *_pulses(edges, places),
            _regularity(edges, places),
            _repetition(edges.by_scale),
            np.log10(bands / (power.mean() or 1.0) + 1e-4) / 1.5,
            compressed(np.array([typical(row) for row in np.abs(edges.by_scale)])),
            series[:-1, FIRST_FRAME - 1],
            series[:-1, FIRST_FRAME],
            later.max(axis=1),
            later.min(axis=1),
            later.mean(axis=1),
            later.std(axis=1),
            np.maximum.reduceat(later[[1, 3, 8, 9]], stretches, axis=1).ravel(),
            np.minimum.reduceat(later[[5, 7, 8, 9]], stretches, axis=1).ravel(),
        ]
    )


def _shape(levels: Floats, at: int) -> Floats:
    """A pulse, in steps that widen with the time from its edge."""
    around = np.take(levels, at + _AROUND, mode="clip")
    means = np.add.reduceat(around, _SHAPE[:-1] - _SHAPE[0]) / (_SHAPE[1:] - _SHAPE[:-1])
    return np.asarray(np.arcsinh(4 * (means - means[0])))


def _later_pulses(edges: Edges) -> list[int]:
    """From the strongest down."""
    sizes = np.abs(edges.likeness)
    floor = max(5 * typical(sizes), 0.01)
    sizes[: edges.onset + APART] = 0
    places: list[int] = []
    while len(places) < _PULSES and sizes[at := int(sizes.argmax())] > floor:
        places.append(at)
        sizes[max(at - APART, 0) : at + 2 * APART] = 0
    return places


def _pulses(edges: Edges, places: list[int]) -> Floats:
    """In order of time: sizes, gaps and sharpness. From the strongest down: sizes and delays."""
    in_turn = np.array([edges.onset, *sorted(places)])
    near = np.take(edges.by_scale, in_turn + np.arange(-3, 4)[:, None], axis=1, mode="clip")
    steepest = np.abs(near).max(axis=1)
    sharpness = np.log((steepest[0] + steepest[1] + 0.01) / (steepest[2] + steepest[3] + 0.01))
    rows = np.zeros((5, _PULSES))
    rows[:, : len(places)] = (
        np.arcsinh(4 * edges.likeness[in_turn[1:]]),
        np.log((in_turn[1:] - in_turn[:-1]) / APART) / 2,
        2 * (sharpness[1:] - sharpness[0]),
        np.arcsinh(4 * edges.likeness[places]),
        np.log((np.array(places) - edges.onset) / APART) / 2,
    )
    return rows


def _regularity(edges: Edges, places: list[int]) -> Floats:
    """Of the strong pulses: how many, where they start and stop, and how evenly they come."""
    strong = np.array(
        sorted([edges.onset, *(at for at in places if abs(edges.likeness[at]) > 0.3)])
    )
    gaps, rest = strong[1:] - strong[:-1], SAMPLES - strong[-1]
    unevenness = [
        np.log(np.abs(np.log(gaps[lag:] / gaps[:-lag])).mean() + 0.01) if len(gaps) > lag else 0.0
        for lag in (1, 2)
    ]
    widest = gaps.max(initial=APART)
    spans = np.log(np.array([edges.onset + APART, rest, widest, gaps.min(initial=widest)]) / 200)
    return np.array([len(strong) / 3, len(places) / 3, *unevenness, *spans])


def _repetition(by_scale: Floats) -> Floats:
    """Of three kinds of edge: the extremes of the autocorrelation beyond 4 µs, and their places."""
    rows = np.zeros((4, 2 * SAMPLES), np.float32)  # the FFT takes four rows as fast as one
    values = rows[:3, :SAMPLES]
    values[:] = by_scale[0] + by_scale[1], by_scale[2], np.abs(by_scale[1])
    values -= values.mean(axis=1, keepdims=True)
    spectra = np.fft.rfft(rows, norm="forward")
    lags = np.fft.irfft(spectra * spectra.conj())[:3]
    later = lags[:, _LEAST_LAG:SAMPLES]
    at = np.array([later.argmax(axis=1), later.argmin(axis=1)])
    sizes = later[range(3), at] / np.maximum(lags[:, 0], 1e-30)
    return np.vstack([3 * sizes, np.log1p(at / _LEAST_LAG) / 2]).T.ravel()
