"""The faulted phase, from the voltages alone.

The fault's current v / R flows into all that joins the neutral to earth, so for the faulted phase
v = -R (C dU0/dt + G U0 + ∫U0 dt / L), with no negative coefficient.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.ground_fault.event import CYCLE, LEAD, Event
from cablewatch.power.phasors import cycle_mean

_CYCLES = 3
_FITS = 0.3  # of the phase voltage
_CLEAR_RATIO = 1.5
_COLLAPSED = 0.5
_SUBSETS = [list(c) for size in (1, 2, 3) for c in combinations(range(3), size)]


class PhaseFit(NamedTuple):
    phase: int | None
    misfit: float = 1.0
    """How far a lasting resistance is from explaining the voltages, as a share of phase voltage."""
    time_constant_rad: float = 0.0
    """R C, in radians of the mains."""


def find_phase(event: Event) -> PhaseFit:
    voltages, peak_v = event.phase_voltages, event.phase_peak_v
    if voltages is None or peak_v is None:
        return PhaseFit(None)
    if not event.fresh:
        sizes = np.sqrt(2) * voltages.std(axis=1) / peak_v
        return PhaseFit(int(sizes.argmin()) if sizes.min() < _COLLAPSED else None)
    misfits, time_constants = _fit_resistance(event, voltages / peak_v, peak_v)
    best, second = np.argsort(misfits)[:2]
    fit = PhaseFit(int(best), float(misfits[best]), float(time_constants[best]))
    if misfits[best] < _FITS and misfits[second] > _CLEAR_RATIO * misfits[best]:
        return fit
    return fit._replace(phase=_first_swing(event, voltages / peak_v))


def _fit_resistance(event: Event, voltages: Floats, peak_v: float) -> tuple[Floats, Floats]:
    """Non-negative least squares for each phase, by trying every subset of the three terms."""
    span = slice(LEAD + _CYCLES * CYCLE)
    neutral = event.neutral[span] / peak_v
    flux = (np.cumsum(neutral) - neutral / 2) * 2 * np.pi / CYCLE
    driving = voltages[:, span] * (np.arange(len(neutral)) >= LEAD)
    rows = np.vstack([-event.slope[span] / peak_v, -neutral, -flux, driving])
    smooth = cycle_mean(cycle_mean(rows, LEAD), LEAD)
    gram = smooth @ smooth.T / smooth.shape[1]
    gram[range(3), range(3)] += 1e-20
    energies = gram.diagonal()[3:]
    least, time_constants = energies.copy(), np.zeros(3)
    for terms in _SUBSETS:
        products = gram[terms, 3:]
        weights = np.linalg.solve(gram[np.ix_(terms, terms)], products)
        left = energies - (weights * products).sum(axis=0)
        better = (weights >= 0).all(axis=0) & (left < least)
        least[better] = left[better]
        time_constants[better] = weights[0, better] * (terms[0] == 0)
    return np.sqrt(2 * np.maximum(least, 0)), time_constants


def _first_swing(event: Event, voltages: Floats) -> int | None:
    """An arc that does not last still pulls the neutral against its own phase's voltage."""
    size = np.abs(event.neutral[: LEAD + CYCLE // 2])
    top = int(np.argmax(size >= 0.8 * size.max()))
    swing = np.diff(event.neutral[: top + 1], prepend=0.0)
    before = voltages[:, : top + 1] - event.neutral[: top + 1] / (event.phase_peak_v or 1.0)
    drives = before @ swing / (np.abs(swing).sum() + 1e-30)
    best, second = np.argsort(drives)[:2]
    return int(best) if drives[second] - drives[best] > 0.1 else None
