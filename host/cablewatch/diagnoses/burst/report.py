"""A burst's verdict as a finding: its evidence, and the same in plain words."""

import math
from typing import Any

import numpy as np

from cablewatch.core.findings import UNDETERMINED
from cablewatch.diagnoses.burst import BENIGN
from cablewatch.diagnoses.burst.judge import Verdict
from cablewatch.diagnoses.burst.pulses import BurstWindow


def measures(window: BurstWindow) -> dict[str, Any]:
    values, (channel,) = window.values[0], window.stream.channels
    before = np.sort(values[: max(window.onset // 2, 16)])  # far quicker than np.median
    centred = values - (before[len(before) // 2] + before[(len(before) - 1) // 2]) / 2
    peak = float(np.abs(centred).max())
    spectrum = np.abs(np.fft.rfft(centred / (peak or 1.0)))
    spectrum[0] = 0
    phase_deg = window.mains_phase_deg
    return {
        "peak": _rounded(peak * abs(channel.primary_ratio)),
        "unit": channel.unit,
        "dominant_hz": _rounded(spectrum.argmax() * window.stream.rate_hz / len(values)),
        "clipped": window.clipped_share > 0,
        "mains_phase_deg": None if phase_deg is None else round(phase_deg, 1),
    }


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")


def describe(verdict: Verdict, evidence: dict[str, Any]) -> str:
    size = f"{'at least ' if evidence['clipped'] else ''}{evidence['peak']:.3g} {evidence['unit']}"
    facts = f"{size.strip()} peak, mostly at {evidence['dominant_hz'] / 1e3:,.0f} kHz"
    if verdict.label == UNDETERMINED:
        words = f"Undetermined, because {verdict.reason}."
    elif verdict.label == BENIGN:
        words = f"A burst like switching or interference, {facts}. No fault here."
    else:
        words = f"A burst like an intermittent arc, {facts}. {_repetition(evidence)}"
    folded = evidence.get("folded")
    return words + (f" Before it came {folded:,} more of its kind." if folded else "")


def _repetition(evidence: dict[str, Any]) -> str:
    pattern = evidence.get("pattern")
    if not pattern:
        return "Only repetition in step with the mains raises an alarm."
    if not pattern["locked"]:
        return "So far it does not repeat in step with the mains."
    count = sum(cell[2] for cell in pattern["incipient"])
    words = f"{count:,} in {pattern['span_s']:,.1f} s repeat in step with the mains"
    if pattern["reference"] == "clock":
        return f"{words}."
    axis_deg = math.floor(pattern["axis_deg"])
    return f"{words}, near {axis_deg}° and {axis_deg + 180}°."
