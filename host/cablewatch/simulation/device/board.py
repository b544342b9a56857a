"""The board that the firmware runs on under CPython."""

import threading
import zlib
from array import array
from concurrent.futures import Executor

import numpy as np

from cablewatch.device.clock import AttentiveClock
from cablewatch.simulation.device.converters import SimulatedCapture, SimulatedSampler
from cablewatch.simulation.device.feed import Feed
from cablewatch.simulation.device.links import SimulatedLink
from cablewatch_firmware.board import Board
from cablewatch_wire.messages import SINE_PEAK, TREND_SUMS, TURN

_Bytes = bytes | bytearray | memoryview
MAX_SAMPLES_PER_S = 4_000_000
_PASS_S = 0.005
_IDLE_S = 0.05
_BETWEEN_BURSTS_S = 0.001


class PowerOffError(Exception):
    """Ends the firmware's main loop."""


def crc32(state: bytearray, data: _Bytes, start: int, count: int) -> None:
    crc = zlib.crc32(memoryview(data)[start : start + count], int.from_bytes(state, "little"))
    state[:] = crc.to_bytes(4, "little")


def accumulate(sums: bytearray, ring: _Bytes, job: array[int]) -> int:
    position, scans, channels, phase, step, ring_mask, mask, flip = job
    words = np.frombuffer(ring, "<u2")[(position + np.arange(scans * channels)) & ring_mask]
    codes = ((words & mask) ^ flip).reshape(scans, channels)
    counts = codes.astype(np.int64) - (mask + 1) // 2
    radians = (phase + step * np.arange(scans)) * (2 * np.pi / TURN)
    oscillator = np.rint(SINE_PEAK * np.array([np.cos(radians), np.sin(radians)])).astype(np.int64)
    totals = np.frombuffer(sums, "<i8").reshape(channels, TREND_SUMS).T
    totals += [counts.sum(axis=0), (counts * counts).sum(axis=0), *(oscillator @ counts)]
    return int(codes.min() == 0 or codes.max() == mask)


class SimulatedBoard(Board):
    link: SimulatedLink
    sampler: SimulatedSampler
    capture: SimulatedCapture | None

    def __init__(
        self, feed: Feed, link: SimulatedLink, worker: Executor, seed: int, speed: float
    ) -> None:
        self.name = f"simulated ({feed.name})"
        self.line_hz = feed.line_hz
        self.link = link
        self.sampler = SimulatedSampler(feed, seed, speed, worker)
        self.capture = SimulatedCapture(self.sampler, feed, seed) if feed.has_bursts else None
        self.crc32 = crc32
        self.accumulate = accumulate
        self.power_off = threading.Event()
        # When the whole process is held up, so is the host's thread: that is not a quiet host.
        self._clock = AttentiveClock()

    def max_samples_per_s(self, streams: list[str]) -> int:
        return MAX_SAMPLES_PER_S

    def ticks_ms(self) -> int:
        return int(1000 * self._clock())

    def idle(self) -> None:
        """The converters run only here, once their rings have been read, so none overruns."""
        sampler = self.sampler
        if self.capture and self.capture.backlog:  # the firmware is keeping bursts apart
            self.link.listen(_BETWEEN_BURSTS_S)
            return
        behind = sampler.due() > 4 * _PASS_S * sampler.rate_hz
        self.link.listen(0 if behind else _PASS_S if sampler.running else _IDLE_S)
        counts = sampler.convert(_PASS_S)
        if self.capture:
            self.capture.watch(counts)

    def feed_watchdog(self) -> None:
        if self.power_off.is_set():
            raise PowerOffError
