"""The whole job: simulate, search, fit, export, and test beside the classical methods."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np

from cablewatch.core.errors import InputError
from cablewatch.diagnoses.ground_fault import NAME
from cablewatch.diagnoses.ground_fault.network import CONTRACT
from cablewatch.inference.card import CARD_VERSION, Card, DataSet
from cablewatch_training import export
from cablewatch_training.ground_fault import data, network, scoring, tabnet
from cablewatch_training.ground_fault.paper import study as paper
from cablewatch_training.ground_fault.trainer import Trainer
from cablewatch_training.workshop import Workshop

DATA_FOLDER = None
"""No measured record names its faulted feeder, so the model learns from simulation alone."""
STUDIES = ("paper",)
_BATCH = 128
_PART = 250
_FIRST_TRIAL = tabnet.Settings(32, 24, steps=2, learning_rate=0.01)
_TEST = range(4_000, 6_000)
"""Networks that no recipe trains on."""


@dataclass(frozen=True, slots=True)
class Recipe:
    networks: int
    validation_networks: int
    test_networks: int
    trials: int
    trial_steps: int
    steps: int


FULL = Recipe(5_000, 500, 2_000, trials=4, trial_steps=300, steps=4_500)
SMOKE = Recipe(40, 10, 10, trials=1, trial_steps=2, steps=40)


def train(folder: Path | None, seed: int, shop: Workshop, *, smoke: bool) -> tuple[bytes, Card]:
    _refuse_data(folder)
    recipe = SMOKE if smoke else FULL
    first = min(recipe.networks, _TEST.start)
    seen = [*_parts(0, first), *_parts(_TEST.stop, recipe.networks - first)]
    made = shop.steps("simulate-faults", [partial(data.rows, part, seed) for part in seen])
    examples = data.Rows(*map(np.concatenate, zip(*made, strict=True)))
    settings = shop.step("search", partial(_search, examples, recipe, seed))
    content = shop.step("fit", partial(_fit, examples, settings, recipe.steps, seed))
    unseen = _parts(_TEST.start, recipe.test_networks)
    parts = shop.steps("test", [partial(scoring.outcomes, content, part, seed) for part in unseen])
    origin = "Earth faults from cablewatch's network solver."
    return content, Card(
        version=CARD_VERSION,
        diagnosis=NAME,
        sha256=hashlib.sha256(content).hexdigest(),
        contract=CONTRACT,
        network=network.describe(settings),
        quantization=export.QUANTIZATION,
        settings=asdict(settings),
        seed=seed,
        data=(DataSet(origin, False, len(examples.labels), recipe.networks),),
        metrics=scoring.metrics([outcome for part in parts for outcome in part]),
    )


def study(
    _names: Sequence[str], folder: Path | None, seed: int, shop: Workshop, out: Path, *, smoke: bool
) -> None:
    _refuse_data(folder)
    results = paper.run(paper.SMOKE if smoke else paper.FULL, seed, shop)
    (out / "paper.json").write_text(json.dumps(results, indent=2) + "\n")
    for name, scores in results["scores"].items():
        low, high = scores["accuracy_interval"]
        shop.say(f"{name:32}{scores['accuracy']:.3f}  ({low:.3f} to {high:.3f})")


def _refuse_data(folder: Path | None) -> None:
    if folder:
        raise InputError(f"{NAME} learns from simulation alone: leave --data out")


def _parts(start: int, count: int) -> list[range]:
    return [range(start + k, start + min(k + _PART, count)) for k in range(0, count, _PART)]


def _search(examples: data.Rows, recipe: Recipe, seed: int) -> tabnet.Settings:
    held_out = examples.networks < recipe.validation_networks
    training, validation = examples.where(~held_out), examples.where(held_out)

    def loss(settings: tabnet.Settings) -> float:
        trainer = _trained(training, settings, recipe.trial_steps, seed)
        logits = trainer.logits(validation.tables)
        return tabnet.log_loss(logits, validation.labels, validation.weights)

    return tabnet.search(loss, _FIRST_TRIAL, recipe.trials, seed, widest=32, most_steps=2)


def _fit(examples: data.Rows, settings: tabnet.Settings, steps: int, seed: int) -> bytes:
    weights = _trained(examples, settings, steps, seed).model.get_weights()
    return export.quantize(partial(network.build, settings), weights)


def _trained(rows: data.Rows, settings: tabnet.Settings, steps: int, seed: int) -> Trainer:
    trainer = Trainer(partial(network.build, settings), _BATCH, seed)
    trainer.fit(rows.tables, rows.labels, steps, settings.learning_rate, seed, rows.weights)
    return trainer
