"""Random events on random substations, simulated, with what really happened in each."""

import inspect
import zlib
from dataclasses import dataclass

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.simulation.events import fault_arcs
from cablewatch.simulation.kinds import DRAWERS, LONGEST_S, Case
from cablewatch.simulation.network import Current
from cablewatch.simulation.sampling import LEAD_SAMPLES, Sampler, with_residual
from cablewatch.simulation.solver import Change, Solver
from cablewatch.simulation.substation import HEAD, MONITORED, feeder_loads, substation
from cablewatch.simulation.truth import Run, Truth, measure

__all__ = ["KINDS", "Case", "Simulation", "Truth", "draw", "simulate"]

KINDS = tuple(DRAWERS)


@dataclass(frozen=True, slots=True, eq=False)
class Simulation:
    values: Floats
    """Ia Ib Ic In Va Vb Vc at the feeder's head, in primary amperes and volts, without noise."""
    truth: Truth


def draw(kind: str, seed: int) -> Case:
    """The same kind and seed always give the same case. No two kinds share a plant."""
    if kind not in DRAWERS:
        raise ValueError(f"{kind!r} is not a kind of case; there are {', '.join(KINDS)}")
    return DRAWERS[kind](np.random.default_rng([zlib.crc32(kind.encode()), seed]))


def simulate(case: Case, rate_hz: float, duration_s: float) -> Simulation:
    if not case.start_s < duration_s <= LONGEST_S:
        raise ValueError(f"this case lasts {case.start_s:.3f} to {LONGEST_S} s, not {duration_s}")
    plant, sampler = case.plant, Sampler(rate_hz)
    arcs = fault_arcs(plant, case.fault) if case.fault else {}
    loads = tuple(branch.name for branch in feeder_loads(plant, MONITORED))
    changes: list[Change] = []
    solver = Solver(
        [*substation(plant), *case.parts, *arcs],
        [*HEAD, *(Current(loads, k) for k in range(3)), *(Current(arc.name) for arc in arcs)],
        plant.actual_hz,
        sampler.step_s,
        sampler.start_s,
        changes.append,
    )
    arcing = [control(solver) for control in arcs.values()]
    for process in arcing:
        solver.start(process)
    probes = solver.run((round(duration_s * rate_hz) + LEAD_SAMPLES - 1) * sampler.steps)
    head, load_a, fault_a = np.split(probes, [len(HEAD), len(HEAD) + 3])
    time_s = sampler.start_s + sampler.step_s * np.arange(1, probes.shape[1] + 1)
    unfinished = any(inspect.getgeneratorstate(p) != inspect.GEN_CLOSED for p in arcing)
    values, fault_a = np.split(sampler.sample(np.vstack([head, fault_a])), [len(HEAD)])
    run = Run(time_s, head[3:], load_a, fault_a, changes, unfinished)
    return Simulation(with_residual(values), measure(plant, case.fault, run))
