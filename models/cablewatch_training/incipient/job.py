"""The whole job: simulate, pre-train, cross-validate on measured records, fit, export."""

import hashlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from cablewatch.diagnoses.incipient import LABELS, NAME
from cablewatch.diagnoses.incipient.diagnosis import CONTRACT
from cablewatch.inference.card import CARD_VERSION, Card, DataSet
from cablewatch.inference.model import Classifier
from cablewatch_training import export
from cablewatch_training.examples import Examples, group_folds, stack
from cablewatch_training.fitting import Schedule, Weights, fit
from cablewatch_training.incipient import data, field, scoring
from cablewatch_training.incipient.data import Trial
from cablewatch_training.incipient.records import Record
from cablewatch_training.networks import TCN_BILSTM_ATTENTION, tcn_bilstm_attention
from cablewatch_training.workshop import Workshop

DATA_FOLDER = "incipient-field"
_BUILD = partial(tcn_bilstm_attention, CONTRACT.shape, len(LABELS))
_MEASURED_SHARE = 0.4
_PART = 500


@dataclass(frozen=True, slots=True)
class Recipe:
    simulated_cases: int
    test_cases: int
    measured_copies: int
    folds: int
    pre_training: Schedule
    fine_tuning: Schedule


FULL = Recipe(12_000, 2_000, 4_000, 5, Schedule(3_000, 2e-3), Schedule(400, 7e-4))
SMOKE = Recipe(170, 60, 60, 2, Schedule(60, 2e-3), Schedule(5, 5e-4))


def train(folder: Path | None, seed: int, shop: Workshop, *, smoke: bool) -> tuple[bytes, Card]:
    """`folder` holds the measured records. Without it the model knows only the simulator."""
    recipe = SMOKE if smoke else FULL
    records, origin = field.load_records(folder) if folder else ([], "")
    labels, groups = [r.label for r in records], [r.group for r in records]
    folds = group_folds(labels, groups, recipe.folds, seed) if records else []

    makers = [
        partial(data.simulated_rows, part, seed) for part in _parts(0, recipe.simulated_cases)
    ]
    simulated = stack([row for rows in shop.steps("simulate-cases", makers) for row in rows])
    weights = shop.step(
        "pre-train", partial(fit, _BUILD, [(simulated, 1.0)], recipe.pre_training, seed)
    )
    sets = [
        DataSet("Events from cablewatch's network solver.", False, len(simulated), len(simulated))
    ]
    pools, metrics = [simulated], {}
    if records:
        measured = _measured_examples(records, recipe, seed, shop)
        tune = partial(_fine_tune, weights, simulated, measured, recipe.fine_tuning, seed)
        *fold_models, content = shop.steps("fine-tune", [partial(tune, g) for g in [*folds, []]])
        metrics["measured"] = _cross_validate(
            records, folds, fold_models, simulated, measured, seed, shop
        )
        sets.append(DataSet(origin, True, len(records), len(set(groups))))
        pools.append(measured)
    else:
        content = shop.step("quantize", partial(export.quantize, _BUILD, weights))
    metrics["simulated"] = _test_on_simulation(content, pools, recipe, seed, shop)
    return content, Card(
        version=CARD_VERSION,
        diagnosis=NAME,
        sha256=hashlib.sha256(content).hexdigest(),
        contract=CONTRACT,
        network=TCN_BILSTM_ATTENTION,
        quantization=export.QUANTIZATION,
        seed=seed,
        data=tuple(sets),
        metrics=metrics,
    )


def _parts(start: int, count: int) -> list[range]:
    return [range(start + k, start + min(k + _PART, count)) for k in range(0, count, _PART)]


def _measured_examples(
    records: list[Record], recipe: Recipe, seed: int, shop: Workshop
) -> Examples:
    """Each copy is made from one record alone, so holding out a group holds out its copies."""
    wanted = list(zip(records, data.copies_of_each(records, recipe.measured_copies), strict=True))
    count = -(-recipe.measured_copies // _PART)
    makers = [partial(data.measured_rows, wanted[k::count], (seed, k)) for k in range(count)]
    return stack([row for rows in shop.steps("vary-measured-records", makers) for row in rows])


def _fine_tune(
    start: Weights,
    simulated: Examples,
    measured: Examples,
    schedule: Schedule,
    seed: int,
    held_out: list[str],
) -> bytes:
    pools = [(simulated, 1 - _MEASURED_SHARE), (measured.without(held_out), _MEASURED_SHARE)]
    return export.quantize(_BUILD, fit(_BUILD, pools, schedule, seed, start))


def _cross_validate(
    records: list[Record],
    folds: list[list[str]],
    models: list[bytes],
    simulated: Examples,
    measured: Examples,
    seed: int,
    shop: Workshop,
) -> dict[str, Any]:
    held_out = [[data.trial(r) for r in records if r.group in groups] for groups in folds]
    forests = shop.steps(
        "fit-baseline",
        [
            partial(_forest_labels, [simulated, measured.without(groups)], trials, seed)
            for groups, trials in zip(folds, held_out, strict=True)
        ],
    )
    answers, plain = [], []
    for groups, trials, content in zip(folds, held_out, models, strict=True):
        classifier = Classifier(content)
        answers += [scoring.answer(trial, classifier.probabilities) for trial in trials]
        training = [record for record in records if record.group not in groups]
        plain += scoring.plain_forest(training, [trial.record for trial in trials], seed)
    everything = [trial for trials in held_out for trial in trials]
    return {
        "method": f"{len(folds)}-fold cross-validation by group, each fold's model quantized",
        "folds": folds,
        **_scores(everything, answers, [label for labels in forests for label in labels]),
        "forest_on_measured_records": scoring.score_labels(everything, plain),
    }


def _test_on_simulation(
    content: bytes, pools: list[Examples], recipe: Recipe, seed: int, shop: Workshop
) -> dict[str, Any]:
    unseen = _parts(recipe.simulated_cases, recipe.test_cases)
    parts = shop.steps(
        "simulate-test-cases", [partial(data.simulated_trials, p, seed) for p in unseen]
    )
    trials = [trial for part in parts for trial in part]
    forest = shop.step("fit-baseline", partial(_forest_labels, pools, trials, seed))
    classifier = Classifier(content)
    answers = [scoring.answer(trial, classifier.probabilities) for trial in trials]
    return {
        "method": "this model on simulated networks that training did not see",
        **_scores(trials, answers, forest),
        "evidence": scoring.score_evidence(trials, answers),
    }


def _forest_labels(pools: list[Examples], trials: list[Trial], seed: int) -> list[str]:
    predict = scoring.input_forest(pools, seed)
    return [scoring.answer(trial, predict).label for trial in trials]


def _scores(
    trials: list[Trial], answers: list[scoring.Answer], forest: list[str]
) -> dict[str, Any]:
    return {
        "diagnosis": scoring.score_labels(trials, [answer.label for answer in answers]),
        "network_alone": scoring.score_labels(trials, [answer.network for answer in answers]),
        "forest_in_place_of_network": scoring.score_labels(trials, forest),
    }
