"""The default method: a network scores each candidate circuit, and the best division is found."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.circuits import features
from cablewatch.diagnoses.circuits.partitions import divide
from cablewatch.diagnoses.circuits.traces import Indices, Traces
from cablewatch.inference.card import Contract
from cablewatch.inference.model import Classifier

ROWS = 96
CONTRACT = Contract(features.CONTRACT, (ROWS, features.WIDTH), (), ("log_odds_of_one_circuit",))
type Names = frozenset[str]
# Chosen on the tuning surveys, as the thresholds in `verdict` were.
_TRIPLE_CREDIT = 3.0
_PAIR_CREDIT = 1.5
_SHORTLISTED = 30  # candidates for each channel


@dataclass(frozen=True, slots=True, eq=False)
class Grouping:
    names: tuple[str, ...]
    groups: dict[Names, float]
    """Each circuit, of three channels or of two, and how sure it is."""
    confidence: float
    """That the whole division is right."""
    together: Floats
    """(channels, channels): how sure it is that two of `names` are in one circuit."""
    shortlist: Indices
    """The candidates that are worth scoring again on a part of the record."""

    @property
    def loose(self) -> Names:
        return frozenset(self.names).difference(*self.groups)


def log_odds(rows: NDArray[np.float32], scorer: Classifier) -> Floats:
    padded = np.pad(rows, ((0, -len(rows) % ROWS), (0, 0))).reshape(-1, *CONTRACT.shape)
    odds = np.concatenate([scorer.probabilities(batch) for batch in padded], dtype=np.float64)
    return odds.ravel()[: len(rows)]


def group(traces: Traces, scorer: Classifier, members: Indices | None = None) -> Grouping:
    """`traces` are screened, and have at least three channels. `members` limits the candidates."""
    if members is None:
        members = features.candidates(len(traces.names))
    return weigh(traces.names, members, log_odds(features.describe(traces, members), scorer))


def weigh(names: tuple[str, ...], members: Indices, odds: Floats) -> Grouping:
    """The odds count how rarely three channels picked at random are a circuit, so that is repaid.

    A pair's score is bounded, so that pairs form only from what no triple wants.
    """
    surprise = math.log(math.comb(len(names) - 1, 2))
    scores = np.where(
        features.is_pair(members),
        _PAIR_CREDIT - np.logaddexp(0, -odds),
        odds + surprise + _TRIPLE_CREDIT,
    )
    division = divide(len(names), members, scores)
    groups = {
        frozenset(names[k] for k in members[row]): float(support)
        for row, support in zip(division.chosen, division.support, strict=True)
    }
    shortlist = members[np.argsort(-scores)[: _SHORTLISTED * len(names)]]
    return Grouping(names, groups, division.probability, division.together, shortlist)
