"""The transient solver: a network, the controls that act on it, and the passing of time.

A control is a generator. It acts on the solver, then yields what it waits for. The compiled loop
runs in between, so a breaker, a fuse or a restriking arc is a few lines of ordinary Python.
"""

import math
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.simulation import sparse, stepping
from cablewatch.simulation.equations import Equations, Solution
from cablewatch.simulation.network import Arc, Branch, Capacitor, Element, Probe, Switch

_DAMPING_HALF_STEPS = 4
_KEPT_SOLUTIONS = 64
_FEW_STATES = 100  # up to here, a dense step is the faster
_DENSE_TERMS = 6  # of a dense step, in the time of one term of a sparse step


@dataclass(frozen=True, slots=True)
class Wait:
    """For a time, or for something that may happen sooner. `yield` tells whether it happened."""

    until_s: float = math.inf
    probe: Probe | None = None
    test: int = stepping.EXCEEDS
    """EXCEEDS: |value - level| reaches `limit`. CROSSES: the value passes `level` or comes within
    `limit` of it. HEATS: the integral of value² - level², never negative, reaches `limit`."""
    level: float = 0.0
    limit: float = 0.0
    condition: Callable[[], bool] | None = None
    """Asked whenever another control has acted."""


@dataclass(frozen=True, slots=True)
class Change:
    """A switch or an arc began or ceased to conduct."""

    time_s: float
    name: str
    conducts: bool


type Process = Generator[Wait, bool]
type Control = Callable[["Solver"], Process]
type Part = Element | Control


@dataclass(slots=True, eq=False)
class _Waiter:
    process: Process
    wait: Wait
    watch: Floats


