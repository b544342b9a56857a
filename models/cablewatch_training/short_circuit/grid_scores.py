"""The paper's experiment on our grid: accuracy by input, its noise and rate sweeps, their indices.

As in the paper, windows are cut at the known inception.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

from cablewatch.core.findings import NONE
from cablewatch.diagnoses.short_circuit import TYPES, features, pattern, renamed
from cablewatch.diagnoses.short_circuit.frames import make_frames
from cablewatch.diagnoses.short_circuit.levels import make_levels
from cablewatch.diagnoses.short_circuit.scene import Scene
from cablewatch.diagnoses.short_circuit.verdict import LABELS
from cablewatch.inference.model import Classifier
from cablewatch.simulation import grid
from cablewatch_training.examples import Examples
from cablewatch_training.metrics import score
from cablewatch_training.short_circuit import data, grid_records
from cablewatch_training.short_circuit.family_scores import Candidate, first_label
from cablewatch_training.short_circuit.records import INPUTS, Inputs

SNRS_DB = (10, 20, 30, 40, 50)
RATES_HZ = (1000, 2000, 5000, 10_000, 15_000, 20_000)
_CLEAN, _NOISY = f"{RATES_HZ[-1]} S/s", f"{SNRS_DB[0]} dB"
_FOREST_EXAMPLES = 12_000


@dataclass(frozen=True, slots=True, eq=False)
class View:
    """One case, under one condition, as one kind of input shows it."""

    input: NDArray[np.float16]
    letters: str
    by_physics: str | None


@dataclass(frozen=True, slots=True, eq=False)
class Trial:
    label: str
    views: dict[tuple[str, Inputs], View]
    record: NDArray[np.float32] | None
    """The chosen point's samples, for the whole diagnosis."""


def trials(numbers: range, seed: int, swept_below: int) -> list[Trial]:
    return [_trial(number, seed, swept=number < swept_below) for number in numbers]


def _trial(number: int, seed: int, *, swept: bool) -> Trial:
    case = grid.draw([seed, number])
    clean = grid.simulate(case)
    noise = np.random.default_rng([seed, number, 3]).standard_normal(clean.shape, np.float32)
    conditions = {_CLEAN: (clean, grid.RATE_HZ)}
    for snr_db in SNRS_DB if swept else SNRS_DB[:1]:
        conditions[f"{snr_db} dB"] = grid_records.with_noise(clean, noise, snr_db), grid.RATE_HZ
    for lower_hz in RATES_HZ[:-1] if swept else ():
        conditions[f"{lower_hz} S/s"] = grid_records.at_rate(clean, lower_hz), lower_hz
    views, record = {}, None
    for name, (values, rate_hz) in conditions.items():
        points = grid_records.chosen_points(values, rate_hz, case.start_s)
        onset = round(case.start_s * rate_hz)
        for point in set(points.values()):
            scene = data.scene_at(values[point], rate_hz, grid.LINE_HZ, onset, "both")
            example = features.network_input(scene, onset, np.inf).astype(np.float16)
            compared = point == points["both"] and name in (_CLEAN, _NOISY)
            by_physics = _by_physics(scene) if compared else None
            for inputs in (k for k in INPUTS if points[k] == point):
                views[name, inputs] = View(data.only(example, inputs), scene.letters, by_physics)
        if swept and name == _CLEAN:
            record = values[points["both"]].astype(np.float32)
    return Trial(case.label, views, record)


def _by_physics(scene: Scene) -> str:
    frames = make_frames(scene, scene.onset + scene.period / 16, scene.onset + 2 * scene.period)
    levels = make_levels(scene, frames, None)
    if max(levels.by_current.max(), levels.by_voltage.max()) < 1:
        return NONE
    best = pattern.likelihoods(pattern.misfits(scene, frames)).argmax()
    return renamed(TYPES[int(best)], scene.letters)


def index(accuracies: list[float]) -> float:
    """The paper's Eqs. 8 and 9: the mean relative departure from the last, best-placed, figure."""
    return round(float(np.mean(np.abs(np.array(accuracies) / accuracies[-1] - 1))), 5)


def scores(cases: list[Trial], model: Candidate, training: Examples, seed: int) -> dict[str, Any]:
    classifier, forest = Classifier(model.content), _forest(training, seed)

    def scored(chosen: list[Trial], answers: list[str]) -> dict[str, Any]:
        full = score([t.label for t in chosen], answers, [str(k) for k in range(len(chosen))])
        return {key: full[key] for key in ("records", "accuracy", "accuracy_interval")}

    def run(chosen: list[Trial], name: str, inputs: Inputs, predict: Any) -> dict[str, Any]:
        views = [trial.views[name, inputs] for trial in chosen]
        best = predict(np.stack([view.input for view in views], dtype=np.float32)).argmax(axis=1)
        return scored(
            chosen, [renamed(LABELS[k], v.letters) for k, v in zip(best, views, strict=True)]
        )

    sections: dict[str, Any] = {}
    for title, name in (("grid", _CLEAN), (f"grid at {_NOISY}", _NOISY)):
        sections[title] = {
            "method": "the quantized network on unseen cases, at the most disturbed of 15 points",
            **{inputs: run(cases, name, inputs, classifier.batch) for inputs in INPUTS},
            "forest": run(cases, name, "both", forest),
            "symmetrical_components": scored(
                cases, [str(trial.views[name, "both"].by_physics) for trial in cases]
            ),
        }
    swept = [trial for trial in cases if trial.record is not None]
    whole = [first_label(model.findings(np.asarray(t.record, float), grid.RATE_HZ)) for t in swept]
    sections["grid"]["whole_diagnosis"] = scored(swept, whole)
    for title, steps, unit in (("noise", SNRS_DB, "dB"), ("rates", RATES_HZ, "S/s")):
        sections[title] = {"method": f"the first {len(swept)} of those cases", unit: steps}
        for inputs in INPUTS:
            row = [run(swept, f"{k} {unit}", inputs, classifier.batch)["accuracy"] for k in steps]
            sections[title][inputs] = {"accuracies": row, "index": index(row)}
    return sections


def _forest(training: Examples, seed: int) -> Any:
    """A random forest on the products of the network's own channels."""

    def products(inputs: NDArray[Any]) -> NDArray[np.float32]:
        traces = inputs.astype(np.float32).reshape(len(inputs), features.LENGTH, 2, -1)
        matrices = traces.transpose(0, 2, 3, 1) @ traces.transpose(0, 2, 1, 3)
        return np.asarray(
            matrices[..., *np.triu_indices(traces.shape[-1])].reshape(len(inputs), -1)
        )

    rows = np.random.default_rng(seed).permutation(len(training))[:_FOREST_EXAMPLES]
    forest = RandomForestClassifier(100, random_state=seed)
    forest.fit(products(training.inputs[rows]), training.labels[rows])
    return lambda inputs: np.eye(len(LABELS))[forest.predict(products(inputs))]
