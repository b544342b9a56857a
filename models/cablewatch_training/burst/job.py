"""The whole job: train on simulated bursts, or fine-tune the shipped model on a user's."""

import hashlib
import io
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from cablewatch.core.errors import InputError
from cablewatch.diagnoses.burst import CLASSES, NAME
from cablewatch.diagnoses.burst.familiar import Territory
from cablewatch.diagnoses.burst.features import CONTRACT, PAPER, Decomposition
from cablewatch.diagnoses.burst.judge import SCREENING
from cablewatch.inference.card import CARD_VERSION, MODEL_FILE, Card, DataSet, read_card
from cablewatch.inference.model import model_home
from cablewatch_training import export
from cablewatch_training.burst import network, recordings, scoring, studies
from cablewatch_training.burst.data import Prepared, Supply, joined, prepare, probabilities
from cablewatch_training.burst.scoring import Scorer, scores
from cablewatch_training.burst.simulated import FIVE_DB, USUAL, Burst
from cablewatch_training.calibration import fit_temperature
from cablewatch_training.examples import Examples, group_folds
from cablewatch_training.fitting import Schedule, Weights, fit, float_probabilities
from cablewatch_training.workshop import Workshop

DATA_FOLDER = None
TUNABLE = True
STUDIES = studies.NAMES
WEIGHTS_FILE = "weights.npz"
_BUILD = network.whole
_SIMULATED = "Bursts from cablewatch's travelling-wave solver and from closed forms."
_MEASURED_SHARE = 0.5
_FOR_CALIBRATION = 10**7  # its first case, far beyond those of training
_SURE = 0.55
_CLOSE_CALLS_SHARE = 0.85

type _Pools = list[tuple[Examples, float]]


@dataclass(frozen=True, slots=True)
class Recipe:
    undecomposed: int
    bursts: int
    training: Schedule
    sifted: int
    """New bursts, among which are found the close calls that a second fit dwells on."""
    second_training: Schedule
    test_bursts: int
    copies: int
    """Of a user's bursts. As many simulated ones keep the model from forgetting."""
    folds: int
    fine_tuning: Schedule


FULL = Recipe(
    undecomposed=360_000,
    bursts=16_000,
    training=Schedule(10_000, 5e-3, batch=256, weight_decay=0.1, muon=True),
    sifted=720_000,
    second_training=Schedule(5_000, 3e-3, batch=256, weight_decay=0.1, muon=True),
    test_bursts=2_000,
    copies=2_000,
    folds=4,
    fine_tuning=Schedule(200, 1e-3),
)
_BRIEF = Schedule(10, 5e-3, muon=True)
SMOKE = Recipe(300, 100, _BRIEF, 60, _BRIEF, 30, 60, 2, Schedule(30, 2e-3))


@dataclass(frozen=True, slots=True)
class _Result:
    weights: Weights
    content: bytes
    scorer: Scorer
    data: tuple[DataSet, ...]
    metrics: dict[str, Any]


def train(
    folder: Path | None, seed: int, shop: Workshop, *, smoke: bool, tuning: Path | None = None
) -> tuple[bytes, Card, dict[str, bytes]]:
    recipe, supply = SMOKE if smoke else FULL, Supply(shop, seed, _decomposition(tuning))
    sure = None if tuning else _SURE
    if folder:
        result = _fine_tuned(recordings.load(folder, shop.say), recipe, supply, sure)
    else:
        result = _from_scratch(recipe, supply, sure)
    card = Card(
        version=CARD_VERSION,
        diagnosis=NAME,
        sha256=hashlib.sha256(result.content).hexdigest(),
        contract=CONTRACT,
        network=network.DESCRIPTION,
        quantization=export.QUANTIZATION,
        temperature=result.scorer.temperature,
        settings=asdict(supply.decomposition) | ({SCREENING: sure} if sure else {}),
        seed=seed,
        data=result.data,
        metrics=result.metrics | {"simulated": _on_simulation(result, recipe, supply)},
        inputs=result.scorer.territory.to_card(),
    )
    with io.BytesIO() as stored:
        np.savez_compressed(stored, *(array.astype(np.float16) for array in result.weights))
        return result.content, card, {WEIGHTS_FILE: stored.getvalue()}


