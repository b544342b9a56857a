"""A meshed 735 kV, 60 Hz grid with series and shunt compensation, and short circuits on it.

Power flows from three stations in the north, over two corridors with cross ties, to the loads of
the south, which has a station of its own.

    1 ─── 4 ─── 6
    │   ╱ │     │ ╲
    2     │     │  8
    │   ╲ │     │ ╱
    3 ─── 5 ─── 7
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from cablewatch.core.signals import Floats
from cablewatch.simulation.network import (
    EARTHS,
    Branch,
    Capacitor,
    Current,
    Probe,
    Voltage,
    lumped,
    phases,
    transposed,
)
from cablewatch.simulation.plants import log_uniform
from cablewatch.simulation.sampling import LEAD_SAMPLES, Sampler
from cablewatch.simulation.solver import Part, Solver
from cablewatch.simulation.substation import ROTATION
from cablewatch.simulation.transmission import (
    ShortCircuit,
    draw_type,
    label_of,
    sequence_branch,
    series_capacitor,
    short_circuit,
    shunt_compensation,
)

LINE_HZ, RATE_HZ, VOLTAGE_V = 60.0, 20e3, 735e3
_Z1_OHM_PER_KM, _Z0_OHM_PER_KM = 0.012 + 0.33j, 0.27 + 1.2j
_C1_F_PER_KM, _C0_F_PER_KM = 13.4e-9, 8.6e-9
_BANK_RATED_A = 2500.0
_BEFORE_CYCLES, _AFTER_CYCLES = 1.5, 2.25


@dataclass(frozen=True, slots=True)
class Line:
    start: int
    end: int
    length_km: float
    compensation: float = 0.0
    """The share of its reactance that a series capacitor at its start cancels."""


LINES = (
    Line(1, 2, 90.0),
    Line(2, 3, 110.0),
    Line(1, 4, 260.0, 0.40),
    Line(2, 4, 240.0, 0.35),
    Line(2, 5, 250.0, 0.42),
    Line(3, 5, 220.0, 0.30),
    Line(4, 5, 80.0),
    Line(4, 6, 210.0, 0.25),
    Line(5, 7, 190.0, 0.15),
    Line(6, 7, 70.0),
    Line(6, 8, 100.0),
    Line(7, 8, 120.0),
)
BUSES = range(1, 9)
_STATIONS = {1: (3000.0, 0.42), 2: (4500.0, 0.42), 3: (2500.0, 0.42), 8: (5000.0, 0.0)}
"""For each bus with one, its MVA and how far its EMF leads at full transfer, in radians."""
_LOADS_MW = {1: 200, 2: 300, 3: 200, 4: 400, 5: 400, 6: 2200, 7: 2000, 8: 2500}
POINTS = (
    *((k, line.start) for k, line in enumerate(LINES)),
    *((k, LINES[k].end) for k in (2, 8, 10)),
)
"""The recording points: the currents into a line, and the voltages of the bus at that end."""


@dataclass(frozen=True, slots=True, eq=False)
class GridCase:
    label: str
    """A fault's type, or "none" for a step of load."""
    start_s: float
    parts: list[Part]


def draw(seed: int | list[int]) -> GridCase:
    """One case in eleven has no fault. One fault in ten is on a bus, the rest on lines."""
    random = np.random.default_rng(seed)
    start_s = (_BEFORE_CYCLES + 0.1 * random.random()) / LINE_HZ
    healthy = random.random() < 1 / 11
    on_line = None if healthy or random.random() < 0.1 else int(random.integers(len(LINES)))
    bus = int(random.choice(BUSES))
    parts = _buses(random)
    for k, line in enumerate(LINES):
        parts += _line(k, line, random.uniform(0.02, 0.98) if k == on_line else None)
    if healthy:
        step_ohm = VOLTAGE_V**2 / random.uniform(50e6, 600e6)
        kind, event = "ABCG", ShortCircuit(((start_s, "ABCG"),), (step_ohm,) * 3, 0.01)
    else:
        kind, phase_ohm = draw_type(random), log_uniform(random, 0.01, 50.0)
        earth_ohm = log_uniform(random, 0.01, 100.0)
        event = ShortCircuit(((start_s, kind),), (phase_ohm,) * 3, earth_ohm)
    parts += short_circuit(event, phases(f"bus {bus}" if on_line is None else "fault"))
    return GridCase("none" if healthy else label_of(kind), start_s, lumped(parts))


