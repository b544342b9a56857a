"""A finding's evidence in plain words. Keys that are not listed here speak for themselves."""

from typing import Any

from cablewatch.history.verdicts import Said

_NAMES = {
    "peak_a": "Peak current",
    "superimposed_peak_a": "Added by the event",
    "cycles": "Length",
    "observed_cycles": "Watched for",
    "point_on_wave_deg": "Point on wave",
    "ongoing": "Still there at the end",
    "neutral_shift": "Neutral displacement",
    "line_hz": "Mains frequency",
    "probabilities": "The model's probabilities",
    "distance_error_km": "Distance, give or take",
    "reason": "Why",
    "dominant_hz": "Dominant frequency",
    "folded": "Others like it, not listed",
    "pattern": "Phase-resolved pattern",
    "inception_s": "Inception, from the start",
    "opened": "Phases that opened",
    "network": "Type by the model",
    "symmetrical_components": "Type by sequence currents",
    "no_phasors": "No phasors, because",
    "no_distance": "No distance, because",
    "neutral_v": "Neutral voltage, RMS",
    "residual_peak_a": "Peak residual currents",
    "bus_probability": "Probability of none of them",
}
_UNITS = {
    **{"a": "A", "v": "V", "hz": "Hz", "mhz": "MHz", "km": "km", "ohm": "Ω", "deg": "°"},
    **{"s": "s", "ms": "ms", "us": "µs", "db": "dB", "m": "m", "cycles": "cycles"},
}
_SHARES = (
    *("load_lost", "neutral_shift", "retained_voltage", "share"),
    *("confidence", "group_confidence", "probabilities", "bus_probability"),
)
_BY_NAME = ("probabilities", "residual_peak_a", "set_aside")
"""Their keys are the names of channels, bays or labels, and say nothing of their values."""
_WORDS = {
    ("direction", "forward"): "on this feeder",
    ("direction", "reverse"): "elsewhere on the network",
    ("cleared_by", "self"): "itself",
}


def shown(said: Said) -> dict[str, Any]:
    """The evidence, with what is laid out for programs laid out for people."""
    facts = dict(said["evidence"])
    if "peak" in facts and "unit" in facts:
        facts["peak"] = f"{number(facts['peak'])} {facts.pop('unit')}".strip()
    if phasors := facts.get("phasors"):
        facts["phasors"] = _phasor_rows(phasors)
    return facts


def _phasor_rows(phasors: dict[str, Any]) -> list[dict[str, str]]:
    """With angles against the first voltage before the fault, as in the phasor diagrams."""
    _, zero_deg = (phasors["before"] or phasors["during"])[3]
    rows = [{"signal": kind + phase} for kind in "IV" for phase in phasors["order"].lower()]
    for when in filter(phasors.get, ("before", "during")):
        for row, unit, (size, angle_deg) in zip(rows, "AAAVVV", phasors[when], strict=True):
            row[when] = (
                f"{number(size)} {unit} at {round((angle_deg - zero_deg + 180) % 360 - 180)}°"
            )
    return rows


def name_of(key: str) -> str:
    stem, _, last = key.rpartition("_")
    plain = (stem if stem and last in _UNITS else key).replace("_", " ")
    return _NAMES.get(key, plain[:1].upper() + plain[1:])


def in_words(key: str, value: Any) -> str:
    if value is None:
        return "not known"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        unit = _UNITS.get(key.rpartition("_")[2], "")
        spaced = unit if unit == "°" else f" {unit}"
        return _percent(value) if key in _SHARES else f"{number(value)}{spaced}".strip()
    if isinstance(value, dict):
        if key == "pattern":
            return _pattern(value)
        parts = (
            f"{k} {in_words(key, v)}"
            if key in _BY_NAME
            else f"{name_of(k).lower()} {in_words(k, v)}"
            for k, v in value.items()
        )
        return ", ".join(parts) or "none"
    if isinstance(value, list):
        nested = any(isinstance(one, list | dict) for one in value)
        return ("; " if nested else ", ").join(in_words(key, one) for one in value) or "none"
    return _WORDS.get((key, value), str(value) or "none")


def _pattern(pattern: dict[str, Any]) -> str:
    arcs = sum(count for *_, count in pattern["incipient"])
    timing = "in step with the mains" if pattern["locked"] else "not in step with the mains"
    verdict = f"{arcs:,} like an arc, {timing}" if arcs else "none like an arc"
    return f"{pattern['bursts']:,} bursts in {number(pattern['span_s'])} s: {verdict}"


def _percent(share: float) -> str:
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
