"""One-cycle phasors every quarter of a cycle, whatever the rate and the mains frequency."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.short_circuit.scene import CURRENTS, VOLTAGES, Scene
from cablewatch.power.phasors import Phasors
from cablewatch.power.resampling import resample
from cablewatch.power.sequences import to_sequences

SAMPLES_PER_CYCLE = 16
PER_CYCLE = 4
_HOP = SAMPLES_PER_CYCLE // PER_CYCLE
_LAG, _OFFSET_CYCLES = 2, 2.5
SPAN_CYCLES = (SAMPLES_PER_CYCLE + _LAG - 1) / SAMPLES_PER_CYCLE
"""From a frame's first sample to its last."""


def _filter(order: int) -> Phasors:
    """Fourier's, behind a mimic filter that takes out a fault current's decaying offset."""
    turns = np.exp(-2j * np.pi * order / SAMPLES_PER_CYCLE * np.arange(SAMPLES_PER_CYCLE + _LAG))
    decay = np.exp(-_LAG / SAMPLES_PER_CYCLE / _OFFSET_CYCLES)
    taps = np.convolve(turns[:SAMPLES_PER_CYCLE], [-decay, *[0.0] * (_LAG - 1), 1.0])
    return np.asarray(np.sqrt(2) * taps / (taps @ turns.conj()))


_FILTERS = np.ascontiguousarray(np.transpose([_filter(order) for order in (1, 2, 3)])).view(float)


@dataclass(frozen=True, slots=True, eq=False)
class Frames:
    """Arrays end in an axis of frames. Phasors are referred to the scene's first sample."""

    starts: Floats
    """In the scene's samples."""
    currents: Phasors
    added_currents: Phasors
    voltages: Phasors
    """Per unit; like the next, zero if the scene has none."""
    added_voltages: Phasors
    current_sequences: Phasors
    """Of what the event added, like the next."""
    voltage_sequences: Phasors
    harmonics: Phasors
    """The second and third in all six rows, scaled as above, shaped (2, 6, frames)."""

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, span: slice) -> Self:
        return type(self)(*(getattr(self, name)[..., span] for name in self.__slots__))


def make_frames(scene: Scene, start: float, stop: float) -> Frames:
    """The frames that lie wholly between two of the scene's samples."""
    step = scene.period / SAMPLES_PER_CYCLE
    start, stop = max(start, 0.0), min(stop, scene.values.shape[1] - 1)
    positions = start + step * np.arange(max(int((stop - start) / step) + 1, len(_FILTERS)))
    first = max(int(start - step) - 2, 0)
    stretch = scene.values[:, first : int(positions[-1] + step) + 4]
    samples = resample(stretch, np.minimum(positions - first, stretch.shape[1] - 1), step)
    scales = np.ones((6, 1))
    scales[VOLTAGES] = scene.gains / scene.phase_v * scene.has_voltages
    spans = sliding_window_view(samples * scales, len(_FILTERS), axis=1)[:, ::_HOP]
    spectrum = (spans @ _FILTERS).view(np.complex128)
    starts = positions[: _HOP * spans.shape[1] : _HOP]
    # The mean over a step takes a little from the fundamental.
    droop = np.sinc(1 / SAMPLES_PER_CYCLE) if step > 1.5 else 1.0
    totals = spectrum[..., 0] * (np.exp(-2j * np.pi / scene.period * starts) / droop)
    added = totals - scene.before[:, None] * scales
    return Frames(
        starts,
        totals[CURRENTS],
        added[CURRENTS],
        totals[VOLTAGES],
        added[VOLTAGES],
        to_sequences(added[CURRENTS]),
        to_sequences(added[VOLTAGES]),
        spectrum[..., 1:].transpose(2, 0, 1),
    )


def harmonic_share(frames: Frames, rows: slice, order: int = 2) -> Floats:
    """In each frame, a harmonic of the currents or voltages over what the event added to them."""
    added = frames.added_currents if rows == CURRENTS else frames.added_voltages
    harmonic = np.abs(frames.harmonics[order - 2, rows]).max(axis=0)
    return np.asarray(harmonic / (np.abs(added).max(axis=0) + 1e-12))
