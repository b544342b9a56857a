"""One run of a device, from `start` to stop or reboot: its frames become blocks and gaps."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from cablewatch.core.signals import Block, Gap, Stream, StreamKind
from cablewatch.device.clock import ClockFit, steady_s
from cablewatch.device.decoder import Frame
from cablewatch.device.handshake import Agreement
from cablewatch.device.payloads import READERS, channels_of
from cablewatch.device.replies import Converter
from cablewatch_wire import frames

# Clock times follow the fit in steps, so that a capture can hold them exactly with few entries.
_CLOCK_STEP_S = 0.001
_FRAME_KINDS: dict[StreamKind, int] = {
    "continuous": frames.CONTINUOUS,
    "burst": frames.BURST,
    "trend": frames.TREND,
}


@dataclass(slots=True)
class _Track:
    """What the next frame of a stream should carry."""

    stream: Stream
    converter: Converter
    first: int = 0
    sequence: int = 0
    zero_unix_s: float = 0.0
    """The clock time of sample 0."""


class Run:
    def __init__(self, agreement: Agreement, previous: Run | None = None) -> None:
        self.number = agreement.run
        self.description = agreement.description
        age_s = agreement.started.age_ms / 1000
        self.clock = ClockFit(age_s, agreement.answered_s)
        self.frames_lost: int = previous.frames_lost if previous else 0
        self._start_s: float = previous._source_s(self.clock.host_s(0)) if previous else 0.0
        self._next_id: int = previous._next_id if previous else 0
        self._tracks: dict[int, _Track] = {}
        for kind, converter in self.description.converters().items():
            if facts := agreement.started.streams.get(kind):
                stream = Stream(
                    id=self._next_id,
                    kind=kind,
                    rate_hz=facts.rate_hz,
                    channels=channels_of(converter, kind),
                    start_s=self._start_s,
                    line_hz=self.description.line_hz,
                )
                self._tracks[_FRAME_KINDS[kind]] = _Track(stream, converter)
                self._next_id += 1

    @property
    def has_sampler(self) -> bool:
        """Whether samples should keep coming, as bursts need not."""
        return any(kind != frames.BURST for kind in self._tracks)

    def accept(self, frame: Frame, arrival_s: float) -> Iterator[Block | Gap]:
        """The frame's block, after any gap before it. Stale and repeated frames give nothing."""
        track = self._tracks.get(frame.kind)
        if track is None or frame.run != self.number or frame.first < track.first:
            return
        stream = track.stream
        block = READERS[stream.kind](frame, stream, track.converter)
        if block is None:
            return
        if stream.kind == "burst":
            yield from self.bursts_lost_before(frame.sequence)
        elif frame.first > track.first:
            lost = self._count_lost(track, frame.sequence)
            cause = "lost on the link" if lost else "the device's buffer overran"
            yield Gap(stream, track.first, frame.first - track.first, cause)
        track.first, track.sequence = block.end, frame.sequence + 1
        self.clock.observe(block.end / stream.rate_hz, arrival_s)
        # The fit is to the steady clock, so a step of the wall clock moves the result, not the fit.
        age_s = steady_s() - self.clock.host_s(block.first / stream.rate_hz)
        elapsed_s = block.first / stream.rate_hz
        fitted_unix_s = time.time() - age_s - elapsed_s
        if abs(fitted_unix_s - track.zero_unix_s) > _CLOCK_STEP_S:
            track.zero_unix_s = fitted_unix_s
        yield replace(block, unix_s=track.zero_unix_s + elapsed_s)

    def bursts_lost_before(self, sequence: int) -> Iterator[Gap]:
        """How many bursts are missing is known; when they were taken is not."""
        track = self._tracks.get(frames.BURST)
        if track and (lost := self._count_lost(track, sequence)):
            cause = f"{lost} burst{'s' * (lost > 1)} lost on the link"
            yield Gap(track.stream, track.first, lost * track.converter.samples, cause, exact=False)

    def gaps_until(self, following: Run, cause: str) -> Iterator[Gap]:
        """What the steady streams would have carried between their last sample and the next run."""
        for track in self._tracks.values():
            stream = track.stream
            if stream.kind != "burst":
                end = round((following._start_s - self._start_s) * stream.rate_hz)
                yield Gap(stream, track.first, max(end - track.first, 1), cause, exact=False)

    def _count_lost(self, track: _Track, sequence: int) -> int:
        lost = (sequence - track.sequence) & frames.SEQUENCE_MASK
        if lost > frames.SEQUENCE_MASK // 2:  # an old frame, delivered twice
            return 0
        track.sequence = sequence
        self.frames_lost += lost
        return lost

    def _source_s(self, host_s: float) -> float:
        """A host time on the source's time axis, and never before a sample already given."""
        given_s = [track.stream.time_s(track.first) for track in self._tracks.values()]
        return max([self._start_s + self.clock.device_s(host_s), *given_s])
