"""Turns the payloads of sample frames into blocks. Each gives None for one of the wrong size."""

import struct
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Block, Channel, Stream, StreamKind
from cablewatch.core.text import harmless
from cablewatch.device.decoder import Frame
from cablewatch.device.replies import ChannelFacts, Converter
from cablewatch_wire import frames, messages

_BURST = struct.Struct(messages.BURST_FORMAT)
_TREND = struct.Struct(messages.TREND_FORMAT)


def channels_of(converter: Converter, kind: StreamKind) -> tuple[Channel, ...]:
    return tuple(_channel(facts, converter.bits, kind) for facts in converter.channels)


def _channel(facts: ChannelFacts, bits: int, kind: StreamKind) -> Channel:
    half = 1 << (bits - 1)
    low, high = sorted(facts.offset + facts.scale * count for count in (-half, half - 1))
    is_rms = kind == "trend"  # which has neither an offset nor a sign
    return Channel(
        name=harmless(facts.name),
        unit=harmless(facts.unit),
        quantity=facts.quantity,
        phase=facts.phase and harmless(facts.phase),
        bay=facts.bay and harmless(facts.bay),
        scale=abs(facts.scale) if is_rms else facts.scale,
        offset=0.0 if is_rms else facts.offset,
        primary_ratio=facts.primary_ratio,
        clip_limits=None if is_rms else (low, high),
    )


def _counts(data: memoryview, converter: Converter) -> tuple[NDArray[np.int16], bool]:
    """Counts shaped (channels, samples), and whether the input was beyond the converter's range."""
    words = np.frombuffer(data, "<u2").reshape(-1, len(converter.channels))
    mask, flip, half = messages.code_masks(converter.bits, converter.coding)
    codes = words.T.copy()
    codes &= mask
    codes ^= flip
    over_range = codes.min() == 0 or codes.max() == mask
    if converter.over_range_bit is not None:
        over_range |= (words & (1 << converter.over_range_bit)).any()
    codes -= half
    return codes.view(np.int16), bool(over_range)


def _continuous(frame: Frame, stream: Stream, converter: Converter) -> Block | None:
    if not frame.payload or len(frame.payload) % (2 * len(converter.channels)):
        return None
    counts, over_range = _counts(frame.payload, converter)
    return Block(stream, frame.first, counts, over_range=over_range)


def _burst(frame: Frame, stream: Stream, converter: Converter) -> Block | None:
    data = frame.payload[_BURST.size :]
    if not data or len(data) != 2 * len(converter.channels) * converter.samples:
        return None
    pre_trigger, phase = _BURST.unpack_from(frame.payload)
    counts, over_range = _counts(data, converter)
    return Block(
        stream,
        frame.first,
        counts,
        over_range=over_range,
        trigger_index=frame.first + pre_trigger,
        mains_phase_deg=None if phase == messages.UNKNOWN_PHASE else phase / 100,
    )


def _trend(frame: Frame, stream: Stream, converter: Converter) -> Block | None:
    data = frame.payload[_TREND.size :]
    if len(data) != 8 * messages.TREND_SUMS * len(converter.channels):
        return None
    scans, _ = _TREND.unpack_from(frame.payload)
    if not scans:
        return None
    sums = np.frombuffer(data, "<i8").reshape(-1, messages.TREND_SUMS, 1)
    mean, square, cosine, sine = sums.swapaxes(0, 1) / scans
    polarity = np.sign([[channel.scale] for channel in converter.channels])
    phasors = polarity * (cosine - 1j * sine) * (np.sqrt(2) / messages.SINE_PEAK)
    return Block(
        stream,
        frame.first,
        np.sqrt(np.maximum(square - mean**2, 0)).astype(np.float32),
        over_range=bool(frame.flags & frames.OVER_RANGE),
        phasors=None if frame.flags & frames.UNLOCKED else phasors.astype(np.complex64),
    )


READERS: dict[StreamKind, Callable[[Frame, Stream, Converter], Block | None]] = {
    "continuous": _continuous,
    "burst": _burst,
    "trend": _trend,
}
