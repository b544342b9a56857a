"""The studies' shared parts, on data of another shape than bursts."""

import numpy as np
import pytest

pytest.importorskip("keras", reason="needs the train extra")

from cablewatch_training.examples import Examples
from cablewatch_training.fitting import Schedule
from cablewatch_training.studies import report, scores
from cablewatch_training.studies.contenders import BASELINES, Forest, Trained

LABELS = np.array([0, 0, 0, 1, 1])
TEST = Examples(np.zeros((5, 1), np.float16), LABELS, np.array(list("abcde")))
FIRST = np.array([0.9, 0.8, 0.3, 0.4, 0.1])
ANSWERS = {"=ours": np.column_stack([FIRST, 1 - FIRST])}


def test_scores_are_those_worked_out_from_the_counts():
    (row,) = scores.comparison("", "", ANSWERS, TEST).rows
    assert (row["Accuracy, %"], row["Errors"], row["F1"]) == (80, 1, 0.8)
    assert row["MCC"] == pytest.approx(4 / 6, abs=1e-3)
    (row,) = scores.curves("", ANSWERS, TEST, 0, "a").rows
    assert row["Area under ROC"] == pytest.approx(5 / 6, abs=1e-3)
    assert row["Average precision"] == pytest.approx((1 + 1 + 3 / 4) / 3, abs=1e-3)
    assert scores.confusion("", list("aab"), list("xyy")).rows == [
        {"Truth": "a", "x": 1, "y": 1},
        {"Truth": "b", "x": 0, "y": 1},
    ]


def test_a_study_is_written_with_its_scale(tmp_path):
    study = scores.sweep("Noise", "Five records.", "SNR", {"=5 dB": (ANSWERS, LABELS)})
    report.write(study, tmp_path, "noise")
    assert (tmp_path / "noise.csv").read_text("utf-8-sig").splitlines() == [
        "SNR,'=ours",
        "'=5 dB,80.0",
    ]
    assert "Five records." in (tmp_path / "noise.md").read_text()


@pytest.mark.parametrize(
    "contender", [Forest(trees=20), Trained(BASELINES["1D-CNN"], Schedule(40, 5e-3), 2, 2)]
)
def test_contenders_learn(contender):
    labels = np.arange(400) % 2 * 2  # the middle class never occurs
    inputs = np.random.default_rng(0).normal(labels[:, None, None], 1, (400, 16, 2))
    training, test = (
        Examples(inputs[rows].astype(np.float16), labels[rows], labels[rows].astype(str))
        for rows in (slice(300), slice(300, None))
    )
    answers = contender.answers(training, {"test": test}, 3, 0)["test"]
    assert answers.shape == (100, 3)
    assert scores.accuracy(answers, test.labels) > 95
