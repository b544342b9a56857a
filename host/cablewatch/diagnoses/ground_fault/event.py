"""An event on a bus: its zero sequence on a fixed grid, less the steady state from before it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.ground_fault.buses import Bus, adds_up, phase_gains
from cablewatch.diagnoses.ground_fault.watcher import BusWindow
from cablewatch.power.bays import Bay
from cablewatch.power.frequency import interpolate, measure_hz, nominal_hz
from cablewatch.power.phasors import Phasors, cycle_mean
from cablewatch.power.wiring import check_wiring

CYCLE = 64
"""Points of the grid in a mains cycle."""
LEAD = CYCLE // 8
"""Points kept before the onset, which may be found late."""
_REFERENCE_CYCLES = 2
_LEAST_REFERENCE = 5 * CYCLE // 8
_CLEAR_OF_DRIFT = 5.0
_USUAL_STANDING = 0.02
_TINY = 1e-30


@dataclass(frozen=True, eq=False)
class Event:
    """Signals run from `LEAD` points before the onset. Currents are residual: 3 I0."""

    neutral: Floats
    """What the event added to U0; all of U0 if it is not `fresh`. The currents are alike."""
    currents: Floats
    standing: Floats
    """The U0 that was taken away."""
    lines: Floats | None
    """The three phase voltages without their zero sequence."""
    lines_before: Phasors | None
    """Their peak phasors before the onset, if that was seen."""
    phase_currents: dict[int, Floats]
    """For the feeders that have three, what the event added to them."""
    loads_a: dict[int, float]
    """And the largest one's peak before it."""
    noise: Floats
    """RMS, of the neutral and then each current."""
    fresh: bool
    """Whether the event is seen to begin, from a steady state."""
    uneven_dividers: bool
    """If so, their errors of angle make a standing neutral voltage that is not there."""
    samples_per_cycle: float
    notes: tuple[str, ...]

    @property
    def cycles(self) -> float:
        return (len(self.neutral) - LEAD) / CYCLE

    @cached_property
    def slope(self) -> Floats:
        """Of the neutral, by the radian. A healthy feeder's current is in proportion to it."""
        return np.asarray(np.gradient(self.neutral) * CYCLE / (2 * np.pi))

    @property
    def flux(self) -> Floats:
        """The neutral's integral, by the radian. A coil's current is in proportion to it."""
        return np.asarray((np.cumsum(self.neutral) - self.neutral / 2) * 2 * np.pi / CYCLE)

    @cached_property
    def phase_peak_v(self) -> float | None:
        if self.lines is None:
            return None
        ends = np.square(self.lines[:, :CYCLE]).mean(), np.square(self.lines[:, -CYCLE:]).mean()
        return float(np.sqrt(2 * max(ends))) + _TINY

    @cached_property
    def phase_voltages(self) -> Floats | None:
        return None if self.lines is None else self.lines + self.neutral + self.standing

    def excess_current(self, feeder: int, phase: int) -> Floats:
        """A fault's own current: the feeder's charging current is alike in the three phases."""
        phases = self.phase_currents[feeder]
        return np.asarray(1.5 * (phases[phase] - phases.mean(axis=0)))


