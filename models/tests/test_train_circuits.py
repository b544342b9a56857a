import numpy as np
import pytest

pytest.importorskip("tensorflow", reason="needs the train extra")

from cablewatch.diagnoses.circuits import grouping
from cablewatch.diagnoses.circuits.verdict import Verdict
from cablewatch.inference.model import load_model
from cablewatch.simulation.sheaths.surveys import Survey
from cablewatch_training.circuits import job, scoring
from cablewatch_training.circuits.paper import ablations
from cablewatch_training.circuits.paper import job as paper_job
from cablewatch_training.workshop import Workshop


class InOneProcess(Workshop):
    def steps(self, name, makers):
        return [make() for make in makers]


def test_a_brief_training_beats_correlation(tmp_path):
    content, card = job.train(None, 0, InOneProcess(tmp_path), smoke=True)
    assert card.contract == grouping.CONTRACT
    scores = scoring.score_setting(content, "paper_ranges", 20, 0)
    assert scores["phasors"]["accuracy"] > scores["correlation_triples"]["accuracy"] + 0.05


def test_the_papers_job_fits_and_runs_every_study(tmp_path):
    _, card = paper_job.train(None, 0, InOneProcess(tmp_path), smoke=True)
    before, after = card.metrics["training"]["error"]
    assert after < before
    assert card.metrics["reconstruction"]["mean"] == pytest.approx(after, rel=0.1)
    assert len(card.metrics["ablations"]) == 8


def test_the_shipped_scorer_does_as_its_card_says():
    model = load_model("circuits", grouping.CONTRACT)
    for survey in scoring.surveys_of("paper_ranges", 5, 0):
        verdict = scoring.decide(scoring.traces_of(survey, angles=True), model.classifier)
        assert scoring.wholly_right(survey, verdict)
    targets = {"paper_ranges": 0.977, "low_load": 0.95, "same_load": 0.95}
    assert all(model.card.metrics[k]["phasors"]["accuracy"] >= v for k, v in targets.items())


@pytest.mark.parametrize(
    ("groups", "placed"),
    [(["345", "012"], 7), (["015", "342"], 5), (["012", "346"], 5), (["012"], 4), ([], 1)],
)
def test_channels_are_counted_after_the_best_matching(groups, placed):
    circuit_of = np.array([0, 0, 0, 1, 1, 1, -1])
    survey = Survey(np.ones((7, 9)), 1.0, circuit_of, circuit_of >= 0)
    verdict = Verdict(dict.fromkeys(map(frozenset, groups), 1.0))
    assert scoring.share_placed(survey, verdict) == placed / 7


def test_the_measures_of_a_clustering_with_one_stray():
    places, truth = np.array([[0.0, 1, 11, 10, 12, 13]])[..., None], [np.repeat([0, 1], 3)]
    scores = ablations.score_clustering(places, truth, ablations.euclidean)
    assert (scores["accuracy"], scores["precision"], scores["recall"]) == (0.8333, 0.875, 0.833)
    assert ablations.dispersion_ratio(places, truth, ablations.euclidean) == round(
        28 / 6 / (71 / 9), 3
    )
