"""Choosing among the methods by cross-validation, and saying whether generated rows helped."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.stats import binomtest

from cablewatch.core.signals import Floats
from cablewatch_training.examples import group_folds
from cablewatch_training.substation.bench import (
    CTGAN,
    METHODS,
    NONE,
    SA_CTGAN,
    Bench,
    Method,
    title,
)
from cablewatch_training.substation.gan import Settings
from cablewatch_training.substation.rows import Labelled
from cablewatch_training.substation.tuning import tune
from cablewatch_training.workshop import Workshop

_SIGNIFICANT = 0.05


@dataclass(frozen=True, slots=True, eq=False)
class Contest:
    data: Labelled
    settings: dict[str, Settings]
    probabilities: dict[Method, Floats]
    """For each row, from a model that did not see it."""

    @property
    def winner(self) -> Method:
        return max(METHODS, key=lambda method: self._right(method).sum())

    def conclusions(self) -> list[str]:
        learners = sorted({learner for learner, _ in METHODS}, key=lambda k: k != self.winner[0])
        won = f"The winner is {title(self.winner)}: {self._right(self.winner).mean():.1%} right."
        return [won, *map(self._did_it_help, learners)]

    def _right(self, method: Method) -> Floats:
        return np.asarray(self.probabilities[method].argmax(axis=1) == self.data.labels, float)

    def _did_it_help(self, learner: str) -> str:
        """McNemar's exact test on whole groups, allowing for having taken the best of three."""
        rivals = [method for method in METHODS if method[0] == learner and method[1] != NONE]
        best = max(rivals, key=lambda method: self._right(method).sum())
        plain, augmented = self._right((learner, NONE)), self._right(best)
        gains = np.bincount(np.unique(self.data.groups, return_inverse=True)[1], augmented - plain)
        figures = f"{plain.mean():.1%} without, and at best {augmented.mean():.1%} with {best[1]}"
        if augmented.sum() <= plain.sum():
            return f"Augmentation did not help {learner}: {figures}."
        test = binomtest(int(np.sum(gains > 0)), int(np.sum(gains != 0)), alternative="greater")
        if len(rivals) * test.pvalue < _SIGNIFICANT:
            return f"Augmentation helped {learner}: {figures}."
        return f"Augmentation did not help {learner} by more than chance would: {figures}."


def splits(data: Labelled, folds: int, seed: int) -> Iterator[tuple[Labelled, Labelled]]:
    """The rows to learn from and those held out, for each fold."""
    folds = min(folds, len(set(data.groups)))
    for groups in group_folds(data.named(), data.groups.tolist(), folds, seed):
        if (held := np.isin(data.groups, groups)).any():
            yield data.take(~held), data.take(held)


def hold_contest(bench: Bench, data: Labelled, shop: Workshop) -> Contest:
    folds = list(splits(data, bench.recipe.folds, bench.seed))
    settings = {
        kind: shop.step(
            f"search-settings-of-{kind}", partial(tune, bench, kind, *folds[0], shop.say)
        )
        for kind in (CTGAN, SA_CTGAN)
    }
    probabilities = {method: np.empty((len(data), len(data.states))) for method in METHODS}
    for number, (training, held) in enumerate(folds, 1):
        name = f"compare-methods-on-fold-{number}-of-{len(folds)}"
        answers, _ = shop.step(name, partial(bench.compare, training, held, settings))
        for method in METHODS:
            probabilities[method][np.isin(data.groups, held.groups)] = answers[method]
    return Contest(data, settings, probabilities)
