"""A busbar with any number of feeders, each measured, and one earth fault on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.simulation.controls import Strike, arcing, close_at
from cablewatch.simulation.network import (
    EARTH,
    EARTHS,
    Arc,
    Branch,
    Current,
    Probe,
    Switch,
    Voltage,
    lumped,
    phases,
    pi_section,
    poles,
)
from cablewatch.simulation.solver import Part, Solver
from cablewatch.simulation.substation import BUS, Cable, Load, Plant, load, series, source


@dataclass(frozen=True, slots=True)
class Circuit:
    """A feeder: lengths of cable or overhead line in a row, with a load at the end."""

    sections: tuple[Cable, ...]
    load: Load
    unbalance: tuple[float, ...] = (1.0, 1.0, 1.0)
    """Of the phases' capacitances to earth."""
    loss_tangent: float = 0.005
    earthed_load: bool = False

    @property
    def capacitance_f(self) -> float:
        """Of all three phases to earth."""
        return 3.0 * sum(s.length_km * s.capacitance_f_per_km for s in self.sections)


@dataclass(frozen=True, slots=True)
class Busbar:
    plant: Plant
    """Gives the supply and the earthing. `circuits` take the place of its feeders."""
    circuits: tuple[Circuit, ...]


@dataclass(frozen=True, slots=True)
class EarthFault:
    circuit: int | None
    """None for a fault on the bus."""
    section: int
    """It lies at the far end of this one."""
    phase: int
    start_s: float
    resistance_ohm: float
    arc_v: float = 0.0
    strikes: tuple[Strike, ...] = ()
    """With none, it is a plain resistance that stays."""

    @property
    def node(self) -> str:
        place = BUS if self.circuit is None else phases(_junction(self.circuit, self.section))
        return place[self.phase]


def _junction(circuit: int, section: int) -> str:
    return f"F{circuit} {'head' if section < 0 else section}"


def network(busbar: Busbar) -> list[Part]:
    plant = busbar.plant
    parts = source(plant, plant.omega * sum(c.capacitance_f for c in busbar.circuits))
    for index, circuit in enumerate(busbar.circuits):
        parts += _circuit(plant, index, circuit)
    return lumped(parts)


def probes(busbar: Busbar) -> list[Probe]:
    """The bus's voltages to earth, then each feeder's three currents."""
    heads = (pole for k in range(len(busbar.circuits)) for pole in phases(f"F{k} breaker"))
    return [*map(Voltage, BUS), *map(Current, heads)]


def _circuit(plant: Plant, index: int, circuit: Circuit) -> list[Part]:
    parts: list[Part] = [*poles(f"F{index} breaker", BUS, phases(_junction(index, -1)), True)]
    for k, cable in enumerate(circuit.sections):
        km, start, end = cable.length_km, _junction(index, k - 1), _junction(index, k)
        ohms = km * cable.z1_ohm_per_km, km * cable.z0_ohm_per_km
        capacitance_f = km * cable.capacitance_f_per_km * np.array(circuit.unbalance)
        branch = series(plant, f"{end} line", start, end, *ohms)
        parts += pi_section(branch, capacitance_f, plant.loss_corner_hz)
    far = phases(_junction(index, len(circuit.sections) - 1))
    leak_ohm = 3.0 / (circuit.loss_tangent * plant.omega * circuit.capacitance_f)
    loads: Sequence[Branch] = load(plant, f"F{index} load", far, circuit.load)
    if circuit.earthed_load:
        loads = [replace(branch, end=EARTHS) for branch in loads]
    return [*parts, Branch(f"F{index} leak", far, EARTHS, leak_ohm), *loads]


def fault_parts(fault: EarthFault) -> list[Part]:
    if fault.strikes:
        arc = Arc("fault", fault.node, EARTH, fault.arc_v, fault.resistance_ohm)
        return [arc, partial(arcing, arc=arc, strikes=fault.strikes)]
    return [
        Switch("fault", fault.node, "fault path"),
        Branch("fault resistance", ("fault path",), (EARTH,), fault.resistance_ohm),
        partial(close_at, switch="fault", time_s=fault.start_s),
    ]


def solve(busbar: Busbar, parts: Sequence[Part], step_s: float, duration_s: float) -> Floats:
    """The `probes` after every step from time 0, unfiltered."""
    solver = Solver([*network(busbar), *parts], probes(busbar), busbar.plant.actual_hz, step_s)
    return solver.run(math.ceil(duration_s / step_s - 1e-6))
