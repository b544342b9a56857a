"""The two kinds of message in a capture. docs/captures.md describes them for other programs."""

import struct
from collections.abc import Mapping

import msgspec
import numpy as np

from cablewatch.core.signals import Block, Health, Notice, Settings, Skip, Stream

PROFILE = "cablewatch"
VERSION = 1
EVENTS_CHANNEL = 1
SAMPLES_CHANNEL = 2

BLOCK_SCHEMA = b"""\
int64 stream
int64 first
int64 trigger_index
float64 unix_s
float64 mains_phase_deg
uint8 flags
uint8[3] dtype
uint8[] samples
uint8[] phasors
"""
_CDR_LITTLE_ENDIAN = b"\0\1\0\0"
_FIELDS = struct.Struct("<4sqqqddB3sI")
_LENGTH = struct.Struct("<I")
_OVER_RANGE, _HAS_TRIGGER, _HAS_CLOCK, _HAS_PHASE, _HAS_PHASORS = 1, 2, 4, 8, 16


class Hole(msgspec.Struct):
    """A `Gap` that names its stream by id."""

    stream: int
    first: int
    count: int
    cause: str
    exact: bool


class Event(msgspec.Struct, omit_defaults=True):
    """Everything but samples, as JSON."""

    version: int | None = None
    """With `settings`, opens the capture."""
    settings: Settings | None = None
    stream: Stream | None = None
    began: int | None = None
    """With `stream`, the index at which it entered this capture."""
    gap: Hole | None = None
    health: Health | None = None
    notice: Notice | None = None
    skip: Skip | None = None
    ends: dict[int, int] | None = None
    """Closes the capture: the index after each stream's last sample."""


def encode_block(block: Block) -> bytes:
    samples = block.samples if block.times_s is None else np.vstack([block.samples, block.times_s])
    samples = np.ascontiguousarray(samples, samples.dtype.newbyteorder("<"))
    phasors = b"" if block.phasors is None else block.phasors.astype("<c8").tobytes()
    flags = (
        _OVER_RANGE * bool(block.over_range)
        | _HAS_TRIGGER * (block.trigger_index is not None)
        | _HAS_CLOCK * (block.unix_s is not None)
        | _HAS_PHASE * (block.mains_phase_deg is not None)
        | _HAS_PHASORS * (block.phasors is not None)
    )
    fields = _FIELDS.pack(
        _CDR_LITTLE_ENDIAN,
        block.stream.id,
        block.first,
        block.trigger_index or 0,
        block.unix_s or 0.0,
        block.mains_phase_deg or 0.0,
        flags,
        samples.dtype.str.encode(),
        samples.nbytes,
    )
    padding = bytes(-samples.nbytes % _LENGTH.size)
    return b"".join([fields, samples.tobytes(), padding, _LENGTH.pack(len(phasors)), phasors])


def decode_block(data: memoryview, streams: Mapping[int, Stream]) -> Block:
    _, stream_id, first, trigger, unix_s, phase_deg, flags, dtype, size = _FIELDS.unpack_from(data)
    stream = streams[stream_id]
    end = _FIELDS.size + size
    # The copies are aligned and writable, which compiled kernels expect.
    flat = np.frombuffer(data[_FIELDS.size : end], dtype.decode())
    has_times = stream.kind == "table"  # as one more channel, the last
    samples = flat.reshape(len(stream.channels) + has_times, -1).copy()
    phasors = None
    if flags & _HAS_PHASORS:
        start = end + -size % _LENGTH.size + _LENGTH.size
        phasors = np.frombuffer(data[start:], "<c8").reshape(samples.shape).copy()
    return Block(
        stream,
        first,
        samples[: len(stream.channels)],
        unix_s if flags & _HAS_CLOCK else None,
        bool(flags & _OVER_RANGE),
        trigger if flags & _HAS_TRIGGER else None,
        phase_deg if flags & _HAS_PHASE else None,
        phasors,
        samples[-1] if has_times else None,
    )
