"""Makes a confidence of 0.9 mean right nine times in ten."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize, minimize_scalar

from cablewatch.inference.confidence import rescaled
from cablewatch.inference.model import tempered

_BINS = 10
_TEMPERATURES = (0.5, 5.0)  # a few records that are all right must not make a model certain


def fit_temperature(probabilities: NDArray[Any], labels: ArrayLike, groups: Sequence[str]) -> float:
    """From held-out predictions, shaped (records, classes). Each group has one vote."""
    _, member, sizes = np.unique(groups, return_inverse=True, return_counts=True)

    def surprise(temperature: float) -> float:
        of_truth = tempered(probabilities, temperature)[np.arange(len(member)), np.asarray(labels)]
        return float(-(np.log(of_truth + 1e-12) / sizes[member]).sum())

    return round(float(minimize_scalar(surprise, bounds=_TEMPERATURES, method="bounded").x), 2)


def fit_rescaling(confidences: ArrayLike, right: ArrayLike) -> tuple[float, float]:
    """The slope and shift for `rescaled`, from held-out answers.

    Platt's targets count one more answer right and one more wrong, so few answers cannot make it
    certain. The slope's bound keeps surer answers surer.
    """
    hits = np.asarray(right, bool)
    targets = np.where(hits, 1 - 1 / (hits.sum() + 2), 1 / ((~hits).sum() + 2))

    def surprise(line: NDArray[Any]) -> float:
        sure = rescaled(confidences, *line).clip(1e-9, 1 - 1e-9)
        return float(-(targets * np.log(sure) + (1 - targets) * np.log1p(-sure)).sum())

    slope, shift = minimize(surprise, [1.0, 0.0], bounds=[(0.25, 3), (-5, 5)]).x
    return round(float(slope), 2), round(float(shift), 2)


def calibration_error(confidences: ArrayLike, right: ArrayLike) -> float:
    """The mean gap between confidence and accuracy, over ten equal bands of confidence."""
    stated, hits = np.asarray(confidences, float), np.asarray(right, float)
    bands = np.minimum(stated * _BINS, _BINS - 1).astype(np.intp)
    return round(float(np.abs(np.bincount(bands, stated - hits)).sum() / max(len(hits), 1)), 3)
