"""The `incipient` diagnosis: trigger, network and physics put together."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.findings import UNDETERMINED, Finding, undetermined
from cablewatch.core.signals import Block, Channel, Stream
from cablewatch.core.site import Site
from cablewatch.diagnoses.incipient import (
    DISTURBANCE,
    LABELS,
    NAME,
    PERMANENT,
    SELF_CLEARING,
    features,
)
from cablewatch.diagnoses.incipient.distance import locate
from cablewatch.diagnoses.incipient.measure import Measures, measure
from cablewatch.diagnoses.incipient.report import report
from cablewatch.diagnoses.incipient.verdict import LEAST_CYCLES, Verdict, decide, propose
from cablewatch.inference.card import Contract
from cablewatch.inference.confidence import rescaled
from cablewatch.inference.model import Model, load_model
from cablewatch.onsets.event import Event, make_event
from cablewatch.onsets.sensors import sensor_failure
from cablewatch.onsets.watcher import BayWatcher, EventWindow
from cablewatch.power.bays import Bay, Signal

CONTRACT = Contract(
    features.CONTRACT, (features.LENGTH, len(features.CHANNELS)), features.CHANNELS, LABELS
)
LINGERING = "lingering_neutral_share"
SLOPE, SHIFT = "confidence_slope", "confidence_shift"


def load(site: Site) -> Incipient:
    return Incipient(site, load_model(NAME, CONTRACT, site.models.get(NAME)))


def judge(
    window: EventWindow,
    event: Event,
    measures: Measures,
    probabilities: NDArray[np.float32],
    site: Site,
    settings: Mapping[str, float],
) -> Verdict:
    """Everything after the network, with a card's `settings`. Training scores through this too."""
    if window.provisional:
        return propose(probabilities)
    if failure := sensor_failure(event, window.names, fault_level=measures.signs.fault_level):
        return Verdict(UNDETERMINED, reason=failure)
    verdict = decide(
        probabilities,
        measures,
        earthing=site.earthing,
        to_earth=event.to_earth and measures.signs.voltage_present,
        cut_short=window.cut_short,
        lingering=settings.get(LINGERING),
    )
    if verdict.confidence is None or SLOPE not in settings:
        return verdict
    confidence = rescaled(verdict.confidence, settings[SLOPE], settings.get(SHIFT, 0.0))
    return replace(verdict, confidence=float(confidence))


def unusable(window: EventWindow) -> str | None:
    """Why a window cannot be judged at all."""
    cycles = (window.values.shape[1] - window.onset) / (window.period or 1)
    if window.cut_short and cycles < LEAST_CYCLES:
        return f"{window.cut_short} {cycles:.1f} cycles after the onset of an event"
    return window.blind


@dataclass(slots=True)
class _Episode:
    """What has been said about a run of events that follow on from one another."""

    fault: bool = False
    permanent: bool = False
    fault_level: bool = False
    cleared: bool = False


class Incipient:
    name = NAME

    def __init__(self, site: Site, model: Model) -> None:
        self._site, self._model = site, model
        self._episodes: dict[str, _Episode] = {}
        self.model_identity = model.identity

    def warm_up(self) -> None:
        """Diagnose a made-up event, which loads every kernel and builds CEEMDAN's noise modes."""
        signals = tuple(Signal(str(k), ((k, 1.0),)) for k in range(6))
        stream = Stream(0, "continuous", 1000.0, tuple(Channel(s.name) for s in signals))
        values = np.sin(2 * np.pi * (np.arange(400) / 20 - np.arange(6)[:, None] / 3))
        values[0, 100:110] *= 5
        watcher = BayWatcher(NAME, stream, Bay("", signals[:3], signals[3:]), Site())
        for window in watcher.feed(Block(stream, 0, values), values):
            Incipient(self._site, self._model).diagnose(window)

    def watch(
        self, stream: Stream, bays: tuple[Bay, ...], *, provisional: bool
    ) -> list[BayWatcher]:
        fitting = (bay for bay in bays if bay.currents)
        return [
            BayWatcher(NAME, stream, bay, self._site, provisional=provisional) for bay in fitting
        ]

    def diagnose(self, window: Any) -> Finding | None:
        if not window.follows_on and not window.blind:
            self._episodes[window.bay] = _Episode()
        episode = self._episodes.setdefault(window.bay, _Episode())
        if reason := unusable(window):
            return None if window.follows_on and episode.fault else undetermined(NAME, reason)
        event, settings = make_event(window), self._model.card.settings
        probabilities = self._model.probabilities(features.network_input(event))
        measures = measure(event, window)
        verdict = judge(window, event, measures, probabilities, self._site, settings)
        extra: dict[str, Any] = {
            "line_hz": round(window.stream.rate_hz / event.period, 2),
            "probabilities": {
                k: round(float(p), 3) for k, p in zip(LABELS, probabilities, strict=True)
            },
        }
        if not window.layout.in_amperes:
            extra |= {"peak_a": None, "superimposed_peak_a": None}
        line = window.line(self._site)
        arc = verdict.label in SELF_CLEARING
        if line and arc and (distance := locate(event, measures, line, window.stream.rate_hz)):
            extra["distance_km"] = round(distance.km, 2)
            extra["distance_error_km"] = round(distance.error_km, 2)
        if event.wiring.notes:
            extra["wiring"] = list(event.wiring.notes)
        if not any(data.measured for data in self._model.card.data):
            extra["trained_on"] = "simulation only"
        finding = replace(report(verdict, measures, extra), model=self.model_identity)
        if window.follows_on and not _is_news(finding, measures, episode):
            return None
        if not window.provisional:
            _remember(finding, measures, episode)
        return finding


def _is_news(finding: Finding, measures: Measures, episode: _Episode) -> bool:
    """A lasting fault fires the trigger again and again, and is one finding until it changes."""
    if finding.label == DISTURBANCE:
        return False
    if finding.label == UNDETERMINED:
        return not episode.fault
    if not episode.permanent:
        return True
    tripped = finding.evidence["cleared_by"] == "protection" and not episode.cleared
    return tripped or (measures.signs.fault_level and not episode.fault_level)


def _remember(finding: Finding, measures: Measures, episode: _Episode) -> None:
    episode.fault |= finding.label != DISTURBANCE
    episode.permanent |= finding.label == PERMANENT
    episode.fault_level |= finding.label == PERMANENT and measures.signs.fault_level
    episode.cleared |= finding.evidence["cleared_by"] == "protection"
