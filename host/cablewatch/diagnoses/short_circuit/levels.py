"""Whether each frame shows a short circuit: fault-level current, or collapsed line voltages.

Each level is 1 at its threshold. Only sizes and the negative and zero sequences count, since a
small error of frequency slowly turns the positive sequence away from its reference.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.core.site import Earthing
from cablewatch.diagnoses.short_circuit.frames import Frames
from cablewatch.diagnoses.short_circuit.scene import CURRENTS, Scene
from cablewatch.power.sequences import between_lines

TRANSMISSION_V = 30e3
"""The phase voltage above which networks are meshed, and no motor or load is a fault's size."""
LOW_V = 1e3  # below it, amperes say nothing: they may be secondary values
_COLLAPSED_NEGATIVE, _COLLAPSED_BALANCED = 0.04, 0.2
_SAGGED_NEGATIVE, _SAGGED_BALANCED = 0.017, 0.08
UNBALANCED_A, _BALANCED_A, _RESISTOR_A, _LEAST_A = 300.0, 2000.0, 150.0, 60.0
_TIMES_LOAD = 2.0
_LEAK = 0.1  # of the neutral's voltage, which uneven dividers turn into other sequences
_VANISHED = 0.04


@dataclass(frozen=True, slots=True, eq=False)
class Levels:
    by_current: Floats
    by_voltage: Floats
    opened: NDArray[np.bool_]
    """A pole of this bay is open, so its voltages may be those of a dead line."""
    vanished: NDArray[np.bool_]
    """A phase has neither voltage nor current: an open pole, or a bolted fault upstream."""
    dropped: NDArray[np.bool_]
    """A phase has lost most of its load."""
    current_a: Floats
    """The most that the event added to a phase that still conducts."""
    sag: Floats
    """The most that it took from a line voltage, or twice the negative sequence."""


def make_levels(scene: Scene, frames: Frames, earthing: Earthing | None) -> Levels:
    added, totals = np.abs(frames.added_currents), np.abs(frames.currents)
    before = np.abs(scene.before[CURRENTS, None])
    leak = _LEAK * np.abs(frames.voltage_sequences[0])
    negative = np.maximum(np.abs(frames.voltage_sequences[2]) - leak, 0)
    lines = np.abs(between_lines(frames.voltages)) / np.sqrt(3)
    sags = (1 - lines - 2 * leak) * scene.has_voltages
    # A breaker that opens also adds a current: the opposite of the load, and never more. A fault
    # that a meshed network feeds against the load's flow adds more, though the total may fall.
    reversing = (added > 1.15 * before) & (negative > _SAGGED_NEGATIVE) & (totals > 0.15 * before)
    reversing &= scene.phase_v > TRANSMISSION_V
    current_a = (added * ((totals > 1.1 * before) | reversing)).max(axis=0)
    by_current = np.maximum(
        _unbalanced_level(scene, frames, current_a, negative, earthing),
        _balanced_level(scene, frames, totals.min(axis=0), sags.min(axis=0)),
    )
    if scene.has_voltages and scene.phase_v > LOW_V:
        by_current = np.minimum(by_current, added.max(axis=0) / _LEAST_A)
    by_voltage = np.maximum(negative / _COLLAPSED_NEGATIVE, sags.min(axis=0) / _COLLAPSED_BALANCED)
    by_voltage *= sags.max(axis=0) > _COLLAPSED_NEGATIVE
    flowing = totals / np.maximum(before, 1e-12) if scene.loaded else np.ones_like(totals)
    standing = np.abs(frames.voltages)
    vanished = (standing < _VANISHED) & (flowing < _VANISHED if scene.has_currents else True)
    return Levels(
        by_current,
        by_voltage,
        opened=np.asarray(((flowing < np.minimum(0.3 * standing, 0.15)) & ~vanished).any(axis=0)),
        vanished=np.asarray(vanished.any(axis=0) & scene.has_voltages),
        dropped=np.asarray((flowing < 0.3).any(axis=0)),
        current_a=(added * (flowing >= 0.3)).max(axis=0),
        sag=np.maximum(sags.max(axis=0), 2 * negative),
    )


def _unbalanced_level(
    scene: Scene, frames: Frames, current_a: Floats, negative_v: Floats, earthing: Earthing | None
) -> Floats:
    zero, positive, negative = frames.current_sequences
    residual_a = 3 * np.abs(zero)
    fault_a = np.minimum(current_a, np.maximum(3 * np.abs(negative), residual_a))
    fault_a *= np.abs(negative) + np.abs(zero) > 0.15 * np.abs(positive)
    in_loads = fault_a / scene.load_a
    floating = earthing in ("isolated", "coil")
    if not scene.has_voltages:
        # Without voltages, a network's capacitive current can pass for a small fault current.
        large = np.maximum(fault_a / UNBALANCED_A, in_loads / 3.0)
        one_phase = residual_a > 0.7 * fault_a
        return np.asarray(np.minimum(in_loads / 1.5, large) * ~(one_phase & floating))
    neutral = frames.voltage_sequences[0]
    sagged = negative_v / _SAGGED_NEGATIVE
    large = np.maximum(sagged, fault_a / UNBALANCED_A * (scene.phase_v > LOW_V))
    level = np.minimum(in_loads / (0.3 if scene.phase_v > TRANSMISSION_V else 1.0), large)
    displaced = np.abs(neutral) > np.maximum(6 * negative_v, 0.1)
    if not displaced.any():
        return np.asarray(level)
    # The line voltages stand and the neutral has moved. Only an earthing resistor, whose current
    # is in phase with that, makes such a fault a short circuit.
    resistive = np.abs(np.cos(np.angle(zero * np.conj(neutral)))) > 0.6
    needed_a = np.clip(_TIMES_LOAD * scene.load_a, _RESISTOR_A, UNBALANCED_A)
    by_resistor = np.maximum(residual_a / needed_a, np.minimum(in_loads, sagged))
    by_resistor *= (resistive & (3 * np.abs(negative) > 0.4 * residual_a)) & (not floating)
    collapsed = np.minimum(in_loads, negative_v / _COLLAPSED_NEGATIVE)
    return np.asarray(np.where(displaced, np.maximum(by_resistor, collapsed), level))


def _balanced_level(scene: Scene, frames: Frames, least_a: Floats, sag: Floats) -> Floats:
    in_loads = least_a / scene.load_a
    if not scene.has_voltages:
        large = np.maximum(least_a / _BALANCED_A, in_loads / 4.0)
        return np.asarray(np.minimum(in_loads / _TIMES_LOAD, large))
    # A resistive fault turns the voltage more than it shrinks it.
    moved = np.maximum(sag, np.minimum(np.abs(frames.voltage_sequences[1]), 3 * sag))
    large = np.maximum(moved / _SAGGED_BALANCED, least_a / _BALANCED_A * (scene.phase_v > LOW_V))
    return np.asarray(np.minimum(in_loads / _TIMES_LOAD, large))
