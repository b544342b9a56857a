"""Scores groupings against the truth, beside two baselines on the same surveys."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import pdist

from cablewatch.diagnoses.circuits.features import candidates, is_pair
from cablewatch.diagnoses.circuits.partitions import divide
from cablewatch.diagnoses.circuits.verdict import Verdict, decide
from cablewatch.inference.model import Classifier
from cablewatch.simulation.sheaths.surveys import NO_CIRCUIT, Survey
from cablewatch_training.circuits.cases import SETTINGS, TESTING, traces_of

Labels = NDArray[np.intp]
_WITH_BASELINES = ("paper_ranges", "low_load", "same_load")


def surveys_of(setting: str, count: int, seed: int, purpose: int = TESTING) -> list[Survey]:
    seeds = ([seed, purpose, list(SETTINGS).index(setting), k] for k in range(count))
    return [SETTINGS[setting](np.random.default_rng(one)) for one in seeds]


def score_setting(content: bytes, setting: str, count: int, seed: int) -> dict[str, Any]:
    scorer, surveys = Classifier(content), surveys_of(setting, count, seed)
    scores: dict[str, Any] = {"method": f"{count} simulated surveys that training did not see"}
    for name, angles in ("phasors", True), ("rms_alone", False):
        verdicts = [decide(traces_of(survey, angles=angles), scorer) for survey in surveys]
        judged = list(zip(surveys, verdicts, strict=True))
        right = np.array([wholly_right(*pair) for pair in judged])
        stable = np.array([verdict.reason is None for verdict in verdicts])
        scores[name] = accuracy([share_placed(*pair) for pair in judged]) | {
            "wholly_right": int(right.sum()),
            "stable": int(stable.sum()),
            "stable_and_wrong": int((stable & ~right).sum()),
            "mean_confidence": round(float(np.mean([v.confidence for v in verdicts])), 3),
        }
    for baseline in (correlation_clusters, correlation_triples) * (setting in _WITH_BASELINES):
        shares = [(matched(s.circuit_of, baseline(s)) == s.circuit_of).mean() for s in surveys]
        scores[baseline.__name__] = accuracy(shares)
    return scores


def accuracy(shares: Sequence[float]) -> dict[str, Any]:
    """The mean over surveys, with a 95% interval."""
    mean, margin = np.mean(shares), 1.96 * np.std(shares) / np.sqrt(len(shares))
    interval = np.clip([mean - margin, mean + margin], 0, 1).round(4).tolist()
    return {"accuracy": round(float(mean), 4), "accuracy_interval": interval}


def matched(truth: Labels, found: Labels) -> Labels:
    """The found labels renamed to agree best with the true ones. One with no match gets -2."""
    overlap = np.zeros((found.max(initial=0) + 1, truth.max(initial=0) + 1))
    both = (found >= 0) & (truth >= 0)
    np.add.at(overlap, (found[both], truth[both]), 1)
    names = np.full(len(overlap), -2)
    ours, theirs = linear_sum_assignment(overlap, maximize=True)
    names[ours] = theirs
    return np.where(found >= 0, names[found], NO_CIRCUIT)


def share_placed(survey: Survey, verdict: Verdict) -> float:
    """The paper's accuracy. A channel that has no circuit to be in must be in no group."""
    found = _labels(len(survey.phasors), ([*map(int, group)] for group in verdict.groups))
    truth = _findable(survey, found)
    return float((matched(truth, found) == truth).mean())


def wholly_right(survey: Survey, verdict: Verdict) -> bool:
    return share_placed(survey, verdict) == 1


def _findable(survey: Survey, found: Labels) -> Labels:
    """A lone cable has no group. Cables that are not cross-bonded may be left out, or grouped."""
    truth = np.where(survey.cross_bonded | (found >= 0), survey.circuit_of, NO_CIRCUIT)
    return np.where((truth[:, None] == truth).sum(axis=1) > 1, truth, NO_CIRCUIT)


def correlation_clusters(survey: Survey) -> Labels:
    """Average linkage on the correlation of RMS values, told the number of circuits."""
    tree = linkage(pdist(np.abs(survey.phasors), "correlation"), "average")
    return np.asarray(fcluster(tree, len(survey.phasors) // 3, "maxclust"), np.intp)


def correlation_triples(survey: Survey) -> Labels:
    """The division into threes with the greatest sum of those correlations."""
    count, correlation = len(survey.phasors), np.corrcoef(np.abs(survey.phasors))
    triples = candidates(count)[~is_pair(candidates(count))]
    sums = correlation[triples, np.roll(triples, 1, axis=1)].sum(axis=1)
    return _labels(count, triples[divide(count, triples, 50 + 10 * sums).chosen])


def _labels(count: int, groups: Iterable[Any]) -> Labels:
    labels = np.full(count, NO_CIRCUIT)
    for number, members in enumerate(groups):
        labels[members] = number
    return labels
