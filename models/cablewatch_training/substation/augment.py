"""Generated rows: SMOTE, and the rules that every method's rows must keep."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances_argmin_min

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.substation.columns import Column
from cablewatch.diagnoses.substation.profile import Scale
from cablewatch_training.substation.profiling import levels
from cablewatch_training.substation.rows import Labels

type Sampler = Callable[[Labels, np.random.Generator], tuple[Floats, Labels]]
"""Gives a row for each label that is asked for, with the label that the row has."""
_NEIGHBOURS = 5
_COPY = 0.1
"""A row is a copy if nearer to a real one than this share of the usual distance between them."""
_ROUNDING = 1e-6
_ROUNDS = 4


def smote(scale: Scale, points: Floats, labels: Labels) -> Sampler:
    """Each row lies between a real one and one of its five nearest in the same state."""

    def sample(wanted: Labels, random: np.random.Generator) -> tuple[Floats, Labels]:
        made = np.empty((len(wanted), points.shape[1]))
        for label in np.unique(wanted):
            own, count = points[labels == label], int(np.sum(wanted == label))
            starts = own[random.integers(len(own), size=count)]
            ranks = np.minimum(
                random.integers(_NEIGHBOURS, size=count) % max(len(own) - 1, 1) + 1, len(own) - 1
            )
            ends = own[cdist(starts, own).argsort(axis=1)[np.arange(count), ranks]]
            made[wanted == label] = starts + random.random((count, 1)) * (ends - starts)
        return scale.rows(made), wanted

    return sample


def shortfall(labels: Labels, states: int) -> NDArray[np.intp]:
    """How many rows to generate of each state: the paper doubles its table, and so evens it out.

    The commonest state gets some too, or a learner could tell it from the rest by their being made.
    """
    counts = np.bincount(labels, minlength=states)
    even = min(2 * len(labels), 4000) // states
    return np.where(counts > 0, np.maximum(even - counts, even // 4), 0)


def generate(
    sample: Sampler, scale: Scale, points: Floats, counts: NDArray[np.intp], seed: int
) -> tuple[Floats, Labels]:
    """Up to `counts` rows of each state, which are possible and are not copies of `points`."""
    random = np.random.default_rng(seed)
    spacing = np.median(np.sort(cdist(points[:500], points), axis=1)[:, 1])
    rows, labels = np.empty((0, len(scale.columns))), np.empty(0, np.intp)
    for _ in range(_ROUNDS):
        wanted = np.repeat(
            np.arange(len(counts)), counts - np.bincount(labels, minlength=len(counts))
        )
        if not len(wanted):
            break
        made, got = sample(wanted, random)
        made = np.stack(list(map(_possible, scale.columns, made.T, strict=True)), axis=1)
        _, nearest = pairwise_distances_argmin_min(scale.points(made), points)
        keep = (got == wanted) & (nearest > max(_COPY * spacing, _ROUNDING))
        rows, labels = np.vstack([rows, made[keep]]), np.append(labels, got[keep])
    return rows, labels


def _possible(column: Column, values: Floats) -> Floats:
    """Within the column's range, and no finer than its real values."""
    if len(steps := np.array(levels(column))):
        return np.asarray(steps[np.abs(values[:, None] - steps).argmin(axis=1)])
    decimals = -int(np.floor(np.log10(column.step or 1) + 1e-6))
    return values.round(decimals).clip(column.low, column.high)
