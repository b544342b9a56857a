"""The paper's case (its section 2.1): four feeders × two resistances × three positions."""

import itertools
import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.simulation import busbars
from cablewatch.simulation.busbars import Busbar, Circuit, EarthFault
from cablewatch.simulation.controls import open_at
from cablewatch.simulation.sampling import LEAD_SAMPLES, Sampler
from cablewatch.simulation.solver import Process, Solver
from cablewatch.simulation.substation import Cable, Feeder, Load, Neutral, Plant

CLASSES = tuple(itertools.product(range(4), (10.0, 50.0), (0.2, 0.5, 0.8)))
"""Feeder, resistance in ohms, and position as a share of the feeder's length."""
RATE_HZ = 10_000.0
_SAMPLES = 200
_FAULT_S = 0.005  # both when the fault begins and how long it is held
_SNR_DB = 40.0
_RATED_A = 249e3 / (math.sqrt(3) * 10e3)
# The paper gives no line data. These are two overhead lines and two cables of ordinary types.
_OVERHEAD = Cable(1.0, 0.17 + 0.38j, 0.23 + 1.72j, 6e-9)
_CABLE = Cable(1.0, 0.27 + 0.08j, 2.7 + 0.35j, 0.28e-6)
_LINES = ((_OVERHEAD, 10.0), (_CABLE, 6.0), (_OVERHEAD, 16.0), (_CABLE, 9.0))
_UNUSED = Feeder(_CABLE, Load(_RATED_A))
_PLANT = Plant(10.5e3, 50.0, 12e3, Neutral("isolated"), _UNUSED, _UNUSED, _UNUSED)


def simulate(each: int, seed: int) -> tuple[Floats, NDArray[np.intp]]:
    """`each` cases of every class: the four residual voltages, then the four residual currents."""
    random = np.random.default_rng([24, seed])
    labels = np.repeat(np.arange(len(CLASSES)), each)
    return np.stack([_case(random, *CLASSES[label]) for label in labels]), labels


def _case(random: np.random.Generator, feeder: int, ohms: float, position: float) -> Floats:
    """Each class is a neighbourhood of its nominal fault; at one exact point it is too easy."""
    ohms, position = ohms * random.uniform(0.8, 1.2), position + random.uniform(-0.05, 0.05)
    circuits = []
    for index, (kind, length_km) in enumerate(_LINES):
        share = position if index == feeder else 0.5
        sections = tuple(replace(kind, length_km=length_km * s) for s in (share, 1 - share))
        load = Load(_RATED_A * random.uniform(0.2, 1.0), 0.996)
        circuits.append(Circuit(sections, load, earthed_load=True))
    sampler = Sampler(RATE_HZ)
    start_s = _FAULT_S - sampler.start_s
    plant = replace(
        _PLANT,
        voltage_v=_PLANT.voltage_v * random.uniform(0.97, 1.03),
        phase_rad=math.radians(random.uniform(30, 150)) - _PLANT.omega * start_s,
    )

    def clear(solver: Solver) -> Process:
        return open_at(solver, "fault", start_s + _FAULT_S)

    parts = [*busbars.fault_parts(EarthFault(feeder, 0, 0, start_s, ohms)), clear]
    duration_s = (_SAMPLES + LEAD_SAMPLES - 1) / RATE_HZ
    steps = busbars.solve(Busbar(plant, tuple(circuits)), parts, sampler.step_s, duration_s)
    residuals = sampler.sample(steps.reshape(5, 3, -1).sum(axis=1))
    channels = residuals[[0, 0, 0, 0, 1, 2, 3, 4]] * random.normal(1.0, 0.005, (8, 1))
    noise = channels.std(axis=1, keepdims=True) * 10 ** (-_SNR_DB / 20)
    return np.asarray(channels + noise * random.standard_normal(channels.shape))
