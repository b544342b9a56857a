"""What happens in a substation: faults, and the switching that is no fault."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cablewatch.simulation.controls import (
    Strike,
    arcing,
    close_at,
    open_at,
    replace_at,
    saturable_inductor,
)
from cablewatch.simulation.network import EARTH, Arc, Branch, Capacitor, Nodes, phases, poles
from cablewatch.simulation.solver import Control, Part, Process, Solver, Wait
from cablewatch.simulation.substation import (
    Load,
    Plant,
    feeder_loads,
    inductive_load,
    load,
    star_point,
    supply,
)

_MOTOR_STEP_S = 0.02


@dataclass(frozen=True, slots=True)
class Fault:
    """At a feeder's joint, or at the end of its lateral if it has one."""

    bay: str
    paths: tuple[str, ...]
    """An arc each: "A" is from that phase to earth, "AB" between two phases."""
    strikes: tuple[Strike, ...]
    arc_v: float
    resistance_ohm: float
    time_constant_s: float = 2e-4


def fault_arcs(plant: Plant, fault: Fault) -> dict[Arc, Control]:
    """Each path's arc, with the control that burns it."""
    on_lateral = plant.bay(fault.bay).lateral is not None
    place = f"{fault.bay} {'lateral' if on_lateral else 'joint'}"
    protection = f"{fault.bay} {'fuse' if on_lateral else 'breaker'}"
    arcs: dict[Arc, Control] = {}
    for path in fault.paths:
        indices = ["ABC".index(phase) for phase in path]
        start, end = [*(phases(place)[k] for k in indices), EARTH][:2]
        name = f"{fault.bay} fault {path}"
        arc = Arc(name, start, end, fault.arc_v, fault.resistance_ohm, fault.time_constant_s)
        fed_by = [phases(protection)[k] for k in indices]
        arcs[arc] = partial(arcing, arc=arc, strikes=fault.strikes, fed_by=fed_by)
    return arcs


def closing(name: str, times_s: Sequence[float]) -> list[Control]:
    """Each pole makes at its own time."""
    return [
        partial(close_at, switch=pole, time_s=time_s)
        for pole, time_s in zip(phases(name), times_s, strict=True)
    ]


def opening(name: str, time_s: float) -> list[Control]:
    return [partial(open_at, switch=pole, time_s=time_s) for pole in phases(name)]


def trip(plant: Plant, bay: str, time_s: float, breaker: str) -> list[Control]:
    """Open a breaker that supplies `bay`, whose load then makes no more harmonics."""
    return opening(breaker, time_s) + [
        partial(replace_at, element=replace(branch, emf_v={}), time_s=time_s)
        for branch in feeder_loads(plant, bay)
        if branch.emf_v
    ]


def voltage_dip(
    plant: Plant, start_s: float, end_s: float, positive: float, negative: complex
) -> list[Control]:
    """A fault on the higher-voltage network. The transformer passes no zero sequence."""
    return [
        partial(replace_at, element=supply(plant, positive, negative), time_s=start_s),
        partial(replace_at, element=supply(plant), time_s=end_s),
    ]


# Each of these stands behind three poles that bear its name, for `closing` and `opening`.


def switched_load(plant: Plant, name: str, nodes: Nodes, rating: Load, on: bool) -> list[Part]:
    return [*poles(name, nodes, phases(name), on), *load(plant, name, phases(name), rating)]


def capacitor_bank(
    plant: Plant, name: str, nodes: Nodes, current_a: float, reactor: float, on: bool
) -> list[Part]:
    """`reactor` is the series reactance as a share of the capacitors'."""
    reactance_ohm = plant.phase_v / current_a
    capacitance_f = 1.0 / (plant.omega * reactance_ohm)
    inductance_h = reactor * reactance_ohm / plant.omega
    loss_ohm = 0.04 * math.sqrt(inductance_h / capacitance_f)
    terminals = phases(f"{name} terminal")
    discharge_s = 5.0
    return [
        *poles(name, nodes, phases(name), on),
        Branch(f"{name} reactor", phases(name), terminals, loss_ohm, inductance_h),
        Capacitor(
            name, terminals, star_point(plant, name), capacitance_f, capacitance_f / discharge_s
        ),
    ]


def motor(plant: Plant, name: str, nodes: Nodes, rated_a: float) -> list[Part]:
    return [*poles(name, nodes, phases(name), False), _motor(plant, name, rated_a, slip=1.0)]


def run_up(
    solver: Solver, plant: Plant, name: str, rated_a: float, start_s: float, duration_s: float
) -> Process:
    """The motor's impedance follows its speed, which rises evenly."""
    steps = math.ceil(duration_s / _MOTOR_STEP_S)
    for step, slip in enumerate(np.linspace(1.0, _RATED_SLIP, steps + 1)):
        yield Wait(start_s + step * duration_s / steps)
        solver.replace(_motor(plant, name, rated_a, slip))


_RATED_SLIP = 0.03


def _motor(plant: Plant, name: str, rated_a: float, slip: float) -> Branch:
    """An induction motor's equivalent circuit, per unit. It starts on six times its rating."""
    rotor = _RATED_SLIP / slip + 0.08j
    impedance = 0.015 + 0.08j + 1.0 / (1.0 / rotor + 1.0 / 3.0j)
    rating = Load(rated_a / abs(impedance), impedance.real / abs(impedance))
    return replace(inductive_load(plant, name, phases(name), rating), end=(f"{name} star",) * 3)


def transformer(
    plant: Plant,
    name: str,
    nodes: Nodes,
    rated_a: float,
    remanence: Sequence[float],
    resistance: float,
    on: bool = False,
) -> list[Part]:
    """Unloaded and delta-wound. `remanence` and `resistance` are per unit."""
    base_ohm = 3.0 * plant.phase_v / rated_a
    base_h, flux_wb = base_ohm / plant.omega, math.sqrt(2.0) * plant.voltage_v / plant.omega
    starts, cores = phases(name), phases(f"{name} core")
    ends = (*starts[1:], starts[0])
    parts: list[Part] = [
        *poles(name, nodes, starts, on),
        Branch(f"{name} windings", starts, cores, resistance * base_ohm),
        Branch(f"{name} iron", cores, ends, 400.0 * base_ohm),
    ]
    for core, end, share in zip(cores, ends, remanence, strict=True):
        parts += saturable_inductor(
            core, core, end, 150.0 * base_h, 0.2 * base_h, 1.2 * flux_wb, share * flux_wb
        )
    return parts
