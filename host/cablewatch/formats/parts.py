"""What every reader takes and yields."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from cablewatch.core.errors import InputError
from cablewatch.core.recording import Status
from cablewatch.core.signals import Channel, Item
from cablewatch.formats.units import split_unit

BLOCK_SAMPLES = 65536
BATCH_BYTES = 2**21
MAX_CHANNELS = 4096
MAX_UNPACKED_BYTES = 2**32


@dataclass(frozen=True, slots=True)
class Options:
    """What the user knows and the file may not say."""

    rate_hz: float | None = None
    channels: Sequence[str] | None = None
    encoding: str | None = None
    indicators: bool = False
    """Take a text table or a workbook for rows of indicators, whatever it looks like."""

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
    channels: tuple[Channel, ...] = ()
    station: str = ""
    device: str = ""
    trigger_s: float | None = None
    status: tuple[Status, ...] = ()


type Part = Item | About


def check_channel_count(count: int) -> None:
    if count > MAX_CHANNELS:
        raise InputError(f"it has {count} channels; the limit is {MAX_CHANNELS}")


def check_claim(declared: int, room: int) -> None:
    """Refuse a declared length that is too far beyond the file's room to be a truncation."""
    if declared > max(10**7, 1000 * room):
        raise InputError(f"it declares {declared} samples, but has room for at most {room}")


def check_unpacked_size(size: int) -> None:
    """For the formats that must be loaded whole."""
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"it declares {size / 2**30:.0f} GiB of data; the limit for its format is "
            f"{MAX_UNPACKED_BYTES // 2**30} GiB"
        )


@contextmanager
def library_errors(kind: str) -> Iterator[None]:
    """Around another library's parser, which may fail on a damaged file in any way."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        detail = " ".join(str(error).split())[:120] or type(error).__name__
        raise InputError(f"it is not a sound {kind} ({detail})") from error
