"""A verdict as a finding: its evidence, and the same in plain words."""

from typing import Any

import numpy as np

from cablewatch.core.findings import Finding
from cablewatch.diagnoses.ground_fault import BUS, FEEDER, NAME, classical
from cablewatch.diagnoses.ground_fault.buses import Bus
from cablewatch.diagnoses.ground_fault.event import Event
from cablewatch.diagnoses.ground_fault.verdict import Place, Verdict

_MOST_CONFIDENCE = 0.99  # the network has seen only simulated faults


def report(verdict: Verdict, place: Place, event: Event, bus: Bus) -> Finding:
    """A fault whose place is left open has the label `feeder`, and no name in `evidence`."""
    names = [bay.name for bay in bus.feeders]
    shift, peak_v = verdict.shift, event.phase_peak_v
    feeder = None if place.feeder is None else names[place.feeder]
    in_amperes = [bay.in_amperes for bay in bus.feeders]
    # A separate residual channel may hold U0, 3U0 or an open delta's voltage.
    in_ohms = all(in_amperes) and not bus.residual_voltage
    peaks_a = zip(names, _peaks(event), in_amperes, strict=True)
    evidence: dict[str, Any] = {
        "feeder": feeder,
        "located": place.reason is None,
        "phase": None if verdict.phase is None else "ABC"[verdict.phase],
        "resistance_ohm": _rounded(verdict.resistance_ohm) if in_ohms else None,
        "direction": "unknown" if place.reason else "forward" if feeder else "reverse",
        "neutral_v": _rounded(shift.highest_v / np.sqrt(2)),
        "neutral_shift": _rounded(shift.highest_v / peak_v) if peak_v else None,
        "intermittent": shift.restruck,
        "ongoing": verdict.ongoing,
        "onset_seen": event.fresh,
        "observed_cycles": round(event.cycles, 1),
        "residual_peak_a": {name: _rounded(peak_a) for name, peak_a, known in peaks_a if known},
        **_how_it_was_placed(place, event, names),
        "trained_on": "simulation only",
    }
    if place.reason:
        evidence["reason"] = place.reason
    if wiring := [*event.notes, *_wiring(place, names, bus)]:
        evidence["wiring"] = wiring
    label = BUS if feeder is None and not place.reason else FEEDER
    return Finding(
        diagnosis=NAME,
        label=label,
        bay=feeder,
        confidence=min(place.confidence, _MOST_CONFIDENCE),
        alarm=label == FEEDER or len(names) > 1,
        summary=" ".join([_describe(evidence, names), _outcome(evidence), *wiring]),
        evidence=evidence,
    )


def _peaks(event: Event) -> list[float]:
    return [float(np.abs(current).max()) for current in event.currents]


def _rounded(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.3g}")


def _how_it_was_placed(place: Place, event: Event, names: list[str]) -> dict[str, Any]:
    if not place.probabilities:
        return {}
    *shares, elsewhere = (round(p, 3) for p in place.probabilities)
    methods = {
        "transient_polarity": classical.transient_polarity,
        "charge_voltage": classical.charge_voltage,
    }
    picks = {method: pick(event) for method, pick in methods.items() if event.fresh}
    return {
        "probabilities": dict(zip(names, shares, strict=True)),
        "bus_probability": elsewhere,
        "decided_by": [
            {"feature": feature, "value": round(value, 2), "share": round(share, 2)}
            for feature, value, share in place.decided_by
        ],
        "other_methods": {method: BUS if k is None else names[k] for method, k in picks.items()},
    }


def _wiring(place: Place, names: list[str], bus: Bus) -> list[str]:
    notes = [f"The CT of {names[k]} seems to be reversed." for k in place.reversed_cts]
    if bus.residual_voltage and len(notes) > max(len(names) / 2, 1):
        notes = [f"{bus.residual_voltage.name} seems to be reversed."]
    if place.feeder is None and place.silent and not place.reason:
        silent = ", ".join(names[k] for k in place.silent)
        notes.append(f"No current shows on {silent}: a dead CT would hide a fault there.")
    return notes


def _describe(evidence: dict[str, Any], names: list[str]) -> str:
    fault = "An intermittent ground fault" if evidence["intermittent"] else "A ground fault"
    if evidence["phase"]:
        fault += f" on phase {evidence['phase']}"
    facts = [_neutral(evidence)]
    if ohms := evidence["resistance_ohm"]:
        size = f"{float(f'{ohms:.2g}'):,g} Ω"
        facts.insert(0, f"about {size}" if evidence["feeder"] else f"{size} or less")
    details = ", ".join(facts)
    if not evidence["located"]:
        which = "Whether it is on this feeder" if len(names) == 1 else "Which feeder has it"
        return f"{fault}: {details}. {which} is left open, because {evidence['reason']}."
    if len(names) == 1:
        where = "on this feeder" if evidence["feeder"] else "elsewhere, not on this feeder"
        return f"{fault}, {where}: {details}."
    if evidence["feeder"]:
        return f"{fault}, on {evidence['feeder']} of the {len(names)} feeders: {details}."
    return f"{fault}, on the bus or on a feeder that is not measured: {details}."


def _neutral(evidence: dict[str, Any]) -> str:
    share = evidence["neutral_shift"]
    if share is None:
        return f"residual voltage {evidence['neutral_v']:,g} V"
    return f"neutral displaced by {share:.{0 if share >= 0.1 else 1}%} of the phase voltage"


def _outcome(evidence: dict[str, Any]) -> str:
    cycles = f"{evidence['observed_cycles']:.0f} cycles"
    if evidence["ongoing"]:
        return f"It was still there after {cycles}."
    return f"The neutral was returning to rest after {cycles}."
