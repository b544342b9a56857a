"""Whether two sets of channels look alike, by maximum mean discrepancy (the paper's Eq. 41)."""

from dataclasses import dataclass

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.circuits.paper.similarity import shapes
from cablewatch.diagnoses.circuits.traces import cosine_spectrum

_PERMUTATIONS = 999


@dataclass(frozen=True, slots=True)
class Shift:
    biased_mmd2: float
    unbiased_mmd2: float
    bandwidth: float
    p_value: float


def summarise(rms_a: Floats) -> Floats:
    """For each channel: moments, variability, steps, autocorrelation and its spectrum's shape."""
    x, levels = shapes(rms_a), rms_a.mean(axis=1) + 1e-12
    steps, power = np.diff(x), cosine_spectrum(x) ** 2
    bands = np.add.reduceat(power, [0, 4, 16, 48], axis=1) / (power.sum(axis=1)[:, None] + 1e-12)
    return np.column_stack(
        [
            np.log(levels),
            np.log(rms_a.std(axis=1) / levels + 1e-6),
            *((x**order).mean(axis=1) for order in (3, 4)),
            np.ptp(x, axis=1),
            steps.std(axis=1),
            np.abs(steps).max(axis=1),
            *((x[:, lag:] * x[:, :-lag]).mean(axis=1) for lag in (1, 4, 16)),
            bands,
        ]
    )


def discrepancy(ours: Floats, theirs: Floats) -> Shift:
    """Between two sets of rows, with a Gaussian kernel as wide as the median distance.

    The permutation test takes rows as independent. One survey's channels are not, so its p-value
    is too small: compare `unbiased_mmd2` with that of a simulated survey instead.
    """
    rows = np.vstack([ours, theirs])
    rows = (rows - rows.mean(axis=0)) / (rows.std(axis=0) + 1e-12)
    squares = ((rows[:, None] - rows) ** 2).sum(axis=2)
    bandwidth = float(np.sqrt(np.median(squares[np.triu_indices(len(rows), 1)])))
    kernel = np.exp(-squares / (2 * bandwidth**2))
    n, m = len(ours), len(theirs)
    is_ours = np.tile(np.arange(n + m) < n, (_PERMUTATIONS + 1, 1)).astype(float)
    is_ours[1:] = np.random.default_rng(0).permuted(is_ours[1:], axis=1)
    within_ours, within_theirs, across = (
        ((a @ kernel) * b).sum(axis=1)
        for a, b in ((is_ours, is_ours), (1 - is_ours, 1 - is_ours), (is_ours, 1 - is_ours))
    )
    biased = within_ours[0] / n**2 + within_theirs[0] / m**2 - 2 * across[0] / (n * m)
    unbiased = (within_ours - n) / (n * (n - 1)) + (within_theirs - m) / (m * (m - 1))
    unbiased -= 2 * across / (n * m)
    p_value = np.mean(unbiased >= unbiased[0])
    return Shift(*(round(float(x), 4) for x in (biased, unbiased[0], bandwidth, p_value)))
