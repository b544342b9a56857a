"""Whether a burst is like any that the model was trained on, whatever the network makes of it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.burst import SAMPLES

_PARTS = 32
_TAPER = np.hanning(SAMPLES // _PARTS)


def _spread(power: Floats) -> float:
    """The logarithm of the number of places over which it is spread."""
    shares = power / (power.sum() or 1.0)
    return float(-(shares * np.log(shares + 1e-12)).sum())


def traits(signal: Floats) -> Floats:
    """Logarithmic measures of a `prepared` burst's shape in time and in frequency."""
    centred, slope = signal - signal.mean(), np.diff(signal, prepend=signal[0])
    power = np.abs(np.fft.rfft(centred)[1:]) ** 2
    shares = np.cumsum(power) / (power.sum() or 1.0)
    parts = np.abs(np.fft.rfft(centred.reshape(_PARTS, -1) * _TAPER)) ** 2
    whole = parts.sum(axis=0)
    # How much more is known of the frequency for knowing the time: high for a sweep.
    wandering = _spread(whole) + _spread(parts.sum(axis=1)) - _spread(parts.ravel())
    squares, steep = centred**2, slope**2  # higher powers are far slower
    return np.array(
        [
            np.log(squares @ squares / SAMPLES + 1e-6),
            np.log(steep @ steep / SAMPLES / (steep.mean() ** 2 or 1.0) + 1e-6),
            _spread(parts.sum(axis=1)),
            _spread(power),
            *np.log(1 + np.searchsorted(shares, [0.1, 0.5, 0.9])),
            np.log(1 + np.abs(squares @ centred / SAMPLES)),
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
