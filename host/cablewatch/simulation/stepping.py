"""The solver's inner loop: time steps with fixed switches, until something watched happens."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.dsp.compiling import kernel, step
from cablewatch.dsp.vectors import lanes, load, splat, store, total
from cablewatch.simulation.lines import Waves, arrive, carry
from cablewatch.simulation.network import Varistor
from cablewatch.simulation.sparse import Sums, add_up

# What a watch tests, and the columns of the table of watches.
EXCEEDS, CROSSES, HEATS = range(3)
TEST, LEVEL, LIMIT, MEMORY, FIRED = range(5)
# The columns of the table of arcs. A conductance of zero is an open gap.
CONDUCTANCE, VOLTAGE, RESISTANCE, TIME_CONSTANT = range(4)
# The columns of the table of varistors. Below its threshold, a varistor's current is neglected.
RATED_V, RATED_A, EXPONENT, THRESHOLD_V = range(4)
_MOST_SWEEPS = 200
_SETTLED = 1e-6  # of a varistor's rated current
_LEAST_ARC_S = 1e-7  # a burning arc must be able to heat up again after a current zero
_NEGLIGIBLE_A = 1e-100  # a decay must not reach denormal numbers, which are slow
_BLOCK = 16  # two of the widest vectors
_CACHE_LINE = 64


class State(NamedTuple):
    inputs: Floats
    """Of the last step: history currents, each harmonic's cosine and sine, then the currents
    in arcs and varistors."""
    history: Floats
    """For the next step."""
    arcs: Floats
    varistors: Floats


def varistor_row(varistor: Varistor) -> list[float]:
    threshold_v = varistor.voltage_v * _SETTLED ** (1.0 / varistor.exponent)
    return [varistor.voltage_v, varistor.current_a, varistor.exponent, threshold_v]


def as_columns(rows: Sequence[Floats]) -> Floats:
    """The transpose, padded to whole blocks and aligned, as `advance` needs it."""
    matrix = np.vstack(rows).T
    width = math.ceil(matrix.shape[1] / _BLOCK) * _BLOCK
    spare = np.zeros(len(matrix) * width + _CACHE_LINE)
    first = -spare.ctypes.data % _CACHE_LINE // spare.itemsize
    columns = spare[first : first + len(matrix) * width].reshape(-1, width)
    columns[:, : matrix.shape[1]] = matrix
    return columns


@kernel
def advance(
    state: State,
    waves: Waves,
    columns: Floats,
    sums: Sums,
    euler: Floats,
    half_turns: Floats,
    burning: NDArray[np.int64],
    watch_rows: Floats,
    watches: Floats,
    step_s: float,
    half_steps: int,
    samples: Floats,
    outputs: Floats,
    work: Floats,
) -> tuple[int, int]:
    """Fill rows of `samples` until a watch fires. Return their count, and the half steps left.

    `columns[k]` is what input k adds to the `outputs`: the next history currents, the voltages of
    arcs and varistors, the probes. `sums`, if there are any, reach the same outputs in fewer terms.
    The first `half_steps` are by backward Euler, to stop ringing.
    `half_turns` holds the cosine and sine of the angle that each harmonic turns in half a step.
    """
    inputs, history, arcs, varistors = state
    states, done = len(history), 0
    first_arc = states + 2 * len(half_turns)
    while done < len(samples):
        halves = 1 if half_steps else 2
        _load_inputs(inputs, history, half_turns, halves)
        arrive(waves, inputs)
        _respond(columns, sums, inputs, outputs)
        for _ in range(_MOST_SWEEPS):  # Gauss-Seidel, between the arcs and each varistor
            _solve_arcs(columns, inputs, outputs, states, first_arc, arcs, burning, work)
            if _solve_varistors(columns, inputs, outputs, states + len(arcs), varistors):
                break
        _heat_arcs(inputs, first_arc, arcs, burning, 0.5 * halves * step_s)
        half_steps = max(half_steps - 1, 0)
        if half_steps:
            for k in range(states):
                outputs[k] = _dot(euler, k, inputs)
        for k in range(states):
            history[k] = outputs[k] if abs(outputs[k]) > _NEGLIGIBLE_A else 0.0
        if half_steps % 2 == 0:
            carry(waves, outputs)
            for k in range(samples.shape[1]):
                samples[done, k] = outputs[states + len(arcs) + len(varistors) + k]
            done += 1
            if _any_fired(watch_rows, watches, inputs, step_s):
                break
    return done, half_steps


@step
def _load_inputs(inputs: Floats, history: Floats, turns: Floats, halves: int) -> None:
    states = len(history)
    for k in range(states):
        inputs[k] = history[k]
    for k in range(len(turns)):
        cos, sin = inputs[states + 2 * k], inputs[states + 2 * k + 1]
        for _ in range(halves):
            cos, sin = cos * turns[k, 0] - sin * turns[k, 1], sin * turns[k, 0] + cos * turns[k, 1]
        inputs[states + 2 * k], inputs[states + 2 * k + 1] = cos, sin
    for k in range(states + 2 * len(turns), len(inputs)):
        inputs[k] = 0.0


@step
def _respond(columns: Floats, sums: Sums, inputs: Floats, outputs: Floats) -> None:
    if sums.outputs:
        add_up(sums, inputs, outputs)
    else:
        _combine(columns, inputs, outputs)


@step
def _combine(columns: Floats, inputs: Floats, outputs: Floats) -> None:
    """The columns' weighted sum. Four running sums keep the multipliers busy."""
    width, size, count = len(outputs), lanes(outputs), len(inputs)
    for first in range(0, width, 2 * size):
        low = high = next_low = next_high = splat(outputs, 0.0)
        at = first
        for pair in range(count // 2):
            weight, next_weight = inputs[2 * pair], inputs[2 * pair + 1]
            low = low + weight * load(columns, at)
            high = high + weight * load(columns, at + size)
            next_low = next_low + next_weight * load(columns, at + width)
            next_high = next_high + next_weight * load(columns, at + width + size)
            at += 2 * width
        if count % 2:
            low = low + inputs[count - 1] * load(columns, at)
            high = high + inputs[count - 1] * load(columns, at + size)
        store(outputs, first, low + next_low)
        store(outputs, first + size, high + next_high)


@step
def _dot(rows: Floats, k: int, inputs: Floats) -> float:
    whole = len(inputs) - len(inputs) % lanes(inputs)
    sums = splat(inputs, 0.0)
    for j in range(0, whole, lanes(inputs)):
        sums = sums + load(rows, k * len(inputs) + j) * load(inputs, j)
    result: float = total(sums)
    for j in range(whole, len(inputs)):
        result += rows[k, j] * inputs[j]
    return result


@step
def _solve_arcs(
    columns: Floats,
    inputs: Floats,
    outputs: Floats,
    states: int,
    first_arc: int,
    arcs: Floats,
    burning: NDArray[np.int64],
    work: Floats,
) -> None:
    """Compensation: the arcs load the Thévenin equivalent, so nothing is refactorised."""
    count = len(burning)
    for row in range(count):
        arc = burning[row]
        for k in range(count):
            work[row, k] = -columns[first_arc + burning[k], states + arc]
        ohms = arcs[arc, RESISTANCE] + 1.0 / arcs[arc, CONDUCTANCE]
        work[row, row] += ohms
        work[row, count] = outputs[states + arc] - ohms * inputs[first_arc + arc]
    for pivot in range(count):  # Gauss-Jordan; the matrix is positive definite
        for row in range(count):
            if row != pivot:
                factor = work[row, pivot] / work[pivot, pivot]
                for k in range(pivot + 1, count + 1):
                    work[row, k] -= factor * work[pivot, k]
    for row in range(count):
        change = work[row, count] / work[row, row]
        _add_to_input(columns, inputs, outputs, first_arc + burning[row], change)


@step
def _add_to_input(columns: Floats, inputs: Floats, outputs: Floats, k: int, change: float) -> None:
    inputs[k] += change
    for j in range(0, len(outputs), lanes(outputs)):
        store(outputs, j, load(outputs, j) + change * load(columns, k * len(outputs) + j))


@step
def _solve_varistors(
    columns: Floats, inputs: Floats, outputs: Floats, first_output: int, varistors: Floats
) -> bool:
    """Each in turn loads its Thévenin equivalent. Returns whether none had to change."""
    settled = True
    for n in range(len(varistors)):
        k, out = len(inputs) - len(varistors) + n, first_output + n
        ohms = -columns[k, out]
        open_v = outputs[out] + ohms * inputs[k]
        amperes = 0.0
        if abs(open_v) > varistors[n, THRESHOLD_V]:
            rated_v, rated_a = varistors[n, RATED_V], varistors[n, RATED_A]
            share = _clamp(abs(open_v) / rated_v, ohms * rated_a / rated_v, varistors[n, EXPONENT])
            amperes = math.copysign(share * rated_a, open_v)
        if abs(amperes - inputs[k]) > _SETTLED * varistors[n, RATED_A]:
            _add_to_input(columns, inputs, outputs, k, amperes - inputs[k])
            settled = False
    return settled


@step
def _clamp(source: float, resistance: float, exponent: float) -> float:
    """The current i = v ** exponent at which v + resistance i = source, all per unit.

    The equation is convex in v, so Newton's method cannot overshoot from above.
    """
    voltage = min(source, math.pow(source / resistance, 1.0 / exponent))
    current = 0.0
    for _ in range(_MOST_SWEEPS):
        current = math.pow(voltage, exponent)
        excess = voltage + resistance * current - source
        if excess <= 1e-12 * source:
            break
        voltage -= excess / (1.0 + resistance * exponent * current / voltage)
    return current


@step
def _heat_arcs(
    inputs: Floats, first_arc: int, arcs: Floats, burning: NDArray[np.int64], step_s: float
) -> None:
    for arc in burning:
        steady = abs(inputs[first_arc + arc]) / arcs[arc, VOLTAGE]
        decay = math.exp(-step_s / arcs[arc, TIME_CONSTANT])
        conductance = steady + decay * (arcs[arc, CONDUCTANCE] - steady)
        arcs[arc, CONDUCTANCE] = max(conductance, _LEAST_ARC_S)


@step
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
