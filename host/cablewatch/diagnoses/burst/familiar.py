"""Whether a burst is like any that the model was trained on, whatever the network makes of it."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.burst import SAMPLES

_QUANTILES = np.array([0.1, 0.5, 0.9])  # of the power, by frequency
_PARTS = 32
_TAPER = np.hanning(SAMPLES // _PARTS)


def _spread(power: Floats) -> float:
    """The logarithm of the number of places over which it is spread."""
    shares = (power / (power.sum() or 1.0)).astype(np.float32)  # its logarithm is vectorised
    return -float(shares @ np.log(shares + 1e-12))


def traits(signal: Floats) -> Floats:
    """Logarithmic measures of a `prepared` burst's shape in time and in frequency."""
    power = np.abs(np.fft.rfft(signal)[1:]) ** 2
    below = power.cumsum()
    parts = np.abs(np.fft.rfft(signal.reshape(_PARTS, -1) * _TAPER)) ** 2
    in_time = _spread(parts.sum(axis=1))
    # How much more is known of the frequency for knowing the time: high for a sweep.
    wandering = _spread(parts.sum(axis=0)) + in_time - _spread(parts.ravel())
    squares, steep = signal**2, (signal[1:] - signal[:-1]) ** 2  # higher powers are far slower
    return np.array(
        [
            math.log(squares @ squares / SAMPLES + 1e-6),
            math.log(SAMPLES * (steep @ steep) / (steep.sum() ** 2 or 1.0) + 1e-6),
            in_time,
            _spread(power),
            *map(math.log1p, below.searchsorted(_QUANTILES * (below[-1] or 1.0)).tolist()),
            math.log1p(abs(squares @ signal / SAMPLES)),
            wandering,
        ]
    )


@dataclass(frozen=True, slots=True, eq=False)
class Territory:
    """The training data's traits, summed up by points among them."""

    scales: Floats
    points: Floats
    """In units of `scales`."""
    reach: float

    @classmethod
    def from_card(cls, stored: dict[str, Any]) -> Self:
        scales = np.array(stored["trait_scales"], float)
        points = np.array([point.split() for point in stored["trait_points"]], float)
        return cls(scales, points.reshape(-1, len(scales)), float(stored["trait_reach"]))

    def to_card(self) -> dict[str, Any]:
        return {
            "trait_scales": self.scales.tolist(),
            "trait_points": [" ".join(map(str, point)) for point in self.points.tolist()],
            "trait_reach": self.reach,
        }

    def distance(self, found: Floats) -> float:
        """From the nearest point. Nearly all the training data lies within 1."""
        return float(np.linalg.norm(self.points - found / self.scales, axis=1).min() / self.reach)
