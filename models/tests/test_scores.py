import numpy as np
import pytest

pytest.importorskip("sklearn", reason="needs the train extra")

from cablewatch.core.errors import InputError
from cablewatch.inference.confidence import rescaled
from cablewatch.inference.model import tempered
from cablewatch_training.calibration import calibration_error, fit_rescaling, fit_temperature
from cablewatch_training.examples import group_folds
from cablewatch_training.metrics import score


def test_scores_by_record_and_by_group():
    scores = score(list("aaaab"), ["a", "a", "a", "undetermined", "b"], list("11123"))
    assert (scores["accuracy"], scores["mean_group_accuracy"]) == (0.8, 0.6667)
    assert scores["recall"] == {"a": 0.75, "b": 1.0}
    assert scores["recall_by_group"] == {"a": 0.5, "b": 1.0}
    assert scores["confusion"]["a"] == {"a": 3, "undetermined": 1}


def test_copies_of_a_record_do_not_narrow_the_interval():
    truth, answers, groups = ["a"] * 10, ["a"] * 7 + ["b"] * 3, list("0123456789")
    once, often = (score(truth * n, answers * n, groups * n) for n in (1, 50))
    assert once["accuracy_interval"] == often["accuracy_interval"]


def test_every_group_is_held_out_exactly_once():
    groups = [str(k % 13) for k in range(90)]
    folds = group_folds(["ab"[k % 13 % 2] for k in range(90)], groups, 5, seed=0)
    assert sorted(group for fold in folds for group in fold) == sorted(set(groups))
    assert all(folds)


def test_too_few_groups_are_refused():
    with pytest.raises(InputError, match="needs 5 groups, not 2"):
        group_folds(list("abab"), list("1212"), 5, seed=0)


def test_a_known_overconfidence_is_undone():
    random = np.random.default_rng(0)
    true = random.dirichlet(np.ones(3), 5000).astype(np.float32)
    labels = (random.random(5000)[:, None] > true.cumsum(axis=1)).sum(axis=1)
    stated = tempered(true, 0.5)
    temperature = fit_temperature(stated, labels, list(map(str, range(5000))))
    assert temperature == pytest.approx(2, abs=0.15)
    right = true.argmax(axis=1) == labels
    assert calibration_error(stated.max(axis=1), right) > 0.1
    assert calibration_error(tempered(stated, temperature).max(axis=1), right) < 0.03


def test_rescaling_finds_how_much_surer_the_answers_were_than_they_said():
    random = np.random.default_rng(0)
    odds = random.uniform(0.2, 4, 20_000)
    truly = np.exp(1.5) * odds**2
    right = random.random(len(odds)) < truly / (1 + truly)
    line = fit_rescaling(odds / (1 + odds), right)
    assert line == pytest.approx((2, 1.5), abs=0.12)
    assert calibration_error(rescaled(odds / (1 + odds), *line), right) < 0.01


def test_a_few_right_answers_do_not_make_it_certain():
    assert rescaled(0.9, *fit_rescaling([0.9] * 8, [True] * 8)) == pytest.approx(0.9, abs=0.01)
