"""The state of a run, as the live view and the dashboard read it from their own threads."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Protocol

from cablewatch.core.findings import Finding
from cablewatch.core.signals import Gap, Item, Notice, Skip
from cablewatch.history.alarms import Alarm
from cablewatch.monitor.meter import Meter
from cablewatch.pipeline.analysis import Analysis
from cablewatch.pipeline.summary import Summary

type Report = Finding | Gap | Notice | Skip | Alarm | Summary
type Show = Callable[[Report, str], None]
"""Takes a report and its source as the user named it, which is "" for the monitor's own."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Entered(Finding):
    """A finding that is in the history, where those of several diagnoses may be one event."""

    event: int


class Sink(Protocol):
    def write(self, item: Item) -> Notice | None:
        """Record an item without waiting. Returns a notice when recording has just failed."""


@dataclass(eq=False, slots=True)
class Watch:
    """One source."""

    port: str
    name: str
    live: bool
    analysis: Analysis
    meter: Meter
    items: Callable[[], Iterator[Item]]
    recorders: list[Sink] = field(default_factory=list)
    settling: dict[str, Finding] = field(default_factory=dict)
    """Each diagnosis's running answer, while it has one. It is replaced, never changed."""

    @property
    def gaps(self) -> int:
        return self.analysis.summary.gaps

    def signal_in_words(self) -> str:
        meter, reading = self.meter, self.meter.reading
        watched = f"{timedelta(seconds=int(self.analysis.summary.duration_s))} watched"
        if meter.ended:
            return f"ended, {watched}"
        if meter.stale:
            return f"NO DATA for {timedelta(seconds=int(meter.silence_s))}"
        if not reading:
            return "no waveforms" if meter.heard_s else "waiting for the first samples"
        mains = f", mains {reading.line_hz:.2f} Hz" if reading.line_hz else ""
        return f"{watched} at {reading.stream.rate_hz:,.6g} S/s{mains}"

    def link_in_words(self) -> str:
        totals, health = self.analysis.summary, self.meter.health
        facts = [f"samples lost {totals.samples_lost:,}"]
        if totals.bursts:
            facts.append(f"bursts {totals.bursts:,}")
        if totals.windows_skipped:
            facts.append(f"windows skipped {totals.windows_skipped:,}")
        if health:
            facts = [health.device, *facts, f"bad frames {health.bad_frames:,}"]
            if health.clock_error_ppm is not None:
                facts.append(f"clock {health.clock_error_ppm:+.0f} ppm")
        return ", ".join(facts)


@dataclass(slots=True)
class Board:
    history: Path | None = None
    watches: list[Watch] = field(default_factory=list)
    alarms: list[Alarm] = field(default_factory=list)
    """The open ones, as of half a second ago."""
    unstored: list[Alarm] = field(default_factory=list)
    """Those that the history could not take."""
    notices: deque[tuple[float, Notice]] = field(default_factory=lambda: deque(maxlen=5))
    """The latest, each with its clock time."""
