"""Random substations, drawn widely enough that a model cannot learn one network by heart."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from cablewatch.simulation.substation import Cable, Earthing, Feeder, Load, Neutral, Plant

EARTHINGS: tuple[Earthing, ...] = ("solid", "resistor", "isolated", "coil")
HIGH_CURRENT, LOW_CURRENT = EARTHINGS[:2], EARTHINGS[2:]
_VOLTAGES_KV = (6.0, 6.6, 10.0, 10.0, 11.0, 12.47, 13.8, 15.0, 20.0, 22.0, 24.9, 33.0, 35.0)


def pick[T](random: Generator, choices: Sequence[T]) -> T:
    return choices[int(random.integers(len(choices)))]


def log_uniform(random: Generator, low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(high)))


def draw_plant(random: Generator, earthings: Sequence[Earthing] = EARTHINGS) -> Plant:
    voltage_v = 1e3 * pick(random, _VOLTAGES_KV) * random.uniform(0.98, 1.05)
    line_hz = pick(random, (50.0, 60.0))
    short_circuit_a = log_uniform(random, 3e3, 20e3)
    neutral = _neutral(random, pick(random, earthings), voltage_v)
    most_a = min(450.0, short_circuit_a / 15.0)
    load_a = log_uniform(random, 0.5, 30.0) if random.random() < 0.2 else random.uniform(20, most_a)
    plant = Plant(
        voltage_v,
        line_hz,
        short_circuit_a,
        neutral,
        feeder=_feeder(random, voltage_v, load_a, harmonics=True),
        neighbour=_feeder(random, voltage_v, random.uniform(10.0, most_a)),
        others=Feeder(_other_cables(random), _load(random, random.uniform(0.1, 1.5) * most_a)),
        x_over_r=random.uniform(5.0, 20.0),
        frequency_error_hz=random.normal() * pick(random, (0.03, 0.03, 0.25)),
        phase_rad=random.uniform(0.0, 2.0 * math.pi),
        negative_sequence=_phasor(random, 0.015),
        harmonics={k: _phasor(random, most) for k, most in ((5, 0.025), (7, 0.015), (11, 0.005))},
        loss_corner_hz=log_uniform(random, 3e3, 2e4),
    )
    return replace(plant, capacitance_unbalance=_capacitance_unbalance(random, neutral))


def _phasor(random: Generator, most: float) -> complex:
    return cmath.rect(most * random.random() ** 2, random.uniform(0.0, 2.0 * math.pi))


def _neutral(random: Generator, earthing: Earthing, voltage_v: float) -> Neutral:
    if earthing == "solid":
        return Neutral(earthing, log_uniform(random, 0.02, 0.5))
    if earthing == "resistor":
        return Neutral(earthing, voltage_v / math.sqrt(3.0) / log_uniform(random, 400.0, 2500.0))
    if earthing == "isolated":
        # Trapped charge leaks away, or swings at a few hertz through the voltage transformers.
        tuning = pick(random, (0.0, log_uniform(random, 0.002, 0.1)))
        return Neutral(earthing, tuning=tuning, damping=log_uniform(random, 0.01, 0.2))
    # The neutral's voltage rings down with a time constant of 1 / (π damping) cycles.
    damping = 1.0 / (math.pi * log_uniform(random, 1.0, 20.0))
    return Neutral(earthing, tuning=random.uniform(0.8, 1.3), damping=damping)


def _capacitance_unbalance(random: Generator, neutral: Neutral) -> tuple[float, ...]:
    """Up to 2%, but operators detune a coil rather than stand over 10% of neutral voltage."""
    admittance = abs(complex(neutral.damping, 1.0 - neutral.tuning))
    asymmetry = _phasor(random, min(0.02, 0.1 * admittance))
    return tuple(1.0 + 2.0 * (asymmetry * cmath.exp(2j * math.pi * k / 3)).real for k in range(3))


def _load(random: Generator, current_a: float, harmonics: bool = False) -> Load:
    spectrum = ((5, 0.08), (7, 0.05), (11, 0.02)) if harmonics else ()
    return Load(
        current_a,
        power_factor=random.uniform(0.7, 0.97),
        unbalance=tuple(1.0 + random.uniform(0.0, 0.15) * random.uniform(-1.0, 1.0, 3)),
        harmonics={order: _phasor(random, most) for order, most in spectrum},
    )


def _cable(random: Generator, length_km: float) -> Cable:
    """Half are all cable; the rest are partly overhead line."""
    overhead = pick(random, (0.0, min(random.uniform(0.2, 1.1), 0.97)))
    resistance = log_uniform(random, 0.06, 0.4)
    reactance = np.interp(overhead, (0, 1), (random.uniform(0.09, 0.14), 0.37))
    return Cable(
        length_km,
        complex(resistance, reactance),
        complex(resistance + random.uniform(0.15, 1.0), reactance * random.uniform(2.0, 4.5)),
        (1.0 - overhead) * random.uniform(0.18e-6, 0.5e-6) + overhead * 5e-9,
    )


def _feeder(random: Generator, voltage_v: float, load_a: float, harmonics: bool = False) -> Feeder:
    cable = _cable(random, log_uniform(random, 0.8, 20.0))
    longest_km = 0.07 * voltage_v / math.sqrt(3.0) / (load_a * abs(cable.z1_ohm_per_km))
    cable = replace(cable, length_km=min(cable.length_km, longest_km))  # a 7% drop at most
    return Feeder(cable, _load(random, load_a, harmonics), joint_at=random.uniform(0.04, 0.96))


def _other_cables(random: Generator) -> Cable:
    """Several alike, in parallel."""
    cable, count = _cable(random, log_uniform(random, 1.5, 10.0)), int(random.integers(1, 9))
    return Cable(
        cable.length_km,
        cable.z1_ohm_per_km / count,
        cable.z0_ohm_per_km / count,
        cable.capacitance_f_per_km * count,
    )
