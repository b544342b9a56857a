"""The triggers: a device's bursts as they come, and the pulses in an oscilloscope's record."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from cablewatch.core.findings import Window
from cablewatch.core.recording import Waveform
from cablewatch.core.signals import Block, Floats, Stream
from cablewatch.diagnoses.burst import NAME, RATE_HZ, SAMPLES
from cablewatch.onsets.watcher import new_event_id

_PRE_TRIGGER = 400
_ONE_BURST = SAMPLES + SAMPLES // 8  # a record up to this long is one burst
_SEGMENT = 1 << 21  # samples of a long record that are searched at a time
_LEAST_SEGMENT_BURSTS = 6
_BASELINE = 256
_SIGMAS = 6.5  # white noise passes this once in ten minutes
_FAINTEST = 0.01  # of a segment's largest pulse, for a record without noise
_NOISE_PEAKINESS = 25.0  # white noise's strongest frequency is under this many times its mean


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class BurstWindow(Window):
    """One channel at about 10 MS/s, in the channel's own unit."""

    mains_phase_deg: float | None = None
    clipped_share: float = 0.0


def _ratio(rate_hz: float) -> Fraction:
    """Of the rate that the network needs to this one, to a few parts in a thousand."""
    if rate_hz > 200 * RATE_HZ:
        return Fraction(1, round(rate_hz / RATE_HZ))
    return Fraction(RATE_HZ / rate_hz).limit_denominator(200)


def resampled(values: Floats, ratio: Fraction) -> Floats:
    if ratio == 1:
        return values
    from scipy.signal import resample_poly

    level = values[0]  # or the filter's ripple would turn an offset into a tone
    parts = ratio.numerator, ratio.denominator
    return np.asarray(resample_poly(values - level, *parts, padtype="edge") + level)


def _departures(values: Floats) -> Floats:
    """How far each sample is from the straight line through those before it."""
    half = _BASELINE // 2
    level = np.median(values[:16])
    sums = np.cumsum(np.concatenate([np.zeros(_BASELINE + 1), values - level]))
    means = (sums[half:] - sums[:-half]) / half
    older, newer = means[: len(values)], means[half:][: len(values)]
    return np.asarray(np.abs(values - level - (1.5 * newer - 0.5 * older)))


