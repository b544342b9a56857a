"""The shipped model beside the classical methods, on the same events. Open answers are errors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cablewatch.diagnoses.ground_fault import BUS, FEEDER, classical
from cablewatch.diagnoses.ground_fault.verdict import judge
from cablewatch.inference.model import Classifier
from cablewatch_training.ground_fault import data
from cablewatch_training.ground_fault.records import STANDARD, STYLES
from cablewatch_training.metrics import score

_OURS = "diagnosis"
_CLASSICAL = {
    "transient_polarity": classical.transient_polarity,
    "charge_voltage": classical.charge_voltage,
}
_MISSED = "missed"
_RESISTANCE_FROM_OHM = 50.0  # below it the line's own resistance is much of the answer


@dataclass(frozen=True, slots=True)
class Outcome:
    network: int
    style: str
    conditions: tuple[str, ...]
    truth: str
    answers: dict[str, str]
    phase_right: bool | None
    resistance_ratio: float | None


def outcomes(content: bytes, networks: range, seed: int) -> list[Outcome]:
    classifier = Classifier(content)
    return [_outcome(trial, classifier) for trial in data.trials(networks, seed)]


def _outcome(trial: data.Trial, classifier: Classifier) -> Outcome:
    event, fault, feeder = trial.event, trial.fault, trial.record.feeder

    def answer(named: int | None) -> str:
        return BUS if named is None else FEEDER if named == feeder else "healthy feeder"

    answers = dict.fromkeys([_OURS, *_CLASSICAL], _MISSED)
    phase_right = ratio = None
    if event and (verdict := judge(event, classifier.probabilities)).place:
        answers = {name: answer(method(event)) for name, method in _CLASSICAL.items()}
        answers[_OURS] = "open" if verdict.place.reason else answer(verdict.place.feeder)
        if event.lines is not None:
            phase_right = verdict.phase == fault.phase
        plain = trial.kind == "resistive" and fault.resistance_ohm >= _RESISTANCE_FROM_OHM
        if plain and verdict.resistance_ohm and answers[_OURS] == answer(feeder) == FEEDER:
            ratio = verdict.resistance_ohm / fault.resistance_ohm
    complete = len(trial.record.bays) == len(trial.busbar.circuits)
    conditions = (
        f"{trial.busbar.plant.neutral.earthing} earthing",
        trial.kind,
        "over 1 kΩ" if fault.resistance_ohm > 1000 else "up to 1 kΩ",
        "a reversed CT" if trial.record.reversed_ct else "no reversed CT",
        "above the noise" if trial.record.above_noise else "below the noise",
        "all feeders measured" if complete else "some feeders unmeasured",
    )
    return Outcome(
        trial.network, trial.style, conditions, answer(feeder), answers, phase_right, ratio
    )


def metrics(everything: list[Outcome]) -> dict[str, Any]:
    sections = {}
    for style in STYLES:
        own = [outcome for outcome in everything if outcome.style == style]
        sections[style] = {
            "method": "the quantized model on simulated networks that training did not see",
            **_each_method(own, score),
        }
        if style == STANDARD:
            sections[style] |= _details(own)
    return sections


def _each_method(own: list[Outcome], scorer: Callable[..., Any]) -> dict[str, Any]:
    truth, groups = [o.truth for o in own], [str(o.network) for o in own]
    return {m: scorer(truth, [o.answers[m] for o in own], groups) for m in (_OURS, *_CLASSICAL)}


def _details(own: list[Outcome]) -> dict[str, Any]:
    def errors(truth: list[str], answers: list[str], _groups: list[str]) -> int:
        return sum(map(str.__ne__, truth, answers, strict=True))

    by_condition = {}
    for condition in sorted({condition for o in own for condition in o.conditions}):
        some = [o for o in own if condition in o.conditions]
        by_condition[condition] = {"records": len(some), **_each_method(some, errors)}
    phases = [o.phase_right for o in own if o.phase_right is not None]
    ratios = [o.resistance_ratio for o in own if o.resistance_ratio]
    return {
        "errors": by_condition,
        "phase": {"records": len(phases), "right": sum(phases)},
        "resistance_over_true": {
            "records": len(ratios),
            "percentiles_5_50_95": np.percentile(ratios or [1], [5, 50, 95]).round(2).tolist(),
        },
    }
