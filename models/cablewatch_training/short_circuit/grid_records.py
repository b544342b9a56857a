"""The grid's records under the paper's noise and rates, and the choice among its points."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.power.frequency import interpolate
from cablewatch.simulation import grid
from cablewatch_training.short_circuit.records import Inputs


def with_noise(values: Floats, noise: NDArray[Any], snr_db: float | None) -> Floats:
    """The paper's Eq. 7, channel by channel. `noise` has unit variance."""
    if snr_db is None:
        return values
    rms = np.sqrt(np.einsum("...k,...k", values, values) / values.shape[-1])
    return np.asarray(values + (10 ** (-snr_db / 20) * rms)[..., None] * noise)


def at_rate(values: Floats, rate_hz: float) -> Floats:
    """Down-sampled with no filter, so that fast transients alias."""
    positions = np.arange(0, values.shape[-1] - 1, grid.RATE_HZ / rate_hz)
    return interpolate(values.reshape(-1, values.shape[-1]), positions).reshape(
        *values.shape[:2], -1
    )


def chosen_points(values: Floats, rate_hz: float, start_s: float) -> dict[Inputs, int]:
    """For each kind of input, the recording point at which its fundamentals changed most.

    The paper's network reads all points at once, and so only fits its own grid. Ours reads one.
    """
    period = rate_hz / grid.LINE_HZ
    length, onset = round(period), round(start_s * rate_hz)
    samples = np.arange(values.shape[-1])
    after = (samples >= onset + length // 4) & (samples < onset + length // 4 + length)
    weights = (after * 1.0 - (samples < length)) * np.exp(2j * np.pi / period * samples)
    change = np.square(values @ weights.view(np.float64).reshape(-1, 2)).sum(axis=-1)
    currents, voltages = change[:, :3].sum(axis=1), change[:, 3:].sum(axis=1)
    return {
        "both": int((currents * voltages).argmax()),
        "voltage": int(voltages.argmax()),
        "current": int(currents.argmax()),
    }