def onsets(values: Floats, resolution: float, start: int = 0) -> list[int]:
    """Where pulses begin, from `start` on, one for each burst's length."""
    sizes = _departures(values)
    blocks = sizes[: len(sizes) - len(sizes) % 64].reshape(-1, 64)
    noise = math.sqrt(np.quantile(np.mean(blocks**2, axis=1), 0.4))
    threshold = max(_SIGMAS * noise, 2.5 * resolution, _FAINTEST * sizes.max())
    # A pulse stands clear of what came just before it. The tail of a long ringing does not.
    peaks = np.concatenate([np.zeros(4), blocks.max(axis=1)])
    before = np.maximum(np.maximum(peaks[:-3], peaks[1:-2]), peaks[2:-1])
    over = np.flatnonzero(sizes > threshold)
    over = over[sizes[over] > 2 * before[over // 64]]
    found: list[int] = []
    while (k := np.searchsorted(over, start)) < len(over):
        ahead = sizes[over[k] : over[k] + SAMPLES - _PRE_TRIGGER]
        found.append(int(over[k] + np.argmax(ahead >= max(0.2 * ahead.max(), threshold))))
        start = found[-1] + SAMPLES - _PRE_TRIGGER
    return found


def _is_noise(values: Floats, resolution: float) -> bool:
    """Whether it wavers, and does so with no pulse, tone or drift."""
    centred = values - values.mean()
    spread = centred.std()
    if not spread or np.abs(centred).max() > max(5.5 * spread, 2.5 * resolution):
        return False
    # A sweep has a flat spectrum too, but the kurtosis of a sine: 1.5, where noise has 1.8 or more.
    if spread > 3 * resolution and np.mean((centred / spread) ** 4) < 1.65:
        return False
    power = np.abs(np.fft.rfft(centred)) ** 2
    slow = power[1 : len(power) // 5]  # below 1 MHz, where no accepted record is filtered
    return bool(power.max() < _NOISE_PEAKINESS * np.median(slow) / math.log(2))


class _Channel:
    def __init__(self, stream: Stream, row: int) -> None:
        self._stream, self._row, self._channel = stream, row, stream.channels[row]
        self._ratio = _ratio(stream.rate_hz)
        self._resampled = replace(
            stream,
            kind="burst",
            rate_hz=stream.rate_hz * float(self._ratio),
            channels=(replace(self._channel, scale=1.0, offset=0.0),),
        )

    def _window(
        self, raw: Floats, values: Floats, first: int, onset: int, block: Block
    ) -> BurstWindow:
        """`values` is `raw` resampled, and `first` is the index of both in the source's stream."""
        start = max(min(onset - _PRE_TRIGGER, len(values) - SAMPLES), 0)
        burst = values[start : start + SAMPLES]
        index = round(first * self._ratio) + start
        into_block_s = self._resampled.time_s(index + onset - start) - self._stream.time_s(
            block.first
        )
        covered = raw[int(start / self._ratio) : math.ceil((start + SAMPLES) / self._ratio)]
        window = BurstWindow(
            diagnosis=NAME,
            bay=self._channel.name,
            stream=self._resampled,
            names=(self._channel.name,),
            values=burst[None].copy(),
            first=index,
            onset=onset - start,
            unix_s=None if block.unix_s is None else block.unix_s + into_block_s,
            mains_phase_deg=block.mains_phase_deg,
            clipped_share=self._clipped_share(covered),
        )
        return replace(window, event_id=new_event_id(window))

    def _clipped_share(self, raw: Floats) -> float:
        low, high = self._channel.clip_limits or (-math.inf, math.inf)
        return int(np.count_nonzero((raw <= low) | (raw >= high))) / len(raw)


class BurstWatcher(_Channel):
    """Every block is a burst."""

    def feed(self, block: Block, values: Floats) -> list[Window]:
        raw = values[self._row]
        burst = resampled(raw, self._ratio)
        if block.trigger_index is None:
            onset = int(_departures(burst).argmax())
        else:
            onset = round((block.trigger_index - block.first) * self._ratio)
        return [self._window(raw, burst, block.first, min(max(onset, 0), len(burst) - 1), block)]

    def interrupt(self, reason: str) -> list[Window]:
        return []


class RecordWatcher(_Channel):
    """Searches a continuous record in overlapping segments, so memory does not grow with it."""

    def __init__(self, stream: Stream, row: int) -> None:
        super().__init__(stream, row)
        whole = self._ratio.denominator  # so that a segment starts on a sample of both rates
        self._burst = whole * math.ceil(SAMPLES / self._ratio / whole)
        bursts = max(_SEGMENT // self._burst, _LEAST_SEGMENT_BURSTS)
        self._segment = bursts * self._burst
        self._begin()

    def _begin(self) -> None:
        self._head: Block | None = None
        self._pieces: list[Floats] = []
        self._first = self._held = self._searched = 0
        self._spoken = False

    def feed(self, block: Block, values: Floats) -> list[Window]:
        if self._head is None:
            self._head, self._first = block, block.first
        self._pieces.append(values[self._row])
        self._held += values.shape[1]
        windows: list[Window] = []
        while self._held >= self._segment:
            raw = np.concatenate(self._pieces) if len(self._pieces) > 1 else self._pieces[0]
            passed = self._segment - 3 * self._burst
            windows += self._search(raw[: self._segment], self._head, passed + self._burst)
            self._searched -= int(passed * self._ratio)
            self._pieces, self._held = [raw[passed:]], self._held - passed
            self._first += passed
        return windows

    def interrupt(self, reason: str) -> list[Window]:
        windows = self._search(np.concatenate(self._pieces), self._head, None) if self._head else []
        self._begin()
        return windows

    def _search(self, raw: Floats, head: Block, until: int | None) -> list[Window]:
        values = resampled(raw, self._ratio)
        end = len(values) if until is None else int(until * self._ratio)
        steps = np.abs(np.diff(raw))
        resolution = float(steps.min(where=steps > 0, initial=math.inf))
        if np.ptp(raw) < 20 * resolution and np.count_nonzero(steps) < len(steps) / 100:
            resolution = 0.0  # these few steps are the signal, not a converter's flicker
        searchable = len(values) >= SAMPLES // 8
        found = onsets(values, resolution, self._searched) if searchable else []
        found = [onset for onset in found if onset < end][
            : 1 if len(values) <= _ONE_BURST else None
        ]
        self._searched = max(end, found[-1] + SAMPLES - _PRE_TRIGGER if found else 0)
        if not found and not self._spoken:
            # A dead input, a steady carrier or too short a record must not pass for a quiet cable.
            quiet = len(values) >= SAMPLES // 4 and _is_noise(values[:SAMPLES], resolution)
            found = [] if quiet else [0]
        self._spoken |= bool(found)
        return [self._window(raw, values, self._first, onset, head) for onset in found]


def watchers(stream: Stream) -> list[BurstWatcher | RecordWatcher]:
    kind = BurstWatcher if stream.kind == "burst" else RecordWatcher
    return [kind(stream, row) for row in range(len(stream.channels))]


def bursts_in(waveform: Waveform) -> list[BurstWindow]:
    """What the diagnosis would be given of a waveform in memory."""
    kind = waveform.stream.kind if waveform.stream else "continuous"
    stream = Stream(0, kind, waveform.rate_hz, waveform.channels, waveform.start_s)
    trigger_s = waveform.trigger_s
    trigger = None if trigger_s is None else round((trigger_s - stream.start_s) * stream.rate_hz)
    block = Block(stream, 0, waveform.values, trigger_index=trigger)
    found = (w.feed(block, waveform.values) + w.interrupt("") for w in watchers(stream))
    return [window for windows in found for window in windows if isinstance(window, BurstWindow)]
