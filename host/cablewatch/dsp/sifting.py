"""Sifting: subtracting the mean of a signal's envelopes until an intrinsic mode is left."""

from typing import Any

import numpy as np

from cablewatch.dsp.compiling import kernel, step
from cablewatch.dsp.envelopes import Cubics, System, fit_mean, subtract_mean
from cablewatch.dsp.extrema import FIRST, LEAD, Array, Knots, find_extrema
from cablewatch.dsp.vectors import MAX_LANES, count_lanes, lanes, load, select, splat, total

# How sifting ended. A weak mode had fewer than three extrema left just as the sifting stopped.
NO_MODE, WEAK, SOUND = range(3)

# PyEMD's defaults. The absolute ones suppose a signal with a standard deviation of one.
_MIN_ENERGY = 1e-10
_ENERGY_RATIO = 0.2
_SCALED_VARIANCE = 1e-3
_RELATIVE_CHANGE = 0.2

_ROWS = 12
_MARGIN = 96  # past the last extremum: mirrored knots, the solver's empty equations, one vector
_CACHE_LINE = 64


class Sifter:
    """Scratch memory for sifting signals of one length. Each thread needs its own."""

    def __init__(self, n: int, dtype: np.dtype[Any], max_sifts: int) -> None:
        self.n, self.dtype, self.max_sifts = n, dtype, max_sifts
        self._silence = np.zeros((1, n), dtype)
        row = -(-(FIRST + n + _MARGIN) // MAX_LANES) * MAX_LANES
        memory = np.zeros(_ROWS * row + _CACHE_LINE, dtype)
        aligned = -memory.ctypes.data % _CACHE_LINE // dtype.itemsize
        self._rows = memory[aligned : aligned + _ROWS * row].reshape(_ROWS, row)
        self._rows[:2] = np.nan
        self._marks = np.zeros(n // 4 + 1, np.int64)

    def first_modes(self, signals: Array, out: Array) -> Array:
        """Add each signal's first mode, even a weak one, to its row of `out`. Return the grades."""
        return self._run(signals, 0.0, self._silence, WEAK, out)

    def ensemble_sum(
        self, signal: Array, gain: float, noises: Array, start: Array | float = 0.0
    ) -> tuple[Array, Array]:
        """The sum of the sound first modes of each `signal + gain * noises[i]`, and the grades."""
        out = np.zeros((1, self.n)) + start
        return out[0], self._run(signal[None], gain, noises, SOUND, out)

    def _run(self, signals: Array, gain: float, noises: Array, lowest: int, out: Array) -> Array:
        grades = np.empty(max(len(signals), len(noises)), np.int8)
        scratch = self._rows, self._marks
        _add_first_modes(signals, gain, noises, self.max_sifts, lowest, *scratch, out, grades)
        return grades


@kernel
def _add_first_modes(
    signals: Array,
    gain: float,
    noises: Array,
    max_sifts: int,
    lowest_grade: int,
    rows: Array,
    marks: Array,
    out: Array,
    grades: Array,
) -> None:
    """`signals`, `noises` and `out` have a row for each member, or one row that all share."""
    n = signals.shape[1]
    mode, previous, centred = rows[0], rows[1], rows[2]
    knots = Knots(rows[3], rows[4], marks)
    system = System(rows[5], rows[6], rows[7])
    mean = Cubics(rows[8], rows[9], rows[10], rows[11])
    level = 0.0
    for member in range(len(grades)):
        if member < len(signals):
            level = _centre(signals[member], centred)
        _add_noise(centred, gain, noises[member % len(noises)], mode)
        offset, done, settled = level, 0, False
        count = find_extrema(mode, n, knots)
        while count > 2 and done < max_sifts and not settled:
            straddled = _straddles_zero(knots.values, count, offset)
            mode, previous = previous, mode
            slot = fit_mean(previous, n, knots, count, system, mean)
            subtract_mean(previous, n, knots, mean, slot, mode)
            count = find_extrema(mode, n, knots)
            settled = (
                straddled
                and abs(count - _count_zero_crossings(mode, n)) < 2
                and _changed_little(previous, offset, mode, n)
            )
            offset, done = 0.0, done + 1
        grades[member] = SOUND if count > 2 else WEAK if settled or done == max_sifts else NO_MODE
        if grades[member] >= lowest_grade:
            _accumulate(mode, out[member % len(out)])


@step
def _centre(signal: Array, out: Array) -> float:
    """Take out an offset that the first sift would remove, to save float32's digits. Return it."""
    positive = 0
    for i in range(len(signal)):
        positive += signal[i] > 0
    level = 0.0 if 0 < positive < len(signal) else float(signal[0])
    for i in range(len(signal)):
        out[i] = signal[i] - level
    return level


@step
def _add_noise(signal: Array, gain: float, noise: Array, out: Array) -> None:
    for i in range(len(noise)):
        out[LEAD + i] = signal[i] + noise.dtype.type(gain) * noise[i]


@step
def _accumulate(mode: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] += mode[LEAD + i]


@step
def _straddles_zero(values: Array, count: int, offset: float) -> bool:
    """Whether no maximum is negative and no minimum positive."""
    maxima = 0x5555 if values[FIRST] > values[FIRST + 1] else 0xAAAA
    for j in range(0, count, lanes(values)):
        value = load(values, FIRST + j)
        wrong = (value < -offset) & maxima | (value > -offset) & ~maxima
        if wrong & ((1 << min(count - j, MAX_LANES)) - 1):
            return False
    return True


@step
def _count_zero_crossings(signal: Array, n: int) -> int:
    """Count the changes of sign, and each run of zeros once."""
    crossings = 0
    for at in range(LEAD, LEAD + n, lanes(signal)):
        here, after = load(signal, at), load(signal, at + 1)
        crossings += count_lanes((here * after < 0) | (here == 0) & ~(after == 0))
    return crossings


@step
def _changed_little(previous: Array, offset: float, mode: Array, n: int) -> bool:
    """PyEMD's three tests of convergence, of which one must pass."""
    old_energy = new_energy = change = relative_change = splat(mode, 0)
    for at in range(LEAD, LEAD + n, lanes(mode)):
        old, new = load(previous, at) + offset, load(mode, at)
        samples = new == new  # not the padding
        old, new = select(samples, old, 0), select(samples, new, 0)
        ratio = select(samples, (new - old) / new, 0)
        old_energy = old_energy + old * old
        new_energy = new_energy + new * new
        change = change + (new - old) * (new - old)
        relative_change = relative_change + ratio * ratio
    if total(new_energy) < _MIN_ENERGY:
        return False
    if total(change) < _ENERGY_RATIO * total(old_energy):
        return True
    low = high = previous[LEAD]
    for at in range(LEAD, LEAD + n):
        low, high = min(low, previous[at]), max(high, previous[at])
    return bool(
        total(change) < _SCALED_VARIANCE * (high - low) or total(relative_change) < _RELATIVE_CHANGE
    )
