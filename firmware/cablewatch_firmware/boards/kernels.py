"""What must be fast, in viper. It gives the same results with 32- and 64-bit registers.

Viper keeps only a function's first two variables in registers. So the kernels take their busiest
ones as their first arguments, and plain functions give them the signatures that `Board` asks for.
"""

# Viper takes only bare type names as annotations, so `-> object` stands for `-> None`.
# It also turns any buffer that it is passed into a pointer.
# mypy: disable-error-code="arg-type, empty-body, return"

import math
from array import array

import micropython

from cablewatch_firmware import board
from cablewatch_wire.messages import SINE_PEAK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeAlias

    from cablewatch_wire.frames import Bytes

    # Viper's own types, which exist only for MicroPython's compiler.
    class Pointer:
        def __init__(self, buffer: object) -> None: ...
        def __int__(self) -> int: ...
        def __getitem__(self, at: int) -> int: ...
        def __setitem__(self, at: int, value: int) -> None: ...

    ptr8: TypeAlias = Pointer
    ptr16: TypeAlias = Pointer
    ptr32: TypeAlias = Pointer
    uint = int


@micropython.viper
def _fill_crc_table(table: ptr32) -> object:
    polynomial = uint(0xEDB8) << 16 | 0x8320
    for byte in range(256):
        value = uint(byte)
        for _ in range(8):
            value = (value >> 1) ^ (polynomial if value & 1 else uint(0))
        table[byte] = value


def _sine_table() -> "array[int]":
    """Raised by SINE_PEAK, since viper loads are unsigned. Each is for the middle of its span."""
    sines = array("H", bytes(2048))
    for at in range(256):
        sine = round(SINE_PEAK * math.sin(math.pi / 512 * (at + 0.5)))
        sines[at] = sines[511 - at] = SINE_PEAK + sine
        sines[512 + at] = sines[1023 - at] = SINE_PEAK - sine
    return sines


_CRC_TABLE = bytearray(1024)
_fill_crc_table(_CRC_TABLE)
_SINES = _sine_table()
_WAVE = bytearray(4 * board.MAX_JOB_SCANS)


@micropython.viper
def _continue_crc(crc: uint, at: int, state: ptr8, data: ptr8, end: int) -> object:
    table = ptr32(_CRC_TABLE)
    for byte in range(4):
        crc |= uint(state[byte] ^ 0xFF) << (8 * byte)
    words = ptr32(data)
    words_end = end - 3
    while at < end:
        if at < words_end and not (at | int(data)) & 3:
            at >>= 2
            last = end >> 2
            while at < last:
                crc ^= uint(words[at])
                crc = uint(table[crc & 0xFF]) ^ (crc >> 8)
                crc = uint(table[crc & 0xFF]) ^ (crc >> 8)
                crc = uint(table[crc & 0xFF]) ^ (crc >> 8)
                crc = uint(table[crc & 0xFF]) ^ (crc >> 8)
                at += 1
            at <<= 2
        else:
            crc = uint(table[(crc ^ data[at]) & 0xFF]) ^ (crc >> 8)
            at += 1
    for byte in range(4):
        state[byte] = (crc >> (8 * byte)) ^ 0xFF


def crc32(state: bytearray, data: "Bytes", start: int, count: int) -> None:
    _continue_crc(0, start, state, data, start + count)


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
def _oscillate(phase: int, at: int, step: int, scans: int) -> object:
    """Fill `_WAVE` with each scan's cosine and sine, once for all the channels."""
    sines, wave = ptr16(_SINES), ptr16(_WAVE)
    while at < 2 * scans:
        wave[at] = sines[((phase >> 14) + 256) & 1023]
        wave[at + 1] = sines[(phase >> 14) & 1023]
        phase += step
        at += 2


@micropython.viper
def _accumulate(x: int, at: int, sums: object, ring: ptr16, job: ptr32) -> int:
    """One function for all the channels, because looking up a global costs as much as five samples.

    `at` and `wave` are addresses: an index would cost as much as the arithmetic.
    """
    stride = 2 * job[int(board.JOB_CHANNELS)]
    position = job[int(board.JOB_POSITION)]
    scans = job[int(board.JOB_SCANS)]
    ring_mask = job[int(board.JOB_RING_MASK)]
    mask = job[int(board.JOB_CODE_MASK)]
    flip = job[int(board.JOB_CODE_FLIP)]
    half = (mask + 1) >> 1
    peak = int(SINE_PEAK)
    batch = stride * (1 if half > peak else 0x1FFFF // half)  # whose products fit in 31 bits
    ring_bytes = 2 * (ring_mask + 1)
    ring_end = int(ring) + ring_bytes
    first_wave = int(ptr16(_WAVE))
    add = _add
    rails = 0
    for channel in range(int(len(sums)) >> 5):  # noqa: RUF046 (to viper, a call gives an object)
        at = int(ring) + 2 * ((position + channel) & ring_mask)
        end = at + stride * scans
        wave = first_wave
        total = square_low = square_high = cos_low = cos_high = sin_low = sin_high = 0
        while at < end:
            pause = end if end < ring_end else ring_end
            if at + batch < pause:
                pause = at + batch
            counts = squares = cos = sin = 0
            while at < pause:
                x = ptr16(at)[0]
                x = ((x & mask) ^ flip) - half
                counts += x
                cos = ptr16(wave)[0] * x + cos
                sin = ptr16(wave)[1] * x + sin
                x = (x + 1) * x + half  # this reaches half² at either rail, and nowhere else
                squares += x
                rails |= x
                wave += 4
                at += stride
            if at >= ring_end:
                at -= ring_bytes
                end -= ring_bytes
            cos -= peak * counts
            sin -= peak * counts
            total += counts
            square_low += squares & 0xFFFF
            square_high += squares >> 16
            cos_low += cos & 0xFFFF
            cos_high += cos >> 16
            sin_low += sin & 0xFFFF
            sin_high += sin >> 16
        add(sums, 4 * channel, total, 0)
        add(sums, 4 * channel + 1, square_low - total - scans * half, square_high)
        add(sums, 4 * channel + 2, cos_low, cos_high)
        add(sums, 4 * channel + 3, sin_low, sin_high)
    return 1 if rails >= half * half else 0


def accumulate(sums: bytearray, ring: "Bytes", job: "array[int]") -> int:
    _oscillate(job[board.JOB_PHASE], 0, job[board.JOB_STEP], job[board.JOB_SCANS])
    return _accumulate(0, 0, sums, ring, job)


@micropython.viper
def write_together(first: ptr32, first_value: int, second: ptr32, second_value: int) -> object:
    """Write two registers a few cycles apart."""
    first[0] = first_value
    second[0] = second_value
