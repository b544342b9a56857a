"""The same network in ngspice, to check the solver against another program.

ngspice is given the solver's starting state and its instants of switching, ignition and
extinction. It solves everything else itself, the equations of arcs and varistors included.
"""

import itertools
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.simulation.network import (
    EARTH,
    Arc,
    Branch,
    Capacitor,
    Current,
    Element,
    Line,
    Probe,
    Switch,
    Varistor,
    Voltage,
    phase_matrix,
)
from cablewatch.simulation.solver import Change, Solver

_EDGE_S = 1e-8


def netlist(start: Solver, elements: Sequence[Element], changes: Sequence[Change]) -> list[str]:
    """`start` is a solver of these elements at time 0. Its controls' effects are `changes`."""
    lines = [".model pole sw vt=0.5 ron=1e-4 roff=1e9"]
    for element in elements:
        if isinstance(element, Branch):
            lines += _branch(start, element)
        elif isinstance(element, Capacitor):
            lines += _capacitor(start, element)
        elif isinstance(element, Line):
            lines.append(_lossless_line(start, element))
        elif isinstance(element, Varistor):
            lines += _varistor(element)
        else:
            lines += _gap(element, [c for c in changes if c.name == element.name])
    return lines


def run(
    program: str, lines: Sequence[str], probes: Sequence[Probe], step_s: float, steps: int
) -> Floats:
    """The probes after each step, as `Solver.run` gives them. ngspice may take shorter steps."""
    vectors = " ".join(map(_vector, probes))
    deck = [
        "cablewatch",
        *lines,
        ".options abstol=1e-4 vntol=1e-2 chgtol=1e-9 rshunt=1e9",  # for amperes and kilovolts
        f".save {vectors}",
        f".tran {step_s} {steps * step_s} 0 {step_s} uic",
        ".end\n",
    ]
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "-b", "-n", "-r", "result.raw"]
        text = "\n".join(deck).encode()
        subprocess.run(command, input=text, cwd=folder, capture_output=True, check=True)
        header, _, data = Path(folder, "result.raw").read_bytes().partition(b"Binary:\n")
    names = [line.split()[1] for line in header.decode().split("Variables:\n")[-1].splitlines()]
    table = dict(zip(names, np.frombuffer(data).reshape(-1, len(names)).T, strict=True))
    time_s = step_s * np.arange(1, steps + 1)
    if table["time"][-1] < time_s[-1] - step_s:
        raise RuntimeError(f"ngspice gave up at {table['time'][-1]} s")
    return np.array([np.interp(time_s, table["time"], table[_vector(p)]) for p in probes])


def _word(name: str) -> str:
    return "0" if name == EARTH else name.lower().replace(" ", "_").replace(".", "_")


def _vector(probe: Probe) -> str:
    """Voltages to earth, and currents in switches, arcs and varistors."""
    return (
        f"v({_word(probe.node)})"
        if isinstance(probe, Voltage)
        else f"i(v{_word(str(probe.element))})"
    )


def _branch(start: Solver, branch: Branch) -> Iterator[str]:
    name, size = _word(branch.name), len(branch.start)
    ohms, henries = (phase_matrix(v, size) for v in (branch.resistance_ohm, branch.inductance_h))
    for k in range(size):
        chain = []  # in series: a name, and what follows its two nodes
        for order, phasors in branch.emf_v.items():
            phasor = -1j * np.broadcast_to(phasors, size)[k]  # a sine, and a drop towards `end`
            wave = f"0 {abs(phasor)} {order * start.line_hz} 0 0 {np.angle(phasor, deg=True)}"
            chain.append((f"v{name}_{k}_{order}", f"sin({wave})"))
        if np.count_nonzero(ohms - np.diag(ohms.diagonal())):
            chain.append((f"v{name}_{k}", "0"))
            others = (j for j in range(size) if j != k)
            chain += [(f"h{name}_{k}_{j}", f"v{name}_{j} {ohms[k, j]}") for j in others]
        if ohms[k, k]:
            chain.append((f"r{name}_{k}", f"{ohms[k, k]}"))
        if henries[k, k]:
            initial_a = start.read(Current(branch.name, k))
            chain.append((f"l{name}_{k}", f"{henries[k, k]} ic={initial_a}"))
        inner = (f"{name}_{k}_n{n}" for n in range(1, len(chain)))
        nodes = itertools.pairwise([_word(branch.start[k]), *inner, _word(branch.end[k])])
        for (part, value), (first, second) in zip(chain, nodes, strict=True):
            yield f"{part} {first} {second} {value}"
    for j, k in zip(*np.nonzero(np.triu(henries, 1)), strict=True):
        coupling = henries[j, k] / np.sqrt(henries[j, j] * henries[k, k])
        yield f"k{name}_{j}_{k} l{name}_{j} l{name}_{k} {coupling}"


