"""The whole job: simulate, fit both autoencoders, export the TCN, and run the paper's studies."""

import hashlib
import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.circuits import NAME
from cablewatch.diagnoses.circuits.paper.method import CODE_SHAPE, CONTRACT, embed
from cablewatch.diagnoses.circuits.paper.similarity import LENGTH, shapes
from cablewatch.dsp import dtw_matrix
from cablewatch.inference.card import CARD_VERSION, Card, DataSet
from cablewatch.inference.model import Classifier
from cablewatch.simulation.sheaths.surveys import Survey
from cablewatch_training import export
from cablewatch_training.circuits.cases import TRAINING, refuse_data
from cablewatch_training.circuits.paper import ablations, autoencoders, studies
from cablewatch_training.circuits.paper.ablations import euclidean, score_clustering
from cablewatch_training.circuits.scoring import surveys_of
from cablewatch_training.fitting import Weights
from cablewatch_training.workshop import Workshop

DATA_FOLDER = None
USAGE = "To use it: cablewatch circuits --paper --autoencoder {out} FILE"


@dataclass(frozen=True, slots=True)
class Recipe:
    training_surveys: int
    test_surveys: int
    study_surveys: int
    epochs: int


FULL = Recipe(720, 180, 60, 6)
SMOKE = Recipe(20, 3, 3, 1)


def train(folder: Path | None, seed: int, shop: Workshop, *, smoke: bool) -> tuple[bytes, Card]:
    refuse_data(folder)
    recipe = SMOKE if smoke else FULL
    training = surveys_of("paper_ranges", recipe.training_surveys, seed, TRAINING)
    testing = surveys_of("paper_ranges", recipe.test_surveys, seed)
    few = testing[: recipe.study_surveys]
    rows = _shapes_of(training).reshape(-1, LENGTH)
    tcn, lstm = (
        shop.step(
            f"fit-{build.__name__}-autoencoder",
            partial(autoencoders.fit_autoencoder, build, rows, recipe.epochs, seed),
        )
        for build in (autoencoders.tcn, autoencoders.lstm)
    )
    content = shop.step("quantize", partial(export.quantize, autoencoders.tcn, tcn[-1]))
    metrics = shop.step("compare-methods", partial(_compare, content, lstm[-1], training, testing))
    for name, study in {
        "training": partial(_progress, tcn, few),
        "stability": partial(studies.stability_study, few, Classifier(content)),
        "similarity": partial(studies.similarity_study, len(few), seed),
        "shift": partial(studies.shift_study, training, len(few), seed),
    }.items():
        metrics[name] = shop.step(f"study-{name}", study)
    return content, Card(
        version=CARD_VERSION,
        diagnosis=NAME,
        sha256=hashlib.sha256(content).hexdigest(),
        contract=CONTRACT,
        network=autoencoders.TCN_AUTOENCODER,
        quantization=export.QUANTIZATION,
        seed=seed,
        data=(
            DataSet("Channels from cablewatch's sheath model.", False, len(rows), len(training)),
        ),
        metrics=metrics,
    )


def _shapes_of(surveys: list[Survey]) -> Floats:
    return np.array([shapes(np.abs(survey.phasors)) for survey in surveys])


def _codes_in(outputs: Floats, surveys: int) -> Floats:
    return outputs[:, LENGTH:].reshape(surveys, -1, *CODE_SHAPE)


def _compare(
    content: bytes, lstm: Weights, training: list[Survey], testing: list[Survey]
) -> dict[str, Any]:
    raw, truths = _shapes_of(testing), [survey.circuit_of for survey in testing]
    embedding = embed(raw.reshape(-1, LENGTH), Classifier(content))
    codes = embedding.codes.reshape(len(raw), -1, *CODE_SHAPE)
    (lstm_outputs,) = autoencoders.float_outputs(autoencoders.lstm, [lstm], raw.reshape(-1, LENGTH))
    bases = ablations.linear_projections(
        _shapes_of(training), [survey.circuit_of for survey in training], math.prod(CODE_SHAPE)
    )
    method = f"{len(testing)} simulated surveys that training did not see"
    return {
        "ablations": {
            "method": method,
            "tcn_k_medoids": score_clustering(codes, truths, dtw_matrix),
            "tcn_k_means": score_clustering(codes, truths, euclidean, k_means=True),
            "lstm_k_medoids": score_clustering(
                _codes_in(lstm_outputs, len(raw)), truths, dtw_matrix
            ),
            "k_medoids": score_clustering(raw, truths, dtw_matrix),
            **{
                f"{name}_k_medoids": score_clustering(raw @ basis, truths, euclidean)
                for name, basis in bases.items()
            },
        },
        "dispersion": {"method": method}
        | {
            f"{space}_{name}": ablations.dispersion_ratio(values, truths, metric)
            for space, values in (("raw", raw), ("code", codes))
            for name, metric in (("euclidean", euclidean), ("dtw", dtw_matrix))
        },
        "reconstruction": {
            "method": "mean squared error over each test channel's variance",
            "mean": round(float(embedding.errors.mean()), 4),
            "quartiles": np.percentile(embedding.errors, [25, 50, 75]).round(4).tolist(),
        },
    }


def _progress(snapshots: list[Weights], surveys: list[Survey]) -> dict[str, Any]:
    """The paper's Figure 14: whether a better reconstruction gives a better clustering."""
    raw, truths = _shapes_of(surveys).reshape(-1, LENGTH), [survey.circuit_of for survey in surveys]
    outputs = autoencoders.float_outputs(autoencoders.tcn, snapshots, raw)
    scores = [score_clustering(_codes_in(o, len(surveys)), truths, dtw_matrix) for o in outputs]
    return {
        "method": "before training and after each epoch, not quantized",
        "error": [round(float(((o[:, :LENGTH] - raw) ** 2).mean()), 4) for o in outputs],
        "silhouettes": [score["silhouette"] for score in scores],
        "accuracies": [score["accuracy"] for score in scores],
    }
