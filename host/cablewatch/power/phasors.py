"""Fundamental phasors, as RMS values."""

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats

type Phasors = NDArray[np.complex128]


def fit_phasors(values: Floats, period: float) -> Phasors:
    """Each channel's fundamental, referred to the first sample. `period` is in samples."""
    angle = 2 * np.pi / period * np.arange(values.shape[1])
    basis = np.stack([np.cos(angle), -np.sin(angle), np.ones_like(angle)], axis=1)
    real, imaginary, _offset = np.linalg.lstsq(basis, values.T)[0]
    return np.asarray((real + 1j * imaginary) / np.sqrt(2))


def cycle_mean(values: NDArray[np.inexact], period: int) -> NDArray[np.inexact]:
    """The mean over the cycle that ends at each sample; the first cycle's holds until then."""
    total = np.cumsum(values, axis=-1)
    total[..., period:] -= total[..., :-period].copy()
    total[..., : period - 1] = total[..., period - 1 : period]
    return total / period


def sliding_phasors(values: Floats, period: int) -> Phasors:
    """The one-cycle Fourier phasor ending at each sample, referred to the first sample."""
    rotation = np.sqrt(2) * np.exp(-2j * np.pi / period * np.arange(values.shape[-1]))
    return np.asarray(cycle_mean(values * rotation, period))
