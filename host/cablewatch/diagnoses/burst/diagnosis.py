"""The `burst` diagnosis: a verdict on each burst, and an alarm when arcs repeat with the mains."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cablewatch.core.findings import Finding
from cablewatch.core.signals import Stream
from cablewatch.core.site import Site
from cablewatch.diagnoses.burst import INCIPIENT, LABELS, NAME, SAMPLES, report
from cablewatch.diagnoses.burst.features import CONTRACT, WITHOUT_WAVES, modes
from cablewatch.diagnoses.burst.judge import Judge
from cablewatch.diagnoses.burst.pattern import Pattern
from cablewatch.diagnoses.burst.pulses import BurstWatcher, RecordWatcher, watchers
from cablewatch.inference.model import load_model
from cablewatch.power.bays import Bay

_ALARM_GAP_S = 3600.0
_ALLOWANCE = 5
_ALLOWANCE_EVERY_S = 10.0


def load(site: Site) -> Bursts:
    model = load_model(NAME, CONTRACT, site.models.get(NAME), earlier=[WITHOUT_WAVES])
    return Bursts(site, Judge(model, site.burst))


@dataclass(slots=True)
class _Crowd:
    """One label's findings. A few are shown at once, and after that one every ten seconds."""

    allowance: float = _ALLOWANCE
    latest_s: float = -math.inf
    folded: int = 0

    def admits(self, time_s: float) -> bool:
        earned = max(time_s - self.latest_s, 0) / _ALLOWANCE_EVERY_S
        self.allowance, self.latest_s = min(self.allowance + earned, _ALLOWANCE), time_s
        if self.allowance < 1:
            return False
        self.allowance -= 1
        return True


@dataclass(slots=True)
class _Sensor:
    pattern: Pattern
    alarmed_s: float = -math.inf
    crowds: dict[str, _Crowd] = field(default_factory=dict)


class Bursts:
    name = NAME

    def __init__(self, site: Site, judge: Judge) -> None:
        self._site, self._judge = site, judge
        self._sensors: dict[str, _Sensor] = {}
        self._from_devices: set[int] = set()
        self.model_identity = judge.model.identity

    def warm_up(self) -> None:
        """Load the kernels and build CEEMDAN's noise modes."""
        signal = np.sin(np.arange(SAMPLES) / 3)
        modes(signal, self._judge.decomposition)
        self._judge.verdict(signal)

    def watch(
        self, stream: Stream, bays: tuple[Bay, ...], *, provisional: bool
    ) -> list[BurstWatcher | RecordWatcher]:
        if stream.kind == "burst":
            self._from_devices.add(stream.id)
        return watchers(stream)

    def diagnose(self, window: Any) -> Finding:
        verdict = self._judge.verdict(window.values[0], window.clipped_share, window.onset)
        evidence, time_s = report.measures(window), window.start_s
        if window.bay not in self._sensors:
            self._sensors[window.bay] = _Sensor(
                Pattern(self._site.line_hz or window.stream.line_hz)
            )
        sensor, arc = self._sensors[window.bay], verdict.label == INCIPIENT
        if verdict.label in LABELS:
            sensor.pattern.add(time_s, window.mains_phase_deg, evidence["peak"], arc)
        alarm = arc and time_s - sensor.alarmed_s >= _ALARM_GAP_S and sensor.pattern.lock().locked
        if alarm:
            sensor.alarmed_s = time_s
        crowd = sensor.crowds.setdefault(verdict.label, _Crowd())
        folded = window.stream.id in self._from_devices and not crowd.admits(time_s) and not alarm
        if not folded and crowd.folded:
            evidence["folded"] = crowd.folded
        crowd.folded = crowd.folded + 1 if folded else 0
        if not folded and verdict.label in LABELS and (pattern := sensor.pattern.evidence()):
            evidence["pattern"] = pattern
        if verdict.probabilities:
            evidence["probabilities"] = verdict.probabilities
        if verdict.reason:
            evidence["reason"] = verdict.reason
        if not any(data.measured for data in self._judge.model.card.data):
            evidence["trained_on"] = "simulation only"
        return Finding(
            diagnosis=NAME,
            label=verdict.label,
            summary=report.describe(verdict, evidence),
            confidence=verdict.confidence,
            alarm=alarm,
            folded=folded,
            evidence=evidence,
            model=self.model_identity,
        )
