"""What a file holds, in memory."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Channel, Floats, Gap, Stream


@dataclass(frozen=True, slots=True, eq=False)
class Waveform:
    """Contiguous samples at one rate, shaped (channels, samples), in each channel's unit."""

    channels: tuple[Channel, ...]
    rate_hz: float
    values: Floats
    start_s: float = 0.0
    stream: Stream | None = None
    """The stream that it is a stretch of, which says whether it is a burst."""
    over_range: bool = False
    trigger_s: float | None = None
    """For a burst, when its trigger fired."""
    mains_phase_deg: float | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Trend(Waveform):
    """RMS values or magnitudes over time, from which no waveform can be had."""

    phasors: NDArray[np.complex64] | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Table:
    """Rows of named indicators, shaped (channels, rows), with NaN where a value is missing."""

    channels: tuple[Channel, ...]
    values: Floats
    times_s: Floats
    """From the earliest row; NaN for a row that has no time."""
    stream: Stream | None = None
    """The stream that it came from, which says whether it was polled."""


@dataclass(frozen=True, slots=True)
class Status:
    """A two-state channel, such as a trip signal or a breaker's position."""

    name: str
    initial: bool
    changes_s: tuple[float, ...] = ()
    """The time of the first sample in each new state."""


@dataclass(frozen=True, slots=True, eq=False)
class Recording:
    source: str
    """The path as given."""
    waveforms: tuple[Waveform, ...]
    gaps: tuple[Gap, ...] = ()
    line_hz: float | None = None
    start_unix_s: float | None = None
    """A clock time that names no zone is taken as UTC."""
    notes: tuple[str, ...] = ()
    """What was wrong with the file, in words."""
    trends: tuple[Trend, ...] = ()
    channels: tuple[Channel, ...] = ()
    """Every analog channel that the file declares, even one that holds no values."""
    status: tuple[Status, ...] = ()
    format: str = ""
    station: str = ""
    device: str = ""
    trigger_s: float | None = None
    table: Table | None = None

    @property
    def stretches(self) -> list[Waveform]:
        """The waveforms and trends together, in order of time."""
        return sorted((*self.waveforms, *self.trends), key=lambda stretch: stretch.start_s)
