"""The cable paper's experiments, on simulated bursts."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cablewatch.diagnoses.burst import CLASSES, INCIPIENT, NAME, SAMPLES, features
from cablewatch.diagnoses.burst.features import (
    CONTRACT,
    FRAMES_AT,
    MODES,
    SEQUENCE,
    SUMMARY_AT,
    Decomposition,
)
from cablewatch.diagnoses.burst.judge import Judge
from cablewatch.inference.model import load_model
from cablewatch_training.burst import simulated
from cablewatch_training.burst.data import Prepared, Supply
from cablewatch_training.burst.scoring import Scorer
from cablewatch_training.burst.simulated import CONDITIONS, FIVE_DB, USUAL
from cablewatch_training.fitting import Schedule
from cablewatch_training.networks import tcn_bilstm_attention
from cablewatch_training.studies import decompositions, report, scores
from cablewatch_training.studies.contenders import ABLATIONS, BASELINES, Contender, Forest, Trained
from cablewatch_training.studies.report import Study

_OURS, _SHIPPED, _FOREST = "TCN-BiLSTM-attention", "shipped model", "random forest"
_SHARES = (0.05, 0.2, 0.6)
_STRIDE, _POOL = 4, 2


@dataclass(frozen=True, slots=True)
class Scale:
    bursts: int
    test_bursts: int
    schedule: Schedule
    windows: int
    """To decompose."""
    search: tuple[int, int]


FULL = Scale(16_000, 1_000, Schedule(800, 3e-3), 6, (30, 100))
SMOKE = Scale(200, 30, Schedule(3, 4e-3), 2, (3, 2))


def _raw(bursts: Prepared) -> NDArray[Any]:
    return bursts.signals[..., None]


def _modes(decomposition: Decomposition, bursts: Prepared) -> NDArray[Any]:
    """The paper's own input."""
    rows = [features.modes(signal.astype(float), decomposition).T for signal in bursts.signals]
    return np.array(rows, np.float16)


def _frames(bursts: Prepared) -> NDArray[Any]:
    return bursts.inputs[:, FRAMES_AT].reshape(-1, *SEQUENCE)


def _summary(bursts: Prepared) -> NDArray[Any]:
    return bursts.inputs[:, SUMMARY_AT]


FOREST = Forest(_summary)


