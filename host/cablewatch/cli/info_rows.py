"""What `info` says differently of rows of indicators."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cablewatch.core.signals import Block, Stream


@dataclass(slots=True)
class RowTally:
    stream: Stream | None = None
    rows: int = 0
    timed: int = 0
    end_s: float = 0.0
    missing: Any = 0
    """For each channel."""

    def add(self, block: Block) -> None:
        self.stream = block.stream
        self.rows += block.end - block.first
        self.timed += int(np.isfinite(block.row_times_s()).sum())
        self.end_s = max(self.end_s, block.end_s)
        self.missing = self.missing + np.isnan(block.samples).sum(axis=1)

    def facts(self, described: list[dict[str, Any]]) -> dict[str, Any]:
        """In place of those of a waveform. `described` is what any channel has."""
        assert self.stream
        channels = [
            {
                **plain,
                "number": number + 1,
                "missing": int(self.missing[number]),
                **({"min": None, "max": None, "categories": c.categories} if c.categories else {}),
            }
            for number, (plain, c) in enumerate(zip(described, self.stream.channels, strict=True))
        ]
        return {
            "rows": self.rows,
            "timed_rows": self.timed,
            "rate_hz": self.stream.rate_hz if self.stream.kind == "poll" else None,
            "duration_s": self.end_s if self.timed else None,
            "stretches": [],
            "channels": channels,
        }
