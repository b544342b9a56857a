"""Mains frequency."""

from functools import lru_cache
from typing import Any

import numpy as np

from cablewatch.core.signals import Floats

LOWEST_HZ, HIGHEST_HZ = 45.0, 65.0
_COARSE_HZ = np.arange(LOWEST_HZ, HIGHEST_HZ + 0.25, 0.5)
_COARSE_S = 0.1  # short enough that the true frequency cannot hide between two coarse steps
_LEAST_MAINS_SHARE = 0.5


def nominal_hz(measured_hz: float) -> float:
    return 50.0 if measured_hz < 55 else 60.0


def measure_hz(values: Floats, rate_hz: float) -> float | None:
    """The frequency of a steady stretch of two or more cycles, or None if it holds no mains.

    Every channel counts equally, whatever its unit; those without mains are left out.
    """
    if rate_hz < 4 * HIGHEST_HZ or values.shape[1] < 1.5 * rate_hz / LOWEST_HZ:
        return None
    centred = values - values.mean(axis=1, keepdims=True)
    shares = _sine_shares(centred[:, : round(_COARSE_S * rate_hz)], rate_hz)
    live = shares.max(axis=0) > _LEAST_MAINS_SHARE
    if not live.any():
        return None
    coarse_hz = _COARSE_HZ[shares[:, live].sum(axis=1).argmax()]
    scaled = centred[live] / centred[live].std(axis=1, keepdims=True)
    line_hz = rate_hz / _repeat_period(scaled, rate_hz / coarse_hz)
    return line_hz if LOWEST_HZ - 1 < line_hz < HIGHEST_HZ + 1 else None


def _sine_shares(values: Floats, rate_hz: float) -> Floats:
    """The share of each channel's variance that one sine explains: (frequencies, channels)."""
    products = _sine_planes(rate_hz, values.shape[1]) @ values.T
    explained = np.square(products).reshape(_COARSE_HZ.size, 2, -1).sum(axis=1)
    energy = values.var(axis=1) * values.shape[1]
    return np.asarray(explained / np.where(energy > 0, energy, np.inf))


@lru_cache(maxsize=8)
def _sine_planes(rate_hz: float, count: int) -> Floats:
    """Two orthonormal rows for each frequency, which span its sines without their means."""
    angle = np.outer(_COARSE_HZ, 2 * np.pi / rate_hz * np.arange(count))
    basis = np.stack([np.cos(angle), np.sin(angle)], axis=1)
    basis -= basis.mean(axis=2, keepdims=True)
    scaling = np.linalg.inv(np.linalg.cholesky(basis @ basis.transpose(0, 2, 1)))
    return np.asarray((scaling @ basis).reshape(-1, count))


def _repeat_period(values: Floats, period: float) -> float:
    """Refine the lag at which the waveform repeats; unlike a sine fit, harmonics do not bias it."""
    for _ in range(4):
        first = int(period) + 3
        slope = _delayed(values, period - 0.5, first) - _delayed(values, period + 0.5, first)
        misfit = values[:, first:] - _delayed(values, period, first)
        squares = np.square(misfit)
        # Transients get little weight, so that a few spikes do not pull the estimate.
        weighted = slope / (squares + (4 * _medians(squares) + 1e-12))
        step = float(np.vdot(weighted, misfit)) / max(float(np.vdot(weighted, slope)), 1e-12)
        period -= min(max(step, -0.02 * period), 0.02 * period)
    return period


def _medians(rows: Floats) -> Floats:
    """As a column. On rows this short, `np.median` takes several times as long as a sort."""
    ordered, count = np.sort(rows), rows.shape[1]
    return (ordered[:, (count - 1) // 2, None] + ordered[:, count // 2, None]) / 2


def _delayed(values: Floats, lag: float, first: int) -> Floats:
    """What `interpolate` gives `lag` samples before each sample from `first` on."""
    whole = int(first - lag)
    # All the rows go through one filter, and what it makes of their joins is left out.
    filtered = np.correlate(values.ravel(), cubic_weights(first - lag - whole), "full")
    return filtered[3:].reshape(values.shape)[:, whole - 1 :][:, : values.shape[1] - first]


def interpolate(values: Floats, positions: Floats) -> Floats:
    """Each channel at fractional sample positions, by the cubic through the four nearest."""
    whole = np.minimum(np.maximum(positions.astype(np.intp), 1), values.shape[1] - 3)
    total = np.zeros((len(values), positions.size))
    for offset, weights in enumerate(cubic_weights(positions - whole), -1):
        total += values.take(whole + offset, axis=1) * weights
    return total


def cubic_weights(t: Any) -> tuple[Any, Any, Any, Any]:
    """Lagrange weights of the samples at -1, 0, 1 and 2 for the value at `t`, or at each `t`."""
    return (
        -t * (t - 1) * (t - 2) / 6,
        (t + 1) * (t - 1) * (t - 2) / 2,
        -(t + 1) * t * (t - 2) / 2,
        (t + 1) * t * (t - 1) / 6,
    )
