"""The running totals of one source."""

from dataclasses import asdict, dataclass
from typing import Any

from cablewatch.core.signals import Block, Gap, Item


@dataclass(slots=True)
class Summary:
    source: str
    duration_s: float = 0.0
    samples: int = 0
    """Of continuous streams, counting one for all channels, like `samples_lost`."""
    samples_lost: int = 0
    gaps: int = 0
    bursts: int = 0
    rows: int = 0
    """Of indicators."""
    windows_skipped: int = 0
    findings: int = 0
    alarms: int = 0

    def count(self, item: Item) -> None:
        if isinstance(item, Block):
            self.bursts += item.stream.kind == "burst"
            self.samples += item.samples.shape[1] if item.stream.kind == "continuous" else 0
            self.rows += item.samples.shape[1] if item.stream.tabular else 0
            self.duration_s = max(self.duration_s, item.end_s)
        elif isinstance(item, Gap):
            self.gaps += 1
            self.samples_lost += item.count if item.stream.kind == "continuous" else 0

    def to_dict(self) -> dict[str, Any]:
        return {"type": "summary", **asdict(self), "duration_s": round(self.duration_s, 6)}
