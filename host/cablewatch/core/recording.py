"""What a file holds, in memory."""

from dataclasses import dataclass

from cablewatch.core.signals import Channel, Floats, Gap


@dataclass(frozen=True, slots=True, eq=False)
class Waveform:
    """Contiguous samples at one rate, shaped (channels, samples), in each channel's unit."""

    channels: tuple[Channel, ...]
    rate_hz: float
    values: Floats
    start_s: float = 0.0


@dataclass(frozen=True, slots=True, eq=False)
class Recording:
    source: str
    """The path as given."""
    waveforms: tuple[Waveform, ...]
    gaps: tuple[Gap, ...] = ()
    line_hz: float | None = None
    start_unix_s: float | None = None
    notes: tuple[str, ...] = ()
    """What was wrong with the file, in words."""
