"""A network's nodal equations, solved once for each position of its switches.

As in Dommel's method, each inductor and capacitor becomes a conductance beside a history current.
Everything at one instant is then linear in the *inputs*: the history currents, the cosine and
sine of each harmonic, and the currents in arcs and varistors. A time step is one product of a
matrix with them.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

from cablewatch.core.signals import Floats
from cablewatch.simulation import lines
from cablewatch.simulation.network import (
    EARTH,
    Arc,
    Branch,
    Capacitor,
    Element,
    Line,
    Probe,
    Switch,
    Varistor,
    Voltage,
    phase_matrix,
)

_LEAK_S = 1e-9  # from every node to earth, so that a part switched off still has a voltage
_CONTACT_OHM = 1e-6  # so that closed switches in parallel share their current


def _one_thread[Function: Callable[..., object]](function: Function) -> Function:
    """On matrices this small, BLAS's threads gain nothing and then spin on the other cores."""
    return cast(Function, ThreadpoolController().wrap(limits=1, user_api="blas")(function))


@dataclass(frozen=True, slots=True, eq=False)
class Solution:
    """Quantities at one instant, each as a row that multiplies the inputs."""

    node_v: Floats
    conductor_v: Floats
    """Across each conductor of the branches and capacitors, with its EMF."""
    current_a: Floats
    """In those conductors, then in the switches, the arcs and the varistors."""
    arc_v: Floats
    """Across the arcs, then the varistors."""
    trapezoidal: Floats
    """The history currents for a whole step by the trapezoidal rule."""
    euler: Floats
    """Those for half a step by backward Euler, which has the same conductances."""


