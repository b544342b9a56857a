"""The kinds of event that a case can hold, each as a function that draws one."""

import cmath
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from numpy.random import Generator

from cablewatch.simulation import events
from cablewatch.simulation.controls import Strike
from cablewatch.simulation.events import Fault
from cablewatch.simulation.network import Nodes, phases
from cablewatch.simulation.plants import HIGH_CURRENT, LOW_CURRENT, draw_plant, log_uniform, pick
from cablewatch.simulation.solver import Part
from cablewatch.simulation.substation import (
    BUS,
    MONITORED,
    NEIGHBOUR,
    ROTATION,
    Lateral,
    Load,
    Plant,
    fault_current_a,
)

_EARLIEST_S = 0.09
LONGEST_S = 2.0
"""A case is one event; an intermittent fault keeps striking for at least this long."""


@dataclass(frozen=True, slots=True, eq=False)
class Case:
    plant: Plant
    start_s: float
    """When the event is meant to begin."""
    fault: Fault | None = None
    parts: Sequence[Part] = ()
    """Equipment and controls beyond the plant's own."""


# Faults


def _earth_path(random: Generator) -> tuple[str, ...]:
    return (pick(random, "ABC"),)


def _phase_path(random: Generator) -> tuple[str, ...]:
    return (pick(random, ("AB", "BC", "CA")),)


def _short_circuit(random: Generator) -> tuple[Plant, tuple[str, ...]]:
    """Half are from one phase to earth; the rest are between two, two and earth, or three."""
    if random.random() < 0.5:
        return draw_plant(random, HIGH_CURRENT), _earth_path(random)
    (pair,) = _phase_path(random)
    paths = pick(random, [(pair,), (pair,), (pair, pair[0]), ("AB", "BC", "CA")])
    return draw_plant(random), paths


def _fault(
    random: Generator,
    plant: Plant,
    bay: str,
    paths: tuple[str, ...],
    resistance_ohm: float,
    burn_cycles: float = math.inf,
) -> Case:
    """Insulation breaks down near the voltage's peak; a lasting fault may also begin anywhere."""
    anywhere = math.isinf(burn_cycles) and random.random() < 0.3
    degrees = random.uniform(20, 160) if anywhere else min(max(random.normal(84, 14), 50), 125)
    first, *second = (ROTATION["ABC".index(phase)] for phase in paths[0])
    radians = math.radians(degrees) - plant.phase_rad - cmath.phase(first - sum(second))
    half_cycle_s = 0.5 / plant.actual_hz
    wait_s = (radians / math.pi * half_cycle_s - _EARLIEST_S) % half_cycle_s
    start_s = _EARLIEST_S + wait_s + half_cycle_s * int(random.integers(2))
    strike = Strike(0.2 * plant.peak_v, burn_cycles / plant.actual_hz, start_s)
    arc_v = min(log_uniform(random, 150.0, 1500.0), 0.14 * plant.peak_v)
    fault = Fault(bay, paths, (strike,), arc_v, resistance_ohm, log_uniform(random, 1e-4, 5e-4))
    return Case(plant, start_s, fault)


def _restriking(case: Case, strikes: Sequence[Strike]) -> Case:
    assert case.fault
    return replace(case, fault=replace(case.fault, strikes=(*case.fault.strikes, *strikes)))


def _arc_ohm(random: Generator) -> float:
    return log_uniform(random, 0.02, 3.0)


def _high_current_arc(random: Generator, bay: str, multi_cycle: bool, to_earth: bool) -> Case:
    if to_earth:
        plant, paths = draw_plant(random, HIGH_CURRENT), _earth_path(random)
        resistance_ohm = _arc_ohm(random)
    else:
        plant, paths = draw_plant(random), _phase_path(random)
        resistance_ohm = log_uniform(random, 0.1, 100.0)
    draw = partial(_fault, random, plant, bay, paths, resistance_ohm)
    if not multi_cycle:
        return draw(0.1)
    if random.random() < 0.5:
        return draw(random.uniform(1.0, 3.5))
    # The gap holds off the voltage for a while after each zero, then breaks down again.
    thresholds = random.uniform(0.3, 0.8, random.integers(2, 7)) * plant.peak_v
    return _restriking(draw(0.1), [Strike(v, 0.1 / plant.actual_hz) for v in thresholds])


def _spark_cycles(random: Generator) -> float:
    """A low-current arc may go out at a zero of the transient, or wait for one of the mains."""
    return log_uniform(random, 0.005, 0.35)


def _spark_ohm(random: Generator) -> float:
    return log_uniform(random, 0.5, 100.0)


def _sparks(random: Generator, plant: Plant, count: int, cycles_apart: float) -> list[Strike]:
    """Restrikes, with thresholds that the faulted phase's voltage regains in about that time."""
    neutral = plant.neutral
    ringing = complex(-neutral.damping / 2.0, math.sqrt(neutral.tuning) - 1.0)
    regained = abs(1.0 - cmath.exp(2.0 * math.pi * cycles_apart * ringing))
    share = min(max(regained, 0.2), 0.85) if neutral.earthing == "coil" else 0.9
    return [
        Strike(threshold * plant.peak_v, _spark_cycles(random) / plant.actual_hz)
        for threshold in share * random.uniform(0.7, 1.0, count)
    ]


