"""The trigger's kernel: compare each sample with the one a mains cycle earlier.

It works through whole cycles counted from the start of the signal, so where blocks are cut has no
effect. Rows are Ia, Ib, Ic and their sum, then the same for the voltages if there are any.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.dsp.compiling import kernel
from cablewatch.power.frequency import HIGHEST_HZ, LOWEST_HZ, cubic_weights

# The least difference that fires, as a share of the phases' amplitude, for each row.
_FLOORS = np.array([0.15, 0.15, 0.15, 0.08, 0.08, 0.08, 0.08, 0.15])
_NOISE_MULTIPLE = 8.0  # of the mean absolute difference: 6.4 deviations of Gaussian noise
_PEAK_MULTIPLE = 2.0  # of the last cycles' peak, so that a dying transient does not fire again
_OVERTAKING_MULTIPLE = 5.0  # of an event's peak so far, for a later onset to take its place
_LEAST_MAINS_SHARE = 0.3
_SMOOTHING = 0.2
DISPLACED = 0.2
"""A shift of the neutral from its usual place, as a share of phase voltage, that means a fault."""
_BASELINE_CYCLES = 3000.0
_RECHECK_CYCLES = 50

_ROW = np.dtype(
    [
        ("phasor", "c16"),
        ("variance", "f8"),
        ("mains_share", "f8"),
        ("mean", "f8"),  # this and the next three describe the latest cycle's difference
        ("peak", "f8"),
        ("earlier_peak", "f8"),
        ("lag_error", "f8"),
        ("noise", "f8"),
        ("threshold", "f8"),
        ("silent_cycles", "i8"),
    ]
)
_CLOCK = np.dtype(
    [
        ("position", "i8"),
        ("cycles", "i8"),
        ("period", "f8"),
        ("basis_length", "i8"),
        ("neutral", "c16"),
        ("usual_neutral", "c16"),
        ("neutral_known", "?"),
        ("displaced_cycles", "i8"),
        ("event_cycles", "i8"),
        ("event_peak", "f8"),
        ("event_floor", "f8"),
    ]
)
# Like `dsp.compiling.step`, but free to reorder sums, without which they cannot be vectorised.
_step = register_jitable(
    error_model="numpy", _nrt=False, no_cfunc_wrapper=True, fastmath={"reassoc", "contract", "arcp"}
)
_step(cubic_weights)


class State(NamedTuple):
    rows: NDArray[Any]
    clock: NDArray[Any]
    """One record. Its `position` is where the next cycle begins, in the array given to `scan`."""
    differences: Floats
    basis: Floats
    """Both have room for the longest cycle."""


def new_state(rows: int) -> State:
    return State(np.zeros(rows, _ROW), np.zeros(1, _CLOCK), np.zeros((rows, 0)), np.zeros((2, 0)))


def restart(state: State, period: float, rate_hz: float) -> State:
    """Begin on a new stretch of signal, remembering only the neutral and which rows are silent."""
    state.clock["period"] = period
    state.clock["position"] = int(period) + 3
    state.clock["cycles"] = state.clock["basis_length"] = 0
    room = int(max(period, rate_hz / LOWEST_HZ)) + 1
    return state._replace(differences=np.empty((state.rows.size, room)), basis=np.empty((2, room)))


@_step
def _difference(x: Floats, start: int, period: float, out: Floats) -> None:
    whole = int(np.floor(start - period))
    w0, w1, w2, w3 = cubic_weights(start - period - whole)
    now, then = x[start:], x[whole - 1 :]
    for k in range(out.size):
        out[k] = now[k] - (w0 * then[k] + w1 * then[k + 1] + w2 * then[k + 2] + w3 * then[k + 3])


@_step
def _fill_basis(basis: Floats, length: int) -> None:
    for k in range(length):
        basis[0, k], basis[1, k] = np.cos(2 * np.pi * k / length), np.sin(2 * np.pi * k / length)


@_step
def _describe_cycle(row: Any, x: Floats, cosine: Floats, sine: Floats) -> None:
    total = real = imaginary = energy = 0.0
    for k in range(x.size):
        total += x[k]
    offset = total / x.size
    for k in range(x.size):
        value = x[k] - offset
        real += value * cosine[k]
        imaginary -= value * sine[k]
        energy += value * value
    row.phasor = complex(real, imaginary) * 2 / x.size
    # Rounding leaves a constant with a trace of variance, which must not pass for a signal.
    row.variance = energy / x.size if energy > 1e-18 * offset * offset * x.size else 0.0


@_step
def _describe_difference(row: Any, difference: Floats, x: Floats) -> None:
    """`x` starts one sample before `difference`."""
    total = along_slope = slope_energy = 0.0
    peak_bits = np.int64(0)  # sizes are in the order of their bits, and only this max is vectorised
    for k in range(difference.size):
        size = np.float64(abs(difference[k]))
        total += size
        peak_bits = max(peak_bits, size.view(np.int64))
    peak = np.int64(peak_bits).view(np.float64)
    for k in range(difference.size - 1):
        slope = (x[k + 2] - x[k]) / 2
        along_slope += difference[k] * slope
        slope_energy += slope * slope
    row.earlier_peak, row.peak, row.mean = row.peak, peak, total / difference.size
    row.lag_error = along_slope / slope_energy if slope_energy > 0 else 0.0


@_step
def _mains_share(row: Any) -> float:
    return float(abs(row.phasor) ** 2 / 2 / row.variance) if row.variance > 0 else 0.0


@_step
def _amplitude(rows: Any, r: int) -> float:
    """The largest amplitude among the phases of row `r`'s kind."""
    a = r - r % 4
    return float(max(abs(rows[a].phasor), abs(rows[a + 1].phasor), abs(rows[a + 2].phasor)))