def simulate(case: GridCase) -> Floats:
    """Shaped (points, Ia Ib Ic Va Vb Vc, samples), in primary units and without noise."""
    sampler = Sampler(RATE_HZ)
    samples = round((case.start_s + _AFTER_CYCLES / LINE_HZ) * RATE_HZ)
    solver = Solver(case.parts, probes(case), LINE_HZ, sampler.step_s, sampler.start_s)
    values = sampler.sample(solver.run((samples + LEAD_SAMPLES - 1) * sampler.steps))
    currents, voltages = np.split(values.reshape(-1, 3, samples), [len(POINTS)])
    currents[len(LINES) :] *= -1  # these are at the far ends of their lines
    return np.concatenate([currents, voltages[[bus - 1 for _, bus in POINTS]]], axis=1)


def probes(case: GridCase) -> list[Probe]:
    """Each point's currents, from the start of its line to the end; then each bus's voltages."""
    names = {part.name for part in case.parts if isinstance(part, Branch)}
    sections = [
        f"line {k} far" if bus == LINES[k].end and f"line {k} far" in names else f"line {k}"
        for k, bus in POINTS
    ]
    return [
        *(Current(section, phase) for section in sections for phase in range(3)),
        *(Voltage(node) for bus in BUSES for node in phases(f"bus {bus}")),
    ]


def _buses(random: Generator) -> list[Part]:
    loading, turn = random.uniform(0.4, 1.1), random.uniform(0.0, math.tau)
    parts: list[Part] = []
    for bus, (mva, lead_rad) in _STATIONS.items():
        z1_ohm = (0.012 + 0.35j) * VOLTAGE_V**2 / (mva * 1e6 * random.uniform(0.6, 1.1))
        angle = turn + lead_rad * loading * random.uniform(0.85, 1.15)
        emf_v = math.sqrt(2 / 3) * VOLTAGE_V * random.uniform(1.0, 1.06) * np.exp(1j * angle)
        nodes = phases(f"bus {bus}")
        station = sequence_branch(f"station {bus}", EARTHS, nodes, z1_ohm, 0.4 * z1_ohm, LINE_HZ)
        parts.append(replace(station, emf_v={1: emf_v * ROTATION}))
    for bus, megawatts in _LOADS_MW.items():
        nodes = phases(f"bus {bus}")
        load_ohm = VOLTAGE_V**2 / (megawatts * 1e6 * loading * random.uniform(0.8, 1.2))
        km = sum(line.length_km for line in LINES if bus in (line.start, line.end)) / 2
        charging_s = math.tau * LINE_HZ * _C1_F_PER_KM * km
        reactors_s = -charging_s * random.uniform(0.9, 1.1) * (1.2 - 0.45 * loading)
        parts += [
            Branch(f"load {bus}", nodes, EARTHS, load_ohm),
            shunt_compensation(f"reactors {bus}", nodes, reactors_s, LINE_HZ),
        ]
    return parts


def _line(k: int, line: Line, fault_at: float | None) -> list[Part]:
    """One pi section, or one on each side of the fault. The ends' capacitance is on the buses."""
    name, start, end = f"line {k}", f"bus {line.start}", f"bus {line.end}"
    parts: list[Part] = []
    head = f"{name} head" if line.compensation else start
    if line.compensation:
        reactance_ohm = line.compensation * line.length_km * _Z1_OHM_PER_KM.imag
        parts += series_capacitor(
            f"{name} bank", phases(start), phases(head), reactance_ohm, _BANK_RATED_A, LINE_HZ
        )
    sections = [(name, head, end, 1.0)]
    if fault_at is not None:
        sections = [(name, head, "fault", fault_at), (f"{name} far", "fault", end, 1 - fault_at)]
    for title, first, last, share in sections:
        km = share * line.length_km
        z1_ohm, z0_ohm = km * _Z1_OHM_PER_KM, km * _Z0_OHM_PER_KM
        half_f = km / 2 * transposed(_C1_F_PER_KM, _C0_F_PER_KM)
        parts += [
            sequence_branch(title, phases(first), phases(last), z1_ohm, z0_ohm, LINE_HZ),
            Capacitor(f"{title} 1", phases(start if first == head else first), EARTHS, half_f),
            Capacitor(f"{title} 2", phases(last), EARTHS, half_f),
        ]
    return parts