def _capacitor(start: Solver, capacitor: Capacitor) -> Iterator[str]:
    """Coupled conductors must share their end."""
    name, size = _word(capacitor.name), len(capacitor.start)
    farads = phase_matrix(capacitor.capacitance_f, size)
    siemens = phase_matrix(capacitor.conductance_s, size)
    for j, k in itertools.combinations_with_replacement(range(size), 2):
        first, second = capacitor.start[j], capacitor.end[j] if j == k else capacitor.start[k]
        capacitance_f, conductance_s = (
            m[j].sum() if j == k else -m[j, k] for m in (farads, siemens)
        )
        place = f"{name}_c{j}{k} {_word(first)} {_word(second)}"
        if capacitance_f:
            yield f"c{place} {capacitance_f} ic={start.read(Voltage(first, second))}"
        if conductance_s:
            yield f"r{place} {1.0 / conductance_s}"


def _varistor(varistor: Varistor) -> Iterator[str]:
    name, second = _word(varistor.name), _word(varistor.end)
    share = f"v({name}_in, {second}) / {varistor.voltage_v}"
    law = f"{varistor.current_a} * {share} * abs({share}) ^ {varistor.exponent - 1}"
    yield f"v{name} {_word(varistor.start)} {name}_in 0"
    yield f"b{name} {name}_in {second} i = {law}"


def _lossless_line(start: Solver, line: Line) -> str:
    ends = enumerate(line.start)
    state = (start.read(p) for k, node in ends for p in (Voltage(node), Current(line.name, k)))
    place = f"t{_word(line.name)} {_word(line.near)} 0 {_word(line.far)} 0"
    return f"{place} z0={line.surge_ohm} td={line.delay_s} ic={','.join(map(str, state))}"


def _gap(gap: Switch | Arc, changes: Sequence[Change]) -> Iterator[str]:
    name, first, second = _word(gap.name), _word(gap.start), _word(gap.end)
    closed = isinstance(gap, Switch) and gap.closed
    if closed and not changes:
        yield f"v{name} {first} {second} 0"
        return
    edges = (f"{c.time_s} {1 - c.conducts} {c.time_s + _EDGE_S} {c.conducts:d}" for c in changes)
    yield f"v{name}_on {name}_on 0 pwl(0 {closed:d} {' '.join(edges)})"
    yield f"v{name} {first} {name}_in 0"
    if isinstance(gap, Switch):
        yield f"s{name} {name}_in {second} {name}_on 0 pole"
        return
    on, siemens = f"v({name}_on)", f"v({name}_g)"
    ohms = f"{gap.resistance_ohm} + 1 / max({siemens}, 1e-7)"
    yield f"b{name} {name}_in {second} i = {on} * v({name}_in, {second}) / ({ohms})"
    # The conductance is the voltage of a capacitor. It rests at 1 S while the gap is open.
    target = f"{on} * abs(i(v{name})) / {gap.voltage_v} + 1 - {on}"
    yield f"b{name}_g 0 {name}_g i = {target} - {siemens}"
    yield f"c{name}_g {name}_g 0 {gap.time_constant_s} ic=1"
