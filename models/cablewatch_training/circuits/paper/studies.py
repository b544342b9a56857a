"""The paper's studies of similarity (section 3), stability (5.2) and domain shift (5.4)."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from cablewatch.diagnoses.circuits.paper.method import settle
from cablewatch.diagnoses.circuits.paper.shift import discrepancy, summarise
from cablewatch.diagnoses.circuits.paper.similarity import ZONES, similarity, zones
from cablewatch.inference.model import Classifier
from cablewatch.simulation.sheaths.loads import Loading
from cablewatch.simulation.sheaths.surveys import Conditions, Survey, simulate
from cablewatch.simulation.sheaths.tunnels import LAYINGS, Layout
from cablewatch_training.circuits.cases import LOW_LOAD_A, TESTING, traces_of
from cablewatch_training.circuits.paper.ablations import within_and_between
from cablewatch_training.circuits.scoring import matched, surveys_of

_TWO = Layout(2, spacing_m=(0.3, 0.3), section_m=(500, 500), imbalance=0, shared_earth=True)
_FACTORS = {
    **{laying: Conditions(replace(_TWO, laying=laying)) for laying in LAYINGS},
    **{
        f"sections_{percent}_percent_out": Conditions(replace(_TWO, imbalance=percent / 100))
        for percent in (10, 20)
    },
    "low_load": Conditions(_TWO, Loading(current_a=LOW_LOAD_A)),
    "same_load": Conditions(_TWO, Loading("same")),
    "standby": Conditions(_TWO, Loading("standby")),
}


def similarity_study(count: int, seed: int) -> dict[str, Any]:
    study: dict[str, Any] = {"method": f"{count} surveys of two circuits for each factor"}
    for name, conditions in _FACTORS.items():
        random = np.random.default_rng([seed, TESTING])
        surveys = [simulate(random, conditions) for _ in range(count)]
        matrices = np.array([similarity(np.abs(survey.phasors)) for survey in surveys])
        pairs = within_and_between(matrices, [survey.circuit_of for survey in surveys])
        study[name] = {
            kind: {"median": round(float(np.median(values)), 2)}
            | {zone: round(float(np.mean(zones(values) == k)), 2) for k, zone in enumerate(ZONES)}
            for kind, values in zip(("within", "between"), pairs, strict=True)
        }
    return study


def stability_study(surveys: list[Survey], autoencoder: Classifier) -> dict[str, Any]:
    met = wrong = 0
    for survey in surveys:
        truth = survey.circuit_of
        found, met_s = settle(traces_of(survey, angles=False), len(truth) // 3, autoencoder)
        met += met_s is not None
        wrong += met_s is not None and bool((matched(truth, found) != truth).any())
    method = f"the sliding-window rule on {len(surveys)} surveys"
    return {"method": method, "met": met, "met_and_wrong": wrong}


def shift_study(training: list[Survey], count: int, seed: int) -> dict[str, Any]:
    """No measured survey is at hand, so other simulations stand in for the paper's test bed."""
    known = summarise(np.abs([survey.phasors[0] for survey in training[:120]]))
    study: dict[str, Any] = {"method": "one channel of each survey, against training surveys"}
    for setting in "paper_ranges", "low_load", "no_circuits":
        others = np.abs([survey.phasors[0] for survey in surveys_of(setting, count, seed)])
        study[setting] = asdict(discrepancy(summarise(others), known))
    singles = [
        discrepancy(summarise(np.abs(survey.phasors)), known).unbiased_mmd2
        for survey in surveys_of("paper_ranges", count, seed)
    ]
    study["one_survey_unbiased_mmd2"] = {
        f"percentile_{share}": round(float(np.percentile(singles, share)), 3) for share in (50, 95)
    }
    return study
