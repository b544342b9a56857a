"""The paper's preprocessing, features (its Table 1) and ridge ranking (its Eqs. 1 and 2)."""

import numpy as np
import pywt  # type: ignore[import-untyped]
from numpy.typing import NDArray
from scipy import signal, stats
from sklearn.linear_model import RidgeClassifier

from cablewatch.core.signals import Floats
from cablewatch_training.ground_fault.paper.cases import RATE_HZ

KEPT = 20
_WAVELET = "db4"
_SMOOTHING = (9, 6)  # length and order; a heavier filter removes the ringing that tells position
_PEAK_AT = 60
_TINY = 1e-12


def preprocess(cases: Floats, *, as_published: bool) -> Floats:
    """Remove the mean, normalise, smooth, and align the main peak. Shaped (cases, 8, samples).

    The paper scales and shifts each channel alone. We give the four voltages one scale, the four
    currents another and all eight one shift, so that sizes and timing can be compared.
    """
    centred = cases - cases.mean(axis=-1, keepdims=True)
    peaks = np.abs(centred).max(axis=-1, keepdims=True)
    if not as_published:
        peaks = np.repeat(peaks.reshape(-1, 2, 4, 1).max(axis=2), 4, axis=1)
    smooth = signal.savgol_filter(centred / peaks, *_SMOOTHING)
    size = np.abs(smooth) if as_published else np.abs(smooth[:, 4:]).sum(axis=1, keepdims=True)
    samples = cases.shape[-1]
    taken = (np.arange(samples) + size.argmax(axis=-1, keepdims=True) - _PEAK_AT) % samples
    return np.take_along_axis(smooth, np.broadcast_to(taken, smooth.shape), axis=-1)


def extract(x: Floats) -> tuple[Floats, tuple[str, ...]]:
    """Each channel's features along a new last axis, and their names."""
    named = _time(x) | _spectral(x) | _shape(x) | _wavelet(x)
    return np.stack(list(named.values()), axis=-1), tuple(named)


def _time(x: Floats) -> dict[str, Floats]:
    peak = np.abs(x).max(axis=-1)
    return {
        "standard deviation": x.std(axis=-1),
        "maximum": x.max(axis=-1),
        "minimum": x.min(axis=-1),
        "peak to peak": np.ptp(x, axis=-1),
        "skewness": stats.skew(x, axis=-1),
        "kurtosis": stats.kurtosis(x, axis=-1, fisher=False),
        "mean absolute deviation": np.abs(x - x.mean(axis=-1, keepdims=True)).mean(axis=-1),
        "interquartile range": np.asarray(stats.iqr(x, axis=-1)),
        "crest factor": peak / np.sqrt(np.square(x).mean(axis=-1)),
        "impulse factor": peak / np.abs(x).mean(axis=-1),
    }


def _spectral(x: Floats) -> dict[str, Floats]:
    sizes, hertz = np.abs(np.fft.rfft(x)), np.fft.rfftfreq(x.shape[-1], 1 / RATE_HZ)
    shares = sizes / sizes.sum(axis=-1, keepdims=True)
    centroid = shares @ hertz
    second, third, fourth = (
        (shares * (hertz - centroid[..., None]) ** order).sum(axis=-1) for order in (2, 3, 4)
    )
    return {
        "spectral centroid": centroid,
        "spectral entropy": np.asarray(stats.entropy(shares, base=2, axis=-1)),
        "bandwidth": np.sqrt(second),
        "spectral variance": sizes.var(axis=-1),
        "spectral skewness": third / second**1.5,
        "spectral kurtosis": fourth / second**2,
        "spectral peak": sizes.max(axis=-1),
    }


def _shape(x: Floats) -> dict[str, Floats]:
    names = ("main peak width", "number of peaks", "mean peak amplitude", "main peak amplitude")
    return dict(zip(names, np.moveaxis(np.apply_along_axis(_peaks, -1, x), -1, 0), strict=True))


def _peaks(x: Floats) -> Floats:
    size = np.pad(np.abs(x), 1)
    peaks, _ = signal.find_peaks(size, prominence=0.1 * size.max())
    main = peaks[size[peaks].argmax()]
    width = signal.peak_widths(size, [main])[0][0]
    return np.array([width, len(peaks), size[peaks].mean(), x[main - 1]])


def _wavelet(x: Floats) -> dict[str, Floats]:
    """Energies span decades, so their logarithms are taken."""
    levels = [np.square(c).sum(axis=-1) for c in pywt.wavedec(x, _WAVELET, level=4)[::-1]]
    nodes = pywt.WaveletPacket(x, _WAVELET, maxlevel=3).get_level(3, "freq")
    energies = {f"wavelet energy {k + 1}": energy for k, energy in enumerate(levels[:4])}
    energies |= {f"packet node {k}": np.square(n.data).sum(axis=-1) for k, n in enumerate(nodes)}
    entropy = np.asarray(stats.entropy(levels, axis=0))
    return {"wavelet entropy": entropy} | {k: np.log(e + _TINY) for k, e in energies.items()}


def standardise(table: Floats, training: NDArray[np.intp]) -> Floats:
    known = table[training]
    return np.asarray((table - known.mean(axis=0)) / (known.std(axis=0) + _TINY))


def rank(table: Floats, labels: NDArray[np.intp]) -> NDArray[np.intp]:
    """Features by the L2 norm of their ridge weights over all channels and classes, best first."""
    weights = RidgeClassifier(alpha=10.0).fit(table.reshape(len(table), -1), labels).coef_
    return np.argsort(-np.linalg.norm(weights.reshape(-1, table.shape[-1]), axis=0))
