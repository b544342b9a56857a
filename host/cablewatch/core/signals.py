"""What a source yields. A serial port, a capture and a recorder file are all iterables of `Item`.

Arrays of samples are always shaped (channels, samples).
"""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Quantity = Literal["current", "voltage", "other"]
type StreamKind = Literal["continuous", "burst", "trend", "table", "poll"]
"""The last two carry rows of indicators: a file's, which have no rate, or those of a live poll."""


@dataclass(frozen=True, slots=True)
class Channel:
    """One analog input. Its value in `unit` is the stored number times `scale`, plus `offset`."""

    name: str
    unit: str = ""
    quantity: Quantity | None = None
    """As the device or file declares it, like `phase` and `bay`; None when it does not say."""
    phase: str | None = None
    bay: str | None = None
    scale: float = 1.0
    offset: float = 0.0
    primary_ratio: float = 1.0
    """Turns a value in `unit` into a primary value in the same unit."""
    clip_limits: tuple[float, float] | None = None
    """The lowest and highest value, in `unit`, that the converter can give."""
    categories: tuple[str, ...] = ()
    """For an indicator that holds words, the word that each of 0, 1, 2… stands for."""


@dataclass(frozen=True, slots=True)
class Stream:
    """Channels sampled together on one clock. A restart or a change of rate begins a new one."""

    id: int
    """Unique within its source."""
    kind: StreamKind
    rate_hz: float
    channels: tuple[Channel, ...]
    start_s: float = 0.0
    """When sample 0 was taken, counted from the start of the source."""
    line_hz: float | None = None
    """The nominal mains frequency, if the device or file states it."""

    @property
    def tabular(self) -> bool:
        return self.kind in ("table", "poll")

    def time_s(self, index: float) -> float:
        return self.start_s + index / self.rate_hz


@dataclass(frozen=True, slots=True, eq=False)
class Block:
    """Consecutive, finite samples of one stream, as stored: converter counts or floats."""

    stream: Stream
    first: int
    """The index of the first sample in its stream."""
    samples: NDArray[Any]
    """For a trend, RMS values. Only rows of indicators may hold NaN, where a value is missing."""
    unix_s: float | None = None
    """The clock time of the first sample, if known; for a table, that of time zero."""
    over_range: bool = False
    trigger_index: int | None = None
    """For a burst, the stream index at which the trigger fired."""
    mains_phase_deg: float | None = None
    """For a burst, the mains phase at the trigger, if the device knows it."""
    phasors: NDArray[np.complex64] | None = None
    """For a trend, fundamental RMS phasors, shaped and scaled like `samples`."""
    times_s: Floats | None = None
    """For a table, each row's time from the start of the source; NaN for one that has none."""

    @property
    def end(self) -> int:
        return self.first + int(self.samples.shape[1])

    @property
    def end_s(self) -> float:
        """How far into the source it reaches."""
        if self.times_s is None:
            return self.stream.time_s(self.end)
        return float(np.fmax.reduce(self.times_s, initial=0.0))

    def row_times_s(self) -> Floats:
        if self.times_s is None:
            return self.stream.start_s + np.arange(self.first, self.end) / self.stream.rate_hz
        return self.times_s

    def values(self) -> Floats:
        """The samples in each channel's unit."""
        channels = self.stream.channels
        values = self.samples.astype(np.float64, order="C")
        values *= np.array([c.scale for c in channels])[:, None]
        values += np.array([c.offset for c in channels])[:, None]
        return values


@dataclass(frozen=True, slots=True)
class Gap:
    """Samples that should be in a stream and are not."""

    stream: Stream
    first: int
    count: int
    cause: str
    exact: bool = True
    """False when `count` is an estimate from the host's clock, as across a reboot."""


@dataclass(frozen=True, slots=True)
class Health:
    """A device's periodic account of itself, with the host's counters for the link."""

    device: str
    firmware: str
    uptime_s: float
    overruns: int
    bad_frames: int
    clock_error_ppm: float | None = None
    short_writes: int = 0
    """Frames of this run that the device cut short because the link had stalled."""
    burst_dead_s: float = 0.0
    """The time in this run for which no burst could be taken."""


@dataclass(frozen=True, slots=True)
class Notice:
    """Something that the user should be told: a lost link, a traceback, a truncated file."""

    text: str
    problem: bool = True


@dataclass(frozen=True, slots=True)
class Skip:
    """A window that a live run left undiagnosed because analysis had fallen behind."""

    diagnosis: str
    bay: str
    start_s: float


@dataclass(frozen=True, slots=True)
class Settings:
    """How a live run was set up. A capture yields this first, so that a replay can match it."""

    source: str
    site: dict[str, Any] = field(default_factory=dict)
    """The site file's content, with the options that overrode it."""
    models: dict[str, str] = field(default_factory=dict)
    """The identity of each diagnosis's model."""


type Item = Block | Gap | Health | Notice | Skip | Settings
