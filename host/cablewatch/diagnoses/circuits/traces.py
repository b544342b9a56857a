"""Sheath currents over time, and their conditioning."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats

type Phasors = NDArray[np.complex128]
type Indices = NDArray[np.intp]
MOST_POINTS = 400
_SPIKE_STEPS = 8.0
_TURNING_PASSES = 3


@dataclass(frozen=True, slots=True, eq=False)
class Traces:
    names: tuple[str, ...]
    rms_a: Floats
    """(channels, points), all finite."""
    angles: Floats | None
    """In radians, like `rms_a`. Only their differences at each point mean anything."""
    step_s: float

    @property
    def points(self) -> int:
        return int(self.rms_a.shape[1])

    @property
    def duration_s(self) -> float:
        return self.points * self.step_s

    def of(self, channels: Indices) -> Traces:
        angles = None if self.angles is None else self.angles[channels]
        names = tuple(self.names[k] for k in channels)
        return replace(self, names=names, rms_a=self.rms_a[channels], angles=angles)

    def during(self, points: slice) -> Traces:
        angles = None if self.angles is None else self.angles[:, points]
        return replace(self, rms_a=self.rms_a[:, points], angles=angles)


def condition(traces: Traces) -> Traces:
    """Without spikes or a common rotation, and averaged down to at most MOST_POINTS."""
    factor = -(-traces.points // MOST_POINTS)
    rms_a = _averaged(_despiked(traces.rms_a), factor)
    angles = None
    if traces.angles is not None:
        pointers = held_still(traces)
        pointers = _despiked(pointers.real) + 1j * _despiked(pointers.imag)
        angles = np.angle(_averaged(pointers, factor))
    return Traces(traces.names, rms_a, angles, traces.step_s * factor)


def held_still(traces: Traces) -> Phasors:
    """Unit phasors, less what they all turn by: a board's oscillator is not tied to the mains."""
    assert traces.angles is not None
    pointers = np.exp(1j * traces.angles)
    levels = traces.rms_a.mean(axis=1)
    weights = np.minimum(levels, np.median(levels))
    pattern = pointers[:, traces.points // 2]
    for _ in range(_TURNING_PASSES):
        pointers = pointers * np.exp(-1j * np.angle((weights * pattern.conj()) @ pointers))
        pattern = pointers.mean(axis=1)
        pattern *= np.abs(pattern) ** 2  # a channel whose angle wanders gets little say
    return np.asarray(pointers)


def cosine_spectrum(rows: Floats) -> Floats:
    """The orthonormal DCT without its constant term. It keeps a slow drift in the first terms."""
    points = rows.shape[1]
    rows = rows - rows.mean(axis=1, keepdims=True)
    spectrum = np.fft.rfft(rows, 2 * points)[:, 1:points]
    shift = np.exp(-0.5j * np.pi * np.arange(1, points) / points)
    return np.asarray((spectrum * shift).real * np.sqrt(2 / points))


def _despiked(rows: Floats) -> Floats:
    """A lone value far from both its neighbours is a glitch or a passing fault. Steps stay."""
    padded = np.pad(rows, ((0, 0), (1, 1)), "reflect")
    before, after = padded[:, :-2], padded[:, 2:]
    between = np.clip(rows, np.minimum(before, after), np.maximum(before, after))
    steps = np.abs(rows - before)
    rank = int(0.9 * (rows.shape[1] - 1))
    usual = np.partition(steps, rank)[:, rank : rank + 1] / 2
    return np.where(np.abs(rows - between) > _SPIKE_STEPS * usual, between, rows)


def _averaged(rows: NDArray[Any], factor: int) -> NDArray[Any]:
    kept = rows[:, rows.shape[1] % factor :]
    return np.asarray(kept.reshape(len(rows), -1, factor).mean(axis=2))
