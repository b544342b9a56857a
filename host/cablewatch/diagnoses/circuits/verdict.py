"""Decides whether the best grouping can be called stable, and if not, why."""

from dataclasses import dataclass, field, replace

import numpy as np

from cablewatch.diagnoses.circuits.grouping import Grouping, Names, group
from cablewatch.diagnoses.circuits.log import HORIZON_S
from cablewatch.diagnoses.circuits.screening import screen, swings_a
from cablewatch.diagnoses.circuits.traces import Traces, cosine_spectrum
from cablewatch.inference.model import Classifier

LEAST_S = 180.0  # the paper's minimum
LEAST_POINTS = 30
SURE = 0.98
_POINTS_FOR_A_GUESS = 10
_MOST_LOOSE = 1  # two channels in no circuit may be of one that was missed
_WINDOWS, _WINDOW_SHARE = 3, 0.7


@dataclass(frozen=True, slots=True, eq=False)
class Verdict:
    groups: dict[Names, float] = field(default_factory=dict)
    confidence: float = 0.0
    reason: str | None = None
    """Why it is not stable; None if it is."""
    waiting_helps: bool = False
    doubtful: Names = frozenset()
    loose: Names = frozenset()
    """Live channels that belong with no other."""
    set_aside: dict[str, str] = field(default_factory=dict)
    used_angles: bool = False
    notes: tuple[str, ...] = ()


def decide(raw: Traces, scorer: Classifier) -> Verdict:
    everything = frozenset(raw.names)
    if raw.points < _POINTS_FOR_A_GUESS:
        reason = f"only {raw.points} points have a value for every channel"
        return Verdict(reason=reason, waiting_helps=True, doubtful=everything)
    screened = screen(raw)
    traces = screened.traces
    verdict = Verdict(set_aside=screened.set_aside, used_angles=traces.angles is not None)
    if screened.angles_drift:
        note = "The angles drift apart, so they are not used: give each instrument a reference."
        verdict = replace(verdict, notes=(note,))
    if len(traces.names) < 3:
        reason = "fewer than three channels carry a current that changes"
        return replace(verdict, reason=reason, doubtful=frozenset(traces.names))

    best = group(traces, scorer)
    verdict = replace(verdict, groups=best.groups, confidence=best.confidence, loose=best.loose)
    doubtful = _doubtful(best)
    if round(raw.duration_s) < LEAST_S or raw.points < LEAST_POINTS:
        reason = (
            f"it has {raw.duration_s:.0f} s in {raw.points} points, "
            f"and needs {LEAST_S:.0f} s and {LEAST_POINTS} points"
        )
        return replace(verdict, reason=reason, waiting_helps=True, doubtful=doubtful)
    if _lacks_a_cable(best, doubtful):
        reason, helps = "a circuit has only two of its cables: a clamp is missing or dead", False
    elif best.confidence < SURE:
        reason, helps = _why_unsure(traces)
    elif doubtful:
        reason, helps = "several channels belong to no whole circuit", False
    elif doubtful := _unsettled(traces, best, scorer):
        reason, helps = "parts of the record give different groups", raw.duration_s < HORIZON_S
    else:
        return verdict
    return replace(verdict, reason=reason, waiting_helps=helps, doubtful=doubtful)


def _doubtful(best: Grouping) -> Names:
    """The incomplete circuits, and the weakest others until those that remain are sure together."""
    doubtful, doubt = set[str](), 0.0
    for members, support in sorted(best.groups.items(), key=lambda entry: -entry[1]):
        doubt += 1 - support
        if len(members) < 3 or doubt > 1 - SURE:
            doubtful |= members
    if best.confidence < SURE or len(best.loose) > _MOST_LOOSE or not best.groups:
        doubtful |= best.loose
    return frozenset(doubtful)


def _lacks_a_cable(best: Grouping, doubtful: Names) -> bool:
    """Whether all is sure but for one pair, which has no third channel to choose from."""
    return len(doubtful) == 2 and doubtful in best.groups


def _why_unsure(traces: Traces) -> tuple[str, bool]:
    """The reason, and whether more of the same signal would help."""
    remedy = "" if traces.angles is not None else "; angles would help"
    sources = _independent_loads(traces)
    if sources == 0:
        return f"the currents hardly change, so try again under more load{remedy}", False
    if sources == 1:
        return f"all the currents follow one load, so try again when they differ{remedy}", False
    return f"another grouping fits nearly as well{remedy}", traces.duration_s < HORIZON_S


def _independent_loads(traces: Traces) -> int:
    """How many slow patterns stand clear of the largest that noise would make."""
    spectrum = cosine_spectrum(traces.rms_a)
    slow, noise = swings_a(traces.rms_a)
    scaled = spectrum[:, : max(3, traces.points // 10)] / (noise + 1e-3 * slow)[:, None]
    return int((np.linalg.svd(scaled, compute_uv=False) > 2 * np.sqrt(scaled.shape).sum()).sum())


def _unsettled(traces: Traces, best: Grouping, scorer: Classifier) -> Names:
    """The paper's rule (Eq. 40): the channels whose group changes as a window slides along."""
    width = round(_WINDOW_SHARE * traces.points)
    changed = set[Names]()
    for start in np.linspace(0, traces.points - width, _WINDOWS, dtype=int):
        part = group(traces.during(slice(start, start + width)), scorer, best.shortlist)
        changed |= part.groups.keys() ^ best.groups.keys()
    return frozenset().union(*changed)
