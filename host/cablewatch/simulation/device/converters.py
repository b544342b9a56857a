"""Simulated converters. They fill their rings as DMA does, in the real converters' codes."""

import math
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future, wait

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Channel
from cablewatch.simulation.device.feed import Feed
from cablewatch.simulation.sensors import FrontEnd
from cablewatch_firmware.board import WORDS_MASK, BurstCapture, Sampler
from cablewatch_wire.messages import UNKNOWN_PHASE, code_masks

Counts = NDArray[np.int16]
_RING_S = 0.4
_CHUNKS_AHEAD = 4


def _facts(channel: Channel, scale: float) -> dict[str, object]:
    names = ("name", "unit", "quantity", "phase", "bay", "primary_ratio")
    given = {name: getattr(channel, name) for name in names}
    return {name: value for name, value in given.items() if value is not None} | {"scale": scale}


def _encode(counts: NDArray[np.integer], converter: Sampler | BurstCapture) -> NDArray[np.uint16]:
    _, flip, half = code_masks(converter.bits, converter.coding)
    return (counts + half).astype(np.uint16) ^ np.uint16(flip)


class SimulatedSampler(Sampler):
    """Samples fall due in real time. Those that the simulation is late with are late, not lost."""

    def __init__(self, feed: Feed, seed: int, speed: float, worker: Executor) -> None:
        self.default_rate_hz = self.rate_hz = feed.rate_hz
        self.min_rate_hz, self.max_rate_hz = feed.rate_limits_hz
        scales = FrontEnd(feed.sensors, feed.rate_hz).scales
        self.channels = [_facts(*pair) for pair in zip(feed.channels, scales, strict=True)]
        words = 1 << math.ceil(math.log2(_RING_S * self.max_rate_hz * len(self.channels)))
        self.ring = bytearray(2 * words)
        self.scans = 0
        self._words = np.frombuffer(self.ring, "<u2")
        self._feed, self._seed, self._speed, self._worker = feed, seed, speed, worker
        self._coming: deque[Future[Counts]] = deque()
        self._chunks: Iterator[Counts] = iter(())
        self._ready: Counts = np.empty((len(self.channels), 0), np.int16)
        self._started_s = 0.0

    @property
    def running(self) -> bool:
        return bool(self._coming)

    def start(self, rate_hz: float) -> float:
        self.rate_hz, self.scans = rate_hz, 0
        self._ready = self._ready[:, :0]
        self._chunks = self.counts(rate_hz)
        # Made in another thread, so that the firmware answers its host however long they take.
        self._coming.extend(self._worker.submit(next, self._chunks) for _ in range(_CHUNKS_AHEAD))
        self._started_s = time.monotonic()
        return rate_hz

    def stop(self) -> None:
        while self._coming:
            self._coming.pop().cancel()

    def written(self) -> int:
        return (self.scans * len(self.channels)) & WORDS_MASK

    def counts(self, rate_hz: float) -> Iterator[Counts]:
        front_end = FrontEnd(self._feed.sensors, rate_hz, self._seed)
        for values in self._feed.signal(rate_hz, self._seed):
            yield front_end.convert(values)

    def due(self) -> int:
        """How many scans should have been written by now and are not."""
        elapsed_s = (time.monotonic() - self._started_s) * self._speed
        return int(elapsed_s * self.rate_hz) - self.scans if self.running else 0

    def convert(self, wait_s: float) -> Counts:
        """Write the scans that are due, up to a quarter of the ring, and return them."""
        if self.running and not self._ready.size and wait([self._coming[0]], wait_s).done:
            self._ready = self._coming.popleft().result()
            self._coming.append(self._worker.submit(next, self._chunks))
        count = min(self.due(), len(self._words) // (4 * len(self.channels)))
        counts, self._ready = self._ready[:, :count], self._ready[:, count:]
        at = self.written() + np.arange(counts.size)
        self._words[at & (len(self._words) - 1)] = _encode(counts.T.ravel(), self)
        self.scans += counts.shape[1]
        return counts


class SimulatedCapture(BurstCapture):
    """A high-frequency CT that rings, as a damped sine, when a current changes abruptly.

    The pulse stands in for a measured one, so that bursts can be carried and shown.
    """

    coding = "offset"
    over_range_bit = 14
    rate_hz = 10_000_000.0
    samples = 2048
    default_pre_trigger = 512
    default_threshold = 400
    _RINGING_HZ = 1.2e6
    _DECAY_S = 6e-6
    _GAIN = 8  # counts of pulse for each count by which a current leaves its straight line
    _NOISE_COUNTS = 3.0

    def __init__(self, sampler: SimulatedSampler, feed: Feed, seed: int) -> None:
        self.channels = [_facts(Channel("HFCT", "A", "other"), 5 / 8192)]
        self.ring = bytearray(2 * self.samples)
        self.position = 0
        self._sampler, self._seed, self._line_hz = sampler, seed, feed.line_hz
        self._trigger_scan = 0
        quantities = [channel.quantity for channel in feed.channels]
        self._currents = [at for at, quantity in enumerate(quantities) if quantity == "current"]
        self._voltage = quantities.index("voltage") if "voltage" in quantities else None
        self.stop()

    def start(self, pre_trigger: int, threshold: int) -> None:
        self._pre_trigger, self._threshold = pre_trigger, threshold
        self._random = np.random.default_rng(self._seed)
        self._recent: Counts = np.empty((len(self._sampler.channels), 0), np.int16)
        self._armed = True

    def stop(self) -> None:
        self._armed = self._holding = False

    def ready(self) -> bool:
        return self._holding

    def arm(self) -> int:
        self._armed, self._holding = True, False
        return round(1e6 * (self._sampler.scans - self._trigger_scan) / self._sampler.rate_hz)

    def watch(self, counts: Counts) -> None:
        """Look for a trigger in the scans that the sampler has just written."""
        if not (counts.size and self._currents and (self._armed or self._holding)):
            return
        cycle = round(self._sampler.rate_hz / (self._line_hz or 50))
        before = self._recent[:, -cycle:]
        self._recent = recent = np.concatenate([before, counts], axis=1)
        if not self._armed or recent.shape[1] <= cycle:
            return
        currents = recent[self._currents, cycle - 2 :].astype(np.float64)
        bends = np.diff(currents, 2)
        # Less a sine's own bend, which at low rates would pass for an edge.
        bends += (2 * math.sin(math.pi / cycle)) ** 2 * currents[:, 1:-1]
        peaks = self._GAIN * np.abs(bends).max(axis=0)
        if (crossed := np.flatnonzero(peaks > self._threshold)).size:
            at = cycle + int(crossed[0])
            self._trigger_scan = self._sampler.scans - recent.shape[1] + at
            self._hold(float(peaks[crossed[0]]), recent[:, at - cycle : at])

    def _hold(self, peak_counts: float, last_cycle: Counts) -> None:
        time_s = np.maximum(np.arange(self.samples) - self._pre_trigger, -1) / self.rate_hz
        pulse = np.exp(-time_s / self._DECAY_S) * np.cos(2 * np.pi * self._RINGING_HZ * time_s)
        noise = self._random.normal(0, self._NOISE_COUNTS, self.samples)
        wanted = np.rint(peak_counts * pulse * (time_s >= 0) + noise).astype(np.int64)
        counts = wanted.clip(-8192, 8191)
        words = _encode(counts, self) | (counts != wanted) << self.over_range_bit
        self.ring = words.astype("<u2").tobytes()
        trigger = round(self._trigger_scan * self.rate_hz / self._sampler.rate_hz)
        self.index = (trigger - self._pre_trigger).to_bytes(8, "little")
        self.mains_phase = UNKNOWN_PHASE
        if self._voltage is not None:  # from the voltage's rising zero crossing
            degrees = np.angle(np.fft.rfft(last_cycle[self._voltage])[1], deg=True) + 90
            self.mains_phase = round(100 * degrees) % 36000
        self._armed, self._holding = False, True