def cycle_phasors(values: Floats) -> Phasors:
    """The peak phasor of each whole cycle along the last axis."""
    whole = values[..., : values.shape[-1] // CYCLE * CYCLE]
    cycles = whole.reshape(*values.shape[:-1], -1, CYCLE)
    return np.asarray(cycles @ np.exp(-2j * np.pi / CYCLE * np.arange(CYCLE)) * 2 / CYCLE)


def make_event(window: BusWindow) -> Event:
    bus, period = window.bus, window.stream.rate_hz / _line_hz(window)
    values, before = _on_grid(window, period)
    fitted, phasors = _steady_state(values, before)
    gains = np.ones(3)
    if bus.voltages and not bus.residual_voltage:
        gains = phase_gains(phasors[:3] if before else cycle_phasors(values[:3])[:, 0])
    to_currents, signs, notes = _residual_weights(bus, (values - fitted)[:, before:], phasors)
    weights = np.vstack([bus.neutral_weights(gains), to_currents])
    residuals, standing = weights @ values, weights @ fitted
    added = residuals - standing

    if before:
        noise = added[:, :before].std(axis=1)
        phase_v = np.abs(gains * phasors[:3]).mean() if bus.voltages else 0.0
        fresh = _from_steady_state(added, np.abs(standing[0]).max(), phase_v, before)
    else:
        noise, fresh = np.zeros(len(added)), window.onset > 0
    if not (fresh and before):
        noise = np.median(np.abs(np.diff(residuals, 2)), axis=1) / 1.65
    if not fresh:
        standing = np.zeros_like(standing)
        added = residuals - residuals[:, -(residuals.shape[1] // CYCLE) * CYCLE :].mean(1)[:, None]
    lines = lines_before = None
    if bus.voltages:
        lines = _line_part(gains[:, None] * values[:3, before:])
        lines_before = _line_part(gains * phasors[:3]) if before else None
    return Event(
        neutral=added[0, before:],
        currents=added[1:, before:],
        standing=standing[0, before:],
        lines=lines,
        lines_before=lines_before,
        phase_currents={
            k: own[:, None] * (values - fitted)[bus.feeder_rows[k]][:3, before:]
            for k, own in signs.items()
            if before and fresh
        },
        loads_a={k: float(np.abs(phasors[bus.feeder_rows[k]][:3]).max()) for k in signs},
        noise=noise + _TINY,
        fresh=fresh,
        uneven_dividers=bool((gains != 1).any()),
        samples_per_cycle=period,
        notes=notes,
    )


def _from_steady_state(added: Floats, standing_v: float, phase_v: float, before: int) -> bool:
    """A neutral that is ringing down also leaves the sine that was fitted to it, but gradually."""
    smooth = np.abs(cycle_mean(added, CYCLE // 4))
    drift, change = smooth[:, :before].max(axis=1), smooth[:, before:].max(axis=1)
    if before < 1.5 * CYCLE and standing_v > max(change[0] / 8, _USUAL_STANDING * phase_v):
        return False  # too little was seen of it to tell
    return bool((change > _CLEAR_OF_DRIFT * drift).any())


def _line_part(phases: np.ndarray) -> np.ndarray:
    return np.asarray(phases - phases.mean(axis=0))


def _line_hz(window: BusWindow) -> float:
    """Line voltages hold steady through a ground fault. Without them, take what there is."""
    rate_hz = window.stream.rate_hz
    step = max(int(rate_hz // 3000), 1)
    if window.bus.voltages:
        stop = window.onset if window.onset > 0.035 * rate_hz else round(0.06 * rate_hz)
        lines = np.diff(window.values[:3, :stop:step], axis=0)
        return measure_hz(lines, rate_hz / step) or window.line_hz
    if before_hz := measure_hz(window.values[:, : window.onset : step], rate_hz / step):
        return before_hz
    late_hz = measure_hz(window.values[:1, -round(0.05 * rate_hz) :: step], rate_hz / step)
    return nominal_hz(late_hz) if late_hz else window.line_hz


def _on_grid(window: BusWindow, period: float) -> tuple[Floats, int]:
    """Means over each step of the grid, which keep charge, and how many come before the lead."""
    step, count = period / CYCLE, window.values.shape[1]
    before = min(int(window.onset / step) - LEAD, _REFERENCE_CYCLES * CYCLE)
    before = before if before >= _LEAST_REFERENCE else 0
    start = max(window.onset - (before + LEAD) * step, 0.0)
    edges = start + step * np.arange(int((count - start) / step) + 1)
    totals = np.cumsum(np.pad(window.values, ((0, 0), (1, 0))), axis=1)
    return np.diff(interpolate(totals, edges)) / step, before


def _steady_state(values: Floats, before: int) -> tuple[Floats, Phasors]:
    """The first points continued, and their fundamentals at the point that follows them.

    Sines have no seams, as a repeated cycle would, so what remains still obeys the circuit's laws.
    """
    if not before:
        return np.zeros_like(values), np.zeros(len(values), np.complex128)
    basis, inverse = _harmonics(before)
    terms = values[:, :before] @ inverse
    fitted = (terms @ basis)[:, (np.arange(values.shape[1]) - before) % CYCLE]
    return fitted, terms[:, 1] - 1j * terms[:, 2]


@lru_cache
def _harmonics(before: int) -> tuple[Floats, Floats]:
    angle = 2 * np.pi / CYCLE * np.arange(CYCLE)
    orders = (1, 3, 5, 7) if before >= CYCLE else (1,)
    basis = np.stack([angle**0, *(wave(k * angle) for k in orders for wave in (np.cos, np.sin))])
    return basis, np.linalg.pinv(basis[:, np.arange(-before, 0) % CYCLE])


def _residual_weights(
    bus: Bus, added: Floats, phasors: Phasors
) -> tuple[Floats, dict[int, Floats], tuple[str, ...]]:
    """What turns the rows into residual currents; the phase currents' signs; notes on wiring."""
    weights = np.zeros((len(bus.feeders), len(added)))
    signs: dict[int, Floats] = {}
    notes: list[str] = []
    for k, (bay, rows) in enumerate(zip(bus.feeders, bus.feeder_rows, strict=True)):
        own = weights[k, rows]
        if adds_up(bay):
            signs[k], found = _phase_signs(bay, phasors[rows][:3])
            own[:3] = signs[k]
            notes += found
        if bay.residual_current:
            scale = _residual_scale(added[rows][-1], own @ added[rows]) if own.any() else 1.0
            if scale:
                own[:] = 0
                own[-1] = scale
    return weights, signs, tuple(notes)


def _phase_signs(bay: Bay, phasors: Phasors) -> tuple[Floats, tuple[str, ...]]:
    if abs(phasors.sum()) <= 0.5 * np.abs(phasors).max():
        return np.ones(3), ()
    wiring = check_wiring(Bay(bay.name, bay.currents), phasors / np.sqrt(2))
    return np.array(wiring.signs, dtype=np.float64), wiring.notes


def _residual_scale(residual: Floats, summed: Floats) -> float:
    """A residual CT is the finer sensor, but the phases' sum has the surer size and sign.

    Zero means that the sum is to be used, because only the sum responds.
    """
    product, own, theirs = residual @ summed, residual @ residual, summed @ summed
    if product**2 > 0.5 * own * theirs:
        return float(product / own)
    return 0.0 if _smoothness(summed) > _smoothness(residual) + 0.5 else 1.0


def _smoothness(values: Floats) -> float:
    """Near 1 for a signal and near 0 for noise."""
    return float(values[3:] @ values[:-3] / (values @ values + _TINY))
