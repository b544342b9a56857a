"""The distance to a short circuit, from the phasors at one end of a line or at both."""

from dataclasses import dataclass

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.core.site import Line
from cablewatch.power.phasors import Phasors
from cablewatch.power.sequences import NEGATIVE, POSITIVE, ZERO, balanced, to_sequences

_WAVE_KM_PER_S = 295e3  # on an overhead line
_OVERHEAD_OHM_PER_KM = 0.22  # a cable's reactance is lower
_PLACES = np.linspace(-0.1, 1.1, 2401)
_LOAD_FLOW_WEIGHT = 0.15


@dataclass(frozen=True, slots=True, eq=False)
class LineEnd:
    """RMS phasors of Ia, Ib, Ic, Va, Vb and Vc, on this end's clock. Currents enter the line."""

    during: Phasors
    before: Phasors | None


@dataclass(frozen=True, slots=True)
class Meeting:
    km: float
    """From the first end."""
    mismatch: float
    """How far the two ends disagree on the voltage there, as a share of the line's whole drop."""
    fed: float
    """The current that leaves the line there, as a share of the larger end's."""


def from_one_end(end: LineEnd, label: str, line: Line) -> float:
    """Takagi's method: the fault's own voltage is taken to be in phase with the current it adds.

    To earth that is the negative sequence, which neither load nor the earth path disturbs.
    """
    z1, z0 = complex(*line.z1_ohm_per_km), complex(*line.z0_ohm_per_km)
    currents, voltages = end.during[:3], end.during[3:]
    added = currents - (0 if end.before is None else end.before[:3])
    phases = ["ABC".index(letter) for letter in label.rstrip("G")]
    drops = z1 * currents + (z0 - z1) * to_sequences(currents)[ZERO]
    if len(phases) == 1:
        loop = np.eye(3)[phases[0]] + 0j
        polarising = to_sequences(currents)[NEGATIVE] * np.conj(balanced(1.0)[phases[0]])
    else:
        loop = np.eye(3)[phases[0]] - np.eye(3)[phases[1]] + 0j
        loop = np.conj(balanced(1.0)) if len(phases) == 3 else loop
        polarising = loop @ added
    per_km = (loop @ drops * np.conj(polarising)).imag
    return float((loop @ voltages * np.conj(polarising)).imag / per_km) if per_km else np.inf


def from_two_ends(near: LineEnd, far: LineEnd, line: Line, line_hz: float) -> Meeting:
    """The place where the voltages worked out from each end agree best, whatever their clocks.

    One unknown angle joins the clocks, and has a closed form at each place. Neither the fault's
    resistance nor the zero sequence takes part.
    """
    superimposed = near.before is not None and far.before is not None
    (near_v, near_a), (far_v, far_a) = (
        _along(_modes(end, superimposed), share * line.length_km, line, line_hz)
        for end, share in ((near, _PLACES), (far, 1 - _PLACES))
    )
    overlap = (near_v * np.conj(far_v)).sum(axis=0)
    energy = (np.square(np.abs(near_v)) + np.square(np.abs(far_v))).sum(axis=0)
    misfit = np.maximum(energy - 2 * np.abs(overlap), 0)
    best = int(misfit.argmin())
    near_a, far_a = near_a[:, best], far_a[:, best] * np.exp(1j * np.angle(overlap[best]))
    larger_a = max(np.linalg.norm(near_a), np.linalg.norm(far_a))
    drop_v = larger_a * abs(complex(*line.z1_ohm_per_km)) * line.length_km
    return Meeting(
        km=float(_PLACES[best] * line.length_km),
        mismatch=float(np.sqrt(misfit[best]) / drop_v),
        fed=float(np.linalg.norm(near_a + far_a) / larger_a),
    )


def _modes(end: LineEnd, superimposed: bool) -> Phasors:
    """Currents, then voltages, of what obeys the line's positive-sequence equations."""
    during = to_sequences(end.during.reshape(2, 3).T)
    modes = [during[NEGATIVE], _LOAD_FLOW_WEIGHT * during[POSITIVE]]
    if superimposed and end.before is not None:
        before = to_sequences(end.before.reshape(2, 3).T)
        modes = [*(during - before)[[NEGATIVE, POSITIVE]], modes[1]]
    return np.transpose(modes)


def _along(modes: Phasors, km: Floats, line: Line, line_hz: float) -> tuple[Phasors, Phasors]:
    """Voltages and currents at these distances, by the telegrapher's equations.

    An overhead line's capacitance follows from its reactance and the speed of its waves. A
    cable's is unknown, and it is short enough to do without.
    """
    currents, voltages = modes[..., None]
    z1 = complex(*line.z1_ohm_per_km)
    if z1.imag < _OVERHEAD_OHM_PER_KM:
        return voltages - z1 * km * currents, currents + 0 * km
    y1 = 1j * (2 * np.pi * line_hz / _WAVE_KM_PER_S) ** 2 / z1.imag
    surge_ohm, turn = np.sqrt(z1 / y1), np.sqrt(z1 * y1) * km
    cosh, sinh = np.cosh(turn), np.sinh(turn)
    return (
        voltages * cosh - surge_ohm * currents * sinh,
        currents * cosh - voltages / surge_ohm * sinh,
    )
