"""A network's nodal equations, solved once for each position of its switches.

As in Dommel's method, each inductor and capacitor becomes a conductance beside a history current.
Everything at one instant is then linear in the *inputs*: the history currents, the cosine and
sine of each harmonic, and the currents in arcs and varistors. A time step is one product of a
matrix with them, or in a large network a substitution in its sparse factors.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, cast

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
from cablewatch.simulation.sparse import product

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
        storing = {e.name: len(e.start) for e in linear if _has_history(e)}
        linear.sort(key=lambda element: element.name not in storing)
        self.orders = sorted({k for e in linear if isinstance(e, Branch) for k in e.emf_v})
        self.states = sum(storing.values())
        self.first_arc = self.states + 2 * len(self.orders)
        self.inputs = self.first_arc + len(self.arcs) + len(self.varistors)
        self._conductors = count = sum(len(e.start) for e in linear)
        self._connect([*linear, *self.switches, *self.arcs, *self.varistors])
        self._emf = np.zeros((count, 2 * len(self.orders)))
        self._conductance = np.zeros((count, count))
        # Each takes conductors' voltages, then their currents, to history currents.
        self._trapezoidal, self._euler = np.zeros((2, 2, self.states, self.states))
        alike = defaultdict(list)
        for element in linear:
            alike[type(element), len(element.start), element.name in storing].append(element)
        for group in alike.values():
            self._stamp(group)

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
        self._stamp([element])

    def nodal(self, closed: Collection[str]) -> tuple[Floats, Floats]:
        """The matrix, and the currents that the inputs inject.

        The unknowns are the nodes' voltages, then the current in each closed switch.
        """
        count, nodes, shut = self._conductors, len(self._incidence) - 1, self._shut(closed)
        linear, switches = self._incidence[1:, :count], self._incidence[1:, shut]
        to_nodes = product(linear, self._conductance)
        matrix = np.diag([_LEAK_S] * nodes + [-_CONTACT_OHM] * len(shut))
        matrix[:nodes, :nodes] += product(to_nodes, linear.T)
        matrix[:nodes, nodes:], matrix[nodes:, :nodes] = switches, switches.T
        injected = np.zeros((len(matrix), self.inputs))
        injected[:nodes, : self.states] = -linear[:, : self.states]
        injected[:nodes, self.states : self.first_arc] = -product(to_nodes, self._emf)
        injected[:nodes, self.first_arc :] = -self._incidence[1:, count + len(self.switches) :]
        return matrix, injected

    @_one_thread
    def solve(self, closed: Collection[str]) -> Solution:
        return self._quantities(np.linalg.solve(*self.nodal(closed)), closed)

    def unsolved(self, closed: Collection[str]) -> Solution:
        """With rows that multiply the inputs and then the unknowns, and so are mostly zero."""
        size = len(self._incidence) - 1 + len(self._shut(closed))
        return self._quantities(np.eye(size, self.inputs + size, self.inputs), closed)

    def _shut(self, closed: Collection[str]) -> list[int]:
        return [self._spans[s.name].start for s in self.switches if s.name in closed]

    def _quantities(self, unknowns: Floats, closed: Collection[str]) -> Solution:
        count, nodes = self._conductors, len(self._incidence) - 1
        node_v = np.vstack([np.zeros(unknowns.shape[1]), unknowns[:nodes]])
        across_v = product(self._incidence.T, node_v)
        conductor_v, first_arc = across_v[:count], count + len(self.switches)
        conductor_v[:, self.states : self.first_arc] += self._emf
        current_a = np.zeros(across_v.shape)
        product(self._conductance, conductor_v, add_to=current_a[:count])
        current_a[range(self.states), range(self.states)] += 1.0
        current_a[self._shut(closed)] = unknowns[nodes:]
        current_a[range(first_arc, len(current_a)), range(self.first_arc, self.inputs)] = 1.0
        return Solution(
            node_v,
            conductor_v,
            current_a,
            across_v[first_arc:],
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
        return sum(rows, np.zeros(solution.current_a.shape[1]))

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
            arriving = np.asarray(np.column_stack([own, driven]), np.complex128)
            lines.travel(waves, turn, arriving)
            arriving[range(states), range(states)] -= turn
            history = np.linalg.solve(arriving[:, :-1], -arriving[:, -1])
            lines.add_steady_state(waves, turn, own @ history + driven)
            inputs[:states] += history.real
            inputs[pair] = cos_sin.real
        return inputs, waves

    def _history(self, rule: Floats, conductor_v: Floats, current_a: Floats) -> Floats:
        history = product(rule[0], conductor_v[: self.states])
        return product(rule[1], current_a[: self.states], add_to=history)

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
        starts, finishes = np.transpose(indices)
        self._incidence = np.zeros((len(self._nodes), len(ends)))
        self._incidence[starts, range(len(ends))] += 1.0
        self._incidence[finishes, range(len(ends))] -= 1.0

    def _stamp(self, group: Sequence[Any]) -> None:
        """Elements of one kind and size, all with a history or all without."""
        size = len(group[0].start)
        rows = np.add.outer([self._spans[e.name].start for e in group], range(size))
        blocks = rows[:, :, None], rows[:, None, :]

        def matrices(field: str) -> Floats:
            return np.array([phase_matrix(getattr(e, field), size) for e in group])

        identity = np.broadcast_to(np.eye(size), (len(group), size, size))
        if isinstance(group[0], Line):  # by either rule, its "history" is the wave that departs
            conductance = np.linalg.inv(matrices("surge_ohm"))
            trapezoidal = euler = conductance, identity
        elif isinstance(group[0], Capacitor):
            reactive = matrices("capacitance_f") * (2.0 / self._step_s)
            loss = matrices("conductance_s")
            conductance = reactive + loss
            trapezoidal, euler = (loss - reactive, -identity), (-reactive, 0 * identity)
        else:
            reactive = matrices("inductance_h") * (2.0 / self._step_s)
            loss = matrices("resistance_ohm")
            conductance = _inverses(reactive + loss, group)
            trapezoidal = conductance, conductance @ (reactive - loss)
            euler = 0 * identity, conductance @ reactive
            self._emf[rows] = 0.0
            for branch, own in zip(group, rows, strict=True):
                for order, phasors in branch.emf_v.items():
                    column = 2 * self.orders.index(order)
                    self._emf[own, column] = np.asarray(phasors).real
                    self._emf[own, column + 1] = -np.asarray(phasors).imag
        self._conductance[blocks] = conductance
        if _has_history(group[0]):
            self._trapezoidal[:, *blocks], self._euler[:, *blocks] = trapezoidal, euler


def _inverses(impedances: Floats, branches: Sequence[Branch]) -> Floats:
    try:
        return np.asarray(np.linalg.inv(impedances), np.float64)
    except np.linalg.LinAlgError:
        name = branches[np.abs(np.linalg.det(impedances)).argmin()].name
        raise ValueError(f"{name!r} has no impedance: use a Switch") from None


def _has_history(element: Branch | Capacitor | Line) -> bool:
    return not isinstance(element, Branch) or bool(np.count_nonzero(element.inductance_h))
