"""Scores a classifier as users meet it: through the trigger, the network and the physics."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

from cablewatch.core.findings import NONE, UNDETERMINED
from cablewatch.core.site import Site
from cablewatch.diagnoses.incipient import DISTURBANCE, LABELS, SELF_CLEARING
from cablewatch.diagnoses.incipient.diagnosis import judge
from cablewatch.diagnoses.incipient.features import SAMPLES_PER_CYCLE
from cablewatch.diagnoses.incipient.measure import Measures
from cablewatch.diagnoses.incipient.report import report
from cablewatch.diagnoses.incipient.verdict import Verdict
from cablewatch.onsets.event import make_event
from cablewatch.simulation.cases import Truth
from cablewatch_training.examples import Examples
from cablewatch_training.incipient.data import Trial
from cablewatch_training.incipient.records import Record
from cablewatch_training.metrics import score

Predict: TypeAlias = Callable[[NDArray[np.float32]], NDArray[np.float32]]
_PARTS = 16


@dataclass(frozen=True, slots=True)
class Answer:
    label: str
    network: str
    """The classifier's own first choice, before the physics."""
    measures: Measures | None = None


def answer(trial: Trial, predict: Predict) -> Answer:
    if trial.window is None:
        # For a harmless event, not firing at all is as right as calling it a disturbance.
        label = DISTURBANCE if trial.record.label == DISTURBANCE else NONE
        return Answer(label, label)
    if trial.input is None:
        return Answer(UNDETERMINED, UNDETERMINED)
    probabilities = predict(trial.input)
    verdict, measures = judge(trial.window, make_event(trial.window), probabilities, Site())
    return Answer(verdict.label, LABELS[int(probabilities.argmax())], measures)


def score_labels(trials: Sequence[Trial], labels: Sequence[str]) -> dict[str, Any]:
    return score([t.record.label for t in trials], labels, [t.record.group for t in trials])


def score_evidence(trials: Sequence[Trial], answers: Sequence[Answer]) -> dict[str, Any]:
    """The measurements and the alarms, against the solver's own account."""
    pairs = [(t.truth, a) for t, a in zip(trials, answers, strict=True) if t.truth]
    own = [(t, a) for t, a in pairs if t.fault and t.on_feeder]
    arcs = [(t, a.measures) for t, a in own if a.measures and t.cleared_by == "self"]
    faults = [(t, a.measures) for t, a in pairs if t.fault and a.measures]

    def called_incipient(cleared_by: str) -> list[int]:
        return _count([a.label in SELF_CLEARING for t, a in own if t.cleared_by == cleared_by])

    return {
        "own_faults_alarmed": _count([_alarms(a) for _, a in own]),
        "neighbours_faults_alarmed": _count(
            [_alarms(a) for t, a in pairs if t.fault and not t.on_feeder]
        ),
        "harmless_events_alarmed": _count([_alarms(a) for t, a in pairs if not t.fault]),
        "breaker_cleared_called_incipient": called_incipient("breaker"),
        "fuse_cleared_called_incipient": called_incipient("fuse"),
        "direction_wrong": _count(
            [m.direction == ("reverse" if t.on_feeder else "forward") for t, m in faults]
        ),
        "direction_unknown": _count([m.direction == "unknown" for _, m in faults]),
        "arc_phase_right": _count([sorted(m.phase) == sorted(t.phases) for t, m in arcs]),
        "arc_cycles_error": _spread([m.cycles - (t.cycles or 0) for t, m in arcs]),
        "arc_point_on_wave_error_deg": _spread([_angle_error(t, m) for t, m in arcs]),
    }


def _alarms(given: Answer) -> bool:
    return given.measures is not None and report(Verdict(given.label), given.measures, {}).alarm


def _count(hits: Sequence[bool]) -> list[int]:
    """So many, out of so many."""
    return [int(sum(hits)), len(hits)]


def _spread(errors: Sequence[float]) -> dict[str, float]:
    median, worst_tenth = np.percentile(np.abs(errors or [0]), [50, 90])
    return {"median": round(float(median), 2), "90%": round(float(worst_tenth), 2)}


def _angle_error(truth: Truth, measures: Measures) -> float:
    return ((measures.point_on_wave_deg or 0) - (truth.point_on_wave_deg or 0) + 180) % 360 - 180


def _forest(seed: int) -> RandomForestClassifier:
    """The cable paper's baseline (its Table 7)."""
    return RandomForestClassifier(200, max_depth=20, random_state=seed)


def plain_forest(training: Sequence[Record], testing: Sequence[Record], seed: int) -> list[str]:
    """A forest on how the RMS and peak of each signal run through the record."""
    forest = _forest(seed).fit([_profile(r) for r in training], [r.label for r in training])
    return [str(label) for label in forest.predict([_profile(r) for r in testing])]


def _profile(record: Record) -> NDArray[np.float64]:
    values = np.pad(record.values, ((0, 6 - len(record.values)), (0, 0)))
    profile = []
    for phases in (values[:3], values[3:]):
        parts = np.array_split(np.vstack([phases, phases.sum(axis=0)]), _PARTS, axis=1)
        sizes = np.array([[part.std(axis=1), np.abs(part).max(axis=1)] for part in parts])
        relative = np.log((sizes + 1e-9) / (sizes[0, 0, :3].mean() + 1e-9))
        relative[..., :3] = np.sort(relative[..., :3] - relative[0, :, :3], axis=-1)
        profile.append(relative.ravel())
    return np.concatenate(profile)


def input_forest(pools: Sequence[Examples], seed: int) -> Predict:
    """A forest on the network's own input and training data, summarised cycle by cycle."""
    summaries = [_by_cycle(example) for pool in pools for example in pool.inputs]
    forest = _forest(seed).fit(summaries, np.concatenate([pool.labels for pool in pools]))

    def predict(example: NDArray[np.float32]) -> NDArray[np.float32]:
        probabilities = np.zeros(len(LABELS), np.float32)
        probabilities[forest.classes_] = forest.predict_proba([_by_cycle(example)])[0]
        return probabilities

    return predict


def _by_cycle(example: NDArray[Any]) -> NDArray[np.float32]:
    cycles = example.astype(np.float32).reshape(-1, SAMPLES_PER_CYCLE, example.shape[1])
    return np.concatenate([cycles.mean(axis=1).ravel(), np.abs(cycles).max(axis=1).ravel()])
