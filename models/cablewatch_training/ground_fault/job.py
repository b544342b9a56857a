"""The whole job: simulate, search, fit, export, and test beside the classical methods."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from cablewatch.core.errors import InputError
from cablewatch.diagnoses.ground_fault import NAME
from cablewatch.diagnoses.ground_fault.diagnosis import CONTRACT
from cablewatch.inference.card import CARD_VERSION, Card, DataSet
from cablewatch_training import export
from cablewatch_training.examples import Examples, stack
from cablewatch_training.ground_fault import data, network, scoring, tabnet
from cablewatch_training.ground_fault.paper import study as paper
from cablewatch_training.ground_fault.trainer import Trainer
from cablewatch_training.workshop import Workshop

DATA_FOLDER = None
"""No measured record names its faulted feeder, so the model learns from simulation alone."""
STUDIES = ("paper",)
_BATCH = 128
_PART = 250


@dataclass(frozen=True, slots=True)
class Recipe:
    networks: int
    validation_networks: int
    test_networks: int
    trials: int
    trial_steps: int
    steps: int


FULL = Recipe(4_000, 500, 2_000, trials=6, trial_steps=300, steps=4_000)
SMOKE = Recipe(40, 10, 10, trials=1, trial_steps=2, steps=40)


def train(folder: Path | None, seed: int, shop: Workshop, *, smoke: bool) -> tuple[bytes, Card]:
    _refuse_data(folder)
    recipe = SMOKE if smoke else FULL
    makers = [partial(data.rows, part, seed) for part in _parts(0, recipe.networks)]
    examples = stack([row for rows in shop.steps("simulate-faults", makers) for row in rows])
    settings = shop.step("search", partial(_search, examples, recipe, seed))
    content = shop.step("fit", partial(_fit, examples, settings, recipe.steps, seed))
    unseen = _parts(recipe.networks, recipe.test_networks)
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
        data=(DataSet(origin, False, len(examples), recipe.networks),),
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


def _search(examples: Examples, recipe: Recipe, seed: int) -> tabnet.Settings:
    held_out = list(map(str, range(recipe.validation_networks)))
    training = examples.without(held_out)
    validation = examples.without(list(set(training.groups)))

    def loss(settings: tabnet.Settings) -> float:
        trainer = Trainer(partial(network.build, settings), _BATCH, seed)
        rate = settings.learning_rate
        trainer.fit(training.inputs, training.labels, recipe.trial_steps, rate, seed)
        return tabnet.log_loss(trainer.logits(validation.inputs), validation.labels)

    return tabnet.search(loss, recipe.trials, seed, widest=32, most_steps=3)


def _fit(examples: Examples, settings: tabnet.Settings, steps: int, seed: int) -> bytes:
    build = partial(network.build, settings)
    trainer = Trainer(build, _BATCH, seed)
    weights = trainer.fit(examples.inputs, examples.labels, steps, settings.learning_rate, seed)
    return export.quantize(build, weights)
