"""The paper's Bayesian search (its section 2.4), by cross-validation within the training data."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import optuna

from cablewatch_training.examples import Examples
from cablewatch_training.fitting import Schedule, fit, float_probabilities
from cablewatch_training.short_circuit.network import Layout, cnn
from cablewatch_training.workshop import Workshop


@dataclass(frozen=True, slots=True)
class Search:
    trials: int
    folds: int
    examples_seen: int
    """By each fold's model, whatever its batch size."""


def settings_of(params: dict[str, Any], examples_seen: int) -> tuple[Layout, Schedule]:
    steps = max(examples_seen // params["batch"], 2)
    return (
        Layout(params["filters"], params["kernel"], params["dropout"]),
        Schedule(steps, params["learning_rate"], params["batch"], params["weight_decay"]),
    )


def search(examples: Examples, plan: Search, seed: int, shop: Workshop) -> dict[str, Any]:
    """A tree-structured Parzen estimator, with a third of the trials drawn at random first."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=max(plan.trials // 3, 1), seed=seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)

    def objective(trial: optuna.Trial) -> float:
        trial.suggest_float("learning_rate", 1e-3, 2e-2, log=True)
        trial.suggest_float("dropout", 0.0, 0.5)
        trial.suggest_int("batch", 32, 160, step=32)
        trial.suggest_float("weight_decay", 1e-4, 0.2, log=True)
        trial.suggest_int("filters", 16, 32, step=8)
        trial.suggest_int("kernel", 3, 5, step=2)
        validate = partial(_cross_validate, examples, trial.params, plan, seed)
        return shop.step(f"search-trial-{trial.number + 1}", validate)

    study.optimize(objective, plan.trials)
    return {
        "method": (
            f"{plan.trials} trials of a tree-structured Parzen estimator, each by "
            f"{plan.folds}-fold cross-validation by case on {len(examples):,} training examples"
        ),
        "best": study.best_params,
        "trial_accuracies": [round(trial.value or 0.0, 4) for trial in study.trials],
    }


def _cross_validate(examples: Examples, params: dict[str, Any], plan: Search, seed: int) -> float:
    layout, schedule = settings_of(params, plan.examples_seen)
    build, cases, right = partial(cnn, layout), np.unique(examples.groups), 0
    for fold in range(plan.folds):
        held_out = cases[fold :: plan.folds].tolist()
        weights = fit(build, [(examples.without(held_out), 1.0)], schedule, seed)
        rows = np.isin(examples.groups, held_out)
        answers = float_probabilities(build, weights, examples.inputs[rows].astype(np.float32))
        right += int((answers.argmax(axis=1) == examples.labels[rows]).sum())
    return right / len(examples)
