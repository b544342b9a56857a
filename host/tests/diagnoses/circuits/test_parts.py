"""The search, k-medoids and the paper's measures, each against a slow and plain way to do it."""

from itertools import combinations

import numpy as np
import pytest
from scipy.fft import dct
from scipy.spatial.distance import cdist

from cablewatch.diagnoses.circuits.features import candidates
from cablewatch.diagnoses.circuits.paper.medoids import k_medoids
from cablewatch.diagnoses.circuits.paper.shift import discrepancy
from cablewatch.diagnoses.circuits.paper.similarity import ZONES, similarity, zones
from cablewatch.diagnoses.circuits.partitions import divide
from cablewatch.diagnoses.circuits.traces import cosine_spectrum


def divisions(left):
    if not left:
        yield []
        return
    for size in range(3):
        for mates in combinations(left[1:], size):
            rest = [k for k in left[1:] if k not in mates]
            yield from ([(left[0], *mates), *others] for others in divisions(rest))


@pytest.mark.parametrize("seed", range(3))
def test_the_search_agrees_with_listing_every_division(seed):
    members = candidates(8)
    scores = np.random.default_rng(seed).normal(0, 4, len(members))
    score_of = {tuple(sorted(set(row))): score for row, score in zip(members, scores, strict=True)}
    every = [[group for group in division if len(group) > 1] for division in divisions(range(8))]
    weights = np.exp([sum(score_of[group] for group in division) for division in every])
    weights /= weights.sum()
    found, best = divide(8, members, scores), every[weights.argmax()]
    assert [tuple(sorted(set(row))) for row in members[found.chosen]] == best
    assert found.probability == pytest.approx(weights.max(), abs=1e-3)
    support = [weights[[group in division for division in every]].sum() for group in best]
    np.testing.assert_allclose(found.support, support, atol=1e-3)


def test_the_search_finds_a_tie_among_64_channels():
    members, circuit_of = (
        candidates(64),
        np.append(np.random.default_rng(0).permutation(63) // 3, 20),
    )
    whole = (np.ptp(circuit_of[members], axis=1) == 0) & (members[:, 1] != members[:, 2])
    found = divide(64, members, np.where(whole, 20.0, -20.0))
    assert found.probability == pytest.approx(0.25, abs=1e-3)
    assert sorted(found.support.round(2)) == [0.25] + [1] * 20


def test_the_cosine_spectrum_is_the_dct():
    rows = np.random.default_rng(0).normal(size=(3, 37))
    np.testing.assert_allclose(cosine_spectrum(rows), dct(rows, norm="ortho")[:, 1:], atol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_k_medoids_finds_the_best_medoids_of_clear_clusters(seed):
    random = np.random.default_rng(seed)
    places = random.normal(0, 4, (4, 3)).repeat(3, axis=0) + random.normal(0, 0.3, (12, 3))
    distances = cdist(places, places)
    best = min(combinations(range(12), 4), key=lambda m: distances[list(m)].min(axis=0).sum())
    expected, labels = distances[list(best)].argmin(axis=0), k_medoids(distances, 4)
    np.testing.assert_array_equal(labels[:, None] == labels, expected[:, None] == expected)


def test_similarity_ignores_size_and_small_delays():
    walk = np.convolve(np.random.default_rng(0).normal(size=340), np.hanning(30), "valid")
    alike = similarity(np.array([walk[:300], 50 + 7 * walk[4:304], -walk[:300]]))
    assert [ZONES[zone] for zone in zones(alike[0])] == ["same", "same", "different"]
    assert [ZONES[zone] for zone in zones(np.array([0.4, 0.41, 0.69, 0.7]))] == [
        "different",
        "uncertain",
        "uncertain",
        "same",
    ]


def test_the_discrepancy_is_equation_41_and_sees_a_shift():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(12, 5)), random.normal(size=(120, 5))
    assert discrepancy(x, y).p_value > 0.05
    shift = discrepancy(x + 1, y)
    deviation = np.vstack([x + 1, y]).std(axis=0)
    xx, yy, xy = (
        np.exp(-cdist(a / deviation, b / deviation, "sqeuclidean") / (2 * shift.bandwidth**2))
        for a, b in ((x + 1, x + 1), (y, y), (x + 1, y))
    )
    unbiased = (
        xx[np.triu_indices(12, 1)].mean() + yy[np.triu_indices(120, 1)].mean() - 2 * xy.mean()
    )
    assert shift.unbiased_mmd2 == pytest.approx(unbiased, abs=1e-4)
    assert shift.biased_mmd2 == pytest.approx(xx.mean() + yy.mean() - 2 * xy.mean(), abs=1e-4)
    assert shift.p_value == 0.001
