"""Scores a model as the diagnosis would use it, and fits the rest of what its card holds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans

from cablewatch.core.findings import UNDETERMINED
from cablewatch.core.signals import Floats
from cablewatch.diagnoses.burst import CLASSES, UNFAMILIAR
from cablewatch.diagnoses.burst.familiar import Territory
from cablewatch.diagnoses.burst.judge import Verdict, decide
from cablewatch.inference.model import tempered
from cablewatch_training.burst.data import Prepared
from cablewatch_training.calibration import calibration_error
from cablewatch_training.metrics import score

type Answers = NDArray[np.float32]
_POINTS, _OWN_POINTS = 160, 48
_MOST_TRAITS = 20_000
_WITHIN_REACH = 0.9985


def survey(training: Prepared, seed: int) -> Territory:
    """The reach is set on bursts that the points were not fitted to."""
    traits = training.traits[training.labels != CLASSES.index(UNFAMILIAR)][:_MOST_TRAITS]
    scales = traits.std(axis=0).round(3)
    territory = Territory(scales, _points(traits[::2] / scales, _POINTS, seed), 1.0)
    reach = np.quantile([territory.distance(found) for found in traits[1::2]], _WITHIN_REACH)
    return Territory(scales, territory.points, round(float(reach), 3))


def widened(territory: Territory, traits: Floats, seed: int) -> Territory:
    points = _points(traits / territory.scales, _OWN_POINTS, seed)
    return Territory(territory.scales, np.vstack([territory.points, points]), territory.reach)


def _points(traits: Floats, most: int, seed: int) -> Floats:
    count = min(most, len(np.unique(traits, axis=0)))
    return np.asarray(
        KMeans(count, n_init=1, random_state=seed).fit(traits).cluster_centers_.round(2)
    )


@dataclass(frozen=True, slots=True)
class Scorer:
    territory: Territory
    temperature: float = 1.0
    sure: float | None = None
    """Without its modes, for a burst not to be decomposed."""

    def screened(self, network: Callable[[Prepared], Answers], examples: Prepared) -> Answers:
        if not self.sure:
            return network(examples)
        answers = network(examples.without_modes())
        if (close := tempered(answers, self.temperature).max(axis=1) < self.sure).any():
            answers[close] = network(examples.take(close))
        return answers

    def verdicts(self, answers: Answers, examples: Prepared) -> list[Verdict]:
        pairs = zip(tempered(answers, self.temperature), examples.traits, strict=True)
        return [decide(p, self.territory.distance(found)) for p, found in pairs]


def scores(verdicts: list[Verdict], examples: Prepared) -> dict[str, Any]:
    truth = np.array(CLASSES)[examples.labels]
    truth = np.where(truth == UNFAMILIAR, UNDETERMINED, truth)
    said = np.array([verdict.label for verdict in verdicts])
    result = score(truth.tolist(), said.tolist(), examples.groups.tolist())
    stated = [verdict.confidence for verdict in verdicts if verdict.confidence is not None]
    result["calibration_error"] = calibration_error(stated, (truth == said)[said != UNDETERMINED])
    if kinds := sorted(set(examples.kinds.tolist()) - {""}):
        right = truth == said
        result["by_kind"] = {k: round(float(right[examples.kinds == k].mean()), 3) for k in kinds}
    return result
