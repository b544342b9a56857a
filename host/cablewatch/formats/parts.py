"""What every reader takes and yields."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from cablewatch.core.errors import InputError
from cablewatch.core.recording import Status
from cablewatch.core.signals import Channel, Item
from cablewatch.formats.units import split_unit

BLOCK_SAMPLES = 65536
MAX_CHANNELS = 4096


@dataclass(frozen=True, slots=True)
class Options:
    """What the user knows and the file may not say."""

    rate_hz: float | None = None
    channels: Sequence[str] | None = None
    encoding: str | None = None

    def needed_rate_hz(self) -> float:
        if self.rate_hz is None:
            raise InputError("it has no time base; give the samples a second with --rate")
        return self.rate_hz

    def named(self, channels: Sequence[Channel]) -> tuple[Channel, ...]:
        """The channels under the user's names, if any were given."""
        if self.channels is None:
            return tuple(channels)
        if len(self.channels) != len(channels):
            raise InputError(
                f"--channels names {len(self.channels)} channels, but it has {len(channels)}"
            )
        given = [split_unit(name) for name in self.channels]
        return tuple(
            replace(channel, name=name, unit=unit or channel.unit)
            for channel, (name, unit) in zip(channels, given, strict=True)
        )


@dataclass(frozen=True, slots=True)
class About:
    """What a file says of itself. A reader yields this once, anywhere among its items."""

    format: str
    station: str = ""
    device: str = ""
    trigger_s: float | None = None
    status: tuple[Status, ...] = ()


Part: TypeAlias = Item | About
