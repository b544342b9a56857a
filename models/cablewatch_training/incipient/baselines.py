"""What the diagnosis is compared with."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

from cablewatch.diagnoses.incipient import DISTURBANCE, LABELS, MULTI_CYCLE, PERMANENT, SUB_CYCLE
from cablewatch.diagnoses.incipient.features import SAMPLES_PER_CYCLE
from cablewatch_training.examples import Examples
from cablewatch_training.incipient.data import Trial
from cablewatch_training.incipient.records import Record

_PARTS = 16
_MOST_EXAMPLES = 4000  # from each pool
_PICK_UP = 1.5  # times the load


def relay_rule(trial: Trial) -> str:
    """An overcurrent of half a cycle or less that the neutral confirms is a sub-cycle fault.

    Relays stop there. To give it all four labels, one of up to four cycles is multi-cycle, a longer
    one is permanent, and anything else is a disturbance.
    """
    if not (event := trial.event):
        return DISTURBANCE
    currents = event.values[:3, event.onset :]
    over = np.flatnonzero(np.abs(currents).max(axis=0) > _PICK_UP * event.load_a)
    if not over.size or np.abs(currents.sum(axis=0)).max() < (_PICK_UP - 1) * event.load_a:
        return DISTURBANCE
    cycles = (over[-1] - over[0]) / event.period
    return SUB_CYCLE if cycles <= 0.5 else MULTI_CYCLE if cycles <= 4 else PERMANENT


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


def input_forest(
    pools: Sequence[Examples], trials: Sequence[Trial], seed: int
) -> list[NDArray[np.float32] | None]:
    """The probabilities of a forest on the network's own input, summarised cycle by cycle."""
    picks = [(p, np.random.default_rng(seed).permutation(len(p))[:_MOST_EXAMPLES]) for p in pools]
    summaries = [_by_cycle(example) for pool, rows in picks for example in pool.inputs[rows]]
    forest = _forest(seed).fit(summaries, np.concatenate([p.labels[rows] for p, rows in picks]))
    usable = [_by_cycle(trial.input) for trial in trials if trial.input is not None]
    probabilities = np.zeros((len(usable), len(LABELS)), np.float32)
    probabilities[:, forest.classes_] = forest.predict_proba(usable) if usable else 0
    rows = iter(probabilities)
    return [None if trial.input is None else next(rows) for trial in trials]


def _by_cycle(example: NDArray[Any]) -> NDArray[np.float32]:
    cycles = example.astype(np.float32).reshape(-1, SAMPLES_PER_CYCLE, example.shape[1])
    return np.concatenate([cycles.mean(axis=1).ravel(), np.abs(cycles).max(axis=1).ravel()])
