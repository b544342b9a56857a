"""The paper's comparison over five simulated sites, and a real table with few rows or with all."""

import json
from collections.abc import Sequence
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from cablewatch.core.errors import InputError, OutputError
from cablewatch.core.signals import Floats
from cablewatch.diagnoses.substation import NAME
from cablewatch.inference.card import read_card
from cablewatch.inference.model import model_home
from cablewatch_training.substation import profiling, quality, rows
from cablewatch_training.substation.bench import (
    ALEXNET,
    CTGAN,
    FULL,
    NONE,
    SA_CTGAN,
    SMOKE,
    TREES,
    Bench,
    Fold,
    title,
)
from cablewatch_training.substation.contest import splits
from cablewatch_training.substation.gan import Settings
from cablewatch_training.substation.rows import Labelled
from cablewatch_training.workshop import Workshop

Figures = dict[str, float]
_SIZES = (5, 10, 20)
_OTHER_YEARS = 10**6  # added to a seed, for other weather and other faults


def fresh_rows(seed: int, *, smoke: bool) -> Labelled:
    return rows.simulated(seed + _OTHER_YEARS, copies=1 if smoke else 4)


def run(
    names: Sequence[str],
    data: Labelled | None,
    seed: int,
    shop: Workshop,
    out: Path,
    *,
    smoke: bool,
) -> None:
    if data is None and "table" in names:
        raise InputError("the study 'table' needs a table: give one with --data")
    for name in names:
        if data is not None and name == "table":
            results = _table(data, seed, shop, smoke=smoke)
        else:
            results = _paper(seed, shop, smoke=smoke)
        try:
            (out / f"{name}.json").write_text(json.dumps(results, indent=1) + "\n")
        except OSError as error:
            raise OutputError(f"cannot write to {out}: {error.strerror}") from error
        for section, figures in results.items():
            shop.say(section)
            for method, figure in figures.items():
                shop.say(f"  {method:46}{figure['mean']:8.3f} ± {figure['deviation']:.3f}")


def _settings(*, smoke: bool) -> dict[str, Settings]:
    """Those that the shipped model's search found: searching for each run would take hours."""
    if smoke:
        return dict.fromkeys((CTGAN, SA_CTGAN), Settings(SMOKE.gan_steps[0], 32, 1e-3))
    found = read_card(model_home(NAME, None)).metrics["generation"]
    return {
        kind: Settings(found[kind]["steps"], found[kind]["batch"], found[kind]["learning_rate"])
        for kind in (CTGAN, SA_CTGAN)
    }


def _paper(seed: int, shop: Workshop, *, smoke: bool) -> dict[str, Any]:
    seeds = range(seed, seed + (1 if smoke else 5))
    runs = [shop.step(f"simulated-site-{s}", partial(_site, s, smoke=smoke)) for s in seeds]
    return {
        "accuracy": _summarised([accuracies for accuracies, _ in runs]),
        "generated rows": _summarised([measures for _, measures in runs]),
    }


def _site(seed: int, *, smoke: bool) -> tuple[Figures, Figures]:
    data, test = rows.simulated(seed), fresh_rows(seed, smoke=smoke)
    bench = Bench(profiling.outline(data), SMOKE if smoke else FULL, seed)
    answers, made = bench.compare(data, test, _settings(smoke=smoke))
    accuracies = {title(method): _accuracy(p, test) for method, p in answers.items()}
    plain = Fold(profiling.outline(data, derived=False), data)
    for learner in (ALEXNET, TREES):
        found = bench.probabilities(plain, learner, made[NONE], test)
        accuracies[f"{learner} on the indicators alone"] = _accuracy(found, test)
    if not smoke:
        plenty = Fold(bench.profile, rows.simulated(seed, copies=10))
        found = bench.probabilities(plenty, TREES, made[NONE], test)
        accuracies["trees with ten times the real rows"] = _accuracy(found, test)
    fold = Fold(bench.profile, data)
    measures: Figures = {}
    for kind, (made_rows, labels) in made.items():
        found_measures = quality.measures(
            fold.points, data.labels, fold.space.scale.points(made_rows), labels
        )
        measures |= {f"{kind}, {name}": value for name, value in found_measures.items()}
    return accuracies, measures


def _table(data: Labelled, seed: int, shop: Workshop, *, smoke: bool) -> dict[str, Any]:
    """A table of five folds is scored once with every method, and ten times with the trees."""
    repeats = [
        shop.step(
            f"cross-validate-{repeat + 1}",
            partial(trees_and_forest, data, seed + repeat, smoke=smoke),
        )
        for repeat in range(1 if smoke else 10)
    ]
    results = {"repeated 5-fold cross-validation": _summarised(repeats)}
    bench = Bench(profiling.outline(data), SMOKE if smoke else FULL, seed)
    folds = list(splits(data, 5, seed))[: 1 if smoke else None]
    for size in (*_SIZES[: 1 if smoke else None], None):
        name = f"{size or 'all'} rows a state"
        runs = [
            shop.step(
                f"{name} on fold {k}".replace(" ", "-"),
                partial(_few, bench, *fold, size, k, smoke=smoke),
            )
            for k, fold in enumerate(folds, 1)
        ]
        results[name] = _summarised(runs)
    return results


def _few(
    bench: Bench, training: Labelled, test: Labelled, size: int | None, draw: int, *, smoke: bool
) -> Figures:
    order = np.random.default_rng([bench.seed, draw]).permutation(len(training))
    picks = [order[training.labels[order] == k][:size] for k in range(len(training.states))]
    few = training.take(np.concatenate(picks))
    bench.profile = profiling.outline(few)
    answers, _ = bench.compare(few, test, _settings(smoke=smoke))
    return {title(method): _accuracy(found, test) for method, found in answers.items()}


def trees_and_forest(data: Labelled, seed: int, *, smoke: bool) -> Figures:
    right = np.zeros(2)
    for training, test in splits(data, 5, seed):
        bench = Bench(profiling.outline(training), SMOKE if smoke else FULL, seed)
        fold = Fold(bench.profile, training)
        ours = bench.probabilities(fold, TREES, bench.generate(fold, NONE, {}), test)
        baseline = RandomForestClassifier(bench.recipe.trees, random_state=seed)
        theirs = baseline.fit(_logs_and_ratios(training), training.labels).predict(
            _logs_and_ratios(test)
        )
        right += [np.sum(found == test.labels) for found in (ours.argmax(axis=1), theirs)]
    names = title((TREES, NONE)), "random forest on logarithms and ratios"
    return dict(zip(names, (right / len(data)).tolist(), strict=True))


def _logs_and_ratios(data: Labelled) -> Floats:
    logs = np.arcsinh(1e4 * data.rows).T
    return np.column_stack([*logs, *(a - b for a, b in combinations(logs[:12], 2))])


def _accuracy(probabilities: Floats, test: Labelled) -> float:
    return float(np.mean(probabilities.argmax(axis=1) == test.labels))


def _summarised(runs: list[Figures]) -> dict[str, Any]:
    columns = {
        name: np.array([run[name] for run in runs if name in run]) for name in sorted(runs[0])
    }
    return {
        name: {
            "mean": x.mean().round(4),
            "deviation": x.std().round(4),
            "runs": x.round(4).tolist(),
        }
        for name, x in columns.items()
    }
