"""From the solver's small steps to a recorder's samples, through an anti-aliasing filter."""

import math

import numpy as np

from cablewatch.core.signals import Floats

LEAD_SAMPLES = 24
"""The filter's length. A solver starts this many samples early, to fill it."""
_ORDER = 6
_CORNER = 0.38  # of the sample rate


class Sampler:
    """A Butterworth filter, causal like a recorder's: it delays by 1.6 samples."""

    def __init__(self, rate_hz: float, least_solver_hz: float = 40e3) -> None:
        if not 0.0 < rate_hz < math.inf:
            raise ValueError(f"a sample rate must be above 0 Hz, not {rate_hz}")
        self.steps = max(math.ceil(least_solver_hz / rate_hz), 3)
        """Solver steps to a sample."""
        self.step_s = 1.0 / (rate_hz * self.steps)
        self.start_s = -LEAD_SAMPLES / rate_hz
        """Where the solver starts, so that the first sample is at time 0."""
        self._taps = _impulse_response(self.steps)[::-1].reshape(LEAD_SAMPLES, self.steps).copy()
        self._tail: Floats | None = None

    def sample(self, values: Floats) -> Floats:
        """Takes whole samples' worth of steps. The first call uses up `LEAD_SAMPLES - 1`."""
        frames = values.reshape(len(values), -1, self.steps)
        if self._tail is not None:
            frames = np.concatenate([self._tail, frames], axis=1)
        count = frames.shape[1] - LEAD_SAMPLES + 1
        self._tail = frames[:, count:].copy()
        partial_sums = self._taps @ frames.transpose(0, 2, 1)
        samples = np.zeros((len(values), count))
        for lag in range(LEAD_SAMPLES):
            samples += partial_sums[:, lag, lag : lag + count]
        return samples


def with_residual(head: Floats) -> Floats:
    """Ia Ib Ic Va Vb Vc become Ia Ib Ic In Va Vb Vc."""
    return np.insert(head, 3, head[:3].sum(axis=0), axis=0)


def _impulse_response(steps: int) -> Floats:
    """By partial fractions, at the solver's step."""
    poles = np.exp(1j * np.pi * (2 * np.arange(_ORDER) + _ORDER + 1) / (2 * _ORDER))
    residues = 1.0 / (poles[:, None] - poles + np.eye(_ORDER)).prod(axis=1)
    radians = 2.0 * np.pi * _CORNER / steps * np.arange(LEAD_SAMPLES * steps)
    response = (np.exp(np.outer(radians, poles)) * residues).sum(axis=1).real
    normalised: Floats = response / response.sum()
    return normalised
