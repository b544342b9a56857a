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
_MEASURED_CYCLES = 3


@dataclass(frozen=True, slots=True, eq=False)
class Continuation:
    """Positions count samples from the first one after the record."""

    period: float
    cycle: Callable[[Floats], Floats]
    decay: Decay
    mismatch: Floats
    """By how much the record's last sample differs from the one a cycle before it."""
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
        # The mismatch fades within the first cycle, so that the join has no step.
        fading = np.cos(np.pi / 2 * np.minimum(4 * (positions + 1) / self.period, 1)) ** 2
        return np.asarray(
            self.cycle(positions) + self.decay.values(positions) + self.mismatch * fading
        )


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

    positions = np.arange(-round(period) - 4, 0, dtype=np.float64)
    steady = values[:, -len(positions) :] - decay.values(positions)
    mismatch = _cycle_difference(steady, period)[:, -1:]
    knots, cycle = positions[4:], steady[:, 4:]
    spline = make_interp_spline(
        np.append(knots, knots[0] + period),
        np.column_stack([cycle, cycle[:, 0]]),
        k=5,
        bc_type="periodic",
        axis=1,
    )
    return Continuation(period, spline, decay, mismatch, _noise_rms(values, period))


def _cycle_difference(values: Floats, period: float) -> Floats:
    now = np.arange(int(period) + 2, values.shape[1])
    return np.asarray(values[:, now] - interpolate(values, now.astype(np.float64) - period))


def _period(values: Floats, rate_hz: float, line_hz: float | None) -> float:
    """The period, in samples, of the steadiest few cycles. A transient would bias the others."""
    nominal = rate_hz / (line_hz or 50)
    size = min(round(_MEASURED_CYCLES * nominal), values.shape[1])
    scaled = values / np.maximum(values.std(axis=1, keepdims=True), 1e-30)
    candidates = [(np.inf, nominal)]
    for first in range(values.shape[1] - size, -1, -round(nominal)):
        stretch = scaled[:, first : first + size]
        if measured_hz := measure_hz(stretch, rate_hz):
            change = _cycle_difference(stretch, rate_hz / measured_hz).std(axis=1)
            candidates.append((np.log(change + 1e-6).sum(), rate_hz / measured_hz))
    return min(candidates)[1]


def _noise_rms(values: Floats, period: float) -> Floats:
    """The white noise in each channel's quietest cycle."""
    # Two differences of white noise have twice its deviation; slow changes drop out.
    steps = np.diff(_cycle_difference(values, period))
    cycles = np.array_split(steps, max(1, int(steps.shape[1] / period)), axis=1)
    return np.asarray(np.min([cycle.std(axis=1, keepdims=True) for cycle in cycles], axis=0) / 2)
