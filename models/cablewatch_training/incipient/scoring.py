"""Scores a classifier as users meet it: through the trigger, the network and the physics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.findings import NONE, UNDETERMINED
from cablewatch.core.site import Site
from cablewatch.diagnoses.incipient import DISTURBANCE, LABELS, SELF_CLEARING
from cablewatch.diagnoses.incipient.diagnosis import judge
from cablewatch.diagnoses.incipient.measure import Measures
from cablewatch.diagnoses.incipient.report import report
from cablewatch.simulation.cases import Truth
from cablewatch_training.incipient.data import Trial
from cablewatch_training.metrics import score


@dataclass(frozen=True, slots=True)
class Answer:
    label: str
    network: str
    """The classifier's own first choice, before the physics."""
    confidence: float | None = None
    alarm: bool = False
    measures: Measures | None = None


def answer(
    trial: Trial, probabilities: NDArray[np.float32] | None, settings: Mapping[str, float]
) -> Answer:
    if trial.window is None:
        # For a harmless event, not firing at all is as right as calling it a disturbance.
        label = DISTURBANCE if trial.record.label == DISTURBANCE else NONE
        return Answer(label, label)
    if probabilities is None or not (trial.event and trial.measures):
        return Answer(UNDETERMINED, UNDETERMINED)
    verdict = judge(trial.window, trial.event, trial.measures, probabilities, Site(), settings)
    alarm = report(verdict, trial.measures, {}).alarm
    first_choice = LABELS[int(probabilities.argmax())]
    return Answer(verdict.label, first_choice, verdict.confidence, alarm, trial.measures)


def stated(trials: Sequence[Trial], answers: Sequence[Answer]) -> tuple[list[float], list[bool]]:
    """Each confidence that was given, and whether its answer was right."""
    pairs = zip(trials, answers, strict=True)
    given = [(a.confidence, a.label == t.record.label) for t, a in pairs if a.confidence]
    return [confidence for confidence, _ in given], [right for _, right in given]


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
        "own_faults_alarmed": _count([a.alarm for _, a in own]),
        "neighbours_faults_alarmed": _count(
            [a.alarm for t, a in pairs if t.fault and not t.on_feeder]
        ),
        "harmless_events_alarmed": _count([a.alarm for t, a in pairs if not t.fault]),
        "harmless_events_called_incipient": _count(
            [a.label in SELF_CLEARING for t, a in pairs if not t.fault]
        ),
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


def _count(hits: Sequence[bool]) -> list[int]:
    """So many, out of so many."""
    return [int(sum(hits)), len(hits)]


def _spread(errors: Sequence[float]) -> dict[str, float]:
    median, worst_tenth = np.percentile(np.abs(errors or [0]), [50, 90])
    return {"median": round(float(median), 2), "90%": round(float(worst_tenth), 2)}


def _angle_error(truth: Truth, measures: Measures) -> float:
    return ((measures.point_on_wave_deg or 0) - (truth.point_on_wave_deg or 0) + 180) % 360 - 180
