"""What one source's signals look like now, and what is wrong with them."""

import math
import time
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.signals import Block, Channel, Floats, Health, Item, Stream
from cablewatch.core.site import Site
from cablewatch.history.alarms import Trouble
from cablewatch.history.levels import Minute
from cablewatch.power.frequency import measure_hz
from cablewatch.power.opening import opening_samples
from cablewatch.power.roles import map_bays

STALE_S = 1.5
LINK_LOST_S = 3.0
_LEVEL_S = 0.2  # whole cycles at both 50 and 60 Hz
_ENOUGH_RATE_HZ = 20_000
_LEAST_MAINS_SHARE = 0.1  # of a channel's variance; a sine 3 Hz off nominal still gives 0.25
_DEAD_SHARE = 0.03  # of the other two phases
_DEAD_AFTER_S = 2.0
_CLIPPING_HOLDS_S = 5.0


@dataclass(frozen=True, eq=False)
class Reading:
    """The last fifth of a second, in each channel's unit; of a trend or a poll, its last values."""

    stream: Stream
    rms: Floats
    values: Floats | None = None
    rate_hz: float = 0.0
    silent: frozenset[int] = frozenset()
    """The phases of bays that carry no mains. A residual or a spare input rightly has none."""

    @cached_property
    def line_hz(self) -> float | None:
        return None if self.values is None else measure_hz(self.values, self.rate_hz)


@dataclass(frozen=True, slots=True)
class Level:
    channel: Channel
    rms: float
    peak: float | None
    range_used: float | None
    warning: str

    def in_words(self, value: float | None) -> str:
        if value is None or math.isnan(value):
            return "–"
        if self.channel.categories:
            return self.channel.categories[int(value)]
        return f"{value:,.{1 if abs(value) >= 10 else 2}f} {self.channel.unit}".strip()


