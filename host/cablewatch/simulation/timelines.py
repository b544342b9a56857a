"""The substation behind the scenarios, and what happens in it, without end."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from cablewatch.core.signals import Floats
from cablewatch.simulation import events
from cablewatch.simulation.controls import Strike, arcing
from cablewatch.simulation.network import EARTH, Arc, Element, phases
from cablewatch.simulation.sampling import LEAD_SAMPLES, Sampler, with_residual
from cablewatch.simulation.solver import Change, Control, Part, Process, Solver, Wait
from cablewatch.simulation.substation import (
    HEAD,
    MONITORED,
    NEIGHBOUR,
    Cable,
    Feeder,
    Load,
    Neutral,
    Plant,
    feeder_loads,
    substation,
)

type Timeline = Callable[[float, Generator], tuple[Plant, list[Part]]]
"""From the mains frequency to a plant, with the equipment and controls that it needs."""

_CHUNK_S = 0.1
_FIRST_EVENT_S = 2.0
_DRIFT_STEP_S = 0.5
_MOTOR_A = 35.0
_JOINT, _END = phases(f"{MONITORED} joint"), phases(f"{MONITORED} end")


def play(
    timeline: Timeline,
    line_hz: float,
    rate_hz: float,
    seed: int,
    on_make: Callable[[float, Element], None] | None = None,
) -> Iterator[Floats]:
    """`on_make` is told when a switch closes or an arc strikes."""

    def on_change(change: Change) -> None:
        if on_make and change.conducts:
            on_make(change.time_s, solver.element(change.name))

    random, sampler = np.random.default_rng(seed), Sampler(rate_hz)
    plant, parts = timeline(line_hz, random)
    parts = [*substation(plant), *parts, partial(_drift, plant=plant, random=random)]
    solver = Solver(parts, HEAD, plant.actual_hz, sampler.step_s, sampler.start_s, on_change)
    yield from map(with_residual, chunks(solver, sampler, rate_hz))


def chunks(solver: Solver, sampler: Sampler, rate_hz: float) -> Iterator[Floats]:
    """A new solver's probes as samples, without end."""
    sampler.sample(solver.run((LEAD_SAMPLES - 1) * sampler.steps))
    steps = math.ceil(_CHUNK_S * rate_hz) * sampler.steps
    while True:
        yield sampler.sample(solver.run(steps))


def demo_plant(line_hz: float, neutral: Neutral) -> Plant:
    load = Load(160.0, 0.88, (1.02, 0.97, 1.01), {5: 0.03, 7: 0.015j})
    return Plant(
        11e3,
        line_hz,
        10e3,
        neutral,
        feeder=Feeder(Cable(6.0), load, joint_at=0.4),
        neighbour=Feeder(Cable(4.0), Load(120.0)),
        others=Feeder(Cable(4.0, 0.04 + 0.03j, 0.22 + 0.09j, 1.2e-6), Load(300.0)),
        negative_sequence=0.003,
        harmonics={5: 0.01j, 7: 0.005},
        capacitance_unbalance=(1.004, 0.998, 0.998),
    )


def _drift(solver: Solver, plant: Plant, random: Generator) -> Process:
    """The frequency wanders by some 30 mHz, and the load by 15% over minutes."""
    error_hz = 0.0
    while True:
        yield Wait(solver.time_s + _DRIFT_STEP_S)
        error_hz = 0.99 * error_hz + 0.004 * random.normal()
        solver.line_hz = plant.actual_hz + error_hz
        swing = 0.1 * math.sin(solver.time_s / 70.0) + 0.05 * math.sin(solver.time_s / 23.0)
        load = replace(plant.feeder.load, current_a=plant.feeder.load.current_a * (1.0 + swing))
        drifted = replace(plant, feeder=replace(plant.feeder, load=load))
        for branch in feeder_loads(drifted, MONITORED):
            solver.replace(branch)


def _in_turn(solver: Solver, happenings: Sequence[Control], random: Generator) -> Process:
    yield Wait(_FIRST_EVENT_S)
    for happening in itertools.cycle(happenings):
        yield from happening(solver)
        yield Wait(solver.time_s + random.uniform(2.5, 3.5))


def _toggle(solver: Solver, name: str, random: Generator) -> Process:
    if solver.conducts(phases(name)[0]):
        controls = events.opening(name, solver.time_s)
    else:
        controls = events.closing(name, (solver.time_s + random.uniform(0.0, 2e-3, 3)).tolist())
    for control in controls:
        solver.start(control(solver))
    yield Wait(solver.time_s)


def _start_motor(solver: Solver, plant: Plant, random: Generator) -> Process:
    yield from _toggle(solver, "motor", random)
    yield from events.run_up(solver, plant, "motor", _MOTOR_A, solver.time_s, duration_s=0.8)


