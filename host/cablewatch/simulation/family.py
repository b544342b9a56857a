"""Short circuits, and what is mistaken for them, on random networks from 400 V to 735 kV.

The substation of `substation.py` gains a far end, and both ends of its feeder are recorded:

supply ─ bus ─ breaker ─ (series capacitor) ─ line ─ far breaker ─ far bus ─ load, other infeed
          └─ the neighbour and the other feeders
"""

import cmath
import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from numpy.random import Generator

from cablewatch.core.signals import Floats
from cablewatch.simulation import events
from cablewatch.simulation.controls import open_at
from cablewatch.simulation.network import Branch, Current, Probe, Voltage, phases
from cablewatch.simulation.plants import log_uniform, pick
from cablewatch.simulation.sampling import LEAD_SAMPLES, Sampler
from cablewatch.simulation.sensors import saturate
from cablewatch.simulation.solver import Change, Part, Process, Solver, Wait
from cablewatch.simulation.substation import BUS, HEAD, MONITORED, NEIGHBOUR, Load, Plant, supply
from cablewatch.simulation.transmission import ShortCircuit, draw_type, short_circuit
from cablewatch.simulation.two_ends import FAR_BREAKER, FAR_BUS, Network, draw_network, parts_of

type Place = Literal["line", "neighbour", "bus"]
HARMLESS = ("load", "phase load", "motor", "inrush", "capacitor", "open", "open pole", "close")
_NEAR_BREAKER = f"{MONITORED} breaker"
_LINE_SIDE = phases(f"{MONITORED} head"), phases(f"{MONITORED} end")


@dataclass(frozen=True, slots=True, eq=False)
class Case:
    network: Network
    start_s: float
    parts: list[Part]
    fault: ShortCircuit | None = None
    place: Place = "line"
    line_side_vts: bool = False
    ct_knee: float | None = None
    """The knee's flux over that of the largest symmetrical current; None for ideal cores."""
    remanence: tuple[float, ...] = (0.0, 0.0, 0.0)


@dataclass(frozen=True, slots=True, eq=False)
class Simulation:
    ends: Floats
    """Shaped (near and far, Ia Ib Ic Va Vb Vc, samples). Currents flow into the line."""
    changes: list[Change]


def draw_fault(seed: int | list[int], *, evolving: bool = False) -> Case:
    random = np.random.default_rng(seed)
    case = _quiet(random)
    plant = case.network.plant
    cycle_s, kind = 1.0 / plant.actual_hz, draw_type(random)
    stages = [(case.start_s, kind)]
    if evolving:
        first, second = pick(random, (("AG", "ABG"), ("BG", "BCG"), ("CG", "ABCG"), ("CA", "ABC")))
        stages = [(case.start_s, first), (case.start_s + random.uniform(2, 6) * cycle_s, second)]
    places: tuple[Place, ...] = ("line",) * 5 + ("neighbour", "neighbour", "bus")
    place = pick(random, places)
    trip_s = stages[-1][0] + log_uniform(random, 1.7, 14.0) * cycle_s
    base_ohm = abs(plant.source_ohm)
    most_ohm = pick(random, (0.1, 0.5, 3.0)) * base_ohm
    fault = ShortCircuit(
        tuple(stages),
        tuple(log_uniform(random, 0.01 * most_ohm, most_ohm) * random.uniform(0.8, 1.25, 3)),
        log_uniform(random, 0.002, 8.0) * base_ohm,
        arc_v=plant.peak_v * log_uniform(random, 0.001, 0.05),
        end_s=trip_s + (0.0 if place == "bus" else random.uniform(1.5, 5.0) * cycle_s),
    )
    node = {"line": f"{MONITORED} joint", "neighbour": f"{NEIGHBOUR} joint", "bus": "bus"}[place]
    parts = short_circuit(fault, phases(node))
    if place == "neighbour":
        parts += events.opening(f"{NEIGHBOUR} breaker", trip_s)
    elif place == "line":
        parts += _tripping(random, case.network, stages[-1][1], trip_s)
    if case.network.machine:
        parts.append(_machine_control(random, case, kind, place, trip_s))
    return replace(case, parts=parts, fault=fault, place=place)


def draw_harmless(seed: int | list[int], kind: str) -> Case:
    """`kind` is one of `HARMLESS`."""
    random = np.random.default_rng(seed)
    case = _quiet(random)
    plant, start_s = case.network.plant, case.start_s
    times_s = (start_s + random.uniform(0.0, 3e-3, 3)).tolist()
    if kind == "open":
        parts: list[Part] = [*events.opening(_NEAR_BREAKER, start_s)]
    elif kind == "open pole":
        pole = int(random.integers(3))
        parts = [
            partial(open_at, switch=phases(breaker)[pole], time_s=start_s)
            for breaker in (_NEAR_BREAKER, FAR_BREAKER)
        ]
    elif kind == "close":
        plant = replace(plant, feeder=replace(plant.feeder, energised=False))
        case = replace(case, network=replace(case.network, plant=plant))
        parts = [*events.closing(_NEAR_BREAKER, times_s)]
    else:
        closing = events.closing("unit", times_s)[: 1 if kind == "phase load" else 3]
        parts = [*_equipment(random, case, kind), *closing]
    return replace(case, parts=parts)


