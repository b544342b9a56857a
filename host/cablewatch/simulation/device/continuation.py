"""Carries a record on beyond either end, so that neither end looks like an event.

The last cycle is repeated at the mains frequency. What was still dying away (a neutral voltage
ringing down, a DC offset) is taken out of that cycle first, and goes on dying away.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.power.frequency import interpolate, measure_hz
from cablewatch.simulation.device.decay import Decay, find_decay

_NEARBY_CYCLES = 16
_NOISE_CYCLES = 4
_MEASURED_S = 0.04


@dataclass(frozen=True, slots=True, eq=False)
class Continuation:
    """Positions count samples from the first one after the record."""

    period: float
    cycle: Callable[[Floats], Floats]
    decay: Decay
    noise_rms: Floats
    """The record's own, lest a trigger learn that the signal has none."""

    def values(self, first: int, count: int, random: np.random.Generator) -> Floats:
        noise = self.noise_rms * random.standard_normal((count, len(self.noise_rms))).T
        return self._smooth(first + np.arange(count, dtype=np.float64)) + noise

    @property
    def peaks(self) -> Floats:
        """No channel goes beyond its value here, but for noise."""
        steady = np.abs(self.cycle(np.arange(self.period))).max(axis=1)
        smooth = np.abs(self._smooth(np.arange(_NEARBY_CYCLES * self.period))).max(axis=1)
        return np.asarray(np.maximum(steady, smooth) + 3 * self.noise_rms[:, 0])

    def _smooth(self, positions: Floats) -> Floats:
        return np.asarray(self.cycle(positions) + self.decay.values(positions))


def continue_ends(
    values: Floats, rate_hz: float, line_hz: float | None
) -> tuple[Continuation, Continuation]:
    """What comes before the record, running backwards in time, and what comes after it."""
    nearby = round(_NEARBY_CYCLES * rate_hz / (line_hz or 50))
    opening, closing = values[:, :nearby][:, ::-1], values[:, -nearby:]
    opening_period, closing_period = (_period(end, rate_hz, line_hz) for end in (opening, closing))
    decay = find_decay(closing, closing_period, values[:, : round(opening_period)])
    return (
        _continue(opening, opening_period, Decay(())),
        _continue(closing, closing_period, decay),
    )


def _continue(values: Floats, period: float, decay: Decay) -> Continuation:
    from scipy.interpolate import make_interp_spline  # slow to import, and only playing needs it

    values = values[:, -round(_NOISE_CYCLES * period) :]
    positions = np.arange(-values.shape[1], 0, dtype=np.float64)
    steady = values - decay.values(positions)
    knots = positions[-round(period) :]
    # The cycle's first quarter is bent to meet its last sample, so that it repeats without a step.
    mismatch = _cycle_difference(steady, period)[:, -1:]
    bend = np.cos(np.pi / 2 * np.minimum(4 * (knots - knots[0] + 1) / period, 1)) ** 2
    cycle = steady[:, -len(knots) :] + mismatch * bend
    spline = make_interp_spline(
        np.append(knots, knots[0] + period),
        np.column_stack([cycle, cycle[:, 0]]),
        k=5,
        bc_type="periodic",
        axis=1,
    )
    return Continuation(period, spline, decay, _noise_rms(steady, period))


def _cycle_difference(values: Floats, period: float) -> Floats:
    now = np.arange(int(period) + 2, values.shape[1])
    return np.asarray(values[:, now] - interpolate(values, now.astype(np.float64) - period))


def _period(values: Floats, rate_hz: float, line_hz: float | None) -> float:
    """The mains period at the end, in samples."""
    nominal = rate_hz / (line_hz or 50)
    size = min(round(_MEASURED_S * rate_hz), values.shape[1])
    measured = []
    for first in [*range(values.shape[1] - size, 0, -round(nominal)), 0]:
        stretch = values[:, first : first + size]
        if measured_hz := measure_hz(stretch, rate_hz):
            measured.append((stretch, rate_hz / measured_hz))
    if not measured:
        return nominal
    # A transient biases a measurement, so the steadiest is used unless the frequency has moved.
    scores = [_unsteadiness(*pair) for pair in measured]
    steadiest = measured[int(np.argmin(scores))][1]
    last, own = measured[0]
    moved = scores[0] < min(3 * min(scores), _unsteadiness(last, steadiest) / 2)
    return own if moved else steadiest


def _unsteadiness(values: Floats, period: float) -> float:
    """The change from cycle to cycle over the signal's size: a geometric mean of the channels."""
    change = _cycle_difference(values, period).std(axis=1) / (values.std(axis=1) + 1e-30)
    return float(np.exp(np.log(change + 1e-6).mean()))


def _noise_rms(values: Floats, period: float) -> Floats:
    """The white noise in each channel's quietest cycle."""
    # Two differences of white noise have twice its deviation; slow changes drop out.
    steps = np.diff(_cycle_difference(values, period))
    cycles = np.array_split(steps, int(steps.shape[1] / period) + 1, axis=1)
    return np.asarray(np.min([cycle.std(axis=1, keepdims=True) for cycle in cycles], axis=0) / 2)
