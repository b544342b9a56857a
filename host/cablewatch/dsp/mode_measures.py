"""Measures of a decomposition. `rows` is shaped (modes + 1, n), with the residue last."""

import numpy as np
from numpy.typing import ArrayLike

from cablewatch.core.signals import Floats

_LOCAL = 32  # samples over which a mode's power is judged


def _shares(values: Floats) -> Floats:
    totals = values.sum(axis=-1, keepdims=True)
    return np.asarray(values / np.where(totals > 0, totals, 1))


def _spectra(rows: ArrayLike) -> Floats:
    return _shares(np.abs(np.fft.rfft(np.asarray(rows, np.float64))) ** 2)


def energy_shares(rows: ArrayLike) -> Floats:
    return _shares(np.square(rows, dtype=np.float64).sum(axis=-1))


def mean_frequencies(rows: ArrayLike, rate_hz: float) -> Floats:
    """The centre of each row's power spectrum."""
    return np.asarray(_spectra(rows) @ np.fft.rfftfreq(np.shape(rows)[-1], 1 / rate_hz))


def peak_frequencies(rows: ArrayLike, rate_hz: float) -> Floats:
    return np.asarray(_spectra(rows).argmax(axis=-1) * rate_hz / np.shape(rows)[-1])


def spectral_entropies(rows: ArrayLike) -> Floats:
    """In bits: equation 10 of the cable paper."""
    spectra = _spectra(rows)
    return np.asarray(np.abs((spectra * np.log2(np.maximum(spectra, 1e-300))).sum(axis=-1)))


def weighted_entropy(rows: Floats) -> float:
    """Equation 11, with each mode's share of the modes' energy as its weight."""
    return float(energy_shares(rows[:-1]) @ spectral_entropies(rows[:-1]))


def orthogonality_index(rows: Floats) -> float:
    """The size of the rows' products with one another, over the signal's energy. 0 is best."""
    products = np.abs(rows.astype(np.float64) @ rows.T)
    energy = np.square(rows.sum(axis=0), dtype=np.float64).sum()
    return float((products.sum() - products.trace()) / (energy or 1.0))


def denoised(rows: Floats) -> Floats:
    """Each mode is kept where its local power stands above its noise, by Wiener's rule.

    A mode's noise is its median local power, but no more than white noise puts into an octave at
    its frequency. So a steady tone is not taken for noise.
    """
    modes = rows[:-1].astype(np.float64)
    padded = np.pad(modes**2, ((0, 0), (_LOCAL // 2 + 1, _LOCAL // 2 - 1)), "reflect")
    sums = padded.cumsum(axis=1)
    local = sums[:, _LOCAL:] - sums[:, :-_LOCAL]
    floors = np.median(local[:, :: _LOCAL // 4], axis=1, keepdims=True)
    # The median size of white noise's second difference is 0.6745 √6 times its deviation.
    white = (np.median(np.abs(np.diff(rows.sum(axis=0), 2))) / 0.6745) ** 2 / 6
    octaves = _LOCAL * white * 1.41 * mean_frequencies(modes, 1.0)[:, None]
    floors = 1.5 * np.minimum(floors, octaves)  # so that little of the noise's own swell is kept
    gains = 1 - floors / np.maximum(local, np.maximum(floors, 1e-300))
    return np.asarray((modes * gains).sum(axis=0) + rows[-1])
