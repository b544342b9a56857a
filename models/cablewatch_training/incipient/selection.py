"""The settings that are chosen from held-out predictions, after the network is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cablewatch.diagnoses.incipient import LABELS
from cablewatch.diagnoses.incipient.diagnosis import LINGERING, SHIFT, SLOPE
from cablewatch.inference.model import Classifier, tempered
from cablewatch_training.calibration import fit_rescaling, fit_temperature
from cablewatch_training.incipient.data import Trial
from cablewatch_training.incipient.scoring import Answer, answer, stated

type Prediction = tuple[Trial, NDArray[np.float32] | None]
# In order of preference: the less the rule overrules the network, the better.
_LINGERING = (None, 0.9, 0.8, 0.7, 0.65, 0.6, 0.55, 0.5, 0.4)


@dataclass(frozen=True, slots=True)
class Choice:
    temperature: float = 1.0
    lingering: float | None = None
    """How slowly a neutral must come back for the labels to call the fault permanent."""
    rescaling: tuple[float, float] = (1.0, 0.0)
    """Of the confidence that is left after the rules."""

    def settings(self) -> dict[str, float]:
        lingering = {LINGERING: self.lingering} if self.lingering else {}
        slope, shift = self.rescaling
        return lingering | {SLOPE: slope, SHIFT: shift}


def predict(content: bytes, trials: Sequence[Trial]) -> list[Prediction]:
    classifier = Classifier(content)
    return [(t, None if t.input is None else classifier.probabilities(t.input)) for t in trials]


def answers(predictions: Sequence[Prediction], choice: Choice) -> list[Answer]:
    settings = choice.settings()
    return [
        answer(trial, None if raw is None else tempered(raw, choice.temperature), settings)
        for trial, raw in predictions
    ]


def choose(held_out: Sequence[Prediction]) -> Choice:
    seen = [(trial.record, raw) for trial, raw in held_out if raw is not None]
    if not seen:
        return Choice()
    temperature = fit_temperature(
        np.array([raw for _, raw in seen]),
        [LABELS.index(record.label) for record, _ in seen],
        [record.group for record, _ in seen],
    )

    def right(choice: Choice) -> int:
        given = zip(held_out, answers(held_out, choice), strict=True)
        return sum(trial.record.label == said.label for (trial, _), said in given)

    choice = max((Choice(temperature, lingering) for lingering in _LINGERING), key=right)
    given = stated([trial for trial, _ in held_out], answers(held_out, choice))
    return replace(choice, rescaling=fit_rescaling(*given))
