"""The whole job: simulate, search, fit, export, then score on cases that none of that saw."""

import hashlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cablewatch.core.errors import InputError
from cablewatch.diagnoses.short_circuit import NAME
from cablewatch.diagnoses.short_circuit.diagnosis import CONTRACT, FAMILIAR
from cablewatch.inference.card import CARD_VERSION, Card, DataSet
from cablewatch.inference.model import Classifier
from cablewatch_training import export
from cablewatch_training.calibration import fit_temperature
from cablewatch_training.examples import Examples, stack
from cablewatch_training.fitting import fit
from cablewatch_training.short_circuit import data, family_scores, grid_scores, line_scores
from cablewatch_training.short_circuit.network import cnn
from cablewatch_training.short_circuit.search import Search, search, settings_of
from cablewatch_training.workshop import Workshop

DATA_FOLDER = None
_PART = 500
_GRID_SHARE = 0.35
_FAMILIAR_QUANTILE = 0.99


@dataclass(frozen=True, slots=True)
class Recipe:
    family_cases: int
    grid_cases: int
    calibration_cases: int
    search: Search
    examples_seen: int
    family_tests: int
    grid_tests: int
    sweep_tests: int
    """Of the grid's test cases, how many are also scored at every noise level and rate."""


FULL = Recipe(9_000, 2_500, 400, Search(6, 3, 25_000), 700_000, 800, 3_000, 500)
SMOKE = Recipe(60, 12, 16, Search(1, 2, 300), 6_000, 16, 6, 3)


@dataclass(frozen=True, slots=True, eq=False)
class Fitted:
    content: bytes
    network: str
    temperature: float
    metrics: dict[str, Any]
    pools: tuple[Examples, Examples]
    """The family's training examples, and the grid's."""


def train(folder: Path | None, seed: int, shop: Workshop, *, smoke: bool) -> tuple[bytes, Card]:
    if folder:
        raise InputError(f"{NAME} trains on simulation only, so it takes no --data")
    recipe = SMOKE if smoke else FULL
    fitted = fit_model(recipe, seed, shop)
    return fitted.content, card_of(fitted, score(fitted, recipe, seed, shop), seed)


def fit_model(recipe: Recipe, seed: int, shop: Workshop) -> Fitted:
    makers = [partial(data.family_rows, part, seed) for part in _parts(0, recipe.family_cases)]
    parts = shop.steps("simulate-family", makers)
    family = stack([row for rows, _ in parts for row in rows])
    described = [measures for _, many in parts for measures in many]
    gridded = [partial(data.grid_rows, part, seed) for part in _parts(0, recipe.grid_cases)]
    grid = stack([row for rows in shop.steps("simulate-grid", gridded) for row in rows])

    searched = search(_some_of(family, grid), recipe.search, seed, shop)
    layout, schedule = settings_of(searched["best"], recipe.examples_seen)
    build, pools = partial(cnn, layout), [(family, 1 - _GRID_SHARE), (grid, _GRID_SHARE)]
    weights = shop.step("fit", partial(fit, build, pools, schedule, seed))
    content = shop.step("quantize", partial(export.quantize, build, weights))

    unseen = range(recipe.family_cases, recipe.family_cases + recipe.calibration_cases)
    held = stack(shop.step("simulate-calibration", partial(data.family_rows, unseen, seed))[0])
    answers = Classifier(content).batch(held.inputs.astype(np.float32))
    limits = {
        name: round(float(np.quantile([d[name] for d in described], _FAMILIAR_QUANTILE)), 3)
        for name in described[0]
    }
    method = f"the {_FAMILIAR_QUANTILE:.0%} point of each measure over the family's training faults"
    return Fitted(
        content,
        layout.describe(),
        fit_temperature(answers, held.labels, held.groups.tolist()),
        {"search": searched, FAMILIAR: {"method": method, "limits": limits}},
        (family, grid),
    )


def score(fitted: Fitted, recipe: Recipe, seed: int, shop: Workshop) -> dict[str, Any]:
    tests = _parts(recipe.grid_cases, recipe.grid_tests)
    swept = recipe.grid_cases + recipe.sweep_tests
    makers = [partial(grid_scores.trials, part, seed, swept) for part in tests]
    grid_trials = [trial for part in shop.steps("simulate-grid-tests", makers) for trial in part]
    model = family_scores.Candidate(
        fitted.content, fitted.temperature, fitted.metrics[FAMILIAR]["limits"]
    )
    tests = _parts(recipe.family_cases + recipe.calibration_cases, recipe.family_tests)
    judges = [partial(family_scores.outcomes, part, seed, model) for part in tests]
    outcomes = [outcome for part in shop.steps("judge-family-tests", judges) for outcome in part]
    special = range(recipe.family_tests // 4)
    return {
        **shop.step(
            "score-grid",
            partial(grid_scores.scores, grid_trials, model, fitted.pools[1], seed),
        ),
        **family_scores.scores(outcomes),
        "stages": shop.step("score-stages", partial(line_scores.stages, special, seed, model)),
        "distance": shop.step("score-distance", partial(line_scores.places, special, seed, model)),
    }


def card_of(fitted: Fitted, scores: dict[str, Any], seed: int) -> Card:
    names = ("Networks from 400 V to 735 kV", "A series-compensated 735 kV grid")
    return Card(
        version=CARD_VERSION,
        diagnosis=NAME,
        sha256=hashlib.sha256(fitted.content).hexdigest(),
        contract=CONTRACT,
        network=fitted.network,
        quantization=export.QUANTIZATION,
        temperature=fitted.temperature,
        seed=seed,
        data=tuple(
            DataSet(f"{name}, from cablewatch's solver.", False, len(pool), len(set(pool.groups)))
            for name, pool in zip(names, fitted.pools, strict=True)
        ),
        metrics={**fitted.metrics, **scores},
    )


def _parts(start: int, count: int) -> list[range]:
    return [range(start + k, start + min(k + _PART, count)) for k in range(0, count, _PART)]


def _some_of(*pools: Examples) -> Examples:
    """Every seventh example: the search only has to rank settings."""
    rows = (zip(p.inputs[::7], p.labels[::7], p.groups[::7], strict=True) for p in pools)
    return stack([row for pool in rows for row in pool])
