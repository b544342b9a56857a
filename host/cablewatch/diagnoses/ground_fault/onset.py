"""Where, within the few cycles that fired the trigger, the residual signals first change."""

import numpy as np

from cablewatch.core.signals import Floats

_FLOOR = 0.02  # of a signal's peak: without it, rounding errors decide in a record with no noise
_LEAST_RISE = 4.0


def find_onset(residuals: Floats, period: int) -> int:
    """`residuals` are the neutral's voltage, then currents, and end with the cycle that fired.

    The onset is the split into a quiet part and a loud one that Akaike's criterion likes best.
    It is 0 if the signal opens with the neutral displaced.
    """
    count = residuals.shape[1]
    opening = count <= period
    if opening:
        changes, quiet = residuals[:1], max(period // 8, 2)
    else:
        quiet = period if count > 2 * period else 3 * period // 4
        angle = 2 * np.pi / period * np.arange(count)
        basis = np.stack([np.cos(angle), np.sin(angle), np.ones(count)])
        changes = residuals - residuals[:, :quiet] @ np.linalg.pinv(basis[:, :quiet]) @ basis
    power = np.square(changes)
    floors = power[:, :quiet].mean(axis=1) + _FLOOR**2 * power.max(axis=1) + 1e-300
    power /= floors[:, None]
    clearest = power[:, -period:].mean(axis=1).argmax()
    energy = np.cumsum(power[0] + power[clearest] + 1.0)
    split = np.arange(1, count)
    before, after = energy[:-1] / split, (energy[-1] - energy[:-1]) / (count - split)
    costs = split * np.log(before) + (count - split) * np.log(after)
    best = int(np.where(after > before, costs, np.inf).argmin())
    if opening and (best < quiet or after[best] < _LEAST_RISE**2 * before[best]):
        return 0
    return best + 1
