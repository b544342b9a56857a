"""Signals at other instants than those of their samples."""

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.power.frequency import interpolate


def resample(values: Floats, positions: Floats, step: float) -> Floats:
    """Each channel at fractional sample positions that are `step` apart."""
    if step <= 1.5:
        return interpolate(values, positions)
    # The mean over each step, so that a fast recorder's spikes are neither missed nor aliased.
    totals = np.cumsum(values, axis=1)
    start, stop = (np.clip(positions + s * step - 0.5, 0, values.shape[1] - 1) for s in (-0.5, 0.5))
    return (interpolate(totals, stop) - interpolate(totals, start)) / np.maximum(stop - start, 1e-9)
