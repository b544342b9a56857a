"""A finding's evidence in plain words. Keys that are not listed here speak for themselves."""

from typing import Any

_NAMES = {
    "peak_a": "Peak current",
    "superimposed_peak_a": "Added by the event",
    "cycles": "Duration",
    "observed_cycles": "Watched for",
    "point_on_wave_deg": "Point on wave",
    "ongoing": "Still there at the end",
    "neutral_shift": "Neutral displacement",
    "line_hz": "Mains frequency",
    "probabilities": "The model's probabilities",
    "distance_error_km": "Distance, give or take",
    "reason": "Why",
}
_UNITS = {
    **{"a": "A", "v": "V", "hz": "Hz", "mhz": "MHz", "km": "km", "ohm": "Ω", "deg": "°"},
    **{"s": "s", "ms": "ms", "us": "µs", "db": "dB", "m": "m", "cycles": "cycles"},
}
_SHARES = ("load_lost", "neutral_shift", "share", "confidence")
_WORDS = {
    ("direction", "forward"): "on this feeder",
    ("direction", "reverse"): "elsewhere on the network",
    ("cleared_by", "self"): "itself",
}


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
        return (
            ", ".join(f"{k.replace('_', ' ')} {in_words(k, v)}" for k, v in value.items()) or "none"
        )
    if isinstance(value, list):
        nested = any(isinstance(one, list | dict) for one in value)
        return ("; " if nested else ", ").join(in_words(key, one) for one in value) or "none"
    return _WORDS.get((key, value), str(value))


def _percent(share: float) -> str:
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
