"""How alike two channels' fluctuations are (Eqs. 31 to 33), and what that says (Table 1)."""

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.dsp import dtw_matrix

LENGTH = 128
SIGMA = 0.2
"""Set so that two circuits with unrelated loads come out near 0.35, as in the paper."""
DIFFERENT_UP_TO, SAME_FROM = 0.4, 0.7
ZONES = ("different", "uncertain", "same")


def shapes(rms_a: Floats) -> Floats:
    """Each channel denoised, by averaging down to LENGTH points, and scaled to unit deviation."""
    sums = np.pad((rms_a - rms_a.mean(axis=1, keepdims=True)).cumsum(axis=1), ((0, 0), (1, 0)))
    edges = np.linspace(0, rms_a.shape[1], LENGTH + 1)
    means = np.diff([np.interp(edges, np.arange(len(row)), row) for row in sums])
    return np.asarray(means / (means.std(axis=1, keepdims=True) + 1e-12))


def similarity(rms_a: Floats) -> Floats:
    return np.exp(-dtw_matrix(shapes(rms_a)) / SIGMA)


def zones(similarities: Floats) -> NDArray[np.intp]:
    """Indices into ZONES."""
    return np.add(similarities > DIFFERENT_UP_TO, similarities >= SAME_FROM, dtype=np.intp)
