"""The whole job: simulate, fit a first scorer, use it to find hard examples, fit again, test."""

import hashlib
import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cablewatch.diagnoses.circuits import NAME
from cablewatch.diagnoses.circuits.grouping import CONTRACT
from cablewatch.inference.card import CARD_VERSION, Card, DataSet
from cablewatch_training import export
from cablewatch_training.circuits import networks, scoring
from cablewatch_training.circuits.cases import SETTINGS, refuse_data
from cablewatch_training.circuits.scorer import Rows, joined, training_rows
from cablewatch_training.fitting import Schedule
from cablewatch_training.workshop import Workshop

DATA_FOLDER = None
"""No measured survey with known circuits is public."""
_PART = 1000
_TEST_SHARES = {
    "paper_ranges": 4.0,
    "low_load": 4.0,
    "same_load": 4.0,
    "sixteen_circuits": 0.16,
    "anything": 8.0,
}


@dataclass(frozen=True, slots=True)
class Recipe:
    first_surveys: int
    surveys: int
    test_surveys: int
    first_fit: Schedule
    fit: Schedule


_schedule = partial(Schedule, learning_rate=3e-3, batch=512, weight_decay=0.1)
FULL = Recipe(2_000, 24_000, 125, _schedule(1_500), _schedule(20_000))
SMOKE = Recipe(40, 60, 2, _schedule(40), _schedule(200))


def train(folder: Path | None, seed: int, shop: Workshop, *, smoke: bool) -> tuple[bytes, Card]:
    refuse_data(folder)
    recipe = SMOKE if smoke else FULL
    content = fit_model(recipe, seed, shop)
    sizes = {name: math.ceil(recipe.test_surveys * _TEST_SHARES.get(name, 1)) for name in SETTINGS}
    tests = [partial(scoring.score_setting, content, name, sizes[name], seed) for name in SETTINGS]
    surveys = recipe.first_surveys + recipe.surveys
    return content, Card(
        version=CARD_VERSION,
        diagnosis=NAME,
        sha256=hashlib.sha256(content).hexdigest(),
        contract=CONTRACT,
        network=networks.SCORER,
        quantization=export.QUANTIZATION,
        seed=seed,
        data=(DataSet("Surveys from cablewatch's sheath model.", False, surveys, surveys),),
        metrics=dict(zip(SETTINGS, shop.steps("test", tests), strict=True)),
    )


def fit_model(recipe: Recipe, seed: int, shop: Workshop) -> bytes:
    def rows(name: str, numbers: range, guide: bytes | None) -> list[Rows]:
        parts = (numbers[k : k + _PART] for k in range(0, len(numbers), _PART))
        return shop.steps(name, [partial(training_rows, part, seed, guide) for part in parts])

    numbers = range(recipe.first_surveys + recipe.surveys)
    first = rows("simulate-surveys", numbers[: recipe.first_surveys], None)
    guide = shop.step("fit-first-scorer", partial(_fit, first, recipe.first_fit, seed))
    mined = rows("find-hard-examples", numbers[recipe.first_surveys :], guide)
    return shop.step("fit-scorer", partial(_fit, first + mined, recipe.fit, seed))


def _fit(parts: list[Rows], schedule: Schedule, seed: int) -> bytes:
    return export.quantize(networks.scorer, networks.fit_scorer(joined(parts), schedule, seed))
