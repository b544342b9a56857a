"""Finds what is still dying away at the end of a record."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats

_Complex = NDArray[np.complex128]
# The exponents tried, for one cycle: time constants from a third of a cycle to 50 cycles, and for
# the neutral, whose coil is seldom exactly in tune, beats of up to a fifth of the mains frequency.
_DAMPINGS = -np.geomspace(0.02, 3, 60)
_BEATS = 1.3 * np.linspace(-1, 1, 121) * np.abs(np.linspace(-1, 1, 121))
_SPANS = (8, 6, 4)  # cycles
_LEAST_EXPLAINED = 0.9


@dataclass(frozen=True, slots=True, eq=False)
class Decay:
    """A sum of terms `Re(amplitudes · exp(exponent · position))`, with position 0 after the end."""

    terms: tuple[tuple[_Complex, complex], ...]

    def values(self, positions: Floats) -> Floats:
        parts = (
            np.outer(sizes, np.exp(exponent * positions)).real for sizes, exponent in self.terms
        )
        return sum(parts, np.zeros((1, len(positions))))


def find_decay(values: Floats, period: float, opening_cycle: Floats) -> Decay:
    cycles = min(max(_SPANS), int(values.shape[1] / period))
    ends = -np.round(period * np.arange(cycles)[::-1]).astype(np.intp)
    windows = ends[:, None] + np.arange(-int(period), 0)
    radians = 2 * np.pi / period
    basis = np.stack(
        [np.ones(windows.shape), np.cos(radians * windows), np.sin(radians * windows)], 2
    )
    analysis = np.linalg.pinv(basis)

    def measure(signals: Floats) -> tuple[_Complex, _Complex]:
        """Each cycle's mean and fundamental phasor, shaped (signals, cycles)."""
        mean, cosine, sine = np.einsum("kpn,ckn->pck", analysis, signals[:, windows])
        return mean.astype(complex), cosine - 1j * sine

    positions = np.arange(-values.shape[1], 0, dtype=np.float64)
    floor = 1e-4 * np.abs(values).max(axis=1) + 1e-30
    terms: list[tuple[_Complex, complex]] = []
    for part, beats, carrier in ((1, _BEATS, radians), (0, np.zeros(1), 0.0)):
        series = measure(values - Decay(tuple(terms)).values(positions))[part]
        if found := _fit(series, (_DAMPINGS[:, None] + 1j * beats).ravel(), floor):
            last, per_cycle = found
            exponent = per_cycle / period
            terms.append((last / np.exp(exponent * windows[-1]).mean(), exponent + 1j * carrier))
    return Decay(tuple(terms))


def _fit(series: _Complex, exponents: _Complex, floor: Floats) -> tuple[_Complex, complex] | None:
    """Fit `steady + size · exp(exponent · cycle)` with one exponent for all channels."""
    best, best_gain = None, 0.0
    for span in _SPANS:
        if span > series.shape[1]:
            continue
        recent = series[:, -span:] - series[:, -span:].mean(axis=1, keepdims=True)
        shapes = np.exp(np.outer(exponents, np.arange(1 - span, 1)))
        shapes -= shapes.mean(axis=1, keepdims=True)
        norms = (np.abs(shapes) ** 2).sum(axis=1, keepdims=True)
        sizes = shapes.conj() @ recent.T / norms
        change = (np.abs(recent) ** 2).sum(axis=1) + span * floor**2
        unexplained = 1 - np.abs(sizes) ** 2 * norms / change
        gains = (span - 3) * -np.log(unexplained).sum(axis=1)
        at = int(gains.argmax())
        dying = unexplained[at] < 1 - _LEAST_EXPLAINED
        if dying.any() and gains[at] > best_gain:
            best, best_gain = (sizes[at] * dying, complex(exponents[at])), gains[at]
    return best
