"""K-medoids by partitioning around medoids: a greedy start, then the best swap until none helps."""

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.circuits.traces import Indices

_MOST_SWAPS = 100


def k_medoids(distances: Floats, clusters: int) -> Indices:
    """Each point's cluster, numbered in order of first appearance."""
    medoids: list[int] = []
    for _ in range(clusters):
        medoids.append(_best_addition(distances, medoids)[1])
    cost = distances[medoids].min(axis=0).sum()
    for _ in range(_MOST_SWAPS):
        swaps = (
            (*_best_addition(distances, medoids[:k] + medoids[k + 1 :]), k) for k in range(clusters)
        )
        new_cost, point, place = min(swaps)
        if new_cost >= cost:
            break
        cost, medoids[place] = np.float64(new_cost), point
    _, firsts, labels = np.unique(
        distances[medoids].argmin(axis=0), return_index=True, return_inverse=True
    )
    return np.asarray(firsts.argsort().argsort()[labels])


def _best_addition(distances: Floats, medoids: list[int]) -> tuple[float, int]:
    costs = np.minimum(distances, distances[medoids].min(axis=0, initial=np.inf)).sum(axis=1)
    costs[medoids] = np.inf
    return float(costs.min()), int(costs.argmin())
