"""What training does to a table before and around its networks."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from cablewatch.core.errors import InputError
from cablewatch.inference.model import Classifier
from cablewatch_training.substation import augment, profiling, quality, rows
from cablewatch_training.substation.bench import METHODS, SMOKE, Bench, Fold
from cablewatch_training.substation.contest import Contest, splits
from cablewatch_training.substation.gan import Settings, training_by_sampling


@pytest.fixture
def load(tmp_path):
    def load(lines, **columns):
        (tmp_path / "t.csv").write_text("\n".join(lines))
        load.said = []
        return rows.load(tmp_path / "t.csv", load.said.append, **columns)

    return load


def table(count=40, states=("OK", "Hot")):
    random = np.random.default_rng(0)
    return ["No,Oil (°C),Gas (ppm),Maker,Rated,Note,State"] + [
        f"{k},{random.normal(60 + 30 * (k % 2), 4):.1f},{random.lognormal(3 + k % 2):.0f},"
        f"{'AB'[k % 3 == 0]},630,seen by {k},{states[k % len(states)]}"
        for k in range(count)
    ]


def test_columns_that_could_only_mislead_are_left_out(load):
    lines = table()
    data = load([*lines, lines[1], lines[2].replace("Hot", ""), "77,61,9,a,630,,ok"], ignore=["no"])
    assert [channel.name for channel in data.channels] == ["Oil", "Gas", "Maker"]
    assert data.channels[2].categories == ("A", "B")
    assert (data.states, data.healthy, len(data)) == (("Hot", "OK"), 1, 41)
    load(lines)
    assert "left out No, which only numbers the rows" in load.said


@pytest.mark.parametrize(
    ("lines", "columns", "message"),
    [
        (table(), {"label": "fault"}, "no column 'fault'; the columns are No, Oil"),
        (table(), {"normal": "fine"}, "the states are Hot and OK"),
        (table(states=["OK"]), {}, "holds 1 states"),
        ([*table(), "9,1,2,A,630,,Hott"], {}, "'Hott' has 1 separate rows"),
        ([table()[0].replace("State", "act"), *table()[1:]], {}, "say with --label"),
        (table()[1:], {}, "header|--label"),
    ],
)
def test_a_table_that_cannot_be_learned_says_why(load, lines, columns, message):
    with pytest.raises(InputError, match=message):
        load(lines, **columns)


def test_no_split_parts_a_spell_of_a_log(load):
    random = np.random.default_rng(0)
    lines = [f"{60 * k},{random.random()},{random.random()},{k // 10 % 2}" for k in range(200)]
    data = load(["time,a,b,label", *lines])
    assert len(set(data.groups)) == 20
    for training, held in splits(data, 5, 0):
        assert not set(training.groups) & set(held.groups)


def test_rare_values_are_asked_for_by_the_logarithm_of_their_frequency():
    labels = np.array([0] * 99 + [1] * 9)
    real = np.column_stack([np.zeros(108), np.eye(2)[labels]])[:, None]
    choices = np.array([[0, 0], [0, 1]])
    picks, conditions = training_by_sampling(real, choices, (200, 100), np.random.default_rng(0))
    assert (labels[picks] == conditions).all()
    assert conditions.mean() == pytest.approx(1 / 3, abs=0.02)


@pytest.mark.parametrize("kind", ["SMOTE", "CTGAN", "SA-CTGAN"])
def test_generated_rows_follow_their_state_keep_the_rules_and_are_new(load, kind):
    data = load(table(120))
    bench = Bench(profiling.outline(data), SMOKE, 0)
    fold = Fold(bench.profile, data)
    made, labels = bench.generate(fold, kind, {kind: Settings(800, 32, 3e-3)})
    oil, gas, maker = made.T
    assert len(made) > 100
    assert oil[labels == 0].mean() - oil[labels == 1].mean() == pytest.approx(30, abs=8)
    assert (made >= data.rows.min(axis=0)).all()
    assert (made <= data.rows.max(axis=0)).all()
    assert set(maker) <= {0, 1}
    assert not (gas % 1).any()
    assert cdist(made, data.rows).min() > 0


def test_a_generator_that_only_copies_gives_nothing(load):
    data = load(table())
    fold = Fold(profiling.outline(data), data)

    def copy(wanted, _random):
        return data.rows[1 - wanted] + 1e-3, wanted

    made, _ = augment.generate(copy, fold.space.scale, fold.points, np.array([5, 5]), 0)
    assert len(made) == 0


def test_modes_give_back_the_rows_that_they_encoded():
    data = rows.simulated(1).take(np.arange(150))
    fold = Fold(profiling.outline(data), data)
    tokens = fold.modes.encode(fold.rows, data.labels, np.random.default_rng(0))
    decoded, labels = fold.modes.decode(tokens)
    assert (labels == data.labels).all()
    assert np.isclose(decoded, fold.rows, atol=1e-6).mean() > 0.995


def test_the_measures_against_numpy_and_closed_forms():
    points = np.random.default_rng(0).normal(size=(300, 2)) @ [[1, 0.8], [0, 0.6]]
    np.testing.assert_allclose(quality.correlations(points), np.corrcoef(points.T))
    labels, r = np.zeros(300, int), np.corrcoef(points.T)[0, 1]
    same = quality.measures(points, labels, points, labels)
    assert (same["kl_divergence"], same["correlation_deviation"], same["heat_map_ssim"]) == (
        0,
        0,
        1,
    )
    mirrored = quality.measures(points, labels, points * [1, -1], labels)
    assert mirrored["correlation_deviation"] == pytest.approx(8 * r**2, abs=1e-3)
    assert mirrored["heat_map_ssim"] < 0.5
    assert quality.mean_cosine(points[:9], points[9:]) == pytest.approx(
        1 - cdist(points[:9], points[9:], "cosine").mean()
    )


@pytest.mark.parametrize("learner", ["trees", "AlexNet"])
def test_the_exported_model_answers_as_the_trained_one(learner):
    data = rows.simulated(1).take(np.arange(200))
    bench = Bench(profiling.outline(data), SMOKE, 0)
    fold = Fold(bench.profile, data)
    model = bench.train(fold, learner, bench.generate(fold, "none", {}))
    inputs, exported = fold.space.inputs(fold.points + 0.1), Classifier(model.export())
    answers = np.array([exported.probabilities(example) for example in inputs])
    assert np.abs(answers - model.predict(inputs)).max() < (0.01 if learner == "trees" else 0.1)


@pytest.mark.parametrize(
    ("gain", "winner", "words"),
    [
        (0, ("trees", "none"), "did not help trees:"),
        (2, ("AlexNet", "CTGAN"), "did not help AlexNet by more than chance"),
        (12, ("AlexNet", "CTGAN"), "Augmentation helped AlexNet"),
    ],
)
def test_it_says_who_won_and_does_not_credit_luck(load, gain, winner, words):
    data = load(table())

    def right_in(count):
        return np.eye(2)[np.where(np.arange(40) < count, data.labels, 1 - data.labels)]

    answers = dict.fromkeys(METHODS, right_in(25)) | {("AlexNet", "CTGAN"): right_in(25 + gain)}
    contest = Contest(data, {}, answers)
    assert contest.winner == winner
    assert words in contest.conclusions()[1]
