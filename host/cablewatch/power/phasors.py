"""Fundamental phasors, as RMS values."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats

type Phasors = NDArray[np.complex128]


def fit_phasors(values: Floats, period: float) -> Phasors:
    """Each channel's fundamental, referred to the first sample. `period` is in samples."""
    return np.asarray((values @ _fitter(period, values.shape[1])).view(np.complex128)[:, 0])


@lru_cache(maxsize=32)
def _fitter(period: float, count: int) -> Floats:
    """Least squares for a sine beside an offset. Its columns give the real and imaginary parts."""
    angle = 2 * np.pi / period * np.arange(count)
    basis = np.array([np.cos(angle), -np.sin(angle), np.ones(count)])
    inverse = np.linalg.pinv(basis, rtol=1e-12)
    return np.ascontiguousarray(inverse[:, :2] / np.sqrt(2), np.float64)


def cycle_mean(values: NDArray[np.inexact], period: int) -> NDArray[np.inexact]:
    """The mean over the cycle that ends at each sample; the first cycle's holds until then."""
    total = np.cumsum(values, axis=-1)
    total[..., period:] -= total[..., :-period].copy()
    total[..., : period - 1] = total[..., period - 1 : period]
    return total / period


def sliding_phasors(values: Floats, period: int) -> Phasors:
    """The one-cycle Fourier phasor ending at each sample, referred to the first sample."""
    cycle = np.sqrt(2) * np.exp(-2j * np.pi / period * np.arange(period))
    return np.asarray(cycle_mean(values * np.resize(cycle, values.shape[-1]), period))