def simulate(case: Case, rate_hz: float, duration_s: float) -> Simulation:
    plant, sampler = case.network.plant, Sampler(rate_hz, least_solver_hz=20e3)
    near_v, far_v = _LINE_SIDE if case.line_side_vts else (BUS, FAR_BUS)
    probes: list[Probe] = [*HEAD[:3], *map(Voltage, near_v)]
    probes += [*map(Current, phases(FAR_BREAKER)), *map(Voltage, far_v)]
    changes: list[Change] = []
    parts = [*parts_of(case.network), *case.parts]
    solver = Solver(parts, probes, plant.actual_hz, sampler.step_s, sampler.start_s, changes.append)
    values = solver.run((round(duration_s * rate_hz) + LEAD_SAMPLES - 1) * sampler.steps)
    for currents in (values[:3], values[6:9]) if case.ct_knee else ():
        swing_a = np.ptp(currents, axis=1).max() / 2
        rated_a = max(case.network.load.current_a, np.abs(currents[:, :100]).max())
        knee = max((case.ct_knee or 0.0) * swing_a, 10.0 * rated_a) / plant.omega
        currents[:] = saturate(currents, sampler.step_s, knee, case.remanence)
    return Simulation(sampler.sample(values).reshape(2, 6, -1), changes)


def _quiet(random: Generator) -> Case:
    return Case(
        draw_network(random),
        random.uniform(0.07, 0.09),
        [],
        line_side_vts=random.random() < 0.3,
        ct_knee=log_uniform(random, 1.0, 6.0) if random.random() < 0.2 else None,
        remanence=tuple(random.uniform(-0.6, 0.6, 3)),
    )


def _tripping(random: Generator, network: Network, kind: str, trip_s: float) -> list[Part]:
    """The two ends trip in turn; on a transmission line, often the faulted pole alone."""
    plant = network.plant
    one_pole = len(kind) == 2 and "G" in kind and plant.voltage_v > 150e3 and random.random() < 0.6
    far_s = trip_s + random.uniform(0.0, 1.4) / plant.actual_hz
    return [
        partial(open_at, switch=pole, time_s=time_s)
        for breaker, time_s in ((_NEAR_BREAKER, trip_s), (FAR_BREAKER, far_s))
        for phase, pole in zip("ABC", phases(breaker), strict=True)
        if phase in kind or not one_pole
    ]


def _machine_control(random: Generator, case: Case, kind: str, place: Place, end_s: float) -> Part:
    plant = case.network.plant
    feeder = plant.bay(NEIGHBOUR if place == "neighbour" else MONITORED)
    line_ohm = feeder.joint_at * feeder.cable.length_km * feeder.cable.z1_ohm_per_km
    nearness = 1.0 if place == "bus" else abs(plant.source_ohm / (plant.source_ohm + line_ohm))
    duty = (0.25, 0.5, 1.0)[len(kind.rstrip("G")) - 1]
    return partial(
        _lose_flux,
        plant=plant,
        span_s=(case.start_s, end_s),
        final=cmath.rect(
            1.0 - nearness * duty * random.uniform(0.2, 0.6), duty * random.normal(0.1, 0.1)
        ),
        cycles=log_uniform(random, 0.7, 4.0),
    )


def _lose_flux(
    solver: Solver, plant: Plant, span_s: tuple[float, float], final: complex, cycles: float
) -> Process:
    """A generator's EMF sinks from its subtransient value, and its rotor moves ahead."""
    for elapsed in (0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 6.0):
        time_s = span_s[0] + elapsed / plant.actual_hz
        if time_s > span_s[1]:
            return
        yield Wait(time_s)
        share = final + (1.0 - final) * math.exp(-elapsed / cycles)
        source: Branch = supply(plant)
        emf_v = {**source.emf_v, 1: share * np.asarray(source.emf_v[1])}
        solver.replace(replace(source, emf_v=emf_v))


def _equipment(random: Generator, case: Case, kind: str) -> list[Part]:
    """Sized to the fault level where it stands, as planning rules size it."""
    network = case.network
    plant, on_bus = network.plant, random.random() < 0.25
    nodes, level_a = (BUS, plant.short_circuit_a) if on_bus else (FAR_BUS, network.far_level_a)
    if kind == "motor":
        most = 0.18 if plant.voltage_v < 50e3 else 0.04
        rated_a = level_a * log_uniform(random, 0.01, most) / 6.0
        run_up = partial(
            events.run_up,
            plant=plant,
            name="unit",
            rated_a=rated_a,
            start_s=case.start_s,
            duration_s=log_uniform(random, 0.3, 5.0),
        )
        return [*events.motor(plant, "unit", nodes, rated_a), run_up]
    size_a = level_a * log_uniform(random, 0.004, 0.04)
    if kind == "inrush":
        remanence = random.uniform(0.0, 0.7) * np.cos(
            random.uniform(0, 7) + math.tau / 3 * np.arange(3)
        )
        resistance = log_uniform(random, 0.003, 0.05)
        return events.transformer(plant, "unit", nodes, size_a, remanence.tolist(), resistance)
    if kind == "capacitor":
        return events.capacitor_bank(
            plant, "unit", nodes, size_a, log_uniform(random, 1e-3, 0.07), False
        )
    if kind == "phase load":  # a house or a lateral, not a furnace
        size_a = min(size_a, network.load.current_a * (0.6 if plant.voltage_v < 50e3 else 0.1))
    return events.switched_load(plant, "unit", nodes, Load(size_a), on=False)
