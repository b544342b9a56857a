"""Random earth faults on random busbars that are not solidly earthed."""

import cmath
import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from cablewatch.simulation.busbars import Busbar, Circuit, EarthFault
from cablewatch.simulation.controls import Strike
from cablewatch.simulation.plants import draw_plant, log_uniform, pick
from cablewatch.simulation.substation import ROTATION, Cable, Load, Neutral, Plant

KINDS = ("resistive", "arcing", "intermittent", "self-clearing")
_KIND_SHARES = (0.55, 0.13, 0.24, 0.08)
_BUS_SHARE = 0.12
_EARLIEST_S = 0.05
_RESTRIKING_S = 1.0


def draw(seed: int) -> tuple[Busbar, EarthFault, str]:
    """A network, its fault, and which of `KINDS` that is."""
    random = np.random.default_rng([0xEA27, seed])
    busbar = _busbar(random)
    kind = str(random.choice(KINDS, p=_KIND_SHARES))
    fault = _fault(random, busbar.plant, kind)
    if random.random() < _BUS_SHARE:
        return busbar, fault, kind
    index = int(random.integers(len(busbar.circuits)))
    circuits = list(busbar.circuits)
    circuits[index], section = _split(random, circuits[index])
    fault = replace(fault, circuit=index, section=section)
    return replace(busbar, circuits=tuple(circuits)), fault, kind


def _busbar(random: Generator) -> Busbar:
    plant = draw_plant(random, ("isolated", "coil", "resistor"))
    neutral = plant.neutral
    if neutral.earthing == "resistor":
        neutral = Neutral("resistor", plant.phase_v / log_uniform(random, 10.0, 1500.0))
    elif neutral.earthing == "isolated":
        neutral = replace(neutral, damping=neutral.damping * pick(random, (0.0, 0.1, 0.1, 1.0)))
    elif random.random() < 0.5:  # most coils are run a little overcompensated
        neutral = replace(neutral, tuning=random.uniform(1.0, 1.12))
    plant = replace(plant, neutral=neutral)
    cable_share = pick(random, (0.0, 0.3, 0.5, 0.7, 1.0))
    count = int(random.integers(2, 13))
    return Busbar(plant, tuple(_circuit(random, plant, cable_share, count) for _ in range(count)))


def _circuit(random: Generator, plant: Plant, cable_share: float, count: int) -> Circuit:
    first, second = (_length(random, random.random() < cable_share) for _ in range(2))
    sections = (first, pick(random, (first, second)))
    impedance_ohm = sum(s.length_km * abs(s.z1_ohm_per_km) for s in sections)
    most_a = min(300.0, plant.short_circuit_a / (5.0 * count), 0.07 * plant.phase_v / impedance_ohm)
    # The plant's own unbalance is as much as its earthing can stand; each feeder's points anywhere.
    size = np.abs(np.array(plant.capacitance_unbalance) - 1.0).max() * random.uniform(0.0, 1.3)
    asymmetry = cmath.rect(size, random.uniform(0.0, math.tau))
    return Circuit(
        sections,
        Load(most_a * log_uniform(random, 0.03, 1.0), random.uniform(0.7, 0.97)),
        tuple(1.0 + (asymmetry * ROTATION).real),
        loss_tangent=log_uniform(random, 3e-4, 0.04),
    )


def _length(random: Generator, underground: bool) -> Cable:
    resistance = log_uniform(random, 0.06, 0.6)
    if underground:
        reactance = random.uniform(0.07, 0.14)
        # The earth path is the screen, or the soil where screens are thin or bonded at one end.
        zero = complex(resistance + log_uniform(random, 0.15, 2.5), log_uniform(random, 0.15, 1.8))
        farads, length_km = random.uniform(0.15e-6, 0.55e-6), log_uniform(random, 0.25, 10.0)
    else:
        reactance = random.uniform(0.3, 0.42)
        zero = complex(resistance + random.uniform(0.05, 0.3), random.uniform(1.1, 1.9))
        farads, length_km = random.uniform(4e-9, 9e-9), log_uniform(random, 1.0, 20.0)
    return Cable(length_km, complex(resistance, reactance), zero, farads)


def _split(random: Generator, circuit: Circuit) -> tuple[Circuit, int]:
    """Put a junction anywhere along the feeder, and say which section ends there."""
    index, share = int(random.integers(len(circuit.sections))), random.uniform(0.03, 0.97)
    whole = circuit.sections[index]
    parts = (replace(whole, length_km=whole.length_km * part) for part in (share, 1.0 - share))
    sections = (*circuit.sections[:index], *parts, *circuit.sections[index + 1 :])
    return replace(circuit, sections=sections), index


def _fault(random: Generator, plant: Plant, kind: str) -> EarthFault:
    """On the bus. A contact may come at any point on the wave; a gap breaks down near the peak."""
    phase, cycle_s = int(random.integers(3)), 1.0 / plant.actual_hz
    degrees = random.uniform(0.0, 180.0) if kind == "resistive" else random.uniform(45.0, 120.0)
    turns = (math.radians(degrees) - plant.phase_rad) / math.tau + phase / 3.0
    start_s = _EARLIEST_S + (turns * cycle_s - _EARLIEST_S) % (cycle_s / 2.0)
    start_s += cycle_s / 2.0 * int(random.integers(2))
    most_ohm = {"resistive": 5000.0, "arcing": 3000.0}.get(kind, 500.0)
    fault = EarthFault(None, 0, phase, start_s, log_uniform(random, 1.0, most_ohm))
    if kind == "resistive":
        return fault
    arc_v = log_uniform(random, 0.01, 0.2) * plant.peak_v
    burn_s = math.inf if kind == "arcing" else log_uniform(random, 0.005, 0.6) * cycle_s
    strikes = [Strike(0.2 * plant.peak_v, burn_s, start_s)]
    if kind == "intermittent":
        spacing_s, holds = log_uniform(random, 0.4, 3.0) * cycle_s, random.uniform(0.25, 1.0)
        gaps_s = spacing_s * random.uniform(0.6, 1.4, math.ceil(_RESTRIKING_S / spacing_s))
        strikes += [
            Strike(holds * random.uniform(0.8, 1.0) * plant.peak_v, burn_s, float(time_s))
            for time_s in start_s + gaps_s.cumsum()
        ]
    return replace(fault, arc_v=arc_v, strikes=tuple(strikes))
