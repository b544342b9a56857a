"""What a diagnosis looks at, and what it answers."""

import math
from dataclasses import dataclass, field
from typing import Any

from cablewatch.core.signals import Floats, Stream
from cablewatch.core.times import iso

NONE = "none"
UNDETERMINED = "undetermined"
SIGNAL_ENDS = "the signal ends"
"""Why watchers are interrupted at the end of the source, and at no other time."""


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Window:
    """The stretch of one bay's signals that a trigger hands to its diagnosis."""

    diagnosis: str
    bay: str
    stream: Stream
    names: tuple[str, ...]
    values: Floats
    """Primary amperes and volts, one row for each of `names`."""
    first: int
    """The stream index of the first sample."""
    onset: int
    """The position in `values` at which the event begins."""
    unix_s: float | None = None
    """The clock time of the onset, if known."""
    event_id: str | None = None
    provisional: bool = False

    @property
    def start_s(self) -> float:
        return self.stream.time_s(self.first + self.onset)

    @property
    def end_s(self) -> float:
        return self.stream.time_s(self.first + self.values.shape[1])


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    diagnosis: str
    label: str
    summary: str
    """The finding in plain words."""
    confidence: float | None = None
    alarm: bool = False
    """Whether this counts against the monitored bay."""
    source: str = ""
    bay: str | None = None
    start_s: float = 0.0
    """NaN for a row that has no time."""
    row: int | None = None
    """Which row of a table it is about, counted from 1 without the header and empty lines."""
    end_s: float | None = None
    """The end of the observation that the finding rests on."""
    unix_s: float | None = None
    event_id: str | None = None
    evidence: dict[str, Any] = field(default_factory=dict)
    model: str | None = None
    provisional: bool = False
    settling: bool = False
    """Whether it is a running answer: provisional, but worth showing in full."""
    folded: bool = False
    """One of a crowd, which a later finding counts. Only `--json` and the API give it."""
    window: Window | None = field(default=None, repr=False, compare=False)

    @property
    def order(self) -> tuple[int, float]:
        """Sorts a source's findings by time, or a table's by row."""
        return self.row or 0, self.start_s

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return {
            "type": "provisional" if self.provisional else "finding",
            "source": self.source,
            "bay": self.bay,
            "diagnosis": self.diagnosis,
            "label": self.label,
            "confidence": None if self.confidence is None else round(self.confidence, 3),
            "alarm": self.alarm,
            **({"folded": True} if self.folded else {}),
            "start_s": _seconds(self.start_s),
            "end_s": _seconds(self.end_s),
            **({} if self.row is None else {"row": self.row}),
            "time": iso(self.unix_s),
            "event_id": self.event_id,
            "summary": self.summary,
            "evidence": self.evidence,
            "model": self.model,
        }


def _seconds(time_s: float | None) -> float | None:
    return None if time_s is None or math.isnan(time_s) else round(time_s, 6)


def undetermined(diagnosis: str, reason: str) -> Finding:
    return Finding(
        diagnosis=diagnosis,
        label=UNDETERMINED,
        summary=f"Undetermined, because {reason}.",
        evidence={"reason": reason},
    )
