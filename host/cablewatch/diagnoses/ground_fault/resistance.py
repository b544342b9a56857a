"""The fault's resistance: the energy that its current takes from the phase, over ∫i² dt.

That holds for a lasting fault and for brief arcs alike, and the line's inductance drops out of
it. The line's resistance and an arc's voltage are part of the answer.
"""

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.ground_fault.event import CYCLE, LEAD, Event
from cablewatch.diagnoses.ground_fault.phase import PhaseFit
from cablewatch.power.phasors import cycle_mean

_SPAN = slice(LEAD + 6 * CYCLE)
_LASTING = 0.15
_PRIOR_WEIGHT = 0.01
_TINY = 1e-30


def feeder_resistance_ohm(event: Event, fit: PhaseFit, feeder: int) -> float | None:
    voltages = event.phase_voltages
    if voltages is None or fit.phase is None:
        return None
    voltage = (voltages[fit.phase] * (np.arange(len(event.neutral)) >= LEAD))[_SPAN]
    residual, slope = event.currents[feeder, _SPAN], event.slope[_SPAN]
    if feeder in event.phase_currents:
        current = event.excess_current(feeder, fit.phase)[_SPAN]
        if _smooth(current) @ _smooth(residual) > 0.7 * _size(current) * _size(residual):
            return _ratio(voltage, current, fit)
    others = np.delete(np.abs(event.currents[:, _SPAN] @ slope), feeder) / (slope @ slope + _TINY)
    typical = float(np.median(others)) if others.size else 0.0
    if _smooth(voltage) @ _smooth(residual) < 0:  # a fault takes power, so the CT is reversed
        residual = -residual
    return _ratio(
        voltage, residual - _susceptance_s(residual, slope, voltage, typical) * slope, fit
    )


def bus_resistance_ohm(event: Event, fit: PhaseFit) -> float | None:
    """No CT sees this current, but the neutral moves with R times the feeders' capacitance."""
    if fit.misfit > _LASTING or fit.time_constant_rad < 0.05 or len(event.currents) < 2:
        return None
    slope = _smooth(event.slope[_SPAN])
    susceptance_s = np.abs(_smooth(event.currents[:, _SPAN]) @ slope).sum() / (slope @ slope)
    return float(fit.time_constant_rad / susceptance_s) if susceptance_s > 0 else None


def _smooth(values: Floats) -> Floats:
    return np.asarray(cycle_mean(values, LEAD), dtype=np.float64)


def _size(values: Floats) -> float:
    return float(np.linalg.norm(_smooth(values)))


def _susceptance_s(residual: Floats, slope: Floats, voltage: Floats, typical: float) -> float:
    """The faulted feeder's own, from i = B dU0/dt + v / R.

    With an isolated neutral the two terms are in proportion, and then a typical feeder's is taken.
    """
    residual, slope, voltage = _smooth(np.stack([residual, slope, voltage]))
    apart = slope - voltage * (slope @ voltage) / (voltage @ voltage + _TINY)
    prior = _PRIOR_WEIGHT * (slope @ slope) + _TINY
    return float(max((apart @ residual + prior * typical) / (apart @ apart + prior), 0.0))


def _ratio(voltage: Floats, current: Floats, fit: PhaseFit) -> float | None:
    if fit.misfit < _LASTING:
        voltage, current = _smooth(voltage), _smooth(current)
    else:  # only while an arc burns
        current = current * (np.abs(current) > 0.25 * np.abs(current).max())
    ohms = float(voltage @ current / (current @ current + _TINY))
    return ohms if ohms > 0 else None
