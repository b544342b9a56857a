"""The CRC and phasor kernels in viper. They give the same results with 32- and 64-bit registers."""

# Viper takes only bare type names as annotations, so `-> object` stands for `-> None`.
# mypy: disable-error-code="empty-body, return, untyped-decorator"

import math
from array import array

import micropython

from cablewatch_firmware import board
from cablewatch_wire.messages import SINE_PEAK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeAlias

    # Viper's own types, which exist only for MicroPython's compiler.
    class Pointer:
        def __init__(self, buffer: object) -> None: ...
        def __getitem__(self, at: int) -> int: ...
        def __setitem__(self, at: int, value: int) -> None: ...

    ptr8: TypeAlias = Pointer
    ptr16: TypeAlias = Pointer
    ptr32: TypeAlias = Pointer
    uint = int


def _crc_entry(value: int) -> int:
    for _ in range(8):
        value = (value >> 1) ^ (0xEDB88320 if value & 1 else 0)
    return value


_CRC_TABLE = array("I", [_crc_entry(byte) for byte in range(256)])
# Raised by SINE_PEAK, since viper loads are unsigned. Each entry is for the middle of its span.
_SINES = array(
    "H", [round(SINE_PEAK * (1 + math.sin(math.pi * (i + 0.5) / 512))) for i in range(1024)]
)


@micropython.viper
def crc32(state: ptr8, data: ptr8, start: int, count: int) -> object:
    crc = uint(0)
    table = ptr32(_CRC_TABLE)
    for byte in range(4):
        crc |= uint(state[byte] ^ 0xFF) << (8 * byte)
    end = start + count
    while start < end:
        crc = uint(table[(crc ^ data[start]) & 0xFF]) ^ (crc >> 8)
        start += 1
    for byte in range(4):
        state[byte] = (crc >> (8 * byte)) ^ 0xFF


@micropython.viper
def _add(sums: ptr16, which: int, low: int, high: int) -> object:
    """Add `low + 65536 * high` to one 64-bit sum, 16 bits at a time."""
    carry = low
    for limb in range(4 * which, 4 * which + 4):
        carry += sums[limb]
        sums[limb] = carry
        carry = (carry >> 16) + high
        high = 0


@micropython.viper
def accumulate(sums: object, ring: ptr16, job: ptr32) -> int:
    sines = ptr16(_SINES)
    peak = int(SINE_PEAK)
    channels = job[int(board.JOB_CHANNELS)]
    step = job[int(board.JOB_STEP)]
    ring_mask = job[int(board.JOB_RING_MASK)]
    mask = job[int(board.JOB_CODE_MASK)]
    flip = job[int(board.JOB_CODE_FLIP)]
    half = (mask + 1) >> 1
    at_rail = 0
    for channel in range(channels):
        at = job[int(board.JOB_POSITION)] + channel
        end = at + channels * job[int(board.JOB_SCANS)]
        phase = job[int(board.JOB_PHASE)]
        total = square_low = square_high = cos_low = cos_high = sin_low = sin_high = 0
        while at < end:
            code = (ring[at & ring_mask] & mask) ^ flip
            if code == 0 or code == mask:
                at_rail = 1
            count = code - half
            total += count
            # Each product is summed in two halves, so that no 32-bit register overflows.
            product = count * count
            square_low += product & 0xFFFF
            square_high += product >> 16
            entry = phase >> 14
            product = count * (sines[(entry + 256) & 1023] - peak)
            cos_low += product & 0xFFFF
            cos_high += product >> 16
            product = count * (sines[entry & 1023] - peak)
            sin_low += product & 0xFFFF
            sin_high += product >> 16
            phase += step
            at += channels
        _add(sums, 4 * channel, total, 0)
        _add(sums, 4 * channel + 1, square_low, square_high)
        _add(sums, 4 * channel + 2, cos_low, cos_high)
        _add(sums, 4 * channel + 3, sin_low, sin_high)
    return at_rail
