"""Reversed, swapped and dead channels, told apart from faults by how exactly they fit.

A wiring error leaves a balanced set with one thing changed. A fault moves sizes and angles
together, so anything that is not close to such a set is left as it was recorded.
"""

from dataclasses import dataclass

import numpy as np

from cablewatch.power.bays import Bay, Signal
from cablewatch.power.opening import Survey, rotation
from cablewatch.power.phasors import Phasors

_DEAD_SHARE = 0.03  # of the other phases
_NOISE_SHARE = 1e-4  # of the converter's span: under two steps at 14 bits
_TYPICAL_LAG = np.exp(1j * np.radians(20))


@dataclass(frozen=True, slots=True)
class Wiring:
    signs: tuple[int, ...]
    """For the currents and then the voltages, -1 to undo a reversed channel and otherwise 1."""
    notes: tuple[str, ...] = ()
    paired: bool = True
    """False when the currents and the voltages are evidently not in the same phase order."""
    dead: tuple[bool, ...] = ()
    """In the order of `signs`, whether a channel reads nothing beside two healthy phases."""


def opening_phasors(bay: Bay, seen: Survey) -> Phasors:
    """The phasors of a bay's currents and then its voltages, from a survey of its stream."""
    phasors: list[complex] = []
    for signals in (bay.currents, bay.voltages):
        # Three channels of noise can fit any pattern, so a set counts only if one holds mains.
        live = any(seen.phasors[at] for signal in signals for at, _ in signal.terms)
        phasors += [live * sum(w * seen.fitted[at] for at, w in s.terms) for s in signals]
    return np.array(phasors, np.complex128)


def check_wiring(bay: Bay, phasors: Phasors) -> Wiring:
    """Check the phasors of a bay's currents and then its voltages over a steady cycle."""
    signals = bay.currents + bay.voltages
    phasors = np.where(abs(phasors) > [_noise(signal) for signal in signals], phasors, 0)
    currents, voltages = phasors[: len(bay.currents)], phasors[len(bay.currents) :]
    if all(rotation(three, 10, 1.2) > 0 for three in (currents, voltages) if three.any()):
        return Wiring((1,) * len(signals), dead=(False,) * len(signals))
    # A displaced neutral can mimic a reversed VT, but only in the opposite phase order.
    voltage_signs = _signs(voltages, 10, 1.2, _sense(currents) or 1)
    current_signs = _signs(currents, *((20, 1.5) if _sense(voltages) else (12, 1.3)))
    currents, voltages = currents * current_signs, voltages * voltage_signs
    signs = (*current_signs, *voltage_signs)
    dead = _dead_channels(currents, voltages)

    notes = []
    for index, signal in enumerate(signals):
        if signs[index] < 0:
            notes.append(f"{signal.name} is reversed against the other two phases.")
        if dead[index]:
            other = "open" if index < len(currents) else "earthed"
            notes.append(
                f"{signal.name} reads nothing beside two healthy phases: the channel is dead, "
                f"unless the phase was already {other}."
            )
    senses = _sense(currents), _sense(voltages)
    paired = senses[0] * senses[1] >= 0
    if not paired:
        notes.append(
            _swap_note(bay.currents if senses[0] < 0 else bay.voltages, currents, voltages)
        )
    elif min(senses) < 0:
        names = ", ".join(signal.name for signal in signals)
        notes.append(f"{names} turn in the order A, C, B: so does the network, or two are swapped.")
    return Wiring(signs, tuple(notes), paired, dead)


def _noise(signal: Signal) -> float:
    low, high = signal.clip_limits or (0, 0)
    return _NOISE_SHARE * (high - low)


def _sense(phasors: Phasors) -> int:
    return rotation(phasors, 25, 2) if len(phasors) else 0


def _signs(
    phasors: Phasors, within_deg: float, size_ratio: float, sense: int = 0
) -> tuple[int, ...]:
    """The signs that balance a set by reversing one phase, turning in `sense` if that is known."""
    for signs in ((-1, 1, 1), (1, -1, 1), (1, 1, -1)) if len(phasors) else ():
        turns = rotation(phasors * signs, within_deg, size_ratio)
        if turns and turns * sense >= 0:
            return signs
    return (1,) * len(phasors)


def _dead_channels(currents: Phasors, voltages: Phasors) -> tuple[bool, ...]:
    """An earth fault on two phases leaves one current at nothing, and on one phase one voltage."""
    two_sag = (abs(voltages) < 0.7 * abs(voltages).max(initial=0)).sum() == 2
    unbalanced = currents.any() and not _sense(currents)
    return (
        *(silent and not two_sag for silent in _silent(currents)),
        *(silent and not unbalanced for silent in _silent(voltages)),
    )


def _silent(phasors: Phasors) -> list[bool]:
    others = [np.delete(phasors, phase) for phase in range(len(phasors))]
    return [
        bool(abs(phasor) < _DEAD_SHARE * abs(rest).min() and rotation(rest, 20, 1.5))
        for phasor, rest in zip(phasors, others, strict=True)
    ]


def _swap_note(backward: tuple[Signal, ...], currents: Phasors, voltages: Phasors) -> str:
    """The phase in its right place is the one whose current lags its voltage as a load's does."""
    right = int(abs(np.angle(currents / voltages * _TYPICAL_LAG)).argmin())
    one, other = (signal.name for phase, signal in enumerate(backward) if phase != right)
    return (
        f"Currents and voltages turn in opposite orders: {one} and {other} are swapped, if the "
        "bay feeds an ordinary load."
    )
