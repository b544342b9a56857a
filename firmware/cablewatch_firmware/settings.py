"""Checks a `start` command against the converters, the link and the processor."""

from cablewatch_firmware.board import Board, BurstCapture, Sampler
from cablewatch_firmware.streams import BLOCKS_PER_S, Cursor, burst_bytes
from cablewatch_firmware.trends import POINTS_PER_S, trend_bytes
from cablewatch_wire import frames, messages

_NAMES = ("run", "streams", "rate", "pre_trigger", "threshold")
_FRAMING_BYTES = frames.HEADER_BYTES + frames.CRC_BYTES
_STATUS_BYTES_PER_S = 500  # ten pings a second


class RefusalError(Exception):
    """`stream` is the one to go without, if that would help; `fits` is a value that would do."""

    def __init__(
        self, reason: str, stream: "str | None" = None, fits: "float | None" = None
    ) -> None:
        super().__init__(reason)
        self.facts: dict[str, object] = {"reason": reason, "stream": stream, "fits": fits}


class Settings:
    """A `start` command that the board can carry out. Raises RefusalError for any other."""

    def __init__(self, board: Board, line: str) -> None:
        self._board = board
        self._given = messages.parse_start(line)
        for name in self._given:
            if name not in _NAMES:
                raise RefusalError(f"there is no setting named {name}")
        self.run = int(self._number("run", 1, 1, messages.MAX_RUN))
        self.streams = self._choose_streams()
        self._spare_bytes_per_s: float = board.link.bytes_per_s - _STATUS_BYTES_PER_S
        self.rate_hz = 0.0
        self.burst: dict[str, float] = {}
        if board.sampler and self.streams != ["burst"]:
            self._plan_sampler(board.sampler)
        if board.capture and "burst" in self.streams:
            self._plan_bursts(board.capture)

    def _number(self, name: str, default: float, lowest: float, highest: float) -> float:
        try:
            value = float(self._given.get(name, default))
        except ValueError:
            raise RefusalError(f"{name} must be a number") from None
        if not lowest <= value <= highest:
            allowed = f"from {lowest:g} to {highest:g}" if lowest < highest else f"{lowest:g}"
            fits = highest if value > highest else lowest
            raise RefusalError(f"{name} must be {allowed}", None, fits)
        return value

    def _choose_streams(self) -> "list[str]":
        offered = ["continuous", "trend"] if self._board.sampler else []
        if self._board.capture:
            offered.append("burst")
        asked = self._given["streams"].split(",") if "streams" in self._given else offered
        for name in asked:
            if name not in offered:
                raise RefusalError(f"this board has no {name} stream", name)
        return [name for name in offered if name in asked]

    def _plan_sampler(self, sampler: Sampler) -> None:
        channels = len(sampler.channels)
        self.rate_hz = self._number(
            "rate", sampler.default_rate_hz, sampler.min_rate_hz, sampler.max_rate_hz
        )
        limits = [(self._board.max_samples_per_s(self.streams) / channels, "processor")]
        if "trend" in self.streams:
            self._spare_bytes_per_s -= POINTS_PER_S * (trend_bytes(sampler) + _FRAMING_BYTES)
            if self._spare_bytes_per_s < 0:
                raise RefusalError("the link is too slow for trends", "trend")
        if "continuous" in self.streams:
            self._spare_bytes_per_s -= BLOCKS_PER_S * _FRAMING_BYTES
            limits.append((max(0, self._spare_bytes_per_s) / (2 * channels), "link"))
            self._spare_bytes_per_s -= 2 * channels * self.rate_hz
        most_hz, limit = min(limits)
        if self.rate_hz > most_hz:
            fits = int(most_hz)
            raise RefusalError(
                f"{channels} channels at {self.rate_hz:g} S/s are too much for the {limit}, "
                + f"which can take {fits} S/s",
                self.streams[0],
                fits if fits >= sampler.min_rate_hz else None,
            )

    def _plan_bursts(self, capture: BurstCapture) -> None:
        size = burst_bytes(capture) + _FRAMING_BYTES
        if self._spare_bytes_per_s < size:
            raise RefusalError("the link has no room for one burst a second", "burst")
        spacing_ms = int(1000 * size / self._spare_bytes_per_s) + 1
        sampler = self._board.sampler
        if sampler and self.rate_hz:
            spacing_ms += self._board.burst_rest_ms
            # The sampler's ring goes unread while a burst is being sent.
            fits = int(Cursor(sampler).room / 2 * self._board.link.bytes_per_s / size)
            if self.rate_hz > fits:
                reason = f"beside bursts, this link lets the channels run at only {fits} S/s"
                raise RefusalError(reason, "burst")
        pre_trigger = self._number(
            "pre_trigger", capture.default_pre_trigger, 0, capture.samples - 1
        )
        highest_count = (1 << (capture.bits - 1)) - 1
        self.burst = {
            "rate_hz": capture.rate_hz,
            "pre_trigger": int(pre_trigger),
            "threshold": int(
                self._number("threshold", capture.default_threshold, 1, highest_count)
            ),
            "spacing_ms": spacing_ms,
        }
