import json

import numpy as np
import pytest
from click.testing import CliRunner

pytest.importorskip("optuna", reason="needs the train extra")

from cablewatch.core.site import Site
from cablewatch.diagnoses import load
from cablewatch_training.cli import main
from cablewatch_training.ground_fault import tabnet
from cablewatch_training.ground_fault.paper import features, statistics


def train(folder, *options):
    arguments = ["ground_fault", "--smoke", "--out", folder, "--cache", folder / "cache", *options]
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_sparsemax_and_its_gradient_are_the_papers():
    import tensorflow as tf

    logits = tf.constant([[0.5, 0.1, -2.0, 0.3], [9.0, 0.0, 0.0, 0.0]])
    with tf.GradientTape() as tape:
        tape.watch(logits)
        shares = tabnet.sparsemax(logits)
        first = shares[0, 0]
    assert shares.numpy() == pytest.approx(np.array([[16, 4, 0, 10], [30, 0, 0, 0]]) / 30, abs=1e-6)
    assert tape.gradient(first, logits).numpy()[0] == pytest.approx([2 / 3, -1 / 3, 0, -1 / 3])


def test_features_of_a_sine():
    table, names = features.extract(np.sin(2 * np.pi * np.arange(200) / 20)[None, None])
    found = dict(zip(names, table[0, 0], strict=True))
    expected = {"crest factor": 2**0.5, "kurtosis": 1.5, "spectral centroid": 500}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert found["number of peaks"] == 20


def test_ridge_ranks_the_telling_feature_first():
    labels = np.arange(300) % 3
    table = np.random.default_rng(0).normal(size=(300, 8, 10))
    table[:, 2, 7] += 2 * labels
    assert features.rank(features.standardise(table, np.arange(300)), labels)[0] == 7


def test_significance_against_worked_values():
    truth = [np.arange(10) % 2] * 6
    theirs = [np.where(np.arange(10) <= k, 1 - labels, labels) for k, labels in enumerate(truth)]
    compared = statistics.compare(truth, truth, theirs, folds=3)
    assert compared["mcnemar_counts"] == [6, 0]
    assert compared["mcnemar_p"] == compared["wilcoxon_p"] == pytest.approx(2 / 2**6)
    assert statistics.describe(truth, theirs)["kappa"] == pytest.approx(0.3)


def test_training_gives_a_model_that_the_diagnosis_loads(tmp_path):
    assert train(tmp_path).exit_code == 0
    card = json.loads((tmp_path / "card.json").read_text())
    assert card["metrics"]["standard"]["charge_voltage"]["records"] == 10
    diagnosis = load("ground_fault", Site(models={"ground_fault": str(tmp_path)}))
    diagnosis.warm_up()
    assert diagnosis.model_identity == f"ground_fault-{card['sha256'][:12]}"


def test_the_papers_study_compares_every_baseline(tmp_path):
    assert train(tmp_path, "--study", "paper").exit_code == 0
    results = json.loads((tmp_path / "paper.json").read_text())
    assert len(results["features"]) == 20
    assert ["mcnemar_p" in scores for scores in results["scores"].values()] == [False] + [True] * 5


def test_measured_data_is_refused(tmp_path):
    refused = train(tmp_path, "--data", tmp_path)
    assert (refused.exit_code, "simulation alone" in refused.output) == (1, True)
