"""The `ground_fault` diagnosis: trigger, physics and network put together."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cablewatch.core.findings import NONE, Finding, undetermined
from cablewatch.core.signals import Stream
from cablewatch.core.site import Site
from cablewatch.diagnoses.ground_fault import LABELS, NAME
from cablewatch.diagnoses.ground_fault.buses import Bus, find_buses
from cablewatch.diagnoses.ground_fault.detection import Kind
from cablewatch.diagnoses.ground_fault.event import Event, make_event
from cablewatch.diagnoses.ground_fault.network import CONTRACT, Network, load_network
from cablewatch.diagnoses.ground_fault.report import report
from cablewatch.diagnoses.ground_fault.verdict import LEAST_CYCLES, Place, Verdict, judge
from cablewatch.diagnoses.ground_fault.watcher import SILENT, BusWatcher, BusWindow
from cablewatch.power.bays import Bay

_AT_REST = 0.2  # of the fault's own shift
_SURE = 0.97


def load(site: Site) -> GroundFault:
    return GroundFault(site, *load_network(site.models.get(NAME)))


def observed_cycles(window: BusWindow) -> float:
    return float(window.values.shape[1] - window.onset) * window.line_hz / window.stream.rate_hz


@dataclass(frozen=True, slots=True)
class _Episode:
    """A fault that has been reported, and lasts until the neutral has rested for two seconds."""

    rest_v: float
    shift_v: float
    place: Place

    def goes_on(self, window: BusWindow, verdict: Verdict) -> bool:
        moved_v = max(window.restless_v, verdict.shift.before_v - self.rest_v)
        return moved_v > _AT_REST * self.shift_v

    def is_news(self, event: Event, verdict: Verdict) -> bool:
        """Only a clear new strike in a new place.

        Switching a healthy feeder during a fault looks like a fault on it, but lifts no neutral.
        """
        place, shift = verdict.place, verdict.shift
        if not place or place.feeder in (None, self.place.feeder) or place.confidence < _SURE:
            return False
        return event.fresh and shift.highest_v > max(2 * shift.before_v, 0.5 * self.shift_v)


class GroundFault:
    name = NAME
    nothing = "No ground fault"

    def __init__(self, site: Site, network: Network, model_identity: str) -> None:
        self._site, self._network = site, network
        self._episodes: dict[Bus, _Episode] = {}
        self._announced: dict[Bus, str | None] = {}
        self._said: set[str] = set()
        self._one_of_many: set[Bus] = set()
        self.model_identity = model_identity

    def warm_up(self) -> None:
        self._network(np.zeros(CONTRACT.shape, np.float32))

    def watch(
        self, stream: Stream, bays: tuple[Bay, ...], *, provisional: bool
    ) -> list[BusWatcher]:
        buses = find_buses(bays)
        self._one_of_many.update(buses if len(buses) > 1 else ())
        return [BusWatcher(stream, bus, self._site, provisional=provisional) for bus in buses]

    def diagnose(self, window: Any) -> Finding | None:
        if window.blind == SILENT:
            # Recorders of several buses keep spare voltage inputs, and sections that are out.
            return None if window.bus in self._one_of_many else undetermined(NAME, SILENT)
        if window.blind:
            return self._once(undetermined(NAME, window.blind))
        announced = self._announced.get(window.bus) == window.event_id is not None
        if window.provisional and announced:
            return None
        finding = self._finding(window)
        if window.provisional:
            if finding is None or finding.label not in LABELS:
                return None
            self._announced[window.bus] = window.event_id
        elif announced and finding is None:
            return _none("The neutral moved for a moment. No ground fault.")
        return finding and replace(finding, model=self.model_identity)

    def _finding(self, window: BusWindow) -> Finding | None:
        if (cycles := observed_cycles(window)) < LEAST_CYCLES:
            return self._too_short(window, cycles)
        event = make_event(window)
        verdict = judge(event, self._network)
        episode = self._episodes.get(window.bus)
        if episode and episode.goes_on(window, verdict):
            # A faint fault that breaks down fully is worth a second word.
            grew = verdict.place and verdict.shift.added_v.max() > episode.shift_v / _AT_REST
            if not (grew or episode.is_news(event, verdict)):
                return None
        elif episode and not window.provisional:
            del self._episodes[window.bus]
        if verdict.place is None or (verdict.kind == Kind.FAINT and self._site.earthing == "solid"):
            return None if window.provisional else self._once(_remark(verdict.kind))
        if not window.provisional:
            rest_v = verdict.shift.before_v if event.fresh else 0.0
            shift_v = float(verdict.shift.added_v.max())
            self._episodes[window.bus] = _Episode(rest_v, shift_v, verdict.place)
        return report(verdict, verdict.place, event, window.bus)

    def _too_short(self, window: BusWindow, cycles: float) -> Finding | None:
        """Noise fires the trigger too, so only a neutral that has clearly moved is worth a word."""
        neutral = np.abs(window.bus.neutral_weights(np.ones(3)) @ window.values)
        rose = neutral[window.onset :].max() > 3 * neutral[: window.onset].max(initial=0)
        if not rose or window.bus in self._episodes:
            return None
        return undetermined(NAME, f"{window.cut_short} {cycles:.1f} cycles after the neutral moved")

    def _once(self, remark: Finding | None) -> Finding | None:
        """What is no ground fault gets a word the first time at most."""
        if remark is None or remark.summary in self._said:
            return None
        self._said.add(remark.summary)
        return remark


def _remark(kind: Kind) -> Finding | None:
    if kind == Kind.SHORT_CIRCUIT:
        return _none(
            "The line voltages fell as the neutral moved. That is a short circuit or a failed "
            "voltage transformer, not a low-current ground fault."
        )
    if kind == Kind.UNREFERENCED:
        return undetermined(
            NAME,
            "the residual voltage is high with no onset recorded, and there are no calibrated "
            "phase voltages to show whether that is a fault",
        )
    return None


def _none(summary: str) -> Finding:
    return Finding(diagnosis=NAME, label=NONE, confidence=1.0, summary=summary)