class Equations:
    def __init__(self, elements: Sequence[Element], step_s: float) -> None:
        repeated = [name for name, n in Counter(e.name for e in elements).items() if n > 1]
        if repeated:
            raise ValueError(f"more than one element is named {repeated[0]!r}")
        self._step_s = step_s
        self.elements = {element.name: element for element in elements}
        self.switches = [e for e in elements if isinstance(e, Switch)]
        self.arcs = [e for e in elements if isinstance(e, Arc)]
        self.varistors = [e for e in elements if isinstance(e, Varistor)]
        linear = [e for e in elements if isinstance(e, Branch | Capacitor | Line)]
        linear.sort(key=_has_history, reverse=True)
        self.orders = sorted({k for e in linear if isinstance(e, Branch) for k in e.emf_v})
        self.states = sum(len(e.start) for e in linear if _has_history(e))
        self.first_arc = self.states + 2 * len(self.orders)
        self.inputs = self.first_arc + len(self.arcs) + len(self.varistors)
        self._conductors = count = sum(len(e.start) for e in linear)
        self._connect([*linear, *self.switches, *self.arcs, *self.varistors])
        self._emf = np.zeros((count, self.inputs))
        self._conductance = np.zeros((count, count))
        # Each takes conductors' voltages, then their currents, to history currents.
        self._trapezoidal = np.zeros((2, count, count))
        self._euler = np.zeros((2, count, count))
        for element in linear:
            self._stamp(element)

    def replace(self, element: Branch | Capacitor) -> None:
        """Give an element new values."""
        old = self.elements[element.name]
        if (
            not isinstance(old, Branch | Capacitor)
            or (old.start, old.end) != (element.start, element.end)
            or _has_history(old) != _has_history(element)
        ):
            raise ValueError(f"{element.name!r} may change its values, not its nodes or kind")
        self.elements[element.name] = element
        self._stamp(element)

    @_one_thread
    def solve(self, closed: Collection[str]) -> Solution:
        """Factorise the nodal equations, extended by the current in each closed switch."""
        count, nodes = self._conductors, len(self._incidence) - 1
        shut = [self._spans[s.name].start for s in self.switches if s.name in closed]
        linear, switches = self._incidence[1:, :count], self._incidence[1:, shut]
        arcs = self._incidence[:, count + len(self.switches) :]

        matrix = np.diag([_LEAK_S] * nodes + [-_CONTACT_OHM] * len(shut))
        matrix[:nodes, :nodes] += linear @ self._conductance @ linear.T
        matrix[:nodes, nodes:], matrix[nodes:, :nodes] = switches, switches.T
        history = np.eye(count, self.inputs)
        history[self.states :] = 0.0
        injected = np.zeros((len(matrix), self.inputs))
        injected[:nodes] = -linear @ (history + self._conductance @ self._emf)
        injected[:nodes, self.first_arc :] = -arcs[1:]
        unknowns = np.linalg.solve(matrix, injected)

        node_v = np.vstack([np.zeros(self.inputs), unknowns[:nodes]])
        conductor_v = linear.T @ unknowns[:nodes] + self._emf
        current_a = np.zeros((self._incidence.shape[1], self.inputs))
        current_a[:count] = self._conductance @ conductor_v + history
        current_a[shut] = unknowns[nodes:]
        current_a[count + len(self.switches) :, self.first_arc :] = np.eye(arcs.shape[1])
        return Solution(
            node_v,
            conductor_v,
            current_a,
            arcs.T @ node_v,
            self._history(self._trapezoidal, conductor_v, current_a),
            self.euler_history(conductor_v, current_a),
        )

    def euler_history(self, conductor_v: Floats, current_a: Floats) -> Floats:
        return self._history(self._euler, conductor_v, current_a)

    def row(self, solution: Solution, probe: Probe) -> Floats:
        """What multiplies the inputs to give a probe's value."""
        if isinstance(probe, Voltage):
            node_v = solution.node_v
            row: Floats = node_v[self._nodes[probe.node]] - node_v[self._nodes[probe.reference]]
            return row
        names = (probe.element,) if isinstance(probe.element, str) else probe.element
        rows = (solution.current_a[self._spans[name]][probe.conductor] for name in names)
        return sum(rows, np.zeros(self.inputs))

    @_one_thread
    def steady_state(
        self, solution: Solution, line_hz: float, time_s: float
    ) -> tuple[Floats, lines.Waves]:
        """The inputs and the lines' waves in the periodic state, so that nothing settles."""
        states = self.states
        cables = [e for e in self.elements.values() if isinstance(e, Line)]
        waves = lines.at_rest(cables, [self._spans[c.name].start for c in cables], self._step_s)
        inputs = np.zeros(self.inputs)
        for index, order in enumerate(self.orders):
            pair = slice(states + 2 * index, states + 2 * index + 2)
            j_omega = 2j * np.pi * line_hz * order
            cos_sin = np.array([1.0, -1.0j]) * np.exp(j_omega * time_s)
            turn = np.exp(j_omega * self._step_s)
            own, driven = solution.trapezoidal[:, :states], solution.trapezoidal[:, pair] @ cos_sin
            travel = lines.travel(waves, turn, states)
            history = np.linalg.solve(turn * np.eye(states) - travel @ own, travel @ driven)
            lines.add_steady_state(waves, turn, own @ history + driven)
            inputs[:states] += history.real
            inputs[pair] = cos_sin.real
        return inputs, waves

    def _history(self, rule: Floats, conductor_v: Floats, current_a: Floats) -> Floats:
        n = self.states
        history: Floats = rule[0, :n, :n] @ conductor_v[:n] + rule[1, :n, :n] @ current_a[:n]
        return history

    def _connect(self, elements: Sequence[Element]) -> None:
        self._nodes = {EARTH: 0}
        self._spans: dict[str, slice] = {}
        ends: list[tuple[str, str]] = []
        for element in elements:
            first = len(ends)
            if isinstance(element, Switch | Arc | Varistor):
                ends.append((element.start, element.end))
            else:
                ends.extend(zip(element.start, element.end, strict=True))
            self._spans[element.name] = slice(first, len(ends))
        indices = [[self._nodes.setdefault(n, len(self._nodes)) for n in pair] for pair in ends]
        identity = np.eye(len(self._nodes))
        starts, finishes = np.transpose(indices)
        self._incidence = identity[:, starts] - identity[:, finishes]

    def _stamp(self, element: Branch | Capacitor | Line) -> None:
        span, size = self._spans[element.name], len(element.start)
        if isinstance(element, Line):  # by either rule, its "history" is the wave that departs
            self._conductance[span, span] = surge = np.eye(size) / element.surge_ohm
            self._trapezoidal[:, span, span] = self._euler[:, span, span] = surge, np.eye(size)
            return
        if isinstance(element, Capacitor):
            reactive = phase_matrix(element.capacitance_f, size) * (2.0 / self._step_s)
            loss = phase_matrix(element.conductance_s, size)
            self._conductance[span, span] = reactive + loss
            self._trapezoidal[:, span, span] = loss - reactive, -np.eye(size)
            self._euler[0, span, span] = -reactive
            return
        reactive = phase_matrix(element.inductance_h, size) * (2.0 / self._step_s)
        loss = phase_matrix(element.resistance_ohm, size)
        try:
            self._conductance[span, span] = conductance = np.linalg.inv(reactive + loss)
        except np.linalg.LinAlgError:
            raise ValueError(f"{element.name!r} has no impedance: use a Switch") from None
        self._trapezoidal[:, span, span] = conductance, conductance @ (reactive - loss)
        self._euler[1, span, span] = conductance @ reactive
        self._emf[span] = 0.0
        for order, phasors in element.emf_v.items():
            column = self.states + 2 * self.orders.index(order)
            self._emf[span, column] = np.asarray(phasors).real
            self._emf[span, column + 1] = -np.asarray(phasors).imag


def _has_history(element: Branch | Capacitor | Line) -> bool:
    return not isinstance(element, Branch) or bool(np.count_nonzero(element.inductance_h))
