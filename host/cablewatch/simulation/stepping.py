"""The solver's inner loop: time steps with fixed switches, until something watched happens."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from cablewatch.core.signals import Floats

# What a watch tests, and the columns of the table of watches.
EXCEEDS, CROSSES, HEATS = range(3)
TEST, LEVEL, LIMIT, MEMORY, FIRED = range(5)
# The columns of the table of arcs. A conductance of zero is an open gap.
CONDUCTANCE, VOLTAGE, RESISTANCE, TIME_CONSTANT = range(4)
_LEAST_ARC_S = 1e-7  # a burning arc must be able to heat up again after a current zero
_FAST = {"contract", "reassoc"}


class State(NamedTuple):
    inputs: Floats
    """Of the last step: history currents, each harmonic's cosine and sine, arc currents."""
    history: Floats
    """For the next step."""
    arcs: Floats
    half_turns: Floats
    """The cosine and sine of the angle that each harmonic turns through in half a step."""


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def advance(
    state: State,
    columns: Floats,
    euler: Floats,
    watch_rows: Floats,
    watches: Floats,
    step_s: float,
    half_steps: int,
    samples: Floats,
    work: Floats,
    burning: NDArray[np.int64],
) -> tuple[int, int]:
    """Fill rows of `samples` until a watch fires. Return their count, and the half steps left.

    Row k of `columns` is what input k adds to the outputs: the next history currents, the arcs'
    voltages, the probes. The first `half_steps` are by backward Euler, which does not ring.
    """
    inputs, history, arcs, half_turns = state
    states, first_arc = len(history), len(inputs) - len(arcs)
    outputs = np.empty(columns.shape[1])
    done = 0
    while done < len(samples):
        halves = 1 if half_steps else 2
        for k in range(states):
            inputs[k] = history[k]
        for _ in range(halves):
            _turn_sources(inputs, states, half_turns)
        _combine(columns, inputs, first_arc, outputs)
        for k in range(first_arc, len(inputs)):
            inputs[k] = 0.0
        if len(burning):
            _solve_arcs(columns, inputs, outputs, states, arcs, burning, work)
            _heat_arcs(inputs, arcs, burning, 0.5 * halves * step_s)
        half_steps = max(half_steps - 1, 0)
        if half_steps:
            for k in range(states):
                history[k] = _dot(euler, k, inputs)
        else:
            for k in range(states):
                history[k] = outputs[k]
        if half_steps % 2 == 0:
            for k in range(samples.shape[1]):
                samples[done, k] = outputs[states + len(arcs) + k]
            done += 1
            if len(watches) and _any_fired(watch_rows, watches, inputs, step_s):
                break
    return done, half_steps


_step = njit(fastmath=_FAST, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


@_step
def _turn_sources(inputs: Floats, states: int, turns: Floats) -> None:
    for k in range(len(turns)):
        cos, sin = inputs[states + 2 * k], inputs[states + 2 * k + 1]
        inputs[states + 2 * k] = cos * turns[k, 0] - sin * turns[k, 1]
        inputs[states + 2 * k + 1] = sin * turns[k, 0] + cos * turns[k, 1]


@_step
def _combine(columns: Floats, inputs: Floats, count: int, outputs: Floats) -> None:
    """Sum the first `count` columns, weighted; four to a pass, to spare loads and stores."""
    for j in range(len(outputs)):
        outputs[j] = 0.0
    for k in range(0, count - 3, 4):
        a, b, c, d = inputs[k], inputs[k + 1], inputs[k + 2], inputs[k + 3]
        p, q, r, s = columns[k], columns[k + 1], columns[k + 2], columns[k + 3]
        for j in range(len(outputs)):
            outputs[j] += a * p[j] + b * q[j] + c * r[j] + d * s[j]
    for k in range(count - count % 4, count):
        _add_column(columns, k, inputs[k], outputs)


@_step
def _add_column(columns: Floats, k: int, weight: float, outputs: Floats) -> None:
    for j in range(len(outputs)):
        outputs[j] += weight * columns[k, j]


@_step
def _dot(rows: Floats, k: int, inputs: Floats) -> float:
    total = 0.0
    for j in range(len(inputs)):
        total += rows[k, j] * inputs[j]
    return total


@_step
def _solve_arcs(
    columns: Floats,
    inputs: Floats,
    outputs: Floats,
    states: int,
    arcs: Floats,
    burning: NDArray[np.int64],
    work: Floats,
) -> None:
    """Compensation: the arcs load the Thévenin equivalent, so nothing is refactorised."""
    count, first_arc = len(burning), len(inputs) - len(arcs)
    for row in range(count):
        arc = burning[row]
        for k in range(count):
            work[row, k] = -columns[first_arc + burning[k], states + arc]
        work[row, row] += arcs[arc, RESISTANCE] + 1.0 / arcs[arc, CONDUCTANCE]
        work[row, count] = outputs[states + arc]
    for pivot in range(count):  # Gauss-Jordan; the matrix is positive definite
        for row in range(count):
            if row != pivot:
                factor = work[row, pivot] / work[pivot, pivot]
                for k in range(pivot + 1, count + 1):
                    work[row, k] -= factor * work[pivot, k]
    for row in range(count):
        k = first_arc + burning[row]
        inputs[k] = work[row, count] / work[row, row]
        _add_column(columns, k, inputs[k], outputs)


@_step
def _heat_arcs(inputs: Floats, arcs: Floats, burning: NDArray[np.int64], step_s: float) -> None:
    for arc in burning:
        steady = abs(inputs[len(inputs) - len(arcs) + arc]) / arcs[arc, VOLTAGE]
        decay = math.exp(-step_s / arcs[arc, TIME_CONSTANT])
        conductance = steady + decay * (arcs[arc, CONDUCTANCE] - steady)
        arcs[arc, CONDUCTANCE] = max(conductance, _LEAST_ARC_S)


@_step
def _any_fired(rows: Floats, watches: Floats, inputs: Floats, step_s: float) -> bool:
    any_fired = False
    for k in range(len(watches)):
        value = _dot(rows, k, inputs)
        level, limit, memory = watches[k, LEVEL], watches[k, LIMIT], watches[k, MEMORY]
        if watches[k, TEST] == EXCEEDS:
            fired = abs(value - level) >= limit
        elif watches[k, TEST] == CROSSES:
            watches[k, MEMORY] = value - level
            fired = (value - level) * memory < 0.0 or abs(value - level) <= limit
        else:
            watches[k, MEMORY] = max(memory + (value * value - level * level) * step_s, 0.0)
            fired = watches[k, MEMORY] >= limit
        watches[k, FIRED] = fired
        any_fired |= fired
    return any_fired
