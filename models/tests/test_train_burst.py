"""A user's bursts, from `cablewatch tune` through fine-tuning to a model that a site file names."""

import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import cablewatch
from cablewatch.cli.tune import tune
from cablewatch.core.errors import InputError
from cablewatch.core.site import Site
from cablewatch.diagnoses.burst import CLASSES
from cablewatch.diagnoses.burst.features import Decomposition
from cablewatch.inference.card import MODEL_FILE, read_card

pytest.importorskip("keras", reason="needs the train extra")

from cablewatch_training.burst import job, recordings, simulated, studies
from cablewatch_training.burst.data import Supply, doubted, prepare, probabilities
from cablewatch_training.cli import main
from cablewatch_training.fitting import Schedule
from cablewatch_training.workshop import Workshop

T = np.arange(5120) / 25e6


def save(path, hz, seed):
    random, since = np.random.default_rng(seed), np.maximum(T - 4e-5, 0)
    ringing = np.exp(-since / random.uniform(2e-5, 3e-5)) * np.sin(2 * np.pi * hz * since)
    table = np.column_stack([T, np.sin(314 * T), ringing + random.normal(0, 0.01, len(T))])
    np.savetxt(path, table, delimiter=",", header="Time (s),Mains (V),HFCT (V)", comments="")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """At this site arcs ring at 700 kHz, which the shipped model takes for switching."""
    monkeypatch.setattr(
        Workshop, "steps", lambda self, name, makers: [make() for make in makers]
    )  # in one process, which loads TensorFlow once
    (tmp_path / "ours").mkdir()
    rows = ["file,label,group"]
    for k in range(12):
        save(tmp_path / "ours" / f"{k}.csv", (700e3, 60e3)[k % 2], k)
        rows.append(f"{k}.csv,{('incipient', 'benign')[k % 2]},day {k // 3}")
    (tmp_path / "ours" / "labels.csv").write_text("\n".join(rows))
    return tmp_path / "ours"


def run(command, *arguments):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def test_tuning_and_a_users_records_make_a_model_that_knows_them(folder, tmp_path):
    found, out = tmp_path / "tuning.json", tmp_path / "model"
    search = ["--ensemble", 3, 5, "--population", 3, "--iterations", 2, "--seeds", 2]
    run(tune, folder, "--channel", "HFCT", *search, "--out", found)
    run(
        main,
        "burst",
        "--smoke",
        "--data",
        folder,
        "--tuning",
        found,
        "--out",
        out,
        "--cache",
        tmp_path,
    )
    card, tuned = read_card(out), json.loads(found.read_text())
    assert card.settings == {"noise": tuned["noise"], "ensemble": tuned["ensemble"]}
    measured = card.metrics["measured"]
    assert sorted(g for fold in measured["folds"] for g in fold) == [f"day {k}" for k in range(4)]
    assert (measured["shipped_model"]["accuracy"], measured["diagnosis"]["accuracy"]) == (0.5, 1)
    assert measured["before_quantization"]["accuracy"] == 1
    save(tmp_path / "new.csv", 700e3, 99)
    site = Site(models={"burst": str(out)})
    findings = {f.bay: f for f in cablewatch.analyze(tmp_path / "new.csv", site=site, only="burst")}
    assert findings["HFCT"].label == "incipient"
    assert "trained_on" not in findings["HFCT"].evidence


def test_the_model_can_be_built_from_nothing(folder, tmp_path):
    run(main, "burst", "--smoke", "--out", tmp_path / "model", "--cache", tmp_path)
    card = read_card(tmp_path / "model")
    assert [data.measured for data in card.data] == [False]
    assert card.metrics["simulated"]["diagnosis"]["records"] == job.SMOKE.test_bursts
    site = Site(models={"burst": str(tmp_path / "model")})
    findings = cablewatch.analyze(folder / "0.csv", site=site, only="burst")
    assert {finding.model for finding in findings} == {f"burst-{card.sha256[:12]}"}


def test_the_shipped_model_loses_little_to_quantization_or_its_small_ensemble():
    scores = read_card(job.model_home("burst", None)).metrics["simulated"]
    accuracy = scores["diagnosis"]["accuracy"]
    assert scores["before_quantization"]["accuracy"] - accuracy <= 0.005
    assert scores["at_the_papers_settings"]["accuracy"] - accuracy <= 0.003 + 1e-9


def test_training_screens_with_the_input_that_the_diagnosis_screens_with():
    bursts = list(simulated.for_training(range(2), 0))
    whole, bare = (prepare(bursts, way) for way in (Decomposition(), None))
    assert (whole.inputs != bare.inputs).any()
    np.testing.assert_array_equal(whole.without_modes().inputs, bare.inputs)


def test_close_calls_are_all_kept_and_few_others_whatever_their_labels():
    examples = prepare(simulated.for_training(range(300), 0), None)
    model = (job.model_home("burst", None) / MODEL_FILE).read_bytes()
    sure = probabilities(model, examples).max(axis=1)
    kept = doubted(examples, model, np.random.default_rng(0))
    assert (sure < 0.9).any()
    assert kept[sure < 0.9].all()
    assert 0 < kept[sure > 0.97].mean() < 0.15
    relabelled = replace(examples, labels=examples.labels[::-1])
    np.testing.assert_array_equal(doubted(relabelled, model, np.random.default_rng(0)), kept)


def test_a_bare_burst_needs_no_time_base(folder):
    for name, count in (("a", 2048), ("b", 3000)):
        np.save(folder / name, np.sin(np.arange(count) / 3))
    (folder / "labels.csv").write_text("file,label,group\na.npy,benign,a\n0.csv,incipient,b")
    assert [burst.label for burst in recordings.load(folder, print)] == ["benign", "incipient"]
    (folder / "labels.csv").write_text("file,label,group\nb.npy,benign,a")
    with pytest.raises(InputError, match="no time base"):
        recordings.load(folder, print)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("0.csv,benign,a\n1.csv,benign,a", "two groups"),
        ("0.csv,sub_cycle,a", "not one of incipient, benign"),
        ("slow.csv,benign,a", "2 MS/s"),
        ("absent.csv,benign,a", "absent.csv"),
    ],
)
def test_unusable_data_is_named(folder, labels, cause):
    (folder / "slow.csv").write_text("Time (s),Ia\n0,1\n0.001,2\n0.002,1\n")
    (folder / "labels.csv").write_text(f"file,label,group\n{labels}")
    with pytest.raises(InputError, match=cause):
        recordings.load(folder, print)


def test_every_study_writes_a_table_and_a_plot(folder, tmp_path, monkeypatch):
    """Tracing twelve networks would take minutes, so they are built here but not fitted."""

    def untrained(self, training, tests, classes, seed):
        shape = self.view(training.take(slice(2))).shape[1:]
        model = self.network(shape, classes, stride=self.stride, pool=self.pool)
        assert model.output_shape == (None, len(CLASSES))
        return {name: np.eye(classes)[test.labels] for name, test in tests.items()}

    monkeypatch.setattr(studies.Trained, "answers", untrained)
    supply = Supply(Workshop(tmp_path / "cache"), 0, Decomposition())
    scale = replace(studies.SMOKE, schedule=Schedule(1), windows=1)
    studies.run(studies.NAMES, supply, scale, tmp_path)
    for name in studies.NAMES:
        assert len((tmp_path / f"{name}.csv").read_text("utf-8-sig").splitlines()) >= 3
        assert (tmp_path / f"{name}.png").stat().st_size > 5000
    assert "| TCN only | 100 |" in (tmp_path / "ablation.md").read_text("utf-8")
