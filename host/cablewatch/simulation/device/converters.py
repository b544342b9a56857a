"""Simulated converters. They fill their rings as DMA does, in the real converters' codes."""

import math
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future, wait

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Channel
from cablewatch.simulation.device.feed import Feed, Pulse
from cablewatch.simulation.sensors import FrontEnd
from cablewatch_firmware.board import WORDS_MASK, BurstCapture, Sampler
from cablewatch_wire.messages import UNKNOWN_PHASE, code_masks

Counts = NDArray[np.int16]
_RING_S = 0.4
_CHUNKS_AHEAD = 4
_MOST_PULSES = 4096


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
        self.pulses: deque[Pulse] = deque()
        """Those that the signal has given so far, for the burst converter to take."""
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
        self.pulses = deque(maxlen=_MOST_PULSES)  # a chunk of the last run may still be under way
        self._chunks = self.counts(rate_hz, self.pulses)
        # Made in another thread, so that the firmware answers its host however long they take.
        self._coming.extend(self._worker.submit(next, self._chunks) for _ in range(_CHUNKS_AHEAD))
        self._started_s = time.monotonic()
        return rate_hz

    def stop(self) -> None:
        while self._coming:
            self._coming.pop().cancel()

    def written(self) -> int:
        return (self.scans * len(self.channels)) & WORDS_MASK

    def counts(self, rate_hz: float, pulses: deque[Pulse]) -> Iterator[Counts]:
        front_end = FrontEnd(self._feed.sensors, rate_hz, self._seed)
        for values in self._feed.signal(rate_hz, self._seed):
            if isinstance(values, Pulse):
                pulses.append(values)
            else:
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
    """Converts the feed's pulses. Those that come while the firmware is busy wait their turn."""

    coding = "offset"
    over_range_bit = 14
    rate_hz = 10_000_000.0
    samples = 2048
    default_pre_trigger = 512
    default_threshold = 50  # 0.5 A, which the slowest arc to kindle still passes
    _AMPERES_A_COUNT = 80 / 8192
    _NOISE_COUNTS = 3.0

    def __init__(self, sampler: SimulatedSampler, feed: Feed, seed: int) -> None:
        self.channels = [_facts(Channel("HFCT", "A", "other"), self._AMPERES_A_COUNT)]
        self.ring = bytearray(2 * self.samples)
        self.position = 0
        self._sampler, self._seed, self._line_hz = sampler, seed, feed.line_hz or 50
        quantities = [channel.quantity for channel in feed.channels]
        self._voltage = quantities.index("voltage") if "voltage" in quantities else None
        self._waiting: deque[tuple[bytes, int, int]] = deque()
        self.stop()

    def start(self, pre_trigger: int, threshold: int) -> None:
        self._pre_trigger, self._threshold = pre_trigger, threshold
        self._random = np.random.default_rng(self._seed)
        self._volts: Counts = np.empty(0, np.int16)
        self._running = True

    def stop(self) -> None:
        self._running = False
        self._waiting.clear()

    @property
    def backlog(self) -> int:
        return len(self._waiting)

    def ready(self) -> bool:
        if self._waiting:
            self.ring, first, self.mains_phase = self._waiting[0]
            self.index = first.to_bytes(8, "little")
        return bool(self._waiting)

    def arm(self) -> int:
        self._waiting.popleft()
        return round(1e6 * self.samples / self.rate_hz)

    def watch(self, counts: Counts) -> None:
        """Take the pulses that fall among the scans that the sampler has just written."""
        sampler, cycle = self._sampler, round(self._sampler.rate_hz / self._line_hz)
        if not (counts.size and self._running):
            return
        if self._voltage is not None:
            self._volts = np.concatenate([self._volts[-cycle - 1 :], counts[self._voltage]])
        while sampler.pulses and sampler.pulses[0].time_s * sampler.rate_hz < sampler.scans:
            self._convert(sampler.pulses.popleft(), cycle)

    def _convert(self, pulse: Pulse, cycle: int) -> None:
        signal = np.pad(pulse.amperes / self._AMPERES_A_COUNT, self.samples)
        onset = self.samples + pulse.onset
        crossed = np.abs(signal[onset : -self.samples]) > self._threshold
        trigger = round(pulse.time_s * self.rate_hz) + int(crossed.argmax())
        if not crossed.any() or trigger < self._pre_trigger:
            return
        burst = signal[onset + int(crossed.argmax()) - self._pre_trigger :][: self.samples]
        noise = self._random.normal(0, self._NOISE_COUNTS, self.samples)
        wanted = np.rint(burst + noise).astype(np.int64)
        counts = wanted.clip(-8192, 8191)
        words = _encode(counts, self) | (counts != wanted) << self.over_range_bit
        phase = self._mains_phase(pulse.time_s * self._sampler.rate_hz, cycle)
        self._waiting.append((words.astype("<u2").tobytes(), trigger - self._pre_trigger, phase))

    def _mains_phase(self, scan: float, cycle: int) -> int:
        """From the voltage's rising zero crossing, by the cycle before the scan."""
        end = len(self._volts) - (self._sampler.scans - int(scan))
        if end < cycle:
            return UNKNOWN_PHASE
        fundamental = np.fft.rfft(self._volts[end - cycle : end])[1]
        degrees = float(np.angle(fundamental, deg=True)) + 90 + 360 * (scan % 1) / cycle
        return round(100 * degrees) % 36000
