"""The faulted phase, from the voltages alone.

The fault's current v / R flows into all that joins the neutral to earth, so for the faulted phase
v = -R (C dU0/dt + G U0 + ∫U0 dt / L), with no negative coefficient.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.ground_fault.event import CYCLE, LEAD, Event
from cablewatch.power.phasors import cycle_mean

_SPAN = slice(LEAD + 3 * CYCLE)
_FITS = 0.3  # of the phase voltage
_FITS_AN_ARC = 0.2  # of the voltage while it burns
_BURNS = np.array([1, 2, 3, 5, 8, 11, 14, 18, 22, 26, 30, 34, 38, 44, 50, 57, 64])  # in points
_LEAST_BURN = CYCLE // 6
_CLEAR_RATIO = 1.5
_COLLAPSED = 0.5
_SUBSETS = np.array(list(product((False, True), repeat=3)))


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
    driving = voltages[:, _SPAN] / peak_v
    driving[:, :LEAD] = 0
    _, misfits, time_constants = _fit_resistance(event, driving, LEAD)
    best, second = np.argsort(misfits)[:2]
    fit = PhaseFit(int(best), float(misfits[best]), float(time_constants[best]))
    if misfits[best] < _FITS and misfits[second] > _CLEAR_RATIO * misfits[best]:
        return fit
    return fit._replace(phase=_first_swing(event, voltages / peak_v))


def is_brief_arc(event: Event) -> bool:
    """Whether one phase drove the neutral as a resistance does, for a while and then no more.

    A breaker's poles move the neutral too, but each by a mere impulse, and on three phases in turn.
    """
    voltages, peak_v = event.phase_voltages, event.phase_peak_v
    if voltages is None or peak_v is None:
        return False
    size = np.abs(event.neutral[_SPAN])
    struck = int(np.argmax(size > 0.15 * size.max()))
    since = np.arange(len(size)) - (struck - np.arange(3))[:, None, None]
    burning = (since >= 0) & (since < _BURNS[:, None])
    driving = voltages[:, None, None, _SPAN] / peak_v * burning
    sizes, misfits, _ = _fit_resistance(event, driving.reshape(-1, len(size)), LEAD // 2)
    shares = misfits / (sizes + 1e-12) + (sizes == 0)
    best = int(shares.argmin())
    return bool(shares[best] < _FITS_AN_ARC and _BURNS[best % len(_BURNS)] >= _LEAST_BURN)


def _fit_resistance(event: Event, driving: Floats, smoothing: int) -> tuple[Floats, Floats, Floats]:
    """For each voltage that may have driven the fault: its size, its misfit, and R C.

    This is non-negative least squares, by trying every subset of the three terms.
    """
    neutral = event.neutral[_SPAN]
    terms = -np.stack([event.slope[_SPAN], neutral, event.flux[_SPAN]]) / (event.phase_peak_v or 1)
    smooth = cycle_mean(cycle_mean(np.vstack([terms, driving]), smoothing), smoothing)
    gram = smooth[:3] @ smooth.T / smooth.shape[1]
    gram[range(3), range(3)] += 1e-20
    energies = np.square(smooth[3:]).mean(axis=1)
    systems = np.where(_SUBSETS[:, :, None] & _SUBSETS[:, None, :], gram[:, :3], np.eye(3))
    products = _SUBSETS[:, :, None] * gram[:, 3:]
    weights = np.linalg.solve(systems, products)
    explained = (weights * products).sum(axis=1) * (weights >= 0).all(axis=1)
    best, each = explained.argmax(axis=0), np.arange(len(energies))
    left = np.maximum(energies - explained[best, each], 0)
    return np.sqrt(2 * energies), np.sqrt(2 * left), weights[best, 0, each]


def _first_swing(event: Event, voltages: Floats) -> int | None:
    """An arc that does not last still pulls the neutral against its own phase's voltage."""
    size = np.abs(event.neutral[: LEAD + CYCLE // 2])
    top = int(np.argmax(size >= 0.8 * size.max()))
    swing = np.diff(event.neutral[: top + 1], prepend=0.0)
    before = voltages[:, : top + 1] - event.neutral[: top + 1] / (event.phase_peak_v or 1.0)
    drives = before @ swing / (np.abs(swing).sum() + 1e-30)
    best, second = np.argsort(drives)[:2]
    return int(best) if drives[second] - drives[best] > 0.1 else None