class Meter:
    """The reading thread calls `take`. Any thread may use the rest."""

    def __init__(self, site: Site) -> None:
        self.reading: Reading | None = None
        self.health: Health | None = None
        self.heard_s: float | None = None
        self._site = site
        self._waiting_since_s = time.monotonic()
        self._ended_s: float | None = None
        self._blocks: list[Block] = []
        self._steady: Stream | None = None
        self._phases: dict[tuple[Channel, ...], list[list[int]]] = {}
        self._silent_since_s: dict[int, float] = {}
        self._dead: tuple[str, ...] = ()
        self._clipped_s: dict[str, float] = {}
        self._minute = 0
        self._readings: list[Reading] = []

    def start(self) -> None:
        """Samples are due from now on."""
        self._waiting_since_s = time.monotonic()

    def end(self) -> None:
        """No more are due, so silence from now on is no fault of the link."""
        self._ended_s = time.monotonic()

    @property
    def ended(self) -> bool:
        return self._ended_s is not None

    def take(self, item: Item) -> Minute | None:
        """Returns each minute's levels as it ends."""
        if isinstance(item, Health):
            self.health = item
            if not self._steady:  # a device that sends only bursts may rightly send none
                self.heard_s = time.monotonic()
        if not isinstance(item, Block) or item.stream.kind in ("burst", "table"):
            return None
        stream = item.stream
        if stream.kind == "trend" and self._steady and self._steady.kind == "continuous":
            return None
        self._steady, self.heard_s = stream, time.monotonic()
        if item.over_range:
            self._note_clipping(item)
        waveform = stream.kind == "continuous"
        if not (reading := self._read(item) if waveform else Reading(stream, item.values()[:, -1])):
            return None
        self.reading = reading
        return self._average(reading, item.unix_s)

    @property
    def silence_s(self) -> float:
        return (self._ended_s or time.monotonic()) - (self.heard_s or self._waiting_since_s)

    @property
    def stale(self) -> bool:
        return self.ended or self.silence_s > STALE_S + self._step_s

    @property
    def _step_s(self) -> float:
        """What a slow stream adds to any wait: two values may go missing."""
        return 3 / self._steady.rate_hz if self._steady else 1.0

    def levels(self, reading: Reading) -> list[Level]:
        clipping, found = self._clipping(), []
        for row, channel in enumerate(reading.stream.channels):
            peak = None if reading.values is None else float(np.abs(reading.values[row]).max())
            low, high = channel.clip_limits or (0, 0)
            used = min(peak / max(-low, high), 1.0) if peak is not None and low < high else None
            silent = "no mains signal" * (row in reading.silent)
            warning = "clipping" if channel.name in clipping else silent
            found.append(Level(channel, float(reading.rms[row]), peak, used, warning))
        return found

    def troubles(self, source: str) -> list[Trouble]:
        dead = "{} is silent: its sensor is dead or disconnected, or the conductor off or earthed."
        clips = "{} is clipping: its peaks read too low. Check its range."
        found = [
            Trouble("sensor", source, dead.format(name), name, level="critical", active=True)
            for name in self._dead
        ] + [
            Trouble("clipping", source, clips.format(name or "An input"), name, active=True)
            for name in self._clipping()
        ]
        if self.silence_s > LINK_LOST_S + self._step_s:
            text = f"No data from {source}: its bays are not being watched."
            found.append(Trouble("link", source, text, level="critical", active=True))
        return found

    def _clipping(self) -> list[str]:
        since_s = time.monotonic() - _CLIPPING_HOLDS_S
        return [name for name, clipped_s in self._clipped_s.items() if clipped_s > since_s]

    def _note_clipping(self, block: Block) -> None:
        names = [
            channel.name
            for channel, row in zip(block.stream.channels, block.values(), strict=True)
            if (limits := channel.clip_limits)
            and not limits[0] < row.min() <= row.max() < limits[1]
        ]
        self._clipped_s = self._clipped_s | dict.fromkeys(names or [""], time.monotonic())

    def _read(self, block: Block) -> Reading | None:
        stream, blocks = block.stream, self._blocks
        if blocks and (blocks[-1].stream is not stream or blocks[-1].end != block.first):
            blocks.clear()
        blocks.append(block)
        count = max(round(_LEVEL_S * stream.rate_hz), 1)
        if block.end - blocks[0].first < count:
            return None
        samples = np.hstack([one.samples[:, -count:] for one in blocks])[:, -count:]
        blocks.clear()
        values = Block(stream, 0, samples).values()
        if stream.channels not in self._phases:
            self._phases[stream.channels] = _phase_sets(stream, values, self._site)
        step = math.ceil(stream.rate_hz / _ENOUGH_RATE_HZ)
        values, rate_hz = values[:, ::step], stream.rate_hz / step
        silent = _silent(values, rate_hz, self._phases[stream.channels])
        now_s = stream.time_s(block.end)
        self._silent_since_s = {row: self._silent_since_s.get(row, now_s) for row in silent}
        self._dead = tuple(
            stream.channels[row].name
            for row, since_s in self._silent_since_s.items()
            if now_s - since_s >= _DEAD_AFTER_S
        )
        return Reading(stream, np.sqrt(np.square(values).mean(axis=1)), values, rate_hz, silent)

    def _average(self, reading: Reading, unix_s: float | None) -> Minute | None:
        if unix_s is None:
            return None
        ended, earlier = None, self._readings
        if earlier and (int(unix_s / 60) != self._minute or earlier[0].stream != reading.stream):
            means = np.mean([one.rms for one in earlier], axis=0)
            named = zip(earlier[0].stream.channels, means, strict=True)
            kept = ((c, float(f"{x:.4g}")) for c, x in named if np.isfinite(x) and not c.categories)
            ended = Minute(self._minute, tuple((c.name, c.unit, x) for c, x in kept))
            earlier.clear()
        self._minute = int(unix_s / 60)
        earlier.append(Reading(reading.stream, reading.rms))
        return ended


def _phase_sets(stream: Stream, values: Floats, site: Site) -> list[list[int]]:
    """The rows of each bay's currents, and of its voltages."""
    bays = map_bays(stream, values[:, : opening_samples(stream.rate_hz)], site)
    return [
        sorted({row for signal in signals for row, _ in signal.terms})
        for bay in bays
        for signals in (bay.currents, bay.voltages)
        if signals
    ]


def _silent(values: Floats, rate_hz: float, sets: list[list[int]]) -> frozenset[int]:
    cosine, sine = np.split(values @ _mains_basis(rate_hz, values.shape[1]), 2, axis=1)
    power = (cosine**2 + sine**2).max(axis=1).tolist()
    least = (_LEAST_MAINS_SHARE * values.var(axis=1) + 1e-12 * values[:, 0] ** 2).tolist()
    return frozenset(
        row
        for rows in sets
        for row in rows
        if power[row] <= least[row]
        or power[row] < _DEAD_SHARE**2 * min((power[k] for k in rows if k != row), default=0)
    )


@lru_cache(maxsize=8)
def _mains_basis(rate_hz: float, count: int) -> NDArray[np.float64]:
    """Scaled so that the squares of a sine's two projections add up to its variance."""
    angle = 2 * np.pi / rate_hz * np.outer(np.arange(count), [50, 60])
    return np.asarray(np.hstack([np.cos(angle), np.sin(angle)]) * (math.sqrt(2) / count))