def _low_current_arc(random: Generator, bay: str, multi_cycle: bool) -> Case:
    plant = draw_plant(random, LOW_CURRENT)
    draw = partial(_fault, random, plant, bay, _earth_path(random), _spark_ohm(random))
    if not multi_cycle:
        return draw(_spark_cycles(random))
    if random.random() < 0.4:
        return draw(random.uniform(1.0, 3.5))
    case, cycle_s = draw(_spark_cycles(random)), 1.0 / plant.actual_hz
    count = int(random.integers(1, 6))
    spacing_s = random.uniform(1.1, 3.2) * cycle_s / count
    return _restriking(
        case,
        [
            replace(
                spark, after_s=case.start_s + k * spacing_s, before_s=case.start_s + 4 * cycle_s
            )
            for k, spark in enumerate(_sparks(random, plant, count, 1.0), start=1)
        ],
    )


def _intermittent(random: Generator, bay: str) -> Case:
    plant = draw_plant(random, LOW_CURRENT)
    case = _fault(random, plant, bay, _earth_path(random), _spark_ohm(random), 0.05)
    spacing_s = log_uniform(random, 0.4, 2.5) / plant.actual_hz
    count = math.ceil(1.2 * LONGEST_S / spacing_s)
    times_s = case.start_s + spacing_s * random.uniform(0.5, 1.5, count).cumsum()
    sparks = _sparks(random, plant, count, spacing_s * plant.actual_hz)
    return _restriking(case, [replace(s, after_s=t) for s, t in zip(sparks, times_s, strict=True)])


def _persistent_low(random: Generator, bay: str, ohms: tuple[float, float]) -> Case:
    plant = draw_plant(random, LOW_CURRENT)
    return _fault(random, plant, bay, _earth_path(random), log_uniform(random, *ohms))


def _persistent_high(random: Generator, bay: str) -> Case:
    plant, paths = _short_circuit(random)
    return _fault(random, plant, bay, paths, log_uniform(random, 0.02, 30.0))


def _breaker(random: Generator, bay: str) -> Case:
    plant, paths = _short_circuit(random)
    case = _fault(random, plant, bay, paths, _arc_ohm(random))
    parting_s = case.start_s + random.uniform(1.3, 7.6) / plant.actual_hz
    return replace(case, parts=events.trip(plant, bay, parting_s, f"{bay} breaker"))


def _fuse(random: Generator, bay: str, limiting: bool) -> Case:
    plant, paths = _short_circuit(random)
    resistance_ohm = log_uniform(random, 0.02, 1.0)
    current_a = fault_current_a(plant, bay, len(paths[0]) == 1, resistance_ohm)
    cycles = log_uniform(random, 0.004, 0.05) if limiting else log_uniform(random, 0.1, 3.0)
    feeder, share = plant.bay(bay), random.uniform(0.05, 0.6)
    # A fuse is rated above its load and well below the fault current.
    load = replace(feeder.load, current_a=min(feeder.load.current_a, 0.1 * current_a / share))
    arc_v = random.uniform(1.3, 2.0) * math.sqrt(3.0) * plant.peak_v if limiting else None
    lateral = Lateral(share, current_a**2 * cycles / plant.actual_hz, arc_v)
    feeder = replace(feeder, load=load, lateral=lateral)
    plant = replace(plant, feeder=feeder) if bay == MONITORED else replace(plant, neighbour=feeder)
    return _fault(random, plant, bay, paths, resistance_ohm)


# No faults


def _quiet(random: Generator) -> Case:
    return Case(draw_plant(random), random.uniform(_EARLIEST_S, _EARLIEST_S + 0.02))


def _closing(random: Generator, case: Case, name: str) -> list[Part]:
    scatter_s = log_uniform(random, 2e-4, 4e-3) * random.permutation([0.0, random.random(), 1.0])
    return [*events.closing(name, case.start_s + scatter_s)]


def _switching(random: Generator, case: Case, name: str, was_on: bool) -> list[Part]:
    return [*events.opening(name, case.start_s)] if was_on else _closing(random, case, name)


def _on_feeder(random: Generator) -> Nodes:
    return phases(f"{MONITORED} {pick(random, ('joint', 'end'))}")


def _load_step(random: Generator, was_on: bool) -> Case:
    case = _quiet(random)
    rating = Load(log_uniform(random, 5.0, 200.0), random.uniform(0.6, 0.97))
    load = events.switched_load(case.plant, "step", _on_feeder(random), rating, was_on)
    return replace(case, parts=load + _switching(random, case, "step", was_on))


def _motor_start(random: Generator) -> Case:
    case, rated_a = _quiet(random), log_uniform(random, 4.0, 90.0)
    run_up = partial(
        events.run_up,
        plant=case.plant,
        name="motor",
        rated_a=rated_a,
        start_s=case.start_s,
        duration_s=log_uniform(random, 0.12, 3.0),
    )
    motor = events.motor(case.plant, "motor", _on_feeder(random), rated_a)
    return replace(case, parts=[*motor, *_closing(random, case, "motor"), run_up])


