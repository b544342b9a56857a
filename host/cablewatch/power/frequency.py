"""Mains frequency."""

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
    angle = np.outer(_COARSE_HZ, 2 * np.pi / rate_hz * np.arange(values.shape[1]))
    basis = np.stack([np.cos(angle), np.sin(angle)], axis=1)
    basis -= basis.mean(axis=2, keepdims=True)
    products = basis @ values.T
    fitted = np.linalg.solve(basis @ basis.transpose(0, 2, 1), products)
    energy = values.var(axis=1) * values.shape[1]
    return np.asarray((fitted * products).sum(axis=1) / np.where(energy > 0, energy, np.inf))


def _repeat_period(values: Floats, period: float) -> float:
    """Refine the lag at which the waveform repeats; unlike a sine fit, harmonics do not bias it."""
    for _ in range(4):
        first = int(period) + 3
        now = np.arange(first, values.shape[1], dtype=np.float64)
        before = interpolate(values, now - period)
        slope = interpolate(values, now - period + 0.5) - interpolate(values, now - period - 0.5)
        misfit = values[:, first:] - before
        # Transients get little weight, so that a few spikes do not pull the estimate.
        weight = 1 / (misfit**2 + 4 * np.median(misfit**2, axis=1, keepdims=True) + 1e-12)
        step = (weight * misfit * slope).sum() / max((weight * slope**2).sum(), 1e-12)
        period -= float(np.clip(step, -0.02 * period, 0.02 * period))
    return period


def interpolate(values: Floats, positions: Floats) -> Floats:
    """Each channel at fractional sample positions, by the cubic through the four nearest."""
    whole = np.clip(positions.astype(np.intp), 1, values.shape[1] - 3)
    weights = cubic_weights(positions - whole)
    return np.asarray(sum(values[:, whole + k - 1] * weights[k] for k in range(4)))


def cubic_weights(t: Any) -> tuple[Any, Any, Any, Any]:
    """Lagrange weights of the samples at -1, 0, 1 and 2 for the value at `t`, or at each `t`."""
    return (
        -t * (t - 1) * (t - 2) / 6,
        (t + 1) * (t - 1) * (t - 2) / 2,
        -(t + 1) * t * (t - 2) / 2,
        (t + 1) * t * (t - 1) / 6,
    )
