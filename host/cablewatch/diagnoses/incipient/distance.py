"""The distance to a high-current arc, fitted in the time domain: half a cycle has no phasor.

Along the faulted loop, v = d (R i + L di/dt) + V_arc sign(i_f) + R_f i_f, with the arc's voltage
and resistance unknown beside the distance d. Integrating over short spans removes the derivative
and most of the cable's ringing.
"""

from dataclasses import dataclass

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.core.site import Line
from cablewatch.diagnoses.incipient.measure import Measures
from cablewatch.onsets.event import Event
from cablewatch.power.frequency import nominal_hz

_SPAN_CYCLES = 1 / 10
_BURNING_SHARE = 0.15  # of the peak; nearer a zero, the recorder's filter blurs the arc's voltage
_LEAST_SPANS = 6
_LINE_TOLERANCE = 0.05  # of the distance, for the line's data and the transformers
_PHASE_ERROR_RAD = 0.02


@dataclass(frozen=True, slots=True)
class Distance:
    km: float
    error_km: float


def locate(event: Event, measures: Measures, line: Line, rate_hz: float) -> Distance | None:
    """None unless the arc lies in front, drew fault current unclipped, and fits inside the line."""
    phases = ["ABC".index(phase) for phase in measures.phase]
    usable = measures.signs.fault_level and measures.direction == "forward" and not measures.clipped
    if not usable or (len(phases) == 1 and not event.to_earth):
        return None
    terms, integral = _loop(event, phases[:2], line, rate_hz)
    if len(integral) < _LEAST_SPANS:
        return None
    solution = np.linalg.lstsq(terms, integral)[0]
    misfit = integral - terms @ solution
    # Spans overlap and ringing is not white, so the misfit is taken whole: as if all of it lay
    # along the one direction that moves the distance.
    leverage = np.linalg.norm(np.linalg.pinv(terms)[0])
    km = float(solution[0])
    # A phase error turns a share of the resistive voltage into reactance, and so into distance.
    skew = _PHASE_ERROR_RAD * np.linalg.norm(integral)
    error_km = float(leverage * (np.linalg.norm(misfit) + skew)) + _LINE_TOLERANCE * abs(km)
    if error_km > line.length_km / 2 or not -error_km < km < line.length_km + error_km:
        return None
    return Distance(min(max(km, 0.0), line.length_km), error_km)


def _loop(event: Event, phases: list[int], line: Line, rate_hz: float) -> tuple[Floats, Floats]:
    """For each span in which the arc burns, the loop's three terms and its voltage, integrated."""
    z1, z0 = complex(*line.z1_ohm_per_km), complex(*line.z0_ohm_per_km)
    weights = np.zeros(3)
    weights[phases] = [1, -1][: len(phases)]
    currents = event.values[:3]
    drop = z1 * (weights @ currents) + (z0 - z1) / 3 * weights.sum() * currents.sum(axis=0)
    omega = 2 * np.pi * nominal_hz(rate_hz / event.period)
    fault_a = weights @ event.superimposed[:3]
    span = max(round(_SPAN_CYCLES * event.period), 2)

    def over_spans(values: Floats) -> Floats:
        return np.convolve(values, [0.5, *[1.0] * (span - 1), 0.5], "valid")

    per_km = over_spans(drop.real) + (drop.imag[span:] - drop.imag[:-span]) * rate_hz / omega
    polarity = np.sign(fault_a) * (np.abs(fault_a) > _BURNING_SHARE * np.abs(fault_a).max())
    burning = np.abs(over_spans(polarity)) == span
    terms = np.transpose([per_km, over_spans(polarity), over_spans(fault_a)])
    return terms[burning], over_spans(weights @ event.values[3:])[burning]
