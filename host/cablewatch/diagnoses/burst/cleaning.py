"""A burst without its gain, offset and spikes."""

import math

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.burst import SAMPLES
from cablewatch.dsp.compiling import kernel, step

_LONE = 4.0  # a spike stands this many times further out than its neighbours move
_MANY_SPIKES = 3
_TYPICAL_EVERY = 7


def prepared(burst: Floats) -> Floats:
    """Despiked and z-scored, and the same either way round."""
    signal, jumps = np.array(padded(burst), float), np.empty(SAMPLES)
    _standardise(signal)
    if _find_spikes(signal, jumps):
        signal = _despiked(signal, jumps)
        _standardise(signal)
    return signal


def padded(values: Floats) -> Floats:
    """A burst that was cut short stays at its last level."""
    if len(values) == SAMPLES:
        return values
    if len(values) > SAMPLES:
        raise ValueError(f"a burst has at most {SAMPLES} samples, not {len(values)}")
    return np.concatenate([values, np.full(SAMPLES - len(values), np.median(values[-16:]))])


@kernel
def _standardise(burst: Floats) -> None:
    """To a mean of 0 and a variance of 1, with its largest excursion upwards."""
    low = high = burst[0]
    for k in range(SAMPLES):
        low, high = min(low, burst[k]), max(high, burst[k])
    peak, mean, power = max(high, -low) or 1.0, 0.0, 0.0
    for k in range(SAMPLES):
        burst[k] /= peak  # so that squares stay in range
    for k in range(SAMPLES):
        mean += burst[k] / SAMPLES
    for k in range(SAMPLES):
        burst[k] -= mean
        power += burst[k] * burst[k]
    gain = math.copysign(math.sqrt(SAMPLES / (power or 1.0)), high / peak + low / peak - 2 * mean)
    for k in range(SAMPLES):
        burst[k] *= gain


@step
def typical(values: Floats, scratch: Floats) -> float:
    """Near enough the median size, by Hoare's selection among a few. `scratch` may be `values`."""
    count = 0
    for k in range(0, SAMPLES, _TYPICAL_EVERY):
        scratch[count] = abs(values[k])
        count += 1
    low, middle, high = 0, count // 2, count - 1
    while low < high:
        pivot, left, right = scratch[middle], low, high
        while left <= right:
            while scratch[left] < pivot:
                left += 1
            while scratch[right] > pivot:
                right -= 1
            if left <= right:
                scratch[left], scratch[right] = scratch[right], scratch[left]
                left, right = left + 1, right - 1
        low, high = left if right < middle else low, right if middle < left else high
    size: float = scratch[middle]
    return size


@step
def _mirrored(burst: Floats, k: int) -> float:
    value: float = burst[SAMPLES - 1 - abs(SAMPLES - 1 - abs(k))]
    return value


@kernel
def _find_spikes(burst: Floats, jumps: Floats) -> int:
    """Count the jumps of one sample, which no signal that passed the sensor can make.

    `jumps` gets the size of each, and 0 elsewhere.
    """
    for k in range(0, SAMPLES, _TYPICAL_EVERY):
        jumps[k] = _mirrored(burst, k + 1) - _mirrored(burst, k - 1)
    least, count = 2 * typical(jumps, jumps), 0
    for k in range(SAMPLES):
        left, right = _mirrored(burst, k - 1), _mirrored(burst, k + 1)
        jump, jumps[k] = abs(burst[k] - (left + right) / 2), 0.0
        if jump > _LONE * max(abs(right - left), least):
            outer = max(abs(left - _mirrored(burst, k - 2)), abs(right - _mirrored(burst, k + 2)))
            if jump > _LONE * outer:
                jumps[k] = jump
                count += 1
    return count


def _despiked(burst: Floats, jumps: Floats) -> Floats:
    spikes = jumps > 0
    if spikes.sum() >= _MANY_SPIKES:  # then some will have fallen side by side, or on a pulse
        around = np.concatenate([burst[2:0:-1], burst, burst[-2:-4:-1]])
        medians = np.sort([around[k:][:SAMPLES] for k in range(5)], axis=0)[2]
        spikes |= np.abs(burst - medians) > 0.6 * np.median(jumps[spikes])
    index = np.arange(SAMPLES)
    return np.interp(index, index[~spikes], burst[~spikes]) if not spikes.all() else burst
