"""A judged fault as a finding: its evidence, and the same in plain words."""

from typing import Any

import numpy as np

from cablewatch.core.findings import UNDETERMINED, Finding
from cablewatch.core.site import Line
from cablewatch.diagnoses.short_circuit import NAME, renamed
from cablewatch.diagnoses.short_circuit.measure import Measures
from cablewatch.diagnoses.short_circuit.scene import Scene
from cablewatch.diagnoses.short_circuit.timeline import Fault
from cablewatch.diagnoses.short_circuit.verdict import Stage
from cablewatch.onsets.watcher import EventWindow
from cablewatch.power.bays import NO_AMPERES
from cablewatch.power.phasors import Phasors


def report(
    window: EventWindow,
    scene: Scene,
    faults: list[Fault],
    stages: list[Stage],
    measures: Measures,
    *,
    reason: str | None,
    clipped: bool,
    line: Line | None,
) -> Finding:
    rate_hz, last = window.stream.rate_hz, stages[-1]
    # A scene may have been extended backwards, so its samples are counted from its end.
    first_index = window.first + window.values.shape[1] - scene.values.shape[1]

    def time_s(sample: float) -> float:
        return round(window.stream.time_s(first_index + sample), 6)

    def amperes(value: float | None) -> float | None:
        return _rounded(value) if window.layout.in_amperes else None

    samples = sum(fault.end - fault.start for fault in faults)
    evidence: dict[str, Any] = {
        "channels": list(window.names),
        "direction": measures.direction,
        "inception_s": None if scene.began_earlier else time_s(faults[0].start),
        "duration_s": round(samples / rate_hz, 4),
        "cycles": round(samples / scene.period, 2),
        "ongoing": faults[-1].ongoing,
        "peak_a": amperes(measures.peak_a),
        "fault_current_a": amperes(measures.fault_a),
        "clipped": clipped,
        "retained_voltage": None if measures.retained is None else round(measures.retained, 2),
        "aftermath": measures.aftermath,
        "opened": "".join(sorted(scene.letters[k] for k in measures.opened)),
        "stages": [
            {
                "type": renamed(stage.label, scene.letters),
                "start_s": time_s(stage.start),
                "duration_s": round((stage.end - stage.start) / rate_hz, 4),
                "fault_current_a": amperes(float(np.abs(stage.frames.currents).max()) or None),
            }
            for stage in stages
        ],
        "network": renamed(last.by_network, scene.letters),
        "symmetrical_components": renamed(last.by_physics, scene.letters),
        "line_hz": round(rate_hz / scene.period, 2),
        "trained_on": "simulation only",
    }
    optional = {
        "unlike_training": last.unfamiliar,
        "wiring": list(scene.notes),
        "reason": reason,
        "phasors": window.layout.in_amperes and measures.phasors and _phasors(scene, measures),
        "no_phasors": measures.unusable if window.layout.in_amperes else NO_AMPERES,
    }
    evidence |= {key: value for key, value in optional.items() if value}
    if line:
        evidence |= _distance(measures)
    label = UNDETERMINED if reason else renamed(last.label, scene.letters)
    return Finding(
        diagnosis=NAME,
        label=label,
        confidence=None if reason else last.confidence,
        alarm=measures.alarm and not reason,
        start_s=time_s(faults[0].start),
        summary=" ".join([*_sentences(label, evidence, faults[0], measures), *scene.notes]),
        evidence=evidence,
    )


def _rounded(value: float | None, digits: int = 4) -> float | None:
    return None if value is None else float(f"{value:.{digits}g}")


def _phasors(scene: Scene, measures: Measures) -> dict[str, Any]:
    """RMS size and angle in degrees of the currents and then the voltages, in `order`."""

    def polar(phasors: Phasors | None) -> list[list[float | None]] | None:
        if phasors is None:
            return None
        return [[_rounded(abs(x), 6), round(float(np.angle(x, deg=True)), 3)] for x in phasors]

    assert measures.phasors
    during, before = polar(measures.phasors.during), polar(measures.phasors.before)
    return {"order": scene.letters, "before": before, "during": during}


