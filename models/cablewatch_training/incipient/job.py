"""The whole job: simulate, pre-train, cross-validate on measured records, fit, export."""

import hashlib
from dataclasses import asdict, dataclass
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from cablewatch.diagnoses.incipient import LABELS, NAME
from cablewatch.diagnoses.incipient.diagnosis import CONTRACT
from cablewatch.inference.card import CARD_VERSION, Card, DataSet
from cablewatch_training import export
from cablewatch_training.calibration import calibration_error
from cablewatch_training.examples import Examples, group_folds, stack
from cablewatch_training.fitting import Schedule, Weights, fit, float_probabilities
from cablewatch_training.incipient import baselines, data, field, scoring, selection
from cablewatch_training.incipient.data import Trial
from cablewatch_training.incipient.records import Record
from cablewatch_training.incipient.selection import Choice, Prediction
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
SMOKE = Recipe(130, 40, 40, 2, Schedule(40, 2e-3), Schedule(3, 5e-4))


def train(folder: Path | None, seed: int, shop: Workshop, *, smoke: bool) -> tuple[bytes, Card]:
    """`folder` holds the measured records. Without it the model knows only the simulator."""
    recipe = SMOKE if smoke else FULL
    records, origin = field.load_records(folder) if folder else ([], "")
    labels, groups = [r.label for r in records], [r.group for r in records]
    folds = group_folds(labels, groups, recipe.folds, seed) if records else []

    parts = _parts(0, recipe.simulated_cases)
    made = shop.steps("simulate-cases", [partial(data.simulated_rows, p, seed) for p in parts])
    simulated = stack([row for rows in made for row in rows])
    pre_train = partial(fit, _BUILD, [(simulated, 1.0)], recipe.pre_training, seed)
    weights = shop.step("pre-train", pre_train)
    size = len(simulated)
    sets = [DataSet("Events from cablewatch's network solver.", False, size, size)]
    pools, metrics, choice = [simulated], {}, Choice()
    if records:
        measured = _measured_examples(records, recipe, seed, shop)
        tuner = _Tuner(weights, simulated, measured, recipe.fine_tuning, seed)
        metrics["measured"], choice = _cross_validate(records, folds, tuner, shop)
        weights = shop.step("fine-tune-on-all", partial(tuner.weights, []))
        sets.append(DataSet(origin, True, len(records), len(set(groups))))
        pools.append(measured)
    content = shop.step("quantize", partial(export.quantize, _BUILD, weights))
    trials = _unseen_cases(recipe, seed, shop)
    forest = shop.step("fit-baseline", partial(baselines.input_forest, pools, trials, seed))
    metrics["simulated"] = _test(selection.predict(content, trials), weights, forest, choice)
    return content, Card(
        version=CARD_VERSION,
        diagnosis=NAME,
        sha256=hashlib.sha256(content).hexdigest(),
        contract=CONTRACT,
        network=TCN_BILSTM_ATTENTION,
        quantization=export.QUANTIZATION,
        temperature=choice.temperature,
        settings=choice.settings(),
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


def _unseen_cases(recipe: Recipe, seed: int, shop: Workshop) -> list[Trial]:
    parts = _parts(recipe.simulated_cases, recipe.test_cases)
    makers = [partial(data.simulated_trials, part, seed) for part in parts]
    return [trial for made in shop.steps("simulate-test-cases", makers) for trial in made]


@dataclass(frozen=True, slots=True, eq=False)
class _Tuner:
    start: Weights
    simulated: Examples
    measured: Examples
    schedule: Schedule
    seed: int

    def pools(self, held_out: list[str]) -> list[Examples]:
        return [self.simulated, self.measured.without(held_out)]

    def weights(self, held_out: list[str]) -> Weights:
        shares = zip(self.pools(held_out), (1 - _MEASURED_SHARE, _MEASURED_SHARE), strict=True)
        return fit(_BUILD, list(shares), self.schedule, self.seed, self.start)


def _cross_validate(
    records: list[Record], folds: list[list[str]], tuner: _Tuner, shop: Workshop
) -> tuple[dict[str, Any], Choice]:
    """A fold's settings are chosen on the other folds, by models that saw neither of the two."""
    held_out = [[data.trial(r) for r in records if r.group in groups] for groups in folds]
    numbers = range(len(folds))
    pairs = list(combinations(numbers, 2)) if len(folds) > 2 else []
    left_out = [*((k,) for k in numbers), *pairs]
    makers = [partial(tuner.weights, [g for k in ks for g in folds[k]]) for ks in left_out]
    exports = [partial(export.quantize, _BUILD, w) for w in shop.steps("fine-tune", makers)]
    models = dict(zip(left_out, shop.steps("quantize-folds", exports), strict=True))
    makers_of_forests = [
        partial(baselines.input_forest, tuner.pools(groups), trials, tuner.seed)
        for groups, trials in zip(folds, held_out, strict=True)
    ]
    forests = shop.steps("fit-baselines", makers_of_forests)
    outer, answers, by_forest, plain, choices = [], [], [], [], []
    for k, trials in enumerate(held_out):
        inner = [(models[pair], held_out[sum(pair) - k]) for pair in pairs if k in pair]
        choice = selection.choose([p for m, others in inner for p in selection.predict(m, others)])
        predictions = selection.predict(models[k,], trials)
        outer += predictions
        answers += selection.answers(predictions, choice)
        by_forest += selection.answers(list(zip(trials, forests[k], strict=True)), choice)
        training = [record for record in records if record.group not in folds[k]]
        plain += baselines.plain_forest(training, [trial.record for trial in trials], tuner.seed)
        choices.append(asdict(choice))
    everything = [trial for trial, _ in outer]
    return {
        "method": f"nested {len(folds)}-fold cross-validation by group, each model quantized",
        "folds": folds,
        "chosen_in_each_fold": choices,
        **_scores(everything, answers, by_forest),
        "forest_on_measured_records": scoring.score_labels(everything, plain),
    }, selection.choose(outer)


def _test(
    predictions: list[Prediction], weights: Weights, forest: list[Any], choice: Choice
) -> dict[str, Any]:
    trials = [trial for trial, _ in predictions]
    inputs = np.array([trial.input for trial in trials if trial.input is not None])
    rows = iter(float_probabilities(_BUILD, weights, inputs))
    unquantized = [(trial, None if trial.input is None else next(rows)) for trial in trials]
    answers = selection.answers(predictions, choice)
    in_float = [answer.label for answer in selection.answers(unquantized, choice)]
    return {
        "method": "this model on simulated networks that training did not see",
        **_scores(
            trials, answers, selection.answers(list(zip(trials, forest, strict=True)), choice)
        ),
        "before_quantization": scoring.score_labels(trials, in_float),
        "evidence": scoring.score_evidence(trials, answers),
    }


def _scores(
    trials: list[Trial], answers: list[scoring.Answer], by_forest: list[scoring.Answer]
) -> dict[str, Any]:
    return {
        "diagnosis": scoring.score_labels(trials, [answer.label for answer in answers]),
        "calibration_error": calibration_error(*scoring.stated(trials, answers)),
        "network_alone": scoring.score_labels(trials, [answer.network for answer in answers]),
        "forest_in_place_of_network": scoring.score_labels(trials, [a.label for a in by_forest]),
        "relay_rule": scoring.score_labels(trials, [baselines.relay_rule(t) for t in trials]),
    }
