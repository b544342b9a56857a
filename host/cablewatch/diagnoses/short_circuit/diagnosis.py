"""The `short_circuit` diagnosis: trigger, physics and network put together."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cablewatch.core.findings import NONE, Finding, undetermined
from cablewatch.core.signals import Block, Channel, Stream
from cablewatch.core.site import Site
from cablewatch.diagnoses.short_circuit import NAME, features
from cablewatch.diagnoses.short_circuit.frames import SPAN_CYCLES
from cablewatch.diagnoses.short_circuit.measure import measure
from cablewatch.diagnoses.short_circuit.report import report
from cablewatch.diagnoses.short_circuit.scene import CURRENTS, Scene, make_scene
from cablewatch.diagnoses.short_circuit.timeline import find_faults
from cablewatch.diagnoses.short_circuit.verdict import LABELS, Network, judge
from cablewatch.inference.card import Contract
from cablewatch.inference.model import load_model
from cablewatch.onsets.sensors import clipped
from cablewatch.onsets.watcher import BayWatcher, EventWindow
from cablewatch.power.bays import Bay, Signal

CONTRACT = Contract(
    features.CONTRACT, (features.LENGTH, len(features.CHANNELS)), features.CHANNELS, LABELS
)
FAMILIAR = "familiar input"
"""The part of a card's metrics that holds the limits of `verdict.describe`."""
_AFTERMATH_S = 0.03
_TRIPPED_S = 10.0  # for so long after a fault, silence is its breaker's doing


def load(site: Site) -> ShortCircuit:
    model = load_model(NAME, CONTRACT, site.models.get(NAME))
    limits = model.card.metrics.get(FAMILIAR, {}).get("limits", {})
    return ShortCircuit(site, model.probabilities, limits, model.identity)


@dataclass(slots=True)
class _Memory:
    """What has been seen and said of one bay."""

    label: str | None = None
    """Of its last short circuit, like the next two."""
    until_s: float = -math.inf
    ongoing: bool = False
    announced: str | None = None
    """The event of its last provisional finding."""
    was_live: bool = False
    silent: tuple[str, ...] | None = None


class ShortCircuit:
    """Events that are no short circuit get no finding: other diagnoses describe those."""

    name = NAME
    nothing = "No short circuit"

    def __init__(
        self, site: Site, network: Network, limits: Mapping[str, float], model_identity: str = ""
    ) -> None:
        self._site, self._network, self._limits = site, network, limits
        self.model_identity = model_identity
        self._memories: dict[str, _Memory] = defaultdict(_Memory)

    def warm_up(self) -> None:
        """Diagnose a made-up fault, which loads the trigger's kernel and runs the network once."""
        signals = tuple(Signal(str(k), ((k, 1.0),)) for k in range(3))
        stream = Stream(0, "continuous", 1000.0, tuple(Channel(s.name) for s in signals))
        values = np.sin(2 * np.pi * (np.arange(400) / 20 - np.arange(3)[:, None] / 3))
        values[0, 100:160] *= 10
        watcher = BayWatcher(NAME, stream, Bay("", signals), Site())
        for window in watcher.feed(Block(stream, 0, values), values):
            ShortCircuit(Site(), self._network, self._limits).diagnose(window)

    def watch(
        self, stream: Stream, bays: tuple[Bay, ...], *, provisional: bool
    ) -> list[BayWatcher]:
        return [
            BayWatcher(NAME, stream, bay, self._site, provisional=provisional, follow=True)
            for bay in bays
            if bay.currents or bay.voltages
        ]

    def diagnose(self, window: Any) -> Finding | None:
        memory = self._memories[window.bay]
        if window.blind:
            return _blind(window, memory)
        finding = None
        if window.start_s >= memory.until_s:
            scene = make_scene(window)
            if scene.loaded or scene.has_voltages:
                memory.was_live, memory.silent = True, None
            # A cleared fault may leave an open pole, which is uneven too.
            if not (scene.began_earlier and window.follows_on and not memory.ongoing):
                finding = self._judge(window, scene)
            if finding and scene.began_earlier and memory.ongoing and finding.label == memory.label:
                finding = None  # a fault that outlasted its window, and has not changed
        if window.provisional:
            memory.announced = window.event_id if finding else None
        elif finding and "stages" in finding.evidence:
            last = finding.evidence["stages"][-1]
            memory.until_s = last["start_s"] + last["duration_s"] + _AFTERMATH_S
            memory.label, memory.ongoing = finding.label, finding.evidence["ongoing"]
        elif finding is None and memory.announced == window.event_id:
            summary = "On a longer look, it was no short circuit."
            return Finding(diagnosis=NAME, label=NONE, confidence=1.0, summary=summary)
        return finding

    def _judge(self, window: EventWindow, scene: Scene) -> Finding | None:
        cycles = (scene.values.shape[1] - scene.onset) / scene.period
        if cycles < SPAN_CYCLES and window.cut_short:
            if not _surges(scene):
                return None
            return undetermined(NAME, f"{window.cut_short} {cycles:.1f} cycles after a surge began")
        horizon = scene.onset + self._site.observation_s * window.stream.rate_hz
        candidates = find_faults(scene, horizon, self._site.earthing)
        verdicts = [(f, judge(scene, f, self._network, self._limits)) for f in candidates]
        judged = [(fault, *verdict) for fault, verdict in verdicts if verdict]
        if not judged:
            return None
        faults = [fault for fault, _, _ in judged]
        stages = [stage for _, own, _ in judged for stage in own]
        line = window.line(self._site)
        cut_off = scene.has_currents and faults[0].by_current and clipped(window)
        whole = replace(faults[0], end=faults[-1].end, ongoing=faults[-1].ongoing)
        measures = measure(scene, whole, stages[0], line, clipped=cut_off)
        finding = report(
            window,
            scene,
            faults,
            stages,
            measures,
            reason=judged[-1][2],
            clipped=cut_off,
            line=line,
        )
        return replace(finding, model=self.model_identity)


def _surges(scene: Scene) -> bool:
    after = scene.values[:, scene.onset :] - scene.steady[:, scene.onset :]
    peaks = np.abs(after).max(axis=1, initial=0) / np.sqrt(2)
    if scene.has_voltages and peaks[3:].max() > 0.2 * scene.phase_v:
        return True
    return bool(scene.loaded and peaks[CURRENTS].max() > 1.5 * scene.load_a)


def _blind(window: EventWindow, memory: _Memory) -> Finding | None:
    """A feeder without load, or one that was seen to be switched off, leaves no doubt."""
    told, memory.silent = memory.silent, window.silent
    if told == window.silent or window.start_s < memory.until_s + _TRIPPED_S:
        return None
    bay, reason = window.layout, window.blind or ""
    currents = {signal.name for signal in bay.currents}
    unloaded = bay.voltages and currents and set(window.silent) == currents
    if not (unloaded or (memory.was_live and len(window.silent) >= 3)):
        return undetermined(NAME, reason)
    return Finding(
        diagnosis=NAME,
        label=NONE,
        confidence=0.9,
        summary=f"No short circuit so far, but {reason}.",
        evidence={"silent": list(window.silent)},
    )
