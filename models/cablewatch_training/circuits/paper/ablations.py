"""The paper's measures of a clustering (its section 4.4), and its linear baselines."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import pdist, squareform
from sklearn import metrics
from sklearn.cluster import KMeans

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.circuits.paper.medoids import k_medoids
from cablewatch_training.circuits.scoring import Labels, accuracy, matched

type Metric = Callable[[Floats], Floats]
_MEASURES = ("precision", "recall", "f1", "ari", "nmi", "silhouette", "davies_bouldin")


def euclidean(codes: Floats) -> Floats:
    return squareform(pdist(codes.reshape(len(codes), -1)))


def score_clustering(
    codes: Floats, truths: Sequence[Labels], metric: Metric, *, k_means: bool = False
) -> dict[str, Any]:
    """`codes` is (surveys, channels, ...). Each measure is the mean over surveys."""
    shares, rows = [], []
    for own, truth in zip(codes, truths, strict=True):
        flat, distances, count = own.reshape(len(own), -1), metric(own), int(truth.max()) + 1
        if k_means:
            found = KMeans(count, n_init=4, random_state=0).fit_predict(flat)
        else:
            found = k_medoids(distances, count)
        confusion = np.equal.outer(matched(truth, found), np.arange(count))
        hits = (confusion & np.equal.outer(truth, np.arange(count))).sum(axis=0)
        claimed, real = confusion.sum(axis=0), np.bincount(truth)
        shares.append(hits.sum() / len(truth))
        rows.append(
            (
                np.mean(hits / np.maximum(claimed, 1)),
                np.mean(hits / real),
                np.mean(2 * hits / (claimed + real)),
                metrics.adjusted_rand_score(truth, found),
                metrics.normalized_mutual_info_score(truth, found),
                metrics.silhouette_score(distances, found, metric="precomputed"),
                metrics.davies_bouldin_score(flat, found),
            )
        )
    return accuracy(shares) | dict(zip(_MEASURES, np.mean(rows, 0).round(3).tolist(), strict=True))


def within_and_between(matrices: Floats, truths: Sequence[Labels]) -> tuple[Floats, Floats]:
    """The entries for pairs of channels in one circuit, and for pairs in two."""
    same = np.array([np.equal.outer(truth, truth) for truth in truths])
    return matrices[np.triu(same, 1)], matrices[np.triu(~same, 1)]


def dispersion_ratio(codes: Floats, truths: Sequence[Labels], metric: Metric) -> float:
    """Eq. 36."""
    within, between = within_and_between(np.array([metric(own) for own in codes]), truths)
    return round(float(within.mean() / between.mean()), 3)


def linear_projections(shapes: Floats, truths: Sequence[Labels], size: int) -> dict[str, Floats]:
    """Bases fitted to training surveys. CCA uses the labels: it correlates a circuit's channels."""
    rows = shapes.reshape(-1, shapes.shape[-1])
    covariance = np.cov(rows.T) + 1e-3 * np.eye(rows.shape[1])
    mates = np.array([np.equal.outer(truth, truth) - np.eye(len(truth)) for truth in truths])
    across = rows.T @ (mates @ shapes).reshape(rows.shape) / mates.sum()
    problems = {
        "pca": (covariance, None),
        "svd": (rows.T @ rows, None),
        "cca": (across, covariance),
    }
    return {name: eigh(*problem)[1][:, -size:] for name, problem in problems.items()}
