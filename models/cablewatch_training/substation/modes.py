"""CTGAN's mode-specific normalisation: a value is one of a few modes, and a place within it."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import BayesianGaussianMixture

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.substation.columns import Column
from cablewatch_training.substation.profiling import levels
from cablewatch_training.substation.rows import Labels

MODES = 4
_SIGMAS = 4
_LEAST_WEIGHT = 0.005


@dataclass(frozen=True, slots=True, eq=False)
class Modes:
    """A row is a token for each column and one for its label, the last.

    A token is a place in -1 to 1 and then a 0 or 1 for each mode. A discrete column's modes are its
    values, and have no width. All are padded alike, so that a network treats them as one tensor.
    """

    columns: tuple[Column, ...]
    means: Floats
    sigmas: Floats
    weights: Floats
    """Like `means` and `sigmas`, shaped (tokens, modes). Padding has no weight."""

    @property
    def discrete(self) -> NDArray[np.bool_]:
        return np.asarray(~self.sigmas.any(axis=1))

    def encode(self, rows: Floats, labels: Labels, random: np.random.Generator) -> Floats:
        """Each value takes a mode at random, in proportion to that mode's density there."""
        scaled = [
            v if levels(c) else c.scaled(v) for c, v in zip(self.columns, rows.T, strict=True)
        ]
        offsets = np.stack([*scaled, labels], axis=1)[..., None] - self.means
        sigmas = np.maximum(self.sigmas, 1e-9)
        with np.errstate(divide="ignore"):
            densities = np.log(self.weights / sigmas) - (offsets / sigmas) ** 2 / 2
        hot = np.eye(self.means.shape[1])[
            (densities + random.gumbel(size=offsets.shape)).argmax(-1)
        ]
        places = (hot * offsets / (_SIGMAS * sigmas)).sum(axis=-1) * ~self.discrete
        return np.concatenate([places.clip(-0.99, 0.99)[..., None], hot], axis=-1)

    def decode(self, tokens: Floats) -> tuple[Floats, Labels]:
        chosen = np.arange(len(self.means)), tokens[..., 1:].argmax(axis=-1)
        *scaled, labels = (self.means[chosen] + _SIGMAS * self.sigmas[chosen] * tokens[..., 0]).T
        rows = [
            v if levels(c) else c.unscaled(v) for c, v in zip(self.columns, scaled, strict=True)
        ]
        return np.stack(rows, axis=1), labels.astype(np.intp)


def token_shape(columns: tuple[Column, ...], states: int) -> tuple[int, int]:
    return len(columns) + 1, max(MODES, states, *(len(levels(column)) for column in columns))


def fit_modes(columns: tuple[Column, ...], rows: Floats, states: int) -> Modes:
    means, sigmas, weights = np.zeros((3, *token_shape(columns, states)))
    for token, (column, values) in enumerate(zip(columns, rows.T, strict=True)):
        if steps := levels(column):
            means[token, : len(steps)], weights[token, : len(steps)] = steps, 1
        else:
            found = _mixture(column.scaled(values))
            means[token, : found.shape[1]], sigmas[token, : found.shape[1]] = found[:2]
            weights[token, : found.shape[1]] = found[2]
    means[-1, :states], weights[-1, :states] = range(states), 1
    return Modes(columns, means, sigmas, weights)


def _mixture(values: Floats) -> Floats:
    """The means, widths and weights of a variational mixture, which drops spare modes."""
    mixture = BayesianGaussianMixture(
        n_components=min(MODES, len(np.unique(values))),
        covariance_type="spherical",
        weight_concentration_prior=1e-3,
        covariance_prior=0.01,
        mean_precision_prior=0.01,
        init_params="k-means++",
        max_iter=25,
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture.fit(values[:, None])
    found = np.array([mixture.means_[:, 0], np.sqrt(mixture.covariances_), mixture.weights_])
    return found[:, mixture.weights_ > _LEAST_WEIGHT]
