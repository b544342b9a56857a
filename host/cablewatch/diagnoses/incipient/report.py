"""A verdict as a finding: its evidence, and the same in plain words."""

from typing import Any

from cablewatch.core.findings import UNDETERMINED, Finding
from cablewatch.diagnoses.incipient import DISTURBANCE, NAME, PERMANENT, SUB_CYCLE
from cablewatch.diagnoses.incipient.measure import Measures
from cablewatch.diagnoses.incipient.verdict import (
    Verdict,
    cleared_by,
    direction_of,
    is_ringing,
    load_lost,
    persists,
)
from cablewatch.power.bays import NO_AMPERES

_RINGING = (
    "A brief ringing between phases, with no fault current and none to earth. Field records like "
    "it are labelled as incipient faults, but switching a capacitor bank rings the same way."
)


def report(verdict: Verdict, measures: Measures, extra: dict[str, Any]) -> Finding:
    ongoing = verdict.label == PERMANENT and persists(measures)
    evidence = {
        "phase": measures.phase,
        "direction": direction_of(verdict.label, measures),
        "cleared_by": cleared_by(verdict.label, measures),
        "peak_a": _rounded(measures.peak_a),
        "superimposed_peak_a": _rounded(measures.superimposed_peak_a),
        "clipped": measures.clipped,
        "cycles": round(measures.observed_cycles if ongoing else measures.cycles, 2),
        "ongoing": ongoing,
        "strikes": measures.strikes,
        "observed_cycles": round(measures.observed_cycles, 2),
        "point_on_wave_deg": _optional(measures.point_on_wave_deg, 0),
        "load_lost": round(load_lost(measures), 2),
        "neutral_shift": _optional(measures.neutral_shift, 2),
        "neutral_dying_away": measures.neutral_fades,
        **extra,
    }
    if verdict.reason:
        evidence["reason"] = verdict.reason
    ringing = is_ringing(verdict.label, measures)
    fault = verdict.label not in (DISTURBANCE, UNDETERMINED) and not ringing
    words = _RINGING if ringing else _describe(verdict.label, evidence)
    return Finding(
        diagnosis=NAME,
        label=verdict.label,
        confidence=verdict.confidence,
        alarm=fault and evidence["direction"] != "reverse",
        summary=" ".join([words, *evidence.get("wiring", ())]),
        evidence=evidence,
    )


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")


def _optional(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)


def _describe(label: str, evidence: dict[str, Any]) -> str:
    phase = evidence["phase"]
    where = f"phase {phase}" if len(phase) == 1 else f"phases {'-'.join(phase)}"
    peak = NO_AMPERES
    if (peak_a := evidence["peak_a"]) is not None:
        amperes = f"{peak_a:,.0f}" if peak_a >= 10 else peak_a
        peak = f"{'at least ' if evidence['clipped'] else ''}{amperes} A peak"
    if label == UNDETERMINED:
        return f"An event on {where}, {peak}. Undetermined, because {evidence['reason']}."
    if label == DISTURBANCE:
        return f"A disturbance such as switching or a change of load, {peak}. No fault here."
    kind = {PERMANENT: "permanent", SUB_CYCLE: "sub-cycle incipient"}.get(
        label, "multi-cycle incipient"
    )
    if evidence["direction"] == "reverse":
        return f"A {kind} fault on {where} elsewhere on the network, not on this feeder."
    facts = [peak]
    if not evidence["ongoing"]:
        facts.append(f"{evidence['cycles']:g} cycles")
    if evidence["point_on_wave_deg"] is not None:
        facts.append(f"struck at {evidence['point_on_wave_deg']:.0f}° on the voltage wave")
    if "distance_km" in evidence:
        where += f", {evidence['distance_km']:g} ± {evidence['distance_error_km']:g} km out"
    return f"A {kind} fault on {where}: {', '.join(facts)}. {_outcome(evidence)}"


def _outcome(evidence: dict[str, Any]) -> str:
    if evidence["ongoing"] and evidence["neutral_dying_away"]:
        outcome = (
            f"After {evidence['observed_cycles']:.0f} cycles the neutral was still displaced by "
            f"{evidence['neutral_shift']:.0%}, but dying away: the arc may have gone out."
        )
    elif evidence["ongoing"]:
        outcome = f"It was still there after {evidence['observed_cycles']:.0f} cycles."
    elif evidence["cleared_by"] == "protection":
        outcome = f"Protection cleared it, and {evidence['load_lost']:.0%} of the load was lost."
    elif evidence["cleared_by"] == "self":
        outcome = "It cleared itself."
    else:
        outcome = "What cleared it cannot be told."
    return outcome + (" Its direction is unknown." if evidence["direction"] == "unknown" else "")
