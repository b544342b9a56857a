"""The likeliest ways to divide channels into circuits, given a score for every candidate circuit.

A division's weight is the exponential of the sum of its circuits' scores; a channel in no circuit
adds nothing. A beam search lists the heaviest divisions, and the shares of their total weight say
how sure each circuit is.
"""

from dataclasses import dataclass

import numpy as np

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.circuits.traces import Indices

_BEAM = 1500
_CHOICES = 120  # candidates tried for each channel
_NEGLIGIBLE = 18.0  # in the logarithm of a weight
_BALANCING_PASSES = 25


@dataclass(frozen=True, slots=True, eq=False)
class Division:
    chosen: Indices
    """The rows of the candidates that make up the heaviest division."""
    probability: float
    """Its share of the weight."""
    together: Floats
    """(channels, channels): the share in which two channels are in one circuit."""
    support: Floats
    """For each of `chosen`, the share in which it appears."""


def divide(channels: int, members: Indices, scores: Floats) -> Division:
    """`members` is (candidates, 3), each row ascending; a smaller set repeats its last channel."""
    real = len(members)
    members = np.vstack([members, np.repeat(np.arange(channels), 3).reshape(-1, 3)])
    scores = _balanced(channels, members, np.append(scores, np.zeros(channels)))
    picks, totals = _search(channels, members, scores)
    weights = np.exp(totals - totals.max())
    weights /= weights.sum()
    best = picks[weights.argmax()]
    used = picks >= 0
    support = np.bincount(picks[used], (weights[:, None] * used)[used], len(members))
    together = np.zeros((channels, channels))
    for row in np.flatnonzero(support):
        together[np.ix_(members[row], members[row])] += support[row]
    chosen = best[(best >= 0) & (best < real)]
    return Division(chosen, float(weights.max()), together, support[chosen])


def _balanced(channels: int, members: Indices, scores: Floats) -> Floats:
    """The scores less a price for each channel, set so that its candidates' weights sum to one.

    Every division pays each price once, so their order is unchanged. But partial divisions, which
    cover different channels, can then be compared.
    """
    counted = np.column_stack([np.ones(len(members), bool), members[:, 1:] != members[:, :-1]])
    rows, holders = np.nonzero(counted)[0], members[counted]
    scores = scores.clip(-100, 100)
    for _ in range(_BALANCING_PASSES):
        prices = np.log(np.bincount(holders, np.exp(scores)[rows], channels)) / 3
        scores = scores - np.bincount(rows, prices[holders])
    return scores


def _search(channels: int, members: Indices, scores: Floats) -> tuple[Indices, Floats]:
    """For each division kept: the candidate that each channel leads, or -1, and its total score."""
    bits = np.uint64(1) << np.arange(channels, dtype=np.uint64)
    masks = np.bitwise_or.reduce(bits[members], axis=1)
    covered, totals = np.zeros(1, np.uint64), np.zeros(1)
    picks = np.empty((1, 0), np.intp)
    for channel, bit in enumerate(bits):
        led = np.flatnonzero(members[:, 0] == channel)
        # The channel by itself comes last, and always stays so that no division is left stranded.
        led = np.append(led[np.argsort(-scores[led[:-1]])[:_CHOICES]], led[-1])
        grown, choice = np.nonzero(covered[:, None] & masks[led] == 0)
        settled = np.flatnonzero(covered & bit)
        parents = np.append(grown, settled)
        added = np.append(led[choice], np.full(len(settled), -1))
        totals = totals[parents] + np.where(added >= 0, scores[added], 0)
        kept = np.flatnonzero(totals > totals.max() - _NEGLIGIBLE)
        if len(kept) > _BEAM:
            kept = kept[np.argpartition(-totals[kept], _BEAM)[:_BEAM]]
        parents, added, totals = parents[kept], added[kept], totals[kept]
        covered = covered[parents] | np.where(added >= 0, masks[added], np.uint64(0))
        picks = np.column_stack([picks[parents], added])
    return picks, totals
