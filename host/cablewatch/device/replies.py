"""What a device says of itself, checked before use. Fields that we do not know are ignored."""

import struct
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from cablewatch.core.errors import DeviceError
from cablewatch.core.signals import Quantity, StreamKind
from cablewatch.core.text import harmless
from cablewatch_wire import messages

_Rate = Annotated[float, Meta(ge=1e-6, le=1e12)]


class Version(Struct, frozen=True):
    """The part of a description that every version of the protocol keeps."""

    protocol: int


class ChannelFacts(Struct, frozen=True):
    name: str
    unit: str = ""
    quantity: Quantity | None = None
    phase: str | None = None
    bay: str | None = None
    scale: float = 1.0
    offset: float = 0.0
    primary_ratio: float = 1.0


class Converter(Struct, frozen=True):
    channels: Annotated[tuple[ChannelFacts, ...], Meta(min_length=1)]
    bits: Annotated[int, Meta(ge=2, le=16)]
    coding: Literal["signed", "offset"]
    rate_hz: _Rate
    over_range_bit: Annotated[int, Meta(ge=0, le=15)] | None = None
    samples: Annotated[int, Meta(ge=0)] = 0
    """In one burst."""


class Description(Struct, frozen=True):
    device: str
    firmware: str
    line_hz: _Rate | None = None
    sampler: Converter | None = None
    burst: Converter | None = None
    link_bytes_per_s: float | None = None

    def converters(self) -> dict[StreamKind, Converter]:
        """The streams on offer, and the converter behind each."""
        offered: dict[StreamKind, Converter] = {}
        if self.sampler:
            offered.update({"continuous": self.sampler, "trend": self.sampler})
        if self.burst:
            offered["burst"] = self.burst
        return offered


class StreamFacts(Struct, frozen=True):
    rate_hz: _Rate


class Started(Struct, frozen=True):
    request: str
    age_ms: Annotated[int, Meta(ge=0, le=2**32)]
    streams: dict[StreamKind, StreamFacts]


class Refused(Struct, frozen=True):
    request: str
    reason: str
    stream: str | None = None
    fits: float | None = None


class Status(NamedTuple):
    uptime_ms: int
    dead_time_us: int
    overruns: int
    short_writes: int
    next_burst: int


def read_status(payload: memoryview) -> Status | None:
    if len(payload) < struct.calcsize(messages.STATUS_FORMAT):
        return None
    return Status(*struct.unpack_from(messages.STATUS_FORMAT, payload))


def read_reply[Reply: Struct](port: str, payload: memoryview, kind: type[Reply]) -> Reply:
    try:
        return msgspec.json.decode(payload, type=kind)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise DeviceError(
            f"The device on {port} breaks the protocol ({harmless(str(error))}): "
            "install the firmware of this cablewatch release on it."
        ) from error
