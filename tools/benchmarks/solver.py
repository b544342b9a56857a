"""Time the network solver beside ngspice, then random cases and the scenarios, in CPU time."""

import itertools
import os
import shutil
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from cablewatch.simulation import grid, spice
from cablewatch.simulation.cases import KINDS, draw, simulate
from cablewatch.simulation.controls import Strike, arcing
from cablewatch.simulation.events import fault_arcs
from cablewatch.simulation.network import (
    EARTH,
    Arc,
    Branch,
    Probe,
    Voltage,
    lumped,
    phases,
    pi_section,
)
from cablewatch.simulation.sampling import Sampler
from cablewatch.simulation.scenarios import SCENARIOS
from cablewatch.simulation.solver import Change, Part, Solver
from cablewatch.simulation.substation import HEAD, substation

RATE_HZ = 4000.0
STEP_S = Sampler(RATE_HZ).step_s
STEPS = 16_000


def cpu_s(work: Callable[[], object], repeats: int = 1) -> float:
    """The least time, that of child processes included."""

    def now() -> float:
        return time.process_time() + sum(os.times()[2:4])

    def once() -> float:
        start = now()
        work()
        return now() - start

    return min(once() for _ in range(repeats))


def compare(program: str, title: str, parts: list[Part], probes: list[Probe], hz: float) -> None:
    """Both are timed at one step, setting up included. Errors are against a finer step."""
    changes: list[Change] = []
    ours = Solver(parts, probes, hz, STEP_S, on_change=changes.append).run(STEPS)
    elements = [part for part in parts if not callable(part)]
    lines = spice.netlist(Solver(elements, probes, hz, STEP_S), elements, changes)
    ours_s = cpu_s(lambda: Solver(parts, probes, hz, STEP_S).run(STEPS), 5)
    theirs_s = cpu_s(lambda: spice.run(program, lines, probes, STEP_S, STEPS), 2)
    fine = Sampler(RATE_HZ, 4.0 / STEP_S)
    reference = fine.sample(spice.run(program, lines, probes, fine.step_s, 4 * STEPS))
    misses = (Sampler(RATE_HZ).sample(ours) - reference) / np.abs(reference).max(axis=1)[:, None]
    errors = f"{np.sqrt(np.mean(misses**2, axis=1)).max():9.2%}{np.abs(misses).max():9.2%}"
    print(f"{title:34}{ours_s * 1e3:8.1f}{theirs_s * 1e3:12.0f}{theirs_s / ours_s:7.0f}{errors}")


def line(sections: int) -> list[Part]:
    """10 km of single-core cable with an arc at its far end."""
    arc = Arc("arc", f"n{sections}", EARTH, 600.0, 2.0)
    parts: list[Part] = [
        Branch("source", (EARTH,), ("n0",), 0.1, 2e-3, {1: -9e3j}),
        Branch("load", (arc.start,), (EARTH,), 40.0),
        arc,
        partial(arcing, arc=arc, strikes=[Strike(7e3, 0.04, after_s=0.1)]),
    ]
    for k in range(sections):
        series = Branch(f"s{k}", (f"n{k}",), (f"n{k + 1}",), 2.0 / sections, 4e-3 / sections)
        parts += pi_section(series, 3e-6 / sections, 6e3)
    return lumped(parts)


def beside_ngspice(program: str) -> None:
    print("0.4 s in steps of 25 µs           ours, ms ngspice, ms  ratio      RMS    worst")
    for kind in ("sub-cycle-high", "multi-cycle-low", "persistent-low", "expulsion-fuse"):
        case = draw(kind, 0)
        assert case.fault
        plant = replace(case.plant, frequency_error_hz=0.0)
        arcs = fault_arcs(plant, case.fault)
        parts = [*substation(plant), *arcs, *arcs.values()]
        compare(program, f"substation, {kind}", parts, list(HEAD), plant.line_hz)
    voltages: list[Probe] = [Voltage(node) for bus in grid.BUSES for node in phases(f"bus {bus}")]
    # ngspice cannot step into the grid's own, almost ideal, arcs.
    parts = [replace(p, voltage_v=3e3) if isinstance(p, Arc) else p for p in grid.draw(8).parts]
    compare(program, "735 kV grid, varistors conducting", parts, voltages, grid.LINE_HZ)
    for sections in (3, 30, 100):
        compare(program, f"cable of {sections} sections", line(sections), [Voltage("n0")], 50.0)


def main() -> None:
    print(f"First case, with compiling if not cached: {cpu_s(partial(one_case, 'quiet', 0)):.2f} s")
    if program := shutil.which("ngspice"):
        beside_ngspice(program)
    else:
        print("ngspice is not on PATH: install it for the comparison")
    times_ms = [1e3 * cpu_s(partial(one_case, k, seed)) for k in KINDS for seed in range(5)]
    print(f"A case of 0.4 s: mean {np.mean(times_ms):.0f} ms, longest {max(times_ms):.0f} ms")
    for (name, scenario), rate_hz in itertools.product(SCENARIOS.items(), (RATE_HZ, 20e3)):
        minute = itertools.islice(scenario.signal(rate_hz), 600)
        share = cpu_s(partial(sum, map(len, minute))) / 60.0
        print(f"Scenario {name} at {rate_hz:.0f} S/s: {share:.1%} of a core")


def one_case(kind: str, seed: int) -> None:
    simulate(draw(kind, seed), 4096.0, 0.4)


if __name__ == "__main__":
    main()
