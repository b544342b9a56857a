"""The paper's scores and significance tests (its section 4)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.metrics import accuracy_score, cohen_kappa_score, f1_score

type Folds = Sequence[NDArray[np.intp]]
"""Labels or answers for the cases that each fold held out."""
_RESAMPLES = 10_000
_SCORES = {
    "accuracy": accuracy_score,
    "macro_f1": lambda truth, answers: f1_score(truth, answers, average="macro"),
    "kappa": cohen_kappa_score,
}


def describe(truth: Folds, answers: Folds) -> dict[str, Any]:
    """Each score's mean over folds, its deviation, and a 95% interval from resampling folds."""
    draws = np.random.default_rng(0).integers(len(truth), size=(_RESAMPLES, len(truth)))
    described: dict[str, Any] = {}
    for name, score in _SCORES.items():
        values = np.array(list(map(score, truth, answers, strict=True)))
        interval = np.percentile(values[draws].mean(axis=1), [2.5, 97.5])
        described[name] = round(float(values.mean()), 4)
        described[f"{name}_deviation"] = round(float(values.std(ddof=1)), 4)
        described[f"{name}_interval"] = interval.round(4).tolist()
    return described


def compare(truth: Folds, ours: Folds, theirs: Folds, folds: int) -> dict[str, Any]:
    """Wilcoxon's test and Cohen's d over all folds; McNemar's over the first repeat.

    One repeat holds each case once, as McNemar's test needs. Folds share training cases, so
    Wilcoxon's p is smaller than independent trials would give.
    """
    accuracies = np.array(
        [list(map(accuracy_score, truth, each, strict=True)) for each in (ours, theirs)]
    )
    gains = accuracies[0] - accuracies[1]
    labels, one, other = (np.concatenate(each[:folds]) for each in (truth, ours, theirs))
    only_ours = int(((one == labels) & (other != labels)).sum())
    only_theirs = int(((one != labels) & (other == labels)).sum())
    differing, spread = only_ours + only_theirs, gains.std(ddof=1)
    return {
        "wilcoxon_p": float(stats.wilcoxon(gains).pvalue) if gains.any() else 1.0,
        "cohens_d": round(float(gains.mean() / spread), 2) if spread else None,
        "mcnemar_counts": [only_ours, only_theirs],
        "mcnemar_p": float(stats.binomtest(only_ours, differing).pvalue) if differing else 1.0,
    }
