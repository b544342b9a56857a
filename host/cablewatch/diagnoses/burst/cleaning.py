"""A burst without its gain, offset and spikes."""

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.burst import SAMPLES

_LONE = 4.0  # a spike stands this many times further out than its neighbours move
_MANY_SPIKES = 3


def prepared(burst: Floats) -> Floats:
    """Despiked and z-scored, and the same either way round."""
    burst = padded(burst / (np.abs(burst).max() or 1.0))  # so that squares stay in range
    signal = _standardised(_despiked(_standardised(burst)))
    return signal if signal.max() >= -signal.min() else -signal


def padded(values: Floats) -> Floats:
    """A burst that was cut short stays at its last level."""
    if len(values) == SAMPLES:
        return values
    return np.concatenate([values, np.full(SAMPLES - len(values), np.median(values[-16:]))])


def _standardised(burst: Floats) -> Floats:
    centred = burst - burst.mean()
    return np.asarray(centred / (np.sqrt(centred @ centred / SAMPLES) or 1.0))


def typical(sizes: Floats) -> float:
    """Near enough the median, in a tenth of the time."""
    some = sizes[::7]
    return float(np.partition(some, len(some) // 2)[len(some) // 2])


def _despiked(burst: Floats) -> Floats:
    """Without jumps of one sample, which no signal that passed the sensor can make."""
    around = np.concatenate([burst[2:0:-1], burst, burst[-2:-4:-1]])
    far_left, left, _, right, far_right = near = [around[k:][:SAMPLES] for k in range(5)]
    across = np.abs(right - left)
    movement = np.maximum(np.maximum(np.abs(left - far_left), np.abs(right - far_right)), across)
    jumps = np.abs(burst - (left + right) / 2)
    spikes = jumps > _LONE * np.maximum(movement, 2 * typical(across))
    if not spikes.any():
        return burst
    if spikes.sum() >= _MANY_SPIKES:  # then some will have fallen side by side, or on a pulse
        spikes |= np.abs(burst - np.sort(near, axis=0)[2]) > 0.6 * np.median(jumps[spikes])
    index = np.arange(SAMPLES)
    return np.interp(index, index[~spikes], burst[~spikes]) if not spikes.all() else burst