class Solver:
    """Starts in the steady state at `start_s`. Each `run` carries on from the last."""

    def __init__(
        self,
        parts: Iterable[Part],
        probes: Sequence[Probe],
        line_hz: float,
        step_s: float,
        start_s: float = 0.0,
        on_change: Callable[[Change], None] | None = None,
    ) -> None:
        parts = list(parts)
        self.line_hz = line_hz
        """A control may change this; the sources keep their phase."""
        self.step_s = step_s
        self._probes, self._start_s, self._on_change = probes, start_s, on_change
        self._steps = self._half_steps = 0
        self._equations = equations = Equations([p for p in parts if not callable(p)], step_s)
        self._conducting = {switch.name for switch in equations.switches if switch.closed}
        self._arcs = np.array(
            [[0.0, a.voltage_v, a.resistance_ohm, a.time_constant_s] for a in equations.arcs]
        ).reshape(-1, 4)
        self._varistors = np.array(
            [stepping.varistor_row(varistor) for varistor in equations.varistors]
        ).reshape(-1, 4)
        self._solutions: dict[frozenset[str], tuple[Solution, Floats, sparse.Sums]] = {}
        self._solution, self._columns, self._sums = self._solve()
        self._inputs, self._waves = equations.steady_state(self._solution, line_hz, start_s)
        self._history = self._solution.trapezoidal @ self._inputs
        self._changed = False
        self._waiters: list[_Waiter] = []
        for part in parts:
            if callable(part):
                self.start(part(self))

    @property
    def time_s(self) -> float:
        return self._start_s + self._steps * self.step_s

    def run(self, steps: int) -> Floats:
        """The probes after each of the next steps, shaped (probes, steps)."""
        samples = np.empty((steps, len(self._probes)))
        done = 0
        while done < steps:
            self._serve_controls()
            self._apply_changes()
            next_s = min((waiter.wait.until_s for waiter in self._waiters), default=math.inf)
            done += self._advance(samples[done : done + self._steps_until(next_s, steps)])
        return samples.T

    def start(self, process: Process) -> None:
        """Run another control beside the rest."""
        if (wait := next(process, None)) is not None:
            self._enlist(process, wait)

    def read(self, probe: Probe) -> float:
        """A value at the end of the last step."""
        return float(self._equations.row(self._solution, probe) @ self._inputs)

    def element(self, name: str) -> Element:
        return self._equations.elements[name]

    def conducts(self, name: str) -> bool:
        return name in self._conducting

    def set(self, name: str, conducts: bool, arc_conductance_s: float = 1.0) -> None:
        """Close or open a switch, or ignite or extinguish an arc, at once."""
        element = self.element(name)
        if not isinstance(element, Switch | Arc):
            raise ValueError(f"{name!r} is neither a switch nor an arc")
        if conducts == self.conducts(name):
            return
        if isinstance(element, Arc):
            index = self._equations.arcs.index(element)
            self._arcs[index, stepping.CONDUCTANCE] = arc_conductance_s if conducts else 0.0
        self._conducting ^= {name}
        self._changed = True
        if self._on_change:
            self._on_change(Change(self.time_s, name, conducts))

    def replace(self, element: Branch | Capacitor) -> None:
        """Give an element new values. Inductors keep their current, capacitors their voltage."""
        self._equations.replace(element)
        self._solutions.clear()
        self._changed = True

    def _steps_until(self, time_s: float, most: int) -> int:
        steps = (time_s - self._start_s) / self.step_s - self._steps
        return math.ceil(min(max(steps - 1e-4, 0.0), most))

    def _enlist(self, process: Process, wait: Wait) -> None:
        crossing = wait.probe if wait.test == stepping.CROSSES else None
        memory = self.read(crossing) - wait.level if crossing else 0.0
        watch = np.array([wait.test, wait.level, wait.limit, memory, 0.0])
        self._waiters.append(_Waiter(process, wait, watch))

    def _serve_controls(self) -> None:
        index = 0
        while index < len(self._waiters):
            waiter = self._waiters[index]
            condition = waiter.wait.condition
            happened = bool(waiter.watch[stepping.FIRED] or (condition and condition()))
            if not happened and self._steps_until(waiter.wait.until_s, 1):
                index += 1
                continue
            del self._waiters[index]
            index = 0  # what this control does may be what an earlier one waits for
            try:
                self._enlist(waiter.process, waiter.process.send(happened))
            except StopIteration:
                continue

    def _apply_changes(self) -> None:
        if self._changed:
            self._history = self._equations.euler_history(
                self._solution.conductor_v @ self._inputs[:, None],
                self._solution.current_a @ self._inputs[:, None],
            )[:, 0]
            self._solution, self._columns, self._sums = self._solve()
            self._half_steps = _DAMPING_HALF_STEPS
            self._changed = False

    def _solve(self) -> tuple[Solution, Floats, sparse.Sums]:
        equations = self._equations
        closed = frozenset(s.name for s in equations.switches if self.conducts(s.name))
        if closed not in self._solutions:
            if len(self._solutions) == _KEPT_SOLUTIONS:
                self._solutions.clear()
            solution, sums = equations.solve(closed), sparse.NO_SUMS
            columns = stepping.as_columns(self._outputs(solution))
            if equations.states > _FEW_STATES:
                outputs = np.vstack(self._outputs(equations.unsolved(closed)))
                sums = sparse.factorised(*equations.nodal(closed), outputs)
            faster = _DENSE_TERMS * len(sums.weights) < columns.size
            self._solutions[closed] = solution, columns, sums if faster else sparse.NO_SUMS
        return self._solutions[closed]

    def _outputs(self, solution: Solution) -> list[Floats]:
        probes = [self._equations.row(solution, probe) for probe in self._probes]
        return [solution.trapezoidal, solution.arc_v, *probes]

    def _advance(self, samples: Floats) -> int:
        watching = [(w, w.wait.probe) for w in self._waiters if w.wait.probe]
        rows = [self._equations.row(self._solution, probe) for _, probe in watching]
        watches = np.array([waiter.watch for waiter, _ in watching]).reshape(-1, 5)
        turns = np.exp(1j * np.pi * self.line_hz * self.step_s * np.array(self._equations.orders))
        burning = np.flatnonzero(self._arcs[:, stepping.CONDUCTANCE])
        done, self._half_steps = stepping.advance(
            stepping.State(self._inputs, self._history, self._arcs, self._varistors),
            self._waves,
            self._columns,
            self._sums,
            self._solution.euler,
            turns.view(np.float64).reshape(-1, 2),
            burning,
            np.array(rows).reshape(len(rows), len(self._inputs)),
            watches,
            self.step_s,
            self._half_steps,
            samples,
            np.empty(self._columns.shape[1]),
            np.empty((len(burning), len(burning) + 1)),
        )
        for (waiter, _), watch in zip(watching, watches, strict=True):
            waiter.watch = watch
        self._steps += done
        return done