def study(
    names: Sequence[str],
    folder: Path | None,
    seed: int,
    shop: Workshop,
    out: Path,
    *,
    smoke: bool,
    tuning: Path | None = None,
) -> None:
    if folder:
        raise InputError("the studies of burst run on simulated bursts: leave out --data")
    scale = studies.SMOKE if smoke else studies.FULL
    studies.run(names, Supply(shop, seed, _decomposition(tuning)), scale, out)


class _Tuning(msgspec.Struct):
    version: Literal[1]
    noise: Annotated[float, msgspec.Meta(ge=0.01, le=1)]
    ensemble: Annotated[int, msgspec.Meta(ge=1, le=1000)]


def _decomposition(tuning: Path | None) -> Decomposition:
    if tuning is None:
        return Decomposition()
    try:
        found = msgspec.json.decode(tuning.read_bytes(), type=_Tuning)
    except msgspec.MsgspecError as error:
        raise InputError(f"{tuning} is not what this `cablewatch tune` writes: {error}") from error
    return Decomposition(found.noise, found.ensemble)


def _both_ways(examples: Prepared, share: float) -> list[tuple[Prepared, float]]:
    return [(examples, share / 2), (examples.without_modes(), share / 2)]


def _evenly(parts: list[Examples], share: float) -> _Pools:
    return [(part, share * len(part) / sum(map(len, parts))) for part in parts]