def _capacitor(random: Generator, on_bus: bool) -> Case:
    case, was_on = _quiet(random), random.random() < 0.2
    nodes = BUS if on_bus else _on_feeder(random)
    current_a = log_uniform(random, 40.0, 250.0) if on_bus else log_uniform(random, 8.0, 80.0)
    reactor = pick(random, (log_uniform(random, 5e-4, 0.01), log_uniform(random, 5e-4, 0.01), 0.06))
    bank = events.capacitor_bank(case.plant, "bank", nodes, current_a, reactor, was_on)
    return replace(case, parts=bank + _switching(random, case, "bank", was_on))


def _transformer(random: Generator, plant: Plant, on: bool) -> list[Part]:
    remanence = (
        cmath.rect(random.uniform(0.0, 0.7), random.uniform(0.0, math.tau)) * ROTATION
    ).real.tolist()
    rated_a, resistance = log_uniform(random, 8.0, 200.0), log_uniform(random, 0.005, 0.05)
    return events.transformer(plant, "unit", _on_feeder(random), rated_a, remanence, resistance, on)


def _inrush(random: Generator) -> Case:
    case = _quiet(random)
    unit = _transformer(random, case.plant, on=False)
    return replace(case, parts=unit + _closing(random, case, "unit"))


def _breaker_name(whole_bus: bool) -> str:
    return "incomer" if whole_bus else f"{MONITORED} breaker"


def _energising(random: Generator, whole_bus: bool) -> Case:
    """The feeder's transformers come on with it, and their inrush hides any harmonics."""
    case = _quiet(random)
    feeder = case.plant.feeder
    feeder = replace(feeder, energised=whole_bus, load=replace(feeder.load, harmonics={}))
    parts = [
        *_transformer(random, case.plant, on=True),
        *_closing(random, case, _breaker_name(whole_bus)),
    ]
    return Case(
        replace(case.plant, feeder=feeder, energised=not whole_bus), case.start_s, None, parts
    )


def _opening(random: Generator, whole_bus: bool) -> Case:
    case = _quiet(random)
    return replace(
        case, parts=events.trip(case.plant, MONITORED, case.start_s, _breaker_name(whole_bus))
    )


def _voltage_dip(random: Generator) -> Case:
    case, depth = _quiet(random), random.uniform(0.08, 0.8)
    end_s = case.start_s + log_uniform(random, 1.0, 20.0) / case.plant.actual_hz
    # A balanced fault lowers the positive sequence; any other trades half of that for negative.
    negative = (
        pick(random, (0.0, 0.5, 0.5)) * depth * cmath.exp(1j * math.pi / 3 * random.integers(6))
    )
    positive = 1.0 - depth + abs(negative)
    return replace(
        case, parts=events.voltage_dip(case.plant, case.start_s, end_s, positive, negative)
    )


_FAULTS: dict[str, Callable[..., Case]] = {
    "sub-cycle-high": partial(_high_current_arc, multi_cycle=False, to_earth=True),
    "multi-cycle-high": partial(_high_current_arc, multi_cycle=True, to_earth=True),
    "sub-cycle-phases": partial(_high_current_arc, multi_cycle=False, to_earth=False),
    "multi-cycle-phases": partial(_high_current_arc, multi_cycle=True, to_earth=False),
    "sub-cycle-low": partial(_low_current_arc, multi_cycle=False),
    "multi-cycle-low": partial(_low_current_arc, multi_cycle=True),
    "breaker": _breaker,
    "expulsion-fuse": partial(_fuse, limiting=False),
    "limiting-fuse": partial(_fuse, limiting=True),
    "persistent-high": _persistent_high,
    "persistent-low": partial(_persistent_low, ohms=(0.5, 100.0)),
    "persistent-resistive": partial(_persistent_low, ohms=(100.0, 3000.0)),
    "persistent-intermittent": _intermittent,
}
DRAWERS: dict[str, Callable[[Generator], Case]] = {
    **{kind: partial(draw, bay=MONITORED) for kind, draw in _FAULTS.items()},
    **{f"neighbour-{kind}": partial(draw, bay=NEIGHBOUR) for kind, draw in _FAULTS.items()},
    "quiet": _quiet,
    "load-on": partial(_load_step, was_on=False),
    "load-off": partial(_load_step, was_on=True),
    "motor-start": _motor_start,
    "feeder-capacitor": partial(_capacitor, on_bus=False),
    "bus-capacitor": partial(_capacitor, on_bus=True),
    "inrush": _inrush,
    "feeder-energised": partial(_energising, whole_bus=False),
    "feeder-opened": partial(_opening, whole_bus=False),
    "bus-energised": partial(_energising, whole_bus=True),
    "bus-opened": partial(_opening, whole_bus=True),
    "voltage-dip": _voltage_dip,
}
