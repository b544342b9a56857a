"""Places a short circuit from the findings of a line's two ends. Their clocks need not agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cablewatch.core.findings import Finding
from cablewatch.core.site import Line
from cablewatch.diagnoses.short_circuit import NAME
from cablewatch.power.distance import LineEnd, from_two_ends
from cablewatch.power.frequency import nominal_hz
from cablewatch.power.phasors import Phasors

_MOST_MISMATCH = 0.1
_LEAST_FED = 0.3
_OVERSHOOT = 0.03  # of the line's length, for a fault at its very end
_SAME_INTERVAL_S = 0.05


@dataclass(frozen=True, slots=True)
class Place:
    near: Finding
    far: Finding
    length_km: float
    km: float | None
    """From the near end."""
    mismatch: float | None = None
    """How far the ends disagree on the fault's voltage, as a share of the line's whole drop."""
    reason: str | None = None
    """Why there is no distance."""


def short_circuits(findings: Sequence[Finding]) -> list[Finding]:
    return [f for f in findings if f.diagnosis == NAME and "stages" in f.evidence]


def locate(near: Sequence[Finding], far: Sequence[Finding], line: Line) -> list[Place]:
    """One place for each fault that both ends saw. Give each end's findings for one bay.

    The clocks' offset is the one that gives most places, and then the least mismatch.
    """
    pairs = [_place(a, b, line) for a in short_circuits(near) for b in short_circuits(far)]

    def offset_s(place: Place) -> float:
        return float(_start_s(place.far) - _start_s(place.near))

    def merit(places: list[Place]) -> tuple[int, int, float]:
        placed = [place.mismatch or 0.0 for place in places if place.km is not None]
        return len(placed), len(places), -sum(placed)

    in_step = (
        [p for p in pairs if abs(offset_s(p) - offset_s(q)) < _SAME_INTERVAL_S] for q in pairs
    )
    return max(in_step, key=merit, default=[])


def _start_s(finding: Finding) -> Any:
    return finding.evidence["stages"][0]["start_s"]


def _place(near: Finding, far: Finding, line: Line) -> Place:
    def refused(reason: str, mismatch: float | None = None) -> Place:
        return Place(near, far, line.length_km, None, mismatch, reason)

    for name, end in (("first", near), ("second", far)):
        if end.evidence["direction"] == "reverse":
            return refused(f"the fault is behind the {name} end, not on the line")
        if "phasors" not in end.evidence:
            return refused(f"the {name} end has no usable phasors: {end.evidence['no_phasors']}")
    ends = (_line_end(end.evidence["phasors"]) for end in (near, far))
    meeting = from_two_ends(next(ends), next(ends), line, nominal_hz(near.evidence["line_hz"]))
    mismatch, share = round(meeting.mismatch, 3), meeting.km / line.length_km
    if meeting.fed < _LEAST_FED:
        return refused("the current passed through the line, so the fault is not on it", mismatch)
    if mismatch > _MOST_MISMATCH or not -_OVERSHOOT < share < 1 + _OVERSHOOT:
        return refused(
            "the two ends agree on no place: check the line's data and the CT and VT ratios, "
            "and that these are its two ends",
            mismatch,
        )
    return Place(near, far, line.length_km, min(max(meeting.km, 0.0), line.length_km), mismatch)


def _line_end(evidence: dict[str, Any]) -> LineEnd:
    def phasors(polar: list[list[float]]) -> Phasors:
        sizes, degrees = np.transpose(polar)
        return np.asarray(sizes * np.exp(1j * np.radians(degrees)))

    before = evidence["before"]
    return LineEnd(phasors(evidence["during"]), phasors(before) if before else None)
