"""The `ground-fault` scenario: five feeders on a coil-earthed bus, and a fault on one at a time."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.random import Generator

from cablewatch.core.signals import Floats
from cablewatch.simulation import busbars
from cablewatch.simulation.busbars import Busbar, Circuit, EarthFault
from cablewatch.simulation.controls import Strike, arcing
from cablewatch.simulation.network import EARTH, Arc
from cablewatch.simulation.sampling import Sampler
from cablewatch.simulation.solver import Process, Solver, Wait
from cablewatch.simulation.substation import Cable, Load, Neutral
from cablewatch.simulation.timelines import chunks, demo_plant

FAULTS = (
    EarthFault(circuit=2, section=0, phase=1, start_s=0.0, resistance_ohm=200.0),
    EarthFault(circuit=0, section=0, phase=0, start_s=0.0, resistance_ohm=10.0, arc_v=400.0),
    EarthFault(circuit=3, section=0, phase=2, start_s=0.0, resistance_ohm=3000.0),
    EarthFault(circuit=None, section=0, phase=0, start_s=0.0, resistance_ohm=50.0),
)
"""In turn. The one with an arc voltage goes out and strikes again."""
_FIRST_S, _LASTS_S, _REST_S = 2.0, 0.5, 3.0
_RESTRIKES = 8
_CONTACT_V = 10.0
_OVERHEAD = Cable(9.0, 0.3 + 0.37j, 0.45 + 1.5j, 6e-9)
_SECTIONS = (
    (Cable(2.5), Cable(3.5)),
    (Cable(5.0),),
    (Cable(1.0), _OVERHEAD),
    (_OVERHEAD, Cable(0.5)),
    (Cable(8.0),),
)


def waveforms(line_hz: float, rate_hz: float, seed: int) -> Iterator[Floats]:
    """Va, Vb and Vc, then each feeder's residual current, without end."""
    plant = demo_plant(line_hz, Neutral("coil", tuning=1.08, damping=0.12))
    circuits = (Circuit(s, Load(60.0), plant.capacitance_unbalance) for s in _SECTIONS)
    busbar, sampler = Busbar(plant, tuple(circuits)), Sampler(rate_hz)
    arcs = [
        Arc(f"fault {k}", f.node, EARTH, f.arc_v or _CONTACT_V, f.resistance_ohm)
        for k, f in enumerate(FAULTS)
    ]
    in_turn = partial(_in_turn, arcs=arcs, peak_v=plant.peak_v, random=np.random.default_rng(seed))
    parts = [*busbars.network(busbar), *arcs, in_turn]
    solver = Solver(parts, busbars.probes(busbar), line_hz, sampler.step_s, sampler.start_s)
    for values in chunks(solver, sampler, rate_hz):
        yield np.vstack([values[:3], values[3:].reshape(len(_SECTIONS), 3, -1).sum(axis=1)])


def _in_turn(solver: Solver, arcs: list[Arc], peak_v: float, random: Generator) -> Process:
    yield Wait(_FIRST_S)
    for arc in itertools.cycle(arcs):
        strikes = [Strike(random.uniform(0.6, 0.95) * peak_v, _LASTS_S)]
        if arc.voltage_v > _CONTACT_V:
            times_s = solver.time_s + np.linspace(0.0, _LASTS_S, _RESTRIKES)
            strikes = [Strike(0.6 * peak_v, 1e-3, float(time_s)) for time_s in times_s]
        yield from arcing(solver, arc, strikes)
        yield Wait(solver.time_s + _REST_S)