def _burn(
    solver: Solver, plant: Plant, arc: Arc, burns_cycles: Sequence[float], random: Generator
) -> Process:
    """The gap breaks down near the voltage's peak, and more easily while it is still hot."""
    thresholds = itertools.chain([random.uniform(0.88, 0.93)], itertools.repeat(0.5))
    strikes = [
        Strike(threshold * plant.peak_v, cycles / plant.line_hz)
        for cycles, threshold in zip(burns_cycles, thresholds, strict=False)
    ]
    return arcing(solver, arc, strikes)


def _switched(plant: Plant) -> list[Part]:
    return [
        *events.switched_load(plant, "works", _END, Load(60.0), on=False),
        *events.capacitor_bank(plant, "bank", _END, 30.0, reactor=0.002, on=False),
    ]


def _healthy(line_hz: float, random: Generator) -> tuple[Plant, list[Part]]:
    plant = demo_plant(line_hz, Neutral("solid"))
    works, bank, motor, unit = (
        partial(_toggle, name=name, random=random) for name in ("works", "bank", "motor", "unit")
    )
    start = partial(_start_motor, plant=plant, random=random)
    happenings = (works, start, bank, unit, unit, works, motor, bank)
    return plant, [
        *_switched(plant),
        *events.motor(plant, "motor", _END, _MOTOR_A),
        *events.transformer(plant, "unit", _JOINT, 50.0, (0.0, 0.0, 0.0), resistance=0.02),
        partial(_in_turn, happenings=happenings, random=random),
    ]


def _failing_joint(line_hz: float, random: Generator) -> tuple[Plant, list[Part]]:
    plant = demo_plant(line_hz, Neutral("solid"))
    arc = Arc("joint", _JOINT[1], EARTH, voltage_v=700.0, resistance_ohm=0.2)
    brief, sustained, restriking = (
        partial(_burn, plant=plant, arc=arc, burns_cycles=burns, random=random)
        for burns in ([0.1], [2.1], [0.1] * 4)
    )
    works, bank = (partial(_toggle, name=name, random=random) for name in ("works", "bank"))
    happenings = (brief, brief, bank, sustained, brief, works, brief, restriking)
    return plant, [*_switched(plant), arc, partial(_in_turn, happenings=happenings, random=random)]


def _earth_fault(line_hz: float, random: Generator) -> tuple[Plant, list[Part]]:
    plant = demo_plant(line_hz, Neutral("coil", tuning=1.08, damping=0.12))
    own = Arc("joint", _JOINT[2], EARTH, voltage_v=400.0, resistance_ohm=5.0)
    other = replace(own, name="other joint", start=phases(f"{NEIGHBOUR} joint")[0])
    happenings = [
        partial(_burn, plant=plant, arc=arc, burns_cycles=[cycles], random=random)
        for arc, cycles in ((own, 0.02), (own, 2.1), (other, 0.02), (own, 0.02), (own, 250.0))
    ]
    return plant, [own, other, partial(_in_turn, happenings=happenings, random=random)]


def _trip_and_reclose(
    solver: Solver, bay: str, stages: Sequence[Arc], random: Generator
) -> Process:
    """Each arc strikes in turn, the breaker trips, and it recloses once they are out."""
    for arc in stages:
        solver.set(arc.name, True)
        yield Wait(solver.time_s + random.uniform(0.06, 0.08))
    yield from _toggle(solver, f"{bay} breaker", random)
    yield Wait(solver.time_s + 0.03)
    for arc in stages:
        solver.set(arc.name, False)
    yield Wait(solver.time_s + 0.4)
    yield from _toggle(solver, f"{bay} breaker", random)


def _short_circuits(line_hz: float, random: Generator) -> tuple[Plant, list[Part]]:
    a, b, c = (Arc(f"{node} arc", node, EARTH, 300.0, resistance_ohm=0.3) for node in _JOINT)
    far = phases(f"{NEIGHBOUR} joint")
    other = Arc("other joint", far[1], far[2], voltage_v=300.0)
    happenings = [
        partial(_trip_and_reclose, bay=bay, stages=stages, random=random)
        for bay, stages in ((MONITORED, [a]), (NEIGHBOUR, [other]), (MONITORED, [c, a, b]))
    ]
    in_turn = partial(_in_turn, happenings=happenings, random=random)
    return demo_plant(line_hz, Neutral("solid")), [a, b, c, other, in_turn]


TIMELINES: dict[str, Timeline] = {
    "short-circuit": _short_circuits,
    "healthy": _healthy,
    "failing-joint": _failing_joint,
    "earth-fault": _earth_fault,
    "storm": lambda line_hz, _: (demo_plant(line_hz, Neutral("solid")), []),
}