class _Lab:
    """Trains each contender once, however many studies ask for it."""

    def __init__(self, supply: Supply, scale: Scale) -> None:
        self._supply, self._scale = supply, scale
        ours = Trained(tcn_bilstm_attention, scale.schedule, _STRIDE, _POOL, _frames)
        at_full_rate = replace(ours, stride=_STRIDE * SAMPLES // SEQUENCE[0])
        self._inputs = {
            "raw signal": replace(at_full_rate, view=_raw),
            "modes 1 to 6": replace(at_full_rate, view=partial(_modes, supply.decomposition)),
            "frames without modes": replace(ours, view=lambda b: _frames(b)[..., MODES:]),
        }
        self._contenders: dict[str, Contender] = {
            _OURS: ours,
            _FOREST: FOREST,
            **{name: replace(ours, network=n) for name, n in (BASELINES | ABLATIONS).items()},
            **self._inputs,
        }
        self._rivals = [_FOREST, *BASELINES, _OURS, _SHIPPED]
        self._words = (
            f"Simulated: {scale.bursts:,} bursts and {scale.schedule.steps:,} steps of 64 to "
            f"train each, one seed; {scale.test_bursts:,} on unseen cables and lengths to test."
        )

    @cached_property
    def _training(self) -> Prepared:
        return self._supply.for_training(self._scale.bursts)

    @cached_property
    def _tests(self) -> dict[str, Prepared]:
        return {name: self._supply.for_test(self._scale.test_bursts, name) for name in CONDITIONS}

    @cached_property
    def _shipped(self) -> dict[str, NDArray[np.float32]]:
        model = load_model(NAME, CONTRACT)
        return {
            name: np.array([model.probabilities(x.astype(np.float32)) for x in test.inputs])
            for name, test in self._tests.items()
        }

    def _answers(self, name: str, part: str = "all", rows: Any = slice(None)) -> dict[str, Any]:
        if name == _SHIPPED:
            return self._shipped
        conditions = CONDITIONS if name in self._rivals and part == "all" else (USUAL, FIVE_DB)
        tests = {condition: self._tests[condition] for condition in conditions}
        learn = partial(self._contenders[name].answers, self._training.take(rows), tests)
        step = f"train-{name}-on-{part}".replace(" ", "-")
        return self._supply.shop.step(step, partial(learn, len(CLASSES), self._supply.seed))

    def _under(self, condition: str, names: Iterable[str]) -> dict[str, Any]:
        return {name: self._answers(name)[condition] for name in names}

    def _by_condition(self, title: str, conditions: Iterable[str], names: Sequence[str]) -> Study:
        results = {c: (self._under(c, names), self._tests[c].labels) for c in conditions}
        return scores.sweep(title, self._words, "Noise", results)

    def baselines(self) -> Study:
        answers = self._under(USUAL, self._rivals)
        return scores.comparison("Baselines", self._words, answers, self._tests[USUAL])

    def ablation(self) -> Study:
        answers = self._under(USUAL, [*ABLATIONS, _OURS])
        return scores.comparison("Ablation", self._words, answers, self._tests[USUAL])

    def noise(self) -> Study:
        return self._by_condition("Noise", CONDITIONS, self._rivals)

    def inputs(self) -> Study:
        title = "Does CEEMDAN beat the raw signal in the same network?"
        return self._by_condition(title, (USUAL, FIVE_DB), [*self._inputs, _OURS])

    def small_samples(self) -> Study:
        results, labels, names = {}, self._tests[USUAL].labels, (_FOREST, _OURS)
        for count in (round(share * self._scale.bursts) for share in _SHARES):
            answers = {n: self._answers(n, str(count), slice(count))[USUAL] for n in names}
            results[f"{count:,}"] = answers, labels
        results[f"{self._scale.bursts:,}"] = self._under(USUAL, names), labels
        return scores.sweep("Small samples", self._words, "Training bursts", results)

    def cross_cable(self) -> Study:
        plastic = ~np.char.startswith(self._training.cables, "paper")
        plastic &= ~np.char.startswith(self._training.cables, "EPR")
        test, answers = self._tests[USUAL], self._under(USUAL, [_OURS, _SHIPPED])
        answers["trained on XLPE only"] = self._answers(_OURS, "XLPE", plastic)[USUAL]
        results = {}
        for cable in np.unique(test.cables).tolist():
            on = test.cables == cable
            results[cable] = {name: p[on] for name, p in answers.items()}, test.labels[on]
        return scores.sweep("Transfer to other cables", self._words, "Cable, mm²", results)

    def curves(self) -> Study:
        answers, positive = self._under(USUAL, self._rivals), CLASSES.index(INCIPIENT)
        return scores.curves(self._words, answers, self._tests[USUAL], positive, INCIPIENT)

    def confusion(self) -> Study:
        test, territory = self._tests[USUAL], Judge(load_model(NAME, CONTRACT)).territory
        said = np.array([v.label for v in Scorer(territory).verdicts(self._shipped[USUAL], test)])
        order = np.lexsort([test.kinds, test.labels])
        words = f"The shipped model on {len(test):,} simulated bursts from unseen cables."
        return scores.confusion(words, test.kinds[order].tolist(), said[order].tolist())

    @cached_property
    def _bench(self) -> decompositions.Bench:
        count, seed = self._scale.windows + 1, self._supply.seed
        bursts = simulated.for_test(range(10 * count), seed, None)
        arcs = [burst.values for burst in bursts if burst.kind == "arc"][:count]
        return decompositions.Bench(arcs, "simulated arcs", *self._scale.search, seed)

    def decomposed(self, study: Callable[[decompositions.Bench], Study]) -> Study:
        return study(self._bench)


_STUDIES: dict[str, Callable[[_Lab], Study]] = {
    "baselines": _Lab.baselines,
    "noise": _Lab.noise,
    "curves": _Lab.curves,
    "confusion": _Lab.confusion,
    "inputs": _Lab.inputs,
    "ablation": _Lab.ablation,
    "cross-cable": _Lab.cross_cable,
    "small-samples": _Lab.small_samples,
    "decompositions": lambda lab: lab.decomposed(decompositions.methods),
    "objectives": lambda lab: lab.decomposed(decompositions.objectives),
    "sensitivity": lambda lab: lab.decomposed(decompositions.sensitivity),
}
NAMES = tuple(_STUDIES)


def run(names: Sequence[str], supply: Supply, scale: Scale, out: Path) -> None:
    lab = _Lab(supply, scale)
    for name in names:
        supply.shop.say(f"study: {name}")
        report.write(_STUDIES[name](lab), out, name)
