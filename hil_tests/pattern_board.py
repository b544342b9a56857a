"""The firmware on a board whose samples follow a known pattern, linked by the standard streams.

It runs under CPython and under MicroPython's unix port. There it uses the viper kernels and the
link that a real board uses, and the heap is locked except while `hello` or `start` is obeyed.
"""

import math
import sys
import time

from cablewatch_firmware import loop
from cablewatch_firmware.board import WORDS_MASK, Board, BurstCapture, Link, Sampler

BURST_EVERY_MS = 100
SINE = [round(6000 * math.sin(math.pi * i / 100)) for i in range(200)]

if sys.implementation.name == "micropython":
    from micropython import heap_lock, heap_unlock

    from cablewatch_firmware.boards.kernels import accumulate, crc32
    from cablewatch_firmware.boards.stream_link import StreamLink

    ticks_ms, sleep_ms = time.ticks_ms, time.sleep_ms
    PORT = StreamLink(sys.stdin.buffer, sys.stdout.buffer, 0)
else:
    import os
    import select

    from cablewatch.simulation.device.board import accumulate, crc32

    heap_lock = heap_unlock = int

    def ticks_ms():
        return time.monotonic_ns() // 1_000_000

    def sleep_ms(ms):
        time.sleep(ms / 1000)

    class StandardStreams(Link):
        def read_byte(self):
            return os.read(0, 1)[0] if select.select([0], [], [], 0)[0] else -1

        def write(self, data, start, count):
            return os.write(1, data[start : start + count])

    PORT = StandardStreams()


class Clock:
    """Milliseconds. Waiting for the link counts in full; being starved of processor does not."""

    def __init__(self):
        self.now_ms, self._read_ms = 0, ticks_ms()

    def tick(self, most_ms):
        read_ms = ticks_ms()
        self.now_ms += min(read_ms - self._read_ms, most_ms)
        self._read_ms = read_ms


CLOCK = Clock()


class PatternLink(Link):
    bytes_per_s = 1_000_000

    def __init__(self):
        self.may_allocate = self._locked = False

    def read_byte(self):
        byte = PORT.read_byte()
        if byte == 0x68 or byte == 0x72:  # the h of hello and the r of start
            self.may_allocate = True
        elif byte == 0x0A and self.may_allocate:
            self.may_allocate = False
            self._locked = False
            heap_unlock()
        return byte

    def lock(self):
        if not self._locked:
            self._locked = True
            heap_lock()

    def write(self, data, start, count):
        CLOCK.tick(50)
        sent = PORT.write(data, start, count)
        CLOCK.tick(60_000)
        return sent


def put(ring, word, value):
    at = (2 * word) & (len(ring) - 1)
    ring[at], ring[at + 1] = value & 0xFF, (value >> 8) & 0xFF


class PatternSampler(Sampler):
    """Three channels, so that scans straddle the end of the ring. Words are not sign-extended."""

    default_rate_hz = min_rate_hz = max_rate_hz = 10_000

    def __init__(self):
        self.channels = [{"name": name, "unit": "A", "scale": 0.5} for name in ("Ia", "Ib", "n")]
        self.ring = bytearray(65536)
        self.stop()

    def start(self, rate_hz):
        self.started_ms, self._scans = CLOCK.now_ms, 0
        return rate_hz

    def stop(self):
        self.started_ms, self._scans = 0, 0

    def written(self):
        while self._scans < 10 * (CLOCK.now_ms - self.started_ms):
            scan = self._scans
            put(self.ring, 3 * scan, SINE[scan % 200] & 0x3FFF)
            put(self.ring, 3 * scan + 1, (SINE[(scan - 50) % 200] // 2) & 0x3FFF)
            put(self.ring, 3 * scan + 2, (scan % 8191 - 4000) & 0x3FFF)
            self._scans += 1
        return (3 * self._scans) & WORDS_MASK


class PatternCapture(BurstCapture):
    """Offset binary, beginning part of the way round its ring."""

    coding = "offset"
    rate_hz, samples, default_pre_trigger, default_threshold = 10_000_000, 256, 64, 100
    position, mains_phase = 200, 9000

    def __init__(self, sampler):
        self.channels = [{"name": "HFCT"}]
        self.ring, self.index, self._sampler = bytearray(512), bytearray(8), sampler

    def start(self, pre_trigger, threshold):
        self._armed_ms = CLOCK.now_ms

    def stop(self):
        pass

    def ready(self):
        if CLOCK.now_ms < self._armed_ms + BURST_EVERY_MS:
            return False
        first = 10_000 * (CLOCK.now_ms - self._sampler.started_ms) - self.samples
        for byte in range(8):
            self.index[byte] = (first >> (8 * byte)) & 0xFF
        for at in range(self.samples):
            put(self.ring, self.position + at, 8192 + (first + at) % 8191 - 4000)
        return True

    def arm(self):
        self._armed_ms = CLOCK.now_ms
        return 100


class PatternBoard(Board):
    name = "pattern on " + sys.implementation.name

    def __init__(self):
        self.link, self.sampler = PatternLink(), PatternSampler()
        self.capture = PatternCapture(self.sampler)
        self.crc32, self.accumulate = crc32, accumulate

    def max_samples_per_s(self, streams):
        return 100_000

    def ticks_ms(self):
        return CLOCK.now_ms

    def idle(self):
        sleep_ms(4)

    def feed_watchdog(self):
        CLOCK.tick(50)
        self.link.lock()


try:
    loop.run(PatternBoard())
finally:
    heap_unlock()