@_step
def _first_noise(rows: Any, r: int, first_cycle: Floats, difference: Floats) -> float:
    """The first difference may already hold the event, so the cycle before it sets a ceiling."""
    roughness = typical = 0.0
    for k in range(1, first_cycle.size - 1):
        roughness += abs(first_cycle[k - 1] - 2 * first_cycle[k] + first_cycle[k + 1])
    for value in difference:
        typical += abs(value)
    ceiling = max(0.6 * roughness / first_cycle.size, 0.025 * _amplitude(rows, r))
    return min(typical / difference.size, ceiling)


@_step
def _set_thresholds(rows: Any) -> None:
    for r in range(rows.size):
        row = rows[r]
        row.threshold = max(
            _FLOORS[r] * _amplitude(rows, r),
            _NOISE_MULTIPLE * row.noise,
            _PEAK_MULTIPLE * max(row.peak, row.earlier_peak),
        )


@_step
def _first_excess(difference: Floats, threshold: float, begin: int, stop: int) -> int:
    """Where the first swing past the threshold begins, or `stop` if that is sooner."""
    for k in range(begin, difference.size):
        if abs(difference[k]) > threshold:
            while k > begin and abs(difference[k - 1]) > 0.4 * threshold:
                k -= 1
            return min(k, stop)
    return stop


@_step
def _learn(rows: Any, clock: Any, rate_hz: float) -> None:
    """Follow the noise, the silent rows and the mains period, trusting the steadiest rows most."""
    correction = weights = 0.0
    for r in range(rows.size):
        row = rows[r]
        share = _mains_share(row) if abs(row.phasor) > 0.01 * _amplitude(rows, r) else 0.0
        row.mains_share += _SMOOTHING * (share - row.mains_share)
        row.silent_cycles = row.silent_cycles + 1 if row.mains_share < _LEAST_MAINS_SHARE else 0
        # Rise slowly and fall fast: an event must not leave the trigger deaf to the next one.
        target = min(row.mean, 2 * row.noise + 0.01 * _amplitude(rows, r))
        row.noise += (0.5 if target < row.noise else _SMOOTHING) * (target - row.noise)
        if r % 4 < 3 and min(share, row.mains_share) > _LEAST_MAINS_SHARE:
            weight = row.variance / (row.mean**2 + 1e-8 * row.variance)
            correction += weight * row.lag_error
            weights += weight
    if weights > 0:
        limit = 0.03 * clock.period
        period = clock.period - 0.5 * min(max(correction / weights, -limit), limit)
        clock.period = min(max(period, rate_hz / HIGHEST_HZ), rate_hz / LOWEST_HZ)


@_step
def neutral_shift(a: complex, b: complex, c: complex) -> complex:
    """Zero-sequence voltage over phase voltage, referred to a line voltage, which it leaves be."""
    return complex((a + b + c) / (np.sqrt(3) * (a - b))) if a != b else 0j


