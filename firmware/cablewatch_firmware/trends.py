"""RMS values and fundamental phasors of every channel, in integers.

Each point sums the whole mains cycles that fit in its interval against an oscillator. How far the
strongest channel's phasor turns from cycle to cycle corrects the oscillator for the next point.
"""

import struct
from array import array

from cablewatch_firmware import board as hardware
from cablewatch_firmware.board import Board, Sampler
from cablewatch_firmware.streams import Cursor, Stream
from cablewatch_wire import frames, messages
from cablewatch_wire.frames import FrameWriter, Header
from cablewatch_wire.messages import SUM_OF_COSINES, SUM_OF_SINES, TREND_SUMS, TURN

POINTS_PER_S = 5
_LOWEST_HZ = 42
_HIGHEST_HZ = 68
_ANGLE_TURN = 1 << 16
_WEAKEST_COUNTS = 16  # a fundamental below this peak says nothing about the frequency
_LOCKED_SLIP = _ANGLE_TURN // 200  # 0.5% off frequency costs a phasor about 0.5% of its size


def trend_bytes(sampler: Sampler) -> int:
    return struct.calcsize(messages.TREND_FORMAT) + 8 * TREND_SUMS * len(sampler.channels)


def angle(x: int, y: int) -> int:
    """atan2(y, x) in 65,536ths of a turn, to a quarter of a degree."""
    small, large = min(abs(x), abs(y)), max(abs(x), abs(y), 1)
    while large >= 1 << 16:
        small >>= 1
        large >>= 1
    ratio = (small << 13) // large
    # atan z ≈ z·(π/4 + 0.273·(1 − z)), with z and π/4 both scaled to 8192
    result = (ratio * (8192 + ((2847 * (8192 - ratio)) >> 13))) >> 13
    if abs(y) > abs(x):
        result = _ANGLE_TURN // 4 - result
    if x < 0:
        result = _ANGLE_TURN // 2 - result
    return -result if y < 0 else result


def _sum(sums: bytearray, channel: int, which: int) -> int:
    """One of the 64-bit sums, over 65,536."""
    at = 8 * (TREND_SUMS * channel + which)
    top = (sums[at + 5] ^ 0x80) - 0x80
    return (top << 24) + (sums[at + 4] << 16) + (sums[at + 3] << 8) + sums[at + 2]


def _size(sums: bytearray, channel: int) -> int:
    x, y = _sum(sums, channel, SUM_OF_COSINES), _sum(sums, channel, SUM_OF_SINES)
    return (-x if x < 0 else x) + (-y if y < 0 else y)  # a built-in is slow to find


def _strongest(sums: bytearray, channels: int) -> int:
    strongest = largest = 0
    for channel in range(channels):
        size = _size(sums, channel)
        if size > largest:
            strongest, largest = channel, size
    return strongest


class Trends(Stream):
    def __init__(
        self, writer: FrameWriter, run: int, board: Board, sampler: Sampler, rate_hz: float
    ) -> None:
        self._channels = len(sampler.channels)
        every = -int(-self._channels * rate_hz // board.trend_samples_per_s)
        rate_hz /= every
        self._interval = round(rate_hz / POINTS_PER_S)
        super().__init__(writer, Header(frames.TREND, run), {"rate_hz": rate_hz / self._interval})
        self._accumulate = board.accumulate
        self._ring = sampler.ring
        self._cursor = cursor = Cursor(sampler, every)
        self._most_scans = max(1, min(cursor.room // 4, hardware.MAX_JOB_SCANS))
        self._prefix = bytearray(struct.calcsize(messages.TREND_FORMAT))
        self._sums = bytearray(trend_bytes(sampler) - len(self._prefix))
        self._job = job = array("i", [0] * hardware.JOB_FIELDS)
        mask, flip, _ = messages.code_masks(sampler.bits, sampler.coding)
        job[hardware.JOB_CHANNELS] = cursor.channels
        job[hardware.JOB_RING_MASK] = len(sampler.ring) // 2 - 1
        job[hardware.JOB_CODE_MASK] = mask
        job[hardware.JOB_CODE_FLIP] = flip
        self._step = round(TURN * (board.line_hz or 50) / rate_hz)
        self._lowest_step = round(TURN * _LOWEST_HZ / rate_hz)
        self._highest_step = round(TURN * _HIGHEST_HZ / rate_hz)
        self._reference = self._angle = self._slip = 0
        self._trackable = False
        self._begin_point()

    def poll(self, now_ms: int) -> bool:
        cursor, job = self._cursor, self._job
        cycle_end = ((self._cycles + 1) * TURN + self._step // 2) // self._step
        if cycle_end > self._interval:
            # Sent no sooner than its interval ends, since the host sets its clock by that.
            ended = cursor.waiting() >= self._interval - self._scans
            if ended:
                self._end_point()
            return ended
        scans = min(cycle_end - self._scans, self._most_scans)
        if cursor.waiting() < scans:
            return False
        job[hardware.JOB_POSITION] = cursor.position
        job[hardware.JOB_SCANS] = scans
        job[hardware.JOB_PHASE] = (self._scans * self._step) & (TURN - 1)
        job[hardware.JOB_STEP] = self._step
        if self._accumulate(self._sums, self._ring, job):
            self._flags |= frames.OVER_RANGE
        if cursor.waiting() > cursor.room:
            self.count_overrun()
            self._next_point()
            while cursor.waiting() > cursor.room // 2:
                self._next_point()
            return True
        cursor.skip(scans)
        self._scans += scans
        if self._scans == cycle_end:
            self._end_cycle()
        return True

    def _begin_point(self) -> None:
        for at in range(0, len(self._sums), 8):
            struct.pack_into("<II", self._sums, at, 0, 0)
        self._scans = self._cycles = self._flags = self._x = self._y = 0

    def _next_point(self) -> None:
        self._cursor.skip(self._interval - self._scans)
        self.header.advance(1)
        self._begin_point()

    def _end_cycle(self) -> None:
        sums = self._sums
        if self._cycles == 0:
            self._reference = _strongest(sums, self._channels)
            # A sine of peak A sums to A·scans·SINE_PEAK/2, which `_sum` gives as A·scans/8.
            self._trackable = _size(sums, self._reference) > _WEAKEST_COUNTS * self._scans // 8
        x = _sum(sums, self._reference, SUM_OF_COSINES)
        y = _sum(sums, self._reference, SUM_OF_SINES)
        now = angle(x - self._x, self._y - y)
        half = _ANGLE_TURN // 2
        turned = ((now - self._angle + half) & (_ANGLE_TURN - 1)) - half
        self._slip = self._slip + turned if self._cycles else 0
        self._x, self._y, self._angle = x, y, now
        self._cycles += 1

    def _end_point(self) -> None:
        writer, prefix = self._writer, self._prefix
        struct.pack_into(messages.TREND_FORMAT, prefix, 0, self._scans, self._step)
        if self._trackable:
            self._retune(self._slip // (self._cycles - 1))
        writer.begin(self.header, len(prefix) + len(self._sums), self._flags)
        writer.add(prefix, 0, len(prefix))
        writer.add(self._sums, 0, len(self._sums))
        writer.end(self.header)
        self._next_point()

    def _retune(self, slip_per_cycle: int) -> None:
        if abs(slip_per_cycle) > _LOCKED_SLIP:
            self._flags |= frames.UNLOCKED
        step = self._step + (((self._step >> 8) * slip_per_cycle) >> 8)
        self._step = min(max(step, self._lowest_step), self._highest_step)
