"""When a burst was triggered: in its own stream, among the sampler's scans, and on the mains."""

from cablewatch_firmware.board import TICKS_MASK, WORDS_MASK, Sampler
from cablewatch_firmware.profiles import SYSTEM_HZ
from cablewatch_wire.frames import advance
from cablewatch_wire.messages import UNKNOWN_PHASE, code_masks

STAMP_MASK = 0x0FFFFFFF
"""At 10 MS/s a stamp repeats after 27 s, and the watchdog allows the loop no pause over 8 s."""
BURST_CYCLES = 12
SAMPLES_PER_US = SYSTEM_HZ // BURST_CYCLES // 1_000_000
FRACTION = 256
"""Places between two scans are counted in this many parts."""
_SECOND_US = 1_000_000
_LOWEST_HZ = 42
_HIGHEST_HZ = 68
_STRIDES_PER_S = 400  # three or more to a half-cycle
_HYSTERESIS_SHARE = 128  # of full scale
_NOT_FOUND = 0x3FFFFFFF


def _later_us(ticks_us: int, span_us: int) -> int:
    return (ticks_us - TICKS_MASK - 1 + span_us) & TICKS_MASK  # a plain sum could pass 2**30


class BurstClock:
    """Turns the low bits of a sample count, which is all that PIO can give, into a whole one.

    It keeps a base that trails the present by one to two seconds and moves a second at a time,
    so that every number stays small however long the board has been armed.
    """

    def __init__(self, now_us: int, scan_cycles: int, channels: int) -> None:
        self.index = bytearray(8)
        """Of the first sample of the burst last placed. The rest describe its trigger."""
        self.trigger_us = now_us
        self.position = 0
        """Where the scan before it begins, as `Sampler.written` counts."""
        self.fraction = 0
        self.scans_before = 0
        """How many scans the run had by then, or else over a second's worth."""
        self._scan_cycles = scan_cycles
        self._channels = channels
        self._base = bytearray(8)
        self._base_us = now_us
        self._base_stamp = self._base_position = self._base_cycles = self._earlier_scans = 0

    def keep_up(self, now_us: int) -> None:
        """Call every few seconds, with a time that no burst still to be placed lies before."""
        while (now_us - self._base_us) & TICKS_MASK > 2 * _SECOND_US:
            self._base_us = _later_us(self._base_us, _SECOND_US)
            advance(self._base, 0, SAMPLES_PER_US * _SECOND_US)
            self._base_stamp = (self._base_stamp + SAMPLES_PER_US * _SECOND_US) & STAMP_MASK
            cycles = self._base_cycles + SYSTEM_HZ
            self._earlier_scans = cycles // self._scan_cycles
            words = self._earlier_scans * self._channels
            self._base_position = (self._base_position + words) & WORDS_MASK
            self._base_cycles = cycles % self._scan_cycles

    def place(self, trigger_stamp: int, pre_trigger: int) -> None:
        samples = (trigger_stamp - self._base_stamp) & STAMP_MASK
        for byte in range(8):
            self.index[byte] = self._base[byte]
        advance(self.index, 0, samples - pre_trigger)
        self.trigger_us = _later_us(self._base_us, samples // SAMPLES_PER_US)
        period = self._scan_cycles
        cycles = self._base_cycles + samples % period * BURST_CYCLES
        scans = samples // period * BURST_CYCLES + cycles // period
        self.position = (self._base_position + scans * self._channels) & WORDS_MASK
        self.fraction = cycles % period * FRACTION // period
        self.scans_before = self._earlier_scans + scans


class MainsPhase:
    """Reads the phase at a trigger from the last two rising zeros of a sampled voltage."""

    def __init__(self, sampler: Sampler, channel: int, rate_hz: float) -> None:
        self._sampler = sampler
        self._ring = sampler.ring
        self._channel = channel
        self._channels = len(sampler.channels)
        self._mask, self._flip, self._half = code_masks(sampler.bits, sampler.coding)
        self._hysteresis = self._half // _HYSTERESIS_SHARE
        self._stride = max(1, int(rate_hz) // _STRIDES_PER_S)
        self._shortest = int(FRACTION * rate_hz / _HIGHEST_HZ)
        self._longest = int(FRACTION * rate_hz / _LOWEST_HZ)
        self._farthest = 2 * self._longest // FRACTION + 4 * self._stride
        self._position = self._reach = self._back = 0

    def at(self, clock: BurstClock) -> int:
        """In hundredths of a degree, or `UNKNOWN_PHASE` without two cycles of mains before it."""
        self._position = clock.position
        self._reach = min(clock.scans_before, self._farthest)
        self._back = 1  # the trigger's own scan may not have been read out yet
        latest = self._rising_zero()
        period = self._rising_zero() - latest
        oldest = self._position - (self._back + 1) * self._channels
        overwritten = (self._sampler.written() - oldest) & WORDS_MASK > len(self._ring) // 2
        if overwritten or not self._shortest <= period <= self._longest:
            return UNKNOWN_PHASE
        # In two steps, to stay under 2**30.
        return (latest + clock.fraction) % period * 4500 // period * 8

    def _rising_zero(self) -> int:
        """How far before the trigger's scan the next one back lies, in `FRACTION`s."""
        back, stride, reach = self._back, self._stride, self._reach
        level = self._hysteresis
        while back <= reach and self._count(back) < level:
            back += stride
        high = back
        while back <= reach:
            count = self._count(back)
            if count <= -level:
                self._back = back
                return self._zero_between(high, back)
            if count >= level:
                high = back
            back += stride
        return _NOT_FOUND

    def _zero_between(self, high: int, low: int) -> int:
        while low - high > 1:
            middle = (low + high) // 2
            if self._count(middle) < 0:
                low = middle
            else:
                high = middle
        after = self._count(high)
        return FRACTION * high + FRACTION * after // (after - self._count(low))

    def _count(self, scans_back: int) -> int:
        ring = self._ring
        at = 2 * (self._position - scans_back * self._channels + self._channel) & (len(ring) - 1)
        return (((ring[at] | ring[at + 1] << 8) & self._mask) ^ self._flip) - self._half