def _distance(measures: Measures) -> dict[str, Any]:
    if measures.distance_km is not None:
        return {"distance_km": round(measures.distance_km, 3)}
    if measures.direction == "reverse":
        why = "the fault is behind this bay"
    elif measures.beyond_line:
        why = "the fault seems to lie beyond the end of the line"
    else:
        why = measures.unusable or "this end's signals do not place the fault on the line"
    return {"distance_km": None, "no_distance": why}


def in_words(label: str) -> str:
    phases = label.rstrip("G")
    if len(phases) == 3:
        return "between all three phases"
    if len(phases) == 1:
        return f"from phase {phases} to earth"
    pair = f"phases {phases[0]} and {phases[1]}"
    return f"from {pair} to earth" if label.endswith("G") else f"between {pair}"


def _sentences(label: str, evidence: dict[str, Any], fault: Fault, measures: Measures) -> list[str]:
    facts = _facts(evidence, fault)
    if label == UNDETERMINED:
        return [f"Perhaps a short circuit: {facts}. Undetermined, because {evidence['reason']}."]
    opening, stages = f"A short circuit {in_words(label)}", evidence["stages"]
    if measures.direction == "reverse":
        return [f"{opening} elsewhere on the network, not on this feeder: {facts}."]
    if not fault.by_current:
        seen = "this bay fed little into it" if measures.peak_a else "only its dip was measured"
        return [f"{opening} somewhere on the network; {seen}: {facts}."]
    sentences = [f"{opening}: {facts}."]
    if len(stages) > 1:
        later = (
            f"{stage['type']} after {1e3 * (stage['start_s'] - stages[0]['start_s']):.0f} ms"
            for stage in stages[1:]
        )
        sentences.append(f"It began as {stages[0]['type']} and became {', then '.join(later)}.")
    if measures.distance_km is not None:
        sentences.append(f"It lies about {measures.distance_km:.3g} km along the line.")
    elif "no_distance" in evidence:
        sentences.append(f"No distance is given, because {evidence['no_distance']}.")
    sentences += _outcome(evidence, measures)
    if evidence["network"] != evidence["symmetrical_components"]:
        sentences.append(
            f"The model reads {evidence['network']} and the symmetrical components "
            f"{evidence['symmetrical_components']}."
        )
    return sentences


def _facts(evidence: dict[str, Any], fault: Fault) -> str:
    facts = []
    if fault.by_current and evidence["peak_a"] is None:
        facts.append(NO_AMPERES)
    elif fault.by_current:
        least = "at least " if evidence["clipped"] else ""
        rms = f"{_amperes(evidence['fault_current_a'])} RMS, " * (evidence["cycles"] >= 1)
        facts.append(f"{least}{rms}{_amperes(evidence['peak_a'])} peak")
    if evidence["retained_voltage"] is not None and evidence["cycles"] >= 1:
        facts.append(f"voltage down to {evidence['retained_voltage']:.0%}")
    length = f"{1e3 * evidence['duration_s']:,.0f} ms ({evidence['cycles']:.1f} cycles)"
    if evidence["ongoing"]:
        facts.append(f"still there after {length}")
    else:
        facts.append(f"for {'at least ' * (evidence['inception_s'] is None)}{length}")
    return ", ".join(facts)


def _amperes(value: float) -> str:
    return f"{value:,.0f} A" if value >= 10 else f"{value:.2g} A"


def _outcome(evidence: dict[str, Any], measures: Measures) -> list[str]:
    opened, sentences = evidence["opened"], []
    if opened:
        poles = "All three phases" if len(opened) == 3 else f"Phase {' and phase '.join(opened)}"
        sentences.append(f"{poles} opened.")
    elif measures.aftermath == "load lost":
        sentences.append("Part of the load was lost with it.")
    elif measures.aftermath == "carried on":
        elsewhere = ", so it may have been cleared elsewhere" * (
            not measures.alarm and evidence["cycles"] > 1
        )
        sentences.append(f"The load carried on{elsewhere}.")
    return sentences + ["Its direction is unknown."] * (measures.direction == "unknown")