@_step
def _follow_neutral(rows: Any, clock: Any) -> None:
    """Count the cycles for which the neutral has been away from its usual place."""
    line_voltage = abs(rows[4].phasor - rows[5].phasor)
    mains = max(_mains_share(rows[4]), _mains_share(rows[5]))
    if mains < 0.8 or line_voltage < 0.5 * _amplitude(rows, 4):
        return
    clock.neutral = neutral_shift(rows[4].phasor, rows[5].phasor, rows[6].phasor)
    # A neutral well inside the remembered one shows that watching began during a fault.
    settled = rows[7].peak < 0.05 * line_voltage
    inside = abs(clock.neutral) < abs(clock.usual_neutral) - DISPLACED / 2
    if not clock.neutral_known or (settled and inside and clock.displaced_cycles > _RECHECK_CYCLES):
        clock.usual_neutral, clock.neutral_known = clock.neutral, True
    shift = clock.neutral - clock.usual_neutral
    if abs(shift) > (DISPLACED / 2 if clock.displaced_cycles else DISPLACED):
        clock.displaced_cycles += 1
    else:
        clock.displaced_cycles = 0
        clock.usual_neutral += shift / _BASELINE_CYCLES


@_step
def _prime(rows: Any, clock: Any, x: Floats, differences: Floats, basis: Floats) -> None:
    """Stand in for a history that does not exist yet, from the cycle before the first."""
    start, length = clock.position, round(clock.period)
    for r in range(rows.size):
        _describe_cycle(rows[r], x[r, start - length : start], basis[0], basis[1])
    for r in range(rows.size):
        row = rows[r]
        row.noise = _first_noise(rows, r, x[r, start - length : start], differences[r, :length])
        row.mains_share = _mains_share(row)
        row.peak = row.earlier_peak = 0.0
    if rows.size > 4:
        _follow_neutral(rows, clock)


@_step
def _find_onset(rows: Any, clock: Any, differences: Floats, armed_from: int) -> int:
    """The onset within this cycle, or the cycle's length if there is none.

    Before `armed_from` an event is being observed, and only a far larger current counts: a fault
    must not go half seen because something trivial came just before it.
    """
    onset: int = round(clock.period)
    for r in range(rows.size):
        row, difference = rows[r], differences[r, : round(clock.period)]
        if row.peak > row.threshold:
            onset = _first_excess(difference, row.threshold, max(armed_from, 0), onset)
            if r < 3 and armed_from > 0 and clock.event_cycles > 1:
                overtaking = max(_OVERTAKING_MULTIPLE * clock.event_peak, clock.event_floor)
                if row.peak > max(overtaking, row.threshold):
                    onset = _first_excess(difference, row.threshold, 0, onset)
    return onset


@kernel
def scan(
    x: Floats,
    stop: int,
    rows: Any,
    clocks: Any,
    differences: Floats,
    basis: Floats,
    rate_hz: float,
    armed_from: int,
) -> tuple[int, float]:
    """Work through the cycles that end by `stop`, until one holds an onset.

    Returns the onset's position, or -1, and the period in samples just before it.
    """
    clock = clocks[0]
    while clock.position + round(clock.period) <= stop:
        start, period, length = clock.position, clock.period, round(clock.period)
        if clock.basis_length != length:
            clock.basis_length = length
            _fill_basis(basis, length)
        for r in range(rows.size):
            _difference(x[r], start, period, differences[r, :length])
        if clock.cycles == 0:
            _prime(rows, clock, x, differences, basis)
        _set_thresholds(rows)
        load = _amplitude(rows, 0)
        for r in range(rows.size):
            _describe_cycle(rows[r], x[r, start : start + length], basis[0], basis[1])
            _describe_difference(rows[r], differences[r, :length], x[r, start - 1 :])
        onset = _find_onset(rows, clock, differences, armed_from - start)
        _learn(rows, clock, rate_hz)
        if rows.size > 4:
            _follow_neutral(rows, clock)
            # A neutral that creeps away, or stays away, makes no difference from cycle to cycle.
            crept = clock.displaced_cycles == 1 or clock.displaced_cycles == _RECHECK_CYCLES
            if crept and onset == length and start >= armed_from:
                onset = 0
        clock.position += length
        clock.cycles += 1
        if onset < length:
            clock.event_cycles, clock.event_peak, clock.event_floor = 0, 0.0, load
        clock.event_cycles += 1
        clock.event_peak = max(clock.event_peak, rows[0].peak, rows[1].peak, rows[2].peak)
        if onset < length:
            return start + onset, period
    return -1, clock.period
