"""Equipment of high-voltage networks, and short circuits of every type."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from cablewatch.simulation.controls import current_zero
from cablewatch.simulation.network import (
    EARTH,
    EARTHS,
    Arc,
    Branch,
    Capacitor,
    Current,
    Nodes,
    Switch,
    Varistor,
    phases,
    transposed,
)
from cablewatch.simulation.solver import Part, Process, Solver, Wait
from cablewatch.simulation.stepping import EXCEEDS

FAULT_TYPES = ("AG", "BG", "CG", "AB", "BC", "CA", "ABG", "BCG", "CAG", "ABC", "ABCG")
_PROTECTIVE_LEVEL = 2.3  # of a series capacitor's peak voltage at its rated current
_REACTOR_Q = 300.0


def sequence_branch(
    name: str, start: Nodes, end: Nodes, z1_ohm: complex, z0_ohm: complex, line_hz: float
) -> Branch:
    inductance_h = transposed(z1_ohm.imag, z0_ohm.imag) / (math.tau * line_hz)
    return Branch(name, start, end, transposed(z1_ohm.real, z0_ohm.real), inductance_h)


def series_capacitor(
    name: str,
    start: Nodes,
    end: Nodes,
    reactance_ohm: float,
    rated_a: float,
    line_hz: float,
    bypass_a: float | None = None,
) -> list[Part]:
    """A bank with a varistor across each phase.

    With `bypass_a`, a gap shorts a phase through a damping circuit once its varistor carries that.
    """
    level_v = _PROTECTIVE_LEVEL * math.sqrt(2.0) * rated_a * reactance_ohm
    parts: list[Part] = [Capacitor(name, start, end, 1.0 / (math.tau * line_hz * reactance_ohm))]
    varistors = phases(f"{name} varistor")
    parts += [Varistor(*ends, level_v) for ends in zip(varistors, start, end, strict=True)]
    if bypass_a is not None:
        gaps = phases(f"{name} gap")
        parts.append(Branch(f"{name} damping", gaps, end, 0.1 * reactance_ohm, 5e-4))
        for gap, first, varistor in zip(gaps, start, varistors, strict=True):
            overload = Wait(probe=Current(varistor), test=EXCEEDS, limit=bypass_a)
            parts += [Switch(gap, first, gap), partial(_bypass, gap=gap, overload=overload)]
    return parts


def _bypass(solver: Solver, gap: str, overload: Wait) -> Process:
    yield overload
    solver.set(gap, True)


def shunt_compensation(
    name: str, nodes: Nodes, susceptance_s: float, line_hz: float
) -> Branch | Capacitor:
    """An earthed bank of capacitors, or of reactors if the susceptance is negative."""
    omega = math.tau * line_hz
    if susceptance_s > 0:
        return Capacitor(name, nodes, EARTHS, susceptance_s / omega)
    reactance_ohm = -1.0 / susceptance_s
    return Branch(name, nodes, EARTHS, reactance_ohm / _REACTOR_Q, reactance_ohm / omega)


@dataclass(frozen=True, slots=True)
class ShortCircuit:
    """Each faulted phase reaches a star point through an arc, and the star point reaches earth."""

    stages: tuple[tuple[float, str], ...]
    """From each time on, one of `FAULT_TYPES`. A stage keeps the paths of those before it."""
    phase_ohm: tuple[float, ...]
    earth_ohm: float
    arc_v: float = 1.0
    end_s: float = math.inf
    """After this, each path goes out at its next current zero."""


def short_circuit(fault: ShortCircuit, nodes: Nodes) -> list[Part]:
    star = "fault star"
    paths = {
        phase: Arc(f"fault {phase}", node, star, fault.arc_v, ohms)
        for phase, node, ohms in zip("ABC", nodes, fault.phase_ohm, strict=True)
    }
    paths["G"] = Arc("fault G", star, EARTH, 1e-3 * fault.arc_v, fault.earth_ohm)
    parts: list[Part] = [Branch("fault leak", (star,), (EARTH,), 1e7), *paths.values()]
    for letter, arc in paths.items():
        if times_s := [time_s for time_s, kind in fault.stages if letter in kind]:
            parts.append(partial(_burn, arc=arc.name, span_s=(min(times_s), fault.end_s)))
    return parts


def _burn(solver: Solver, arc: str, span_s: Sequence[float]) -> Process:
    yield Wait(span_s[0])
    solver.set(arc, True, arc_conductance_s=1e3)
    yield Wait(span_s[1])
    yield current_zero(arc, chopping_a=0.1)
    solver.set(arc, False)


def label_of(kind: str) -> str:
    """A balanced fault is the same with and without earth."""
    return "ABC" if kind == "ABCG" else kind


def draw_type(random: np.random.Generator) -> str:
    """Each of the ten labels is as likely as any other."""
    kind = FAULT_TYPES[int(random.integers(10))]
    return "ABCG" if kind == "ABC" and random.random() < 0.5 else kind
