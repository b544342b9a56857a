"""Scores, for every diagnosis. An answer such as `undetermined` counts as an error."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_RESAMPLES = 2000


def score(truth: Sequence[str], answers: Sequence[str], groups: Sequence[str]) -> dict[str, Any]:
    """Accuracy by record and by group, with a 95% interval from resampling whole groups."""
    right = np.array(truth) == np.array(answers)
    _, member = np.unique(groups, return_inverse=True)
    hits, sizes = np.bincount(member, right), np.bincount(member)
    draws = np.random.default_rng(0).integers(len(sizes), size=(_RESAMPLES, len(sizes)))
    interval = np.percentile(hits[draws].sum(axis=1) / sizes[draws].sum(axis=1), [2.5, 97.5])
    confusion: dict[str, dict[str, int]] = {}
    for (label, answer), count in sorted(Counter(zip(truth, answers, strict=True)).items()):
        confusion.setdefault(label, {})[answer] = count
    return {
        "records": len(right),
        "groups": len(sizes),
        "accuracy": _rounded(right.mean()),
        "accuracy_interval": [_rounded(bound) for bound in interval],
        "mean_group_accuracy": _rounded((hits / sizes).mean()),
        "recall": {k: _rounded(row.get(k, 0) / sum(row.values())) for k, row in confusion.items()},
        "recall_by_group": {
            label: _mean_by_group(right, member, np.array(truth) == label) for label in confusion
        },
        "confusion": confusion,
    }


def _mean_by_group(right: NDArray[Any], member: NDArray[Any], among: NDArray[Any]) -> float:
    hits, sizes = np.bincount(member[among], right[among]), np.bincount(member[among])
    return _rounded((hits[sizes > 0] / sizes[sizes > 0]).mean())


def _rounded(value: Any) -> float:
    return round(float(value), 4)
