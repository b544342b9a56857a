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
from cablewatch.diagnoses.incipient.signs import DIP
from cablewatch.onsets.trigger import DISPLACED
from cablewatch.power.direction import Direction

LEAST_CYCLES = 2.5
_LOAD_LOST = 0.3
_OWN_BREAKER = 0.9
_LATERAL_LOST = 0.04  # a fuse may drop only one branch
_SHORTEST_ARC, _SURELY_MULTI_CYCLE, _LONGEST_ARC = 0.35, 1.5, 4.0  # cycles
_COLLAPSE = 0.3  # a deeper dip than any motor start is allowed to cause
_RULE_CONFIDENCE = 0.8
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
    return not (measures.signs.fault_level and stopped and neutral_back and quiet)


def direction_of(label: str, measures: Measures) -> Direction:
    """Which breaker opened has a say beside the waveforms."""
    tripped = measures.signs.fault_level and load_lost(measures) > _OWN_BREAKER
    if label == PERMANENT and tripped and measures.direction == "reverse":
        return "unknown"  # closing onto a fault looks like a disturbance behind
    kept_load = measures.load_change is not None and load_lost(measures) < _LOAD_LOST
    gone = measures.observed_cycles - measures.cycles > LEAST_CYCLES and measures.signs.dip > DIP
    if label == PERMANENT and kept_load and gone and measures.direction_as_wired == "reverse":
        return "reverse"
    return measures.direction


def is_ringing(label: str, measures: Measures) -> bool:
    """An arc by the network's account, which drew no fault current and left the earth alone."""
    return label in SELF_CLEARING and not (measures.signs.fault_level or measures.signs.earth)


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
    lingering: float | None,
) -> Verdict:
    """`lingering` is the share of its shift that a neutral keeps when a fault is permanent."""
    proposed = propose(probabilities)
    if proposed.label == PERMANENT and (arc := _cleared_itself(measures)):
        return arc
    if overruled := _overrule(proposed, measures, None if cut_short else lingering):
        return _unsupported(PERMANENT, measures) or overruled
    if refused := _unsupported(proposed.label, measures):
        return refused
    in_kind = float(probabilities[:2].sum()) if proposed.label in SELF_CLEARING else None
    proposed = _by_length(proposed, in_kind, measures)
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
    return proposed


def _by_length(proposed: Verdict, in_kind: float | None, measures: Measures) -> Verdict:
    """The current shows an arc's length directly if it is at fault level, or strikes again."""
    restrikes = measures.signs.earth and measures.direction == "forward" and measures.strikes > 2
    # A lightly loaded feeder rings at fault level too, when the event is behind it.
    ringing = measures.direction == "reverse" and measures.signs.dip < DIP
    plain_to_see = restrikes or (measures.signs.fault_level and not ringing)
    if proposed.label == SUB_CYCLE and plain_to_see and measures.cycles > _SURELY_MULTI_CYCLE:
        return Verdict(MULTI_CYCLE, in_kind)
    return proposed


def _by_margin(value: float, threshold: float, reason: str) -> Verdict:
    """A rule's confidence grows from 0.7 at its threshold to 0.99 well past it."""
    return Verdict(PERMANENT, min(0.7 * value / threshold, 0.99), reason)


def _cleared_itself(measures: Measures) -> Verdict | None:
    """Protection cannot clear a fault in front of us without taking some load with it."""
    # An arc waits for a current zero. A current-limiting fuse does not, and may drop little load.
    gone = _SHORTEST_ARC < measures.cycles < min(_LONGEST_ARC, measures.observed_cycles - 4)
    back = measures.load_undisturbed and (measures.neutral_shift or 0.0) < DISPLACED / 4
    if measures.signs.fault_level and measures.direction == "forward" and gone and back:
        label = SUB_CYCLE if measures.cycles < 1 else MULTI_CYCLE
        return Verdict(label, _RULE_CONFIDENCE, "the fault went and all of the load carried on")
    return None


def _overrule(proposed: Verdict, measures: Measures, lingering: float | None) -> Verdict | None:
    if proposed.label == PERMANENT and (proposed.confidence or 0) >= _LEAST_CONFIDENCE_CUT_SHORT:
        return None
    lost = load_lost(measures)
    # Inrush can cancel some of one phase's load, but then it adds to another's.
    stopped = lost >= _LOAD_LOST and (measures.load_change or (0, 0))[1] < _LATERAL_LOST
    if lost and measures.signs.fault_level and (proposed.label != DISTURBANCE or stopped):
        return _by_margin(lost, _LATERAL_LOST, "load was lost after fault-level current")
    if lost >= 2 * _LATERAL_LOST and proposed.label in SELF_CLEARING:
        return _by_margin(lost, 2 * _LATERAL_LOST, "load was lost after the fault")
    shift = measures.neutral_shift or 0.0
    if shift >= DISPLACED and measures.neutral_steady and proposed.label == DISTURBANCE:
        return _by_margin(shift, DISPLACED, "the neutral stays displaced")
    if lingering and measures.neutral_kept >= lingering and proposed.label != DISTURBANCE:
        return _by_margin(measures.neutral_kept, lingering, "the neutral did not come back")
    return None


def _unsupported(label: str, measures: Measures) -> Verdict | None:
    """The answer in place of `label`, if the record lacks the marks that it would have left."""
    signs = measures.signs
    if not signs.current_flows and not signs.voltage_present:
        return Verdict(UNDETERMINED, reason="no channel carries a mains signal")
    if label == DISTURBANCE:
        return None
    if not signs.current_flows and not (signs.earth and signs.dip < DIP):
        return Verdict(UNDETERMINED, reason="the voltage changed, but no current shows on this bay")
    if label != PERMANENT or signs.earth or signs.askew:
        return None
    if signs.overcurrent and not signs.balanced and load_lost(measures):
        return None
    if signs.fault_level:
        ongoing = measures.load_change is None or measures.load_change[1] >= _LOAD_LOST
        if signs.balanced and signs.dip < _COLLAPSE and ongoing and not load_lost(measures):
            reason = "a balanced current that lasts may be a motor start or a distant fault"
            return Verdict(UNDETERMINED, reason=reason)
        return None
    if signs.balanced and signs.dip >= _COLLAPSE:
        return Verdict(UNDETERMINED, reason="the voltage collapsed with no fault current here")
    if signs.balanced or signs.dip < DIP:
        reason = "no fault current flowed and nothing went to earth"
        return Verdict(DISTURBANCE, _RULE_CONFIDENCE, reason)
    return None


def _blind_spot(label: str, measures: Measures, *, neutral_matters: bool) -> str | None:
    """Why this bay's signals cannot support the label."""
    if label == DISTURBANCE or load_lost(measures) >= _LOAD_LOST:
        return None
    if neutral_matters and measures.earth_current and not measures.signs.fault_level:
        return "without phase-to-earth voltages, a low-current earth fault may or may not persist"
    short_circuit = measures.signs.fault_level or measures.signs.dip > 2 * DIP
    if label == MULTI_CYCLE and short_circuit and measures.direction_as_wired == "reverse":
        return "the fault lay behind this bay, and what cleared it cannot be seen from here"
    if label == MULTI_CYCLE and measures.signs.fault_level:
        if measures.load_change is None:
            return "there was no load to show whether the fault cleared itself or a breaker opened"
        if measures.load_change[1] >= _LOAD_LOST:
            return "the load rose after the fault, so a breaker elsewhere may have cleared it"
    return None
