"""A board that a test moves on by hand."""

import json
from collections import deque

import numpy as np
import pytest

from cablewatch.device.decoder import Decoder, Frame
from cablewatch.simulation.device.board import accumulate, crc32
from cablewatch_firmware.board import TICKS_MASK, WORDS_MASK, Board, BurstCapture, Link, Sampler
from cablewatch_firmware.loop import Firmware


class BenchLink(Link):
    bytes_per_s = 585_000

    def __init__(self):
        self.received, self.sent = deque(), bytearray()
        self.while_writing = lambda count: count

    def read_byte(self):
        return self.received.popleft() if self.received else -1

    def write(self, data, start, count):
        count = self.while_writing(count)
        self.sent += data[start : start + count]
        return count


class BenchSampler(Sampler):
    default_rate_hz, min_rate_hz, max_rate_hz = 10_000, 1000, 20_000

    def __init__(self, channels):
        self.channels = [{"name": f"CH{number}"} for number in range(channels)]
        self.ring = bytearray(32768)
        self.starts = self.words = 0
        self.running = False

    def start(self, rate_hz):
        self.starts, self.words, self.running = self.starts + 1, 0, True
        return rate_hz

    def stop(self):
        self.running = False

    def written(self):
        return self.words & WORDS_MASK

    def convert(self, counts):
        ring = np.frombuffer(self.ring, "<i2")
        ring[(self.words + np.arange(counts.size)) % len(ring)] = counts.T.ravel()
        self.words += counts.size


class BenchCapture(BurstCapture):
    """Always has a burst, once it is asked to."""

    rate_hz, samples, default_pre_trigger, default_threshold = 1e7, 2048, 512, 400
    position, mains_phase, index, ring = 0, 0, bytes(8), bytes(4096)
    channels = ({"name": "HFCT"},)
    storm = False

    def start(self, pre_trigger, threshold):
        self.settings = (pre_trigger, threshold)

    def stop(self):
        pass

    def ready(self):
        return self.storm

    def arm(self):
        return 7000


class Bench(Board):
    name = "bench"

    def __init__(self, channels=3):
        self.link, self.sampler, self.capture = BenchLink(), BenchSampler(channels), BenchCapture()
        self.crc32, self.accumulate = crc32, accumulate
        self.now_ms = TICKS_MASK - 100  # about to wrap
        self.samples_per_s = 320_000
        self.firmware = Firmware(self)
        self._decoder = Decoder()

    def max_samples_per_s(self, streams):
        return self.samples_per_s

    def ticks_ms(self):
        return self.now_ms

    def idle(self):
        self._idle = True

    def settle(self):
        """Run until there is nothing more to do, and return the good frames that were sent."""
        self._idle = False
        while not self._idle or self.link.received:
            self.firmware.step()
        sent, self.link.sent = bytes(self.link.sent), bytearray()
        return [frame for frame in self._decoder.feed(sent) if isinstance(frame, Frame)]

    def command(self, line):
        self.link.received.extend(line.encode("latin-1") + b"\n")
        return self.settle()

    def ask(self, line):
        return json.loads(bytes(self.command(line)[0].payload))


@pytest.fixture
def make_bench():
    return Bench


@pytest.fixture
def bench():
    return Bench()
