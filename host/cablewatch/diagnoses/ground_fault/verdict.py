"""From an event to a verdict. Physics says whether there is a fault; the network says where."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.ground_fault import features
from cablewatch.diagnoses.ground_fault.detection import Kind, Shift, classify, measure_shift
from cablewatch.diagnoses.ground_fault.event import CYCLE, LEAD, Event
from cablewatch.diagnoses.ground_fault.network import Network
from cablewatch.diagnoses.ground_fault.phase import PhaseFit, find_phase, is_brief_arc
from cablewatch.diagnoses.ground_fault.resistance import bus_resistance_ohm, feeder_resistance_ohm
from cablewatch.power.phasors import cycle_mean

LEAST_CYCLES = 1.25
_LEAST_CONFIDENCE, _LEAST_IN_DOUBT = 0.7, 0.9
_FITS_A_RESISTANCE = 0.25
_RECENT_CYCLES = 3.0
_MOST_OHMS = 15e3  # beyond this, a change in the network's own asymmetry is the likelier cause
_LEAST_MEASURED = 1 / 3  # of the network's capacitance: the rest makes `bus` read too many ohms
_PRIMARY_V = 1500.0  # below this, values are secondary volts or counts, and give no ohms
_CLEAR_OF_NOISE = 1.0
_REVERSED = -0.8
_CAPACITOR, _BALANCED = 0.95, 0.06
_LOOK_ALIKE = [features.NAMES.index(f"whole fault: {features.MEASURES[k]}") for k in (0, 4)]
_TAKING = [features.NAMES.index(f"transients: {measure}") for measure in features.MEASURES[:2]]


@dataclass(frozen=True, slots=True)
class Place:
    feeder: int | None
    """None for the bus, and for a place left open."""
    confidence: float
    reason: str | None = None
    """Why the place is left open."""
    probabilities: tuple[float, ...] = ()
    """Each feeder's, then the bus's."""
    decided_by: tuple[tuple[str, float, float], ...] = ()
    """Features, with their values and their shares in the decision."""
    reversed_cts: tuple[int, ...] = ()
    silent: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Verdict:
    kind: Kind
    shift: Shift
    place: Place | None = None
    """Given for a ground fault."""
    phase: int | None = None
    resistance_ohm: float | None = None
    ongoing: bool = False


def judge(event: Event, network: Network) -> Verdict:
    shift = measure_shift(event)
    kind = classify(event, shift)
    if kind not in (Kind.FAULT, Kind.FAINT):
        return Verdict(kind, shift)
    fit = find_phase(event)
    resistive = fit.misfit < _FITS_A_RESISTANCE
    if kind == Kind.FAINT and not (resistive or shift.restruck or is_brief_arc(event)):
        return Verdict(Kind.NOTHING, shift)
    place = locate(event, fit, shift, network)
    ohms = _resistance_ohm(event, fit, place)
    most_ohms = _MOST_OHMS / (_LEAST_MEASURED if place.feeder is None else 1)
    if kind == Kind.FAINT and (ohms or 0) > most_ohms:
        return Verdict(Kind.NOTHING, shift)
    striking = shift.restruck and shift.strikes[-1] > event.cycles - _RECENT_CYCLES
    settling = resistive and shift.added_v[-1] > 0.85 * shift.added_v[:4].max()
    ongoing = bool(shift.steady or striking or settling)
    return Verdict(kind, shift, place, fit.phase, ohms, ongoing)


def locate(event: Event, fit: PhaseFit, shift: Shift, network: Network) -> Place:
    count = len(event.currents)
    if not count:
        return Place(None, 1.0, "no feeder's residual current was found")
    silent = _silent(event)
    if len(silent) == count:
        return Place(None, 1.0, "there is too little residual current to tell", silent=silent)
    rows = features.feeder_features(event, fit.phase)
    table, chosen = features.network_input(rows)
    output = network(table)[: len(chosen)]
    scores = np.full(count + 1, -np.inf)
    scores[chosen], scores[-1] = output[:, 0], 0.0
    probabilities = np.exp(scores - np.logaddexp.reduce(scores))
    best, suspect = int(scores.argmax()), int(output[:, 0].argmax())
    place = Place(
        best if best < count else None,
        float(probabilities[best]),
        probabilities=tuple(probabilities.tolist()),
        decided_by=_leading_features(table[suspect], output[suspect, 1:]),
        silent=silent,
    )
    if place.feeder is None and not _saw_fault_current(event, fit, shift):
        # While the neutral rings down after an arc, the faulted feeder is a capacitor too.
        reason = "the fault's beginning was not recorded, and no feeder shows its current"
    elif place.confidence < _least_confidence(rows, int(chosen[suspect])):
        reason = "the currents do not single out one place"
    else:
        return replace(place, reversed_cts=_reversed_cts(rows, place.feeder))
    return replace(place, feeder=None, reason=reason)


def _least_confidence(rows: Floats, suspect: int) -> float:
    """A lone feeder has none to be compared with. One that draws what all the others draw, as a
    capacitor would, is either half the network or faulted behind a reversed CT.
    """
    capacitive, against_others = rows[suspect, _LOOK_ALIKE]
    in_doubt = len(rows) == 1 or (capacitive > _CAPACITOR and abs(against_others) < _BALANCED)
    return _LEAST_IN_DOUBT if in_doubt else _LEAST_CONFIDENCE


def _saw_fault_current(event: Event, fit: PhaseFit, shift: Shift) -> bool:
    if not event.fresh:
        return shift.level
    from_rest = event.lines is None or event.lines_before is not None
    return from_rest or fit.misfit < _FITS_A_RESISTANCE or bool((shift.strikes < 0.5).any())


def _silent(event: Event) -> tuple[int, ...]:
    """The feeders whose current, over any quarter of a cycle, stays within its noise."""
    means = cycle_mean(event.currents[:, : LEAD + 6 * CYCLE], CYCLE // 4)
    quiet = np.abs(means).max(axis=1) <= _CLEAR_OF_NOISE * event.noise[1:]
    return tuple(np.flatnonzero(quiet).tolist())


def _leading_features(
    values: NDArray[np.float32], shares: NDArray[np.float32]
) -> tuple[tuple[str, float, float], ...]:
    order = np.argsort(-shares[: features.OF_THE_FEEDER])[:3]
    return tuple((features.NAMES[k], float(values[k]), float(shares[k])) for k in order)


def _reversed_cts(rows: Floats, faulted: int | None) -> tuple[int, ...]:
    """In a transient a healthy feeder takes charge and power from the bus; the faulted gives."""
    likeness = rows[:, _TAKING].sum(axis=1)
    if faulted is not None:
        likeness[faulted] *= -1
    return tuple(np.flatnonzero(likeness < _REVERSED).tolist())


def _resistance_ohm(event: Event, fit: PhaseFit, place: Place) -> float | None:
    if place.reason or (event.phase_peak_v or 0) < _PRIMARY_V:
        return None
    if place.feeder is None:
        return bus_resistance_ohm(event, fit)
    return feeder_resistance_ohm(event, fit, place.feeder)
