"""A burst as its edges, with time counted from its first pulse and that pulse turned upwards."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.burst import SAMPLES
from cablewatch.diagnoses.burst.cleaning import typical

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

_FRAME = SAMPLES // FRAMES
_PLACES = np.arange(SAMPLES).reshape(FRAMES, _FRAME).T - FIRST_FRAME * _FRAME - _FRAME // 2
_FAINT = 0.02  # of the steepest edge


@dataclass(frozen=True, slots=True, eq=False)
class Edges:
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

    def waves(self) -> Floats:
        """The slope and the level at each sample of the frames, in turn."""
        both = np.stack([self.by_scale[0], self.levels / 4], axis=1)
        return compressed(np.roll(both, -_PLACES[0, 0] - self.onset, axis=0))

    def series(self) -> Floats:
        """A row for each of `SERIES`, and a column for each frame."""
        steep, alike = self.framed(self.by_scale), self.framed(self.likeness)
        most, least = alike.max(axis=0), alike.min(axis=0)
        rows = [steep.max(axis=1), steep.min(axis=1), self.framed(self.levels).mean(axis=0)]
        sizes = compressed(np.vstack([*rows, np.where(most > -least, most, least)]))
        return np.vstack([sizes, (_PLACES[-1] + self.onset) % SAMPLES < self.onset])


def compressed(sizes: Floats) -> Floats:
    """So that a faint echo counts beside the pulse."""
    return np.asarray(np.arcsinh(sizes.astype(np.float32) / _FAINT) / 2)


def find(signal: Floats) -> Edges:
    sums = np.cumsum(np.concatenate([[0.0], signal - signal[0]]))
    by_scale = np.zeros((len(SCALES), SAMPLES))
    for row, scale in zip(by_scale, SCALES, strict=True):
        means = (sums[scale:] - sums[:-scale]) / scale
        row[scale : SAMPLES - scale + 1] = means[scale:] - means[:-scale]
    sizes = np.abs(by_scale)
    onset = _first_pulse(sizes[1] + sizes[2], sizes[1])
    gain = float(np.copysign(1 / (sizes.max() or 1.0), by_scale[1, onset]))
    by_scale *= gain
    levels = gain * (signal - signal[max(onset - 60, 0) : max(onset - 20, 1)].mean())
    wide = np.concatenate([np.zeros(6), by_scale[0] + by_scale[1], np.zeros(13)])
    first = wide[onset : onset + 20]
    return Edges(
        onset, gain, by_scale, levels, np.correlate(wide, first) / max(float(first @ first), 0.05)
    )


def _first_pulse(sizes: Floats, steepness: Floats) -> int:
    floor = typical(sizes)
    crossing = int(np.argmax(sizes - floor >= 0.45 * (sizes.max() - floor)))
    ahead = steepness[crossing : crossing + 2 * APART]
    ahead = np.append(np.where(ahead >= 0.6 * ahead.max(), ahead, 0), 0)
    return crossing + int(np.argmax(ahead[1:] < ahead[:-1]))
