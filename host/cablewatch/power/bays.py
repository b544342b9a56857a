"""A bay: the three-phase currents and voltages of one feeder, picked out of a stream's channels."""

from dataclasses import dataclass

import numpy as np

from cablewatch.core.signals import Floats


@dataclass(frozen=True, slots=True)
class Signal:
    """A quantity in primary amperes or volts: one scaled channel, or a sum of several."""

    name: str
    terms: tuple[tuple[int, float], ...]
    """Pairs of a channel's position in its stream and the weight of its value."""
    clip_limits: tuple[float, float] | None = None


@dataclass(frozen=True, slots=True)
class Bay:
    name: str
    currents: tuple[Signal, ...] = ()
    """Phases A, B and C, or none."""
    voltages: tuple[Signal, ...] = ()
    """Phases A, B and C, or none."""
    to_earth: bool = True
    """False when the voltages come from line-to-line channels and so lack their zero sequence."""
    residual_current: Signal | None = None
    residual_voltage: Signal | None = None
    notes: tuple[str, ...] = ()
    """What was wrong with the channels' names or wiring, and what was done about it."""


def combine(signals: tuple[Signal, ...], values: Floats) -> Floats:
    """Work out `signals` from the values of a stream's channels."""
    combined = np.zeros((len(signals), values.shape[1]))
    for row, signal in zip(combined, signals, strict=True):
        for channel, weight in signal.terms:
            row += weight * values[channel]
    return combined
