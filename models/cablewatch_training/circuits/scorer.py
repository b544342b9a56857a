"""The examples that the scorer of candidate circuits learns from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cablewatch.diagnoses.circuits import features
from cablewatch.diagnoses.circuits.grouping import log_odds
from cablewatch.diagnoses.circuits.screening import screen
from cablewatch.inference.model import Classifier
from cablewatch.simulation.sheaths.surveys import NO_CIRCUIT, Survey
from cablewatch_training.circuits.cases import TRAINING, anything, traces_of

_MOST_CANDIDATES = 700
_EASY_ROWS = 8
_PAIR_WEIGHT = 0.15


@dataclass(frozen=True, slots=True, eq=False)
class Rows:
    inputs: NDArray[np.float16]
    labels: NDArray[np.bool_]
    weights: NDArray[np.float32]
    """Undoes the sampling, so that the network learns the true odds."""


def joined(parts: list[Rows]) -> Rows:
    return Rows(
        *(np.concatenate([getattr(part, name) for part in parts]) for name in Rows.__slots__)
    )


def training_rows(numbers: range, seed: int, guide: bytes | None) -> Rows:
    """Each survey with its angles and without. `guide` is a first model, to find the hard rows."""
    scorer, parts = guide and Classifier(guide), []
    for number in numbers:
        random = np.random.default_rng([seed, TRAINING, number])
        survey = anything(random)
        parts += [_sampled(random, survey, angles, scorer or None) for angles in (True, False)]
    return joined([part for part in parts if part])


def _sampled(
    random: np.random.Generator, survey: Survey, angles: bool, guide: Classifier | None
) -> Rows | None:
    """Nearly all candidates are plainly not circuits. A few of those stand for the rest."""
    traces = screen(traces_of(survey, angles=angles)).traces
    if len(traces.names) < 3:
        return None
    members = features.candidates(len(traces.names))
    circuits = survey.circuit_of[list(map(int, traces.names))][members]
    labels = (circuits == circuits[:, :1]).all(axis=1) & (circuits[:, 0] != NO_CIRCUIT)
    chances = np.where(labels, 1.0, min(1, _MOST_CANDIDATES / len(members)))
    seen = random.random(len(members)) < chances
    members, labels, chances = members[seen], labels[seen], chances[seen]
    inputs = features.describe(traces, members)
    hardness = 10 * np.exp(log_odds(inputs, guide).clip(max=0)) if guide else 0.1
    importance = np.where(features.is_pair(members), _PAIR_WEIGHT, 1)
    keeping = importance * np.where(labels, 1, np.minimum(hardness + _EASY_ROWS / len(members), 1))
    kept = random.random(len(members)) < keeping
    weights = np.minimum(importance / keeping / chances, 500).astype(np.float32)
    return Rows(inputs[kept].astype(np.float16), labels[kept], weights[kept])
