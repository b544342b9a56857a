"""Search on one set of cases, then cross-validate every network on another."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import RepeatedStratifiedKFold

from cablewatch.core.signals import Floats
from cablewatch_training.ground_fault import tabnet
from cablewatch_training.ground_fault.paper import cases, features, networks, statistics
from cablewatch_training.ground_fault.trainer import Trainer
from cablewatch_training.workshop import Workshop

OURS, AS_PUBLISHED = "TabNet", "TabNet as published"
_BATCH = 64
_BASELINE_RATES = (0.003, 0.01, 0.03)


@dataclass(frozen=True, slots=True)
class Recipe:
    cases_each: int
    repeats: int
    folds: int
    trials: int
    steps: int


FULL = Recipe(cases_each=60, repeats=5, folds=5, trials=8, steps=500)
SMOKE = Recipe(cases_each=4, repeats=1, folds=2, trials=1, steps=30)


@dataclass(frozen=True, slots=True, eq=False)
class Fold:
    """Scaled and ranked by its training cases alone."""

    inputs: Floats
    labels: NDArray[np.intp]
    training: NDArray[np.intp]
    held_out: NDArray[np.intp]
    kept: tuple[str, ...]


def make_folds(
    signals: Floats, labels: NDArray[np.intp], recipe: Recipe, *, as_published: bool = False
) -> list[Fold]:
    table, names = features.extract(features.preprocess(signals, as_published=as_published))
    splitter = RepeatedStratifiedKFold(
        n_splits=recipe.folds, n_repeats=recipe.repeats, random_state=0
    )
    folds = []
    for training, held_out in splitter.split(table, labels):
        scaled = features.standardise(table, training)
        kept = features.rank(scaled[training], labels[training])[: features.KEPT]
        kept_names = tuple(names[k] for k in kept)
        folds.append(Fold(scaled[..., kept], labels, training, held_out, kept_names))
    return folds


def run(recipe: Recipe, seed: int, shop: Workshop) -> dict[str, Any]:
    for_search, for_scoring = (
        shop.step(f"simulate-cases-{k}", partial(cases.simulate, recipe.cases_each, 2 * seed + k))
        for k in range(2)
    )
    tuning = make_folds(*for_search, recipe)[0]
    folds = make_folds(*for_scoring, recipe)
    published_folds = make_folds(*for_scoring, recipe, as_published=True)
    settings = shop.step("search", partial(_search, tuning, recipe, seed))
    ours, published = (
        partial(networks.attention_tabnet, settings, as_published=flag) for flag in (False, True)
    )
    rate = (settings.learning_rate,)
    entrants: dict[str, tuple[Callable[[], keras.Model], tuple[float, ...], list[Fold]]] = {
        OURS: (ours, rate, folds),
        AS_PUBLISHED: (published, rate, published_folds),
        **{name: (build, _BASELINE_RATES, folds) for name, build in networks.BASELINES.items()},
    }
    answers = {
        name: shop.step(name, partial(_cross_validate, *entrant, tuning, recipe, seed))
        for name, entrant in entrants.items()
    }
    truth = [fold.labels[fold.held_out] for fold in folds]
    scores = {name: statistics.describe(truth, given) for name, given in answers.items()}
    for name in list(answers)[1:]:
        scores[name] |= statistics.compare(truth, answers[OURS], answers[name], recipe.folds)
    return {
        "recipe": asdict(recipe),
        "settings": asdict(settings),
        "features": folds[0].kept,
        "scores": scores,
    }


def _logits(trainer: Trainer, fold: Fold, steps: int, rate: float, seed: int) -> Floats:
    trainer.fit(fold.inputs[fold.training], fold.labels[fold.training], steps, rate, seed)
    return trainer.logits(fold.inputs[fold.held_out]).astype(np.float64)


def _loss(trainer: Trainer, fold: Fold, steps: int, seed: int, rate: float) -> float:
    logits = _logits(trainer, fold, steps, rate, seed)
    return tabnet.log_loss(logits, fold.labels[fold.held_out])


def _search(fold: Fold, recipe: Recipe, seed: int) -> tabnet.Settings:
    def loss(settings: tabnet.Settings) -> float:
        build = partial(networks.attention_tabnet, settings, as_published=False)
        trainer = Trainer(build, _BATCH, seed)
        return _loss(trainer, fold, recipe.steps, seed, settings.learning_rate)

    return tabnet.search(loss, tabnet.Settings(), recipe.trials, seed, widest=48, most_steps=4)


def _cross_validate(
    build: Callable[[], keras.Model],
    rates: tuple[float, ...],
    folds: list[Fold],
    tuning: Fold,
    recipe: Recipe,
    seed: int,
) -> list[NDArray[np.intp]]:
    """Every network gets the same number of steps, at the best of its learning rates."""
    trainer = Trainer(build, _BATCH, seed)
    loss = partial(_loss, trainer, tuning, recipe.steps, seed)
    rate = min(rates, key=loss) if len(rates) > 1 else rates[0]
    return [
        _logits(trainer, fold, recipe.steps, rate, seed + k).argmax(axis=1)
        for k, fold in enumerate(folds)
    ]
