"""An event: a window's signals, and what the event added to the steady state before it."""

from dataclasses import dataclass, replace

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.onsets.watcher import EventWindow
from cablewatch.power.frequency import interpolate, measure_hz
from cablewatch.power.phasors import Phasors, fit_phasors
from cablewatch.power.wiring import Wiring, check_wiring

_GUARD_CYCLES = 0.125  # left between the reference cycle and the onset, which may be found late


@dataclass(frozen=True, slots=True, eq=False)
class Event:
    """Rows are Ia, Ib and Ic, zero if the bay has none, then Va, Vb and Vc if it has them."""

    values: Floats
    steady: Floats
    """The cycle before the onset, repeated through the window."""
    onset: int
    period: float
    before: Phasors
    """The fundamentals before the onset, referred to the first sample."""
    wiring: Wiring
    to_earth: bool
    """Whether there are voltages that show the neutral's displacement."""

    @property
    def superimposed(self) -> Floats:
        return self.values - self.steady

    @property
    def has_voltages(self) -> bool:
        return len(self.values) == 6

    @property
    def observed_cycles(self) -> float:
        return float(self.values.shape[1] - self.onset) / self.period

    @property
    def load_a(self) -> float:
        """The amplitude of the largest phase current before the onset."""
        return float(np.sqrt(2) * np.abs(self.before[:3]).max())

    @property
    def voltage_scales(self) -> Floats:
        """Each phase's amplitude, as a column. Dividers differ, so each phase has its own."""
        amplitudes = np.sqrt(2) * np.abs(self.before[3:, None])
        # A line that was dead before the onset has only what followed to go by.
        least = max(0.25 * amplitudes.max(), 0.1 * np.abs(self.values[3:]).max(), 1e-30)
        return np.asarray(np.maximum(amplitudes, least))

    def span(self, start_cycles: float, stop_cycles: float) -> slice:
        """The samples between two times, counted in cycles from the onset."""
        start, stop = (round(self.onset + c * self.period) for c in (start_cycles, stop_cycles))
        return slice(max(start, 0), max(stop, 0))

    def late_phasors(self, cycles_from_end: float = 0.0) -> Phasors:
        """The fundamentals over the last cycle, or one that ends so many cycles earlier."""
        end = self.observed_cycles - cycles_from_end
        return fit_phasors(self.values[:, self.span(end - 1, end)], self.period)


def repeat_cycle(values: Floats, start: float, period: float) -> Floats:
    """Fill the length of `values` with its cycle that begins at `start`."""
    return interpolate(values, start + (np.arange(values.shape[1]) - start) % period)


def make_event(window: EventWindow) -> Event:
    bay, onset, period, rate_hz = window.layout, window.onset, window.period, window.stream.rate_hz
    absent = 0 if bay.currents else 3
    values = np.pad(window.values[: len(bay.currents + bay.voltages)], ((absent, 0), (0, 0)))
    if np.abs(values[:, : max(onset - 2, 1)]).max() < 0.02 * np.abs(values).max():
        # Nothing was there to track before, so the frequency comes from what followed.
        late_hz = measure_hz(values[:, -round(3 * period) :], rate_hz)
        period = rate_hz / late_hz if late_hz else period
    start = max(onset - (1 + _GUARD_CYCLES) * period - 2, 1.0)
    steady = repeat_cycle(values, start, period)
    before = fit_phasors(steady[:, : round(period)], period)
    wiring = check_wiring(bay, before[absent:])
    wiring = replace(
        wiring, signs=(1,) * absent + wiring.signs, dead=(False,) * absent + wiring.dead
    )
    signs = np.array(wiring.signs, dtype=np.float64)
    rows = slice(3 if any(wiring.dead[3:]) else None)  # two voltages mislead more than none
    return Event(
        values=(values * signs[:, None])[rows],
        steady=(steady * signs[:, None])[rows],
        onset=onset,
        period=period,
        before=(before * signs)[rows],
        wiring=wiring,
        to_earth=len(values[rows]) == 6 and bay.to_earth,
    )
