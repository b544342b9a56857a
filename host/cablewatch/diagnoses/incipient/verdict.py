"""From the network's probabilities and the measurements to a label.

The network proposes. Physics overrules it where the record settles the matter, and refuses an
answer where the record cannot.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.findings import UNDETERMINED
from cablewatch.core.site import Earthing
from cablewatch.diagnoses.incipient import (
    DISTURBANCE,
    LABELS,
    MULTI_CYCLE,
    PERMANENT,
    SELF_CLEARING,
    SUB_CYCLE,
)
from cablewatch.diagnoses.incipient.measure import Ending, Measures
from cablewatch.onsets.trigger import DISPLACED

LEAST_CYCLES = 2.5
_LOAD_LOST = 0.3
_LATERAL_LOST = 0.04  # a fuse may drop only one branch
_SURELY_MULTI_CYCLE = 1.5
_LEAST_CONFIDENCE, _LEAST_CONFIDENCE_CUT_SHORT = 0.5, 0.8


@dataclass(frozen=True, slots=True)
class Verdict:
    label: str
    confidence: float | None = None
    reason: str | None = None
    """Why physics overruled the network, or why the answer is undetermined."""


def load_lost(measures: Measures) -> float:
    """The share of load that went with the event, or 0 if too little to have been protection."""
    lost = -measures.load_change[0] if measures.load_change else 0.0
    return lost if lost >= _LATERAL_LOST else 0.0


def persists(measures: Measures) -> bool:
    """For a permanent fault: unless its current is seen to have stopped, it is still there."""
    if load_lost(measures):
        return False
    stopped = measures.load_change is not None and measures.load_change[1] < _LOAD_LOST
    neutral_back = (measures.neutral_shift or 0.0) < DISPLACED / 2
    quiet = measures.observed_cycles - measures.cycles > LEAST_CYCLES
    return not (measures.fault_level and stopped and neutral_back and quiet)


def cleared_by(label: str, measures: Measures) -> Ending:
    if label == PERMANENT and load_lost(measures):
        return "protection"
    # Load lost on another feeder cannot be seen from this one.
    seen = measures.load_change is not None and measures.direction != "reverse"
    return "self" if label in SELF_CLEARING and seen else "unknown"


def propose(probabilities: NDArray[np.float32]) -> Verdict:
    """The likeliest kind of event first, and only then the length of an arc."""
    share = dict(zip(LABELS, map(float, probabilities), strict=True))
    arc = max(SELF_CLEARING, key=share.__getitem__)
    kinds = {**share, SUB_CYCLE: 0.0, MULTI_CYCLE: 0.0, arc: share[SUB_CYCLE] + share[MULTI_CYCLE]}
    label = max(kinds, key=kinds.__getitem__)
    return Verdict(label, share[label])


def decide(
    probabilities: NDArray[np.float32],
    measures: Measures,
    *,
    earthing: Earthing | None,
    to_earth: bool,
    cut_short: str | None,
) -> Verdict:
    proposed = propose(probabilities)
    if overruled := _overrule(proposed, measures):
        return overruled
    in_kind = float(probabilities[:2].sum()) if proposed.label in SELF_CLEARING else None
    certainty = in_kind or proposed.confidence or 0.0
    low_impedance = earthing in ("solid", "resistor")
    reason = _blind_spot(proposed.label, measures, neutral_matters=not (to_earth or low_impedance))
    if cut_short and certainty < _LEAST_CONFIDENCE_CUT_SHORT:
        reason = reason or f"{cut_short} {measures.observed_cycles:.1f} cycles after the onset"
    elif cut_short and in_kind and measures.observed_cycles - measures.cycles < LEAST_CYCLES:
        reason = reason or f"{cut_short} too soon after the arc to see whether it stayed out"
    elif certainty < _LEAST_CONFIDENCE:
        reason = reason or "the event fits no class clearly"
    if reason:
        return Verdict(UNDETERMINED, reason=reason)
    # At fault level the current shows the arc's length directly.
    plain_to_see = measures.fault_level and measures.direction != "reverse"
    if proposed.label == SUB_CYCLE and plain_to_see and measures.cycles > _SURELY_MULTI_CYCLE:
        return Verdict(MULTI_CYCLE, in_kind)
    return proposed


def _by_margin(value: float, threshold: float, reason: str) -> Verdict:
    """A rule's confidence grows from a half at its threshold to 0.99 at twice that."""
    return Verdict(PERMANENT, min(0.5 * value / threshold, 0.99), reason)


def _overrule(proposed: Verdict, measures: Measures) -> Verdict | None:
    if proposed.label == PERMANENT and (proposed.confidence or 0) >= _LEAST_CONFIDENCE_CUT_SHORT:
        return None
    lost = load_lost(measures)
    if lost and measures.fault_level and (proposed.label != DISTURBANCE or lost >= _LOAD_LOST):
        return _by_margin(lost, _LATERAL_LOST, "load was lost after fault-level current")
    if lost >= 2 * _LATERAL_LOST and proposed.label in SELF_CLEARING:
        return _by_margin(lost, 2 * _LATERAL_LOST, "load was lost after the fault")
    shift = measures.neutral_shift or 0.0
    if shift >= DISPLACED and measures.neutral_steady and proposed.label == DISTURBANCE:
        return _by_margin(shift, DISPLACED, "the neutral stays displaced")
    return None


def _blind_spot(label: str, measures: Measures, *, neutral_matters: bool) -> str | None:
    """Why this bay's signals cannot support the label."""
    if label == DISTURBANCE or load_lost(measures) >= _LOAD_LOST:
        return None
    if neutral_matters and measures.earth_current and not measures.fault_level:
        return "without phase-to-earth voltages, a low-current earth fault may or may not persist"
    if label == MULTI_CYCLE and measures.fault_level:
        if measures.load_change is None:
            return "there was no load to show whether the fault cleared itself or a breaker opened"
        if measures.load_change[1] >= _LOAD_LOST:
            return "the load rose after the fault, so a breaker elsewhere may have cleared it"
    return None