def _from_scratch(recipe: Recipe, supply: Supply, sure: float | None) -> _Result:
    shop, seed = supply.shop, supply.seed
    training = supply.for_training(recipe.bursts)
    parts = [training.by_kind(), *supply.undecomposed(recipe.undecomposed)]

    def learn(
        name: str, pools: _Pools, schedule: Schedule, start: Weights | None = None
    ) -> tuple[Weights, bytes]:
        fitting = partial(fit, network.by_kind, pools, schedule, seed, start, shop.scratch(name))
        weights = shop.step(f"fit-to-{name}", fitting)
        return weights, shop.step(f"quantize-for-{name}", partial(export.quantize, _BUILD, weights))

    weights, content = learn("all-bursts", _evenly(parts, 1.0), recipe.training)
    close_calls = supply.close_calls(recipe.sifted, content)
    pools = _evenly(parts, 1 - _CLOSE_CALLS_SHARE) + _evenly(close_calls, _CLOSE_CALLS_SHARE)
    weights, content = learn("close-calls", pools, recipe.second_training, weights)
    aside = supply.for_training(recipe.test_bursts // 2, _FOR_CALIBRATION)
    temperature = fit_temperature(
        probabilities(content, aside), aside.labels, aside.groups.tolist()
    )
    scorer = Scorer(scoring.survey(training, seed), temperature, sure)
    groups = np.concatenate([part.groups for part in parts + close_calls])
    data = DataSet(_SIMULATED, False, len(groups), len(set(groups)))
    return _Result(weights, content, scorer, (data,), {})


def _in_float(weights: Weights, examples: Prepared) -> Any:
    return float_probabilities(_BUILD, weights, examples.inputs.astype(np.float32))


def _on_simulation(result: _Result, recipe: Recipe, supply: Supply) -> dict[str, Any]:
    scorer, quantized = result.scorer, partial(probabilities, result.content)

    def scored(examples: Prepared, answers: Any = None) -> dict[str, Any]:
        answers = scorer.screened(quantized, examples) if answers is None else answers
        return scores(scorer.verdicts(answers, examples), examples)

    count = recipe.test_bursts // (3 if result.metrics else 1)
    test, noisy = (supply.for_test(count, condition) for condition in (USUAL, FIVE_DB))
    tests = {"forest": test, "forest_at_5_dB": noisy}
    training = supply.for_training(recipe.copies if result.metrics else recipe.bursts)
    learn = partial(studies.FOREST.answers, training, tests, len(CLASSES), supply.seed)
    by_forest = supply.shop.step("fit-baseline", learn)
    unquantized = scorer.screened(partial(_in_float, result.weights), test)
    papers = supply.for_test(count, USUAL, PAPER)
    return {
        "method": "this model on simulated cables, lengths and noise that training did not see",
        "diagnosis": scored(test),
        "before_quantization": scored(test, unquantized),
        "at_the_papers_settings": scored(papers, quantized(papers)),
        "at_5_dB": scored(noisy),
        **{name: scored(examples, by_forest[name]) for name, examples in tests.items()},
        "test_bench_signals": scored(supply.bench_signals(count // 30 + 1)),
    }


def _tune(
    start: Weights, replay: Prepared, copies: Prepared, schedule: Schedule, seed: int
) -> tuple[Weights, bytes]:
    pools = [*_both_ways(replay, 1 - _MEASURED_SHARE), *_both_ways(copies, _MEASURED_SHARE)]
    weights = fit(_BUILD, pools, schedule, seed, start)
    return weights, export.quantize(_BUILD, weights)


def _fine_tuned(bursts: list[Burst], recipe: Recipe, supply: Supply, sure: float | None) -> _Result:
    shop, seed, home = supply.shop, supply.seed, model_home(NAME, None)
    card, own = read_card(home), prepare(bursts, supply.decomposition)
    shipped = Scorer(Territory.from_card(card.inputs), card.temperature, sure)
    with np.load(home / WEIGHTS_FILE) as stored:
        start = [array.astype(np.float32) for array in stored.values()]
    groups = own.groups.tolist()
    folds = group_folds(
        [b.label for b in bursts], groups, min(recipe.folds, len(set(groups))), seed
    )
    varied = prepare(recordings.copies(bursts, recipe.copies, seed), supply.decomposition)
    copies, replay = joined([own, varied]), supply.for_training(recipe.copies)
    makers = [
        partial(
            _tune,
            start,
            replay,
            copies.take(~np.isin(copies.groups, fold)),
            recipe.fine_tuning,
            seed,
        )
        for fold in [*folds, []]
    ]
    *models, (weights, content) = shop.steps("fine-tune", makers)

    masks = [np.isin(own.groups, fold) for fold in folds]
    quantized, unquantized = np.zeros((2, len(own), len(CLASSES)), np.float32)
    for mask, (fold_weights, fold_content) in zip(masks, models, strict=True):
        if mask.any():
            quantized[mask] = shipped.screened(partial(probabilities, fold_content), own.take(mask))
            unquantized[mask] = shipped.screened(partial(_in_float, fold_weights), own.take(mask))

    def scorer(among: Any) -> Scorer:
        temperature = fit_temperature(
            quantized[among], own.labels[among], own.groups[among].tolist()
        )
        territory = scoring.widened(shipped.territory, own.traits[among], seed)
        return Scorer(territory, temperature, sure)

    scorers = [(mask, scorer(~mask)) for mask in masks]
    in_turn = joined([own.take(mask) for mask in masks])

    def held_out(answers: Any) -> dict[str, Any]:
        return scores([v for m, s in scorers for v in s.verdicts(answers[m], own.take(m))], in_turn)

    before = shipped.screened(partial(probabilities, (home / MODEL_FILE).read_bytes()), own)
    measured = {
        "method": f"{len(folds)}-fold cross-validation by group, each fold's model quantized",
        "folds": folds,
        "diagnosis": held_out(quantized),
        "before_quantization": held_out(unquantized),
        "shipped_model": scores(shipped.verdicts(before, own), own),
    }
    data = (*card.data, DataSet("The user's recordings.", True, len(own), len(set(groups))))
    return _Result(weights, content, scorer(slice(None)), data, {"measured": measured})
