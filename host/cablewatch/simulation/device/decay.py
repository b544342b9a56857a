"""Finds what is still dying away at the end of a record."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats

_Complex = NDArray[np.complex128]
_Term = tuple[_Complex, complex]
# The exponents tried, for one cycle: time constants from a third of a cycle to 50 cycles, and for
# the neutral, whose coil is seldom exactly in tune, beats of up to a fifth of the mains frequency.
_DAMPINGS = -np.geomspace(0.02, 3, 60)
_BEATS = 1.3 * np.linspace(-1, 1, 241) * np.abs(np.linspace(-1, 1, 241))
_SPANS = (8, 6, 4)  # cycles
_LEAST_EXPLAINED = 0.9
_CLEAR_CURVE = 0.2
_LEVEL_TOLERANCE = 0.15


@dataclass(frozen=True, slots=True, eq=False)
class Decay:
    """A sum of terms `Re(amplitudes · exp(exponent · position))`, with position 0 after the end."""

    terms: tuple[_Term, ...]

    def values(self, positions: Floats) -> Floats:
        parts = (
            np.outer(sizes, np.exp(exponent * positions)).real for sizes, exponent in self.terms
        )
        return sum(parts, np.zeros((1, len(positions))))


def find_decay(values: Floats, period: float, opening_cycle: Floats) -> Decay:
    """What dies away in the last cycles of `values`. The record began with `opening_cycle`."""
    cycles = min(max(_SPANS), int(values.shape[1] / period))
    ends = -np.round(period * np.arange(cycles)[::-1]).astype(np.intp)
    windows = ends[:, None] + np.arange(-int(period), 0)
    radians = 2 * np.pi / period
    floor = 1e-4 * np.abs(values).max(axis=1) + 1e-30
    whole = np.arange(opening_cycle.shape[1])[None]
    opening_mean, opening_phasor = _measure(opening_cycle, whole, radians)
    positions = np.arange(-values.shape[1], 0, dtype=np.float64)

    def term(last_sizes: _Complex, per_cycle: complex, carrier: float) -> _Term:
        exponent = per_cycle / period
        return last_sizes / np.exp(exponent * windows[-1]).mean(), exponent + 1j * carrier

    def ringing(*known: _Term) -> _Term:
        _, phasors = _measure(values - Decay(known).values(positions), windows, radians)
        if known:  # the first estimate goes back in, free of the image that a beat leaves
            sizes, exponent = known[0]
            phasors += np.outer(sizes, np.exp((exponent - 1j * radians) * windows).mean(axis=1))
        sizes, exponent = _fit(phasors, (_DAMPINGS[:, None] + 1j * _BEATS).ravel(), floor)
        if abs(exponent) < _CLEAR_CURVE:
            # A nearly straight trend could end anywhere: follow it only towards the opening level.
            last, opening = phasors[:, -1], np.abs(opening_phasor[:, 0])
            gain = np.abs(np.abs(last) - opening) - np.abs(np.abs(last - sizes) - opening)
            sizes = sizes * (gain > -_LEVEL_TOLERANCE * opening)
        return term(sizes, exponent, radians)

    def offset(*others: _Term) -> _Term:
        means, _ = _measure(values - Decay(others).values(positions), windows, radians)
        sizes, exponent = _fit(means, _DAMPINGS.astype(complex), floor)
        excess = (means[:, -1] - opening_mean[:, 0]).real  # it can lose no more than this
        limited = np.clip(sizes.real, np.minimum(excess, 0), np.maximum(excess, 0))
        return term(limited.astype(np.complex128), exponent, 0.0)

    # Each leaks into the measurement of the other, so each is fitted with the other taken out.
    first_ringing = ringing()
    found_offset = offset(first_ringing)
    return Decay((found_offset, ringing(first_ringing, found_offset)))


def _measure(
    values: Floats, windows: NDArray[np.intp], radians: float
) -> tuple[_Complex, _Complex]:
    """Each window's mean and fundamental phasor, shaped (channels, windows)."""
    angles = radians * windows
    basis = np.stack([np.ones(angles.shape), np.cos(angles), np.sin(angles)], axis=2)
    mean, cosine, sine = np.einsum("kpn,ckn->pck", np.linalg.pinv(basis), values[:, windows])
    return mean + 0j, cosine - 1j * sine


def _fit(series: _Complex, exponents: _Complex, floor: Floats) -> tuple[_Complex, complex]:
    """Fit `steady + size · exp(exponent · cycle)`, the last cycle being 0, by least squares.

    One exponent serves all channels. The size is 0 in those whose change it does not explain.
    """
    best, best_gain = (np.zeros(len(series), complex), complex(exponents[0])), 0.0
    for span in (span for span in _SPANS if span <= series.shape[1]):
        recent = series[:, -span:] - series[:, -span:].mean(axis=1, keepdims=True)
        shapes = np.exp(np.outer(exponents, np.arange(1 - span, 1)))
        shapes -= shapes.mean(axis=1, keepdims=True)
        norms = (np.abs(shapes) ** 2).sum(axis=1, keepdims=True)
        sizes = shapes.conj() @ recent.T / norms
        change = (np.abs(recent) ** 2).sum(axis=1) + span * floor**2
        unexplained = 1 - np.abs(sizes) ** 2 * norms / change
        gains = (span - 3) * -np.log(unexplained).sum(axis=1)  # log likelihood, by spare cycles
        at = int(gains.argmax())
        dying = unexplained[at] < 1 - _LEAST_EXPLAINED
        # What is dying away changes less in the next cycle than it did in the last.
        next_change = np.abs(sizes[at] * np.expm1(exponents[at]))
        dying &= next_change < 1.5 * np.abs(recent[:, -1] - recent[:, -2])
        if dying.any() and gains[at] > best_gain:
            best, best_gain = (sizes[at] * dying, complex(exponents[at])), gains[at]
    return best
