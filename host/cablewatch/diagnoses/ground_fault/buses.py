"""A bus: the bays that share their voltages, and their signals' zero sequence."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.ground_fault import shows_neutral
from cablewatch.power.bays import Bay, Signal
from cablewatch.power.names import words
from cablewatch.power.phasors import Phasors

# The neutral's current passes through these, so they look faulted in every earth fault.
_SUPPLY = words(
    r"incomer|incoming|infeed|einspeisung|(?:earthing|grounding)[ _]transformer",
    r"主变|进线|接地变|ввод",
)
_TRIPLED = re.compile(r"3\*?[uv]_?[0oо]", re.IGNORECASE)
_LAGGING = np.exp(2j * np.pi / 3 * np.arange(3))
_MOST_UNBALANCE = 0.04  # twice the negative sequence that supply standards allow


@dataclass(frozen=True)
class Bus:
    name: str
    voltages: tuple[Signal, ...]
    """Phases A, B and C, or none."""
    residual_voltage: Signal | None
    """Only where `voltages` do not show the neutral. Its size and sign are less sure."""
    feeders: tuple[Bay, ...]

    @cached_property
    def signals(self) -> tuple[Signal, ...]:
        """The rows of a window: voltages, then each feeder's phase and residual currents."""
        currents = (s for bay in self.feeders for s in (*bay.currents, bay.residual_current))
        return tuple(s for s in (*self.voltages, self.residual_voltage, *currents) if s)

    @cached_property
    def feeder_rows(self) -> list[slice]:
        sizes = [len(bay.currents) + bool(bay.residual_current) for bay in self.feeders]
        edges = np.cumsum([len(self.voltages) + bool(self.residual_voltage), *sizes])
        return list(map(slice, edges[:-1], edges[1:], strict=True))

    def neutral_weights(self, gains: Floats) -> Floats:
        """What multiplies the rows to give U0. `gains` are those of `phase_gains`."""
        weights = np.zeros(len(self.signals))
        if self.residual_voltage:
            tripled = _TRIPLED.search(self.residual_voltage.name)
            weights[len(self.voltages)] = 1 / 3 if tripled else 1.0
        else:
            weights[:3] = gains / 3
        return weights


def find_buses(bays: tuple[Bay, ...]) -> list[Bus]:
    groups: dict[tuple[tuple[Signal, ...], Signal | None], list[Bay]] = {}
    for bay in filter(shows_neutral, bays):
        residual = None if bay.voltages and bay.to_earth else bay.residual_voltage
        groups.setdefault((bay.voltages, residual), []).append(bay)
    buses = []
    for (voltages, residual), members in groups.items():
        measured = [bay for bay in members if bay.residual_current or adds_up(bay)]
        outgoing = [bay for bay in measured if not _SUPPLY.search(bay.name)] or measured
        shared = "bus" if len(groups) == 1 else f"bus of {members[0].name}"
        name = members[0].name if len(members) == 1 else shared
        buses.append(Bus(name, voltages, residual, tuple(outgoing)))
    return buses


def adds_up(bay: Bay) -> bool:
    """Whether the phases' sum is the residual current. With two CTs it is nothing."""
    return bool(bay.currents) and all(len(signal.terms) == 1 for signal in bay.currents)


def sequences(phasors: Phasors) -> Phasors:
    """The sets that turn as A, B, C and as A, C, B. Phases are along the first axis."""
    return np.asarray(np.stack([_LAGGING, _LAGGING.conj()]) @ phasors / 3)


def phase_gains(voltages: Phasors) -> Floats:
    """Factors that even out unequal dividers, or undo a reversed one.

    Unequal gains make a false neutral voltage and as much negative sequence. A displaced neutral
    makes none. So the gains are those that leave no negative sequence.
    """
    sizes = np.abs(sequences(voltages))
    if sizes.min() <= _MOST_UNBALANCE * sizes.max():
        return np.ones(3)
    for turn in (_LAGGING.conj(), _LAGGING)[:: 1 if sizes[0] >= sizes[1] else -1]:
        turned = voltages * turn
        gains = np.cross(turned.real, turned.imag)
        if gains.min() * gains.max() > 0 and np.abs(gains).min() > 0.15 * np.abs(gains).max():
            return np.asarray(gains / np.median(gains))
    return np.ones(3)
