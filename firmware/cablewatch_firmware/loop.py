"""The main loop: answer commands, send what the streams have, and stop if the host goes quiet."""

import json
import struct

from cablewatch_firmware import __version__
from cablewatch_firmware.board import TICKS_MASK, Board, Converter
from cablewatch_firmware.commands import LineReader
from cablewatch_firmware.settings import RefusalError, Settings
from cablewatch_firmware.streams import Bursts, Continuous, Stream
from cablewatch_firmware.trends import Trends
from cablewatch_wire import frames, messages
from cablewatch_wire.frames import FrameWriter, Header

_HELLO = messages.HELLO.encode()
_START = messages.START.encode()
_PING = messages.PING.encode()
_STOP = messages.STOP.encode()


def run(board: Board) -> None:
    """Serve hosts until interrupted. After any other exception the watchdog resets the board."""
    firmware = Firmware(board)
    try:
        while True:
            firmware.step()
    except KeyboardInterrupt:
        board.release_watchdog()
        raise
    finally:
        firmware.stop()


def _describe_converter(converter: Converter, facts: "dict[str, object]") -> "dict[str, object]":
    facts["channels"] = converter.channels
    facts["bits"] = converter.bits
    facts["coding"] = converter.coding
    facts["over_range_bit"] = converter.over_range_bit
    return facts


def describe(board: Board) -> "dict[str, object]":
    description: dict[str, object] = {
        "protocol": messages.PROTOCOL,
        "device": board.name,
        "firmware": __version__,
        "line_hz": board.line_hz,
        "link_bytes_per_s": board.link.bytes_per_s,
    }
    sampler, capture = board.sampler, board.capture
    if sampler:
        description["sampler"] = _describe_converter(
            sampler,
            {
                "rate_hz": sampler.default_rate_hz,
                "min_rate_hz": sampler.min_rate_hz,
                "max_rate_hz": sampler.max_rate_hz,
            },
        )
    if capture:
        description["burst"] = _describe_converter(
            capture, {"rate_hz": capture.rate_hz, "samples": capture.samples}
        )
    return description


class Firmware:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._ports = [
            (link, LineReader(link), FrameWriter(link.write, board.crc32))
            for link in (board.link,) + board.other_links  # noqa: RUF005 (MicroPython has no *)
        ]
        _, self._lines, self._writer = self._ports[0]
        self._status = bytearray(struct.calcsize(messages.STATUS_FORMAT))
        self._status_header = Header(frames.STATUS)
        self._streams: tuple[Stream, ...] = ()
        self._started: dict[str, object] = {}
        self._now_ms = self._heard_ms = self._started_ms = board.ticks_ms() & TICKS_MASK

    def step(self) -> None:
        """One pass of the main loop."""
        board = self._board
        board.feed_watchdog()
        now_ms = board.ticks_ms() & TICKS_MASK
        frames.advance(
            self._status, messages.STATUS_UPTIME_AT, (now_ms - self._now_ms) & TICKS_MASK
        )
        self._now_ms = now_ms
        busy = self._lines.poll() if self._streams else self._listen()
        if busy and self._obey():
            self._heard_ms = now_ms
        if self._streams and (now_ms - self._heard_ms) & TICKS_MASK > messages.QUIET_MS:
            self.stop()
        for stream in self._streams:
            if stream.poll(now_ms):
                busy = True
        if not busy:
            board.idle()

    def stop(self) -> None:
        if self._board.sampler:
            self._board.sampler.stop()
        if self._board.capture:
            self._board.capture.stop()
        self._streams = ()

    def _listen(self) -> bool:
        """Turn to whichever link has a line."""
        for link, lines, writer in self._ports:
            if lines.poll():
                self._board.link, self._lines, self._writer = link, lines, writer
                return True
        return False

    def _obey(self) -> bool:
        """Carry out the line that has come. Other programs' chatter gets no answer."""
        lines = self._lines
        if lines.begins_with(_PING):
            self._send_status()
        elif lines.begins_with(_HELLO) or lines.begins_with(_START):
            self._answer()
        elif lines.begins_with(_STOP):
            self.stop()
        else:
            return False
        return True

    def _reply(self, kind: int, facts: "dict[str, object]") -> None:
        self._writer.send(Header(kind, self._status_header.run), json.dumps(facts).encode())

    def _send_status(self) -> None:
        overruns = bursts = 0
        for stream in self._streams:
            overruns = (overruns + stream.overruns) & frames.SEQUENCE_MASK
            if stream.header.kind == frames.BURST:
                bursts = stream.header.sequence
        struct.pack_into(
            messages.STATUS_COUNTS_FORMAT,
            self._status,
            messages.STATUS_COUNTS_AT,
            overruns,
            self._writer.short_writes,
            bursts,
        )
        self._writer.send(self._status_header, self._status, frames.RUNNING if self._streams else 0)

    def _answer(self) -> None:
        """The two commands that allocate."""
        line = self._lines.text()
        if self._lines.begins_with(_HELLO):
            self._reply(frames.DESCRIPTION, describe(self._board))
            return
        try:
            self._answer_start(line)
        except RefusalError as refusal:
            if not self._streams:
                self.stop()  # one converter may have been set up before the other refused
            refusal.facts["request"] = line
            self._reply(frames.REFUSED, refusal.facts)

    def _answer_start(self, line: str) -> None:
        settings = Settings(self._board, line)
        # A host that missed our answer asks again, and must not lose the run by it.
        if not self._streams or settings.run != self._status_header.run:
            self._started = {"request": line, "streams": self._start(settings)}
        self._started["age_ms"] = (self._board.ticks_ms() - self._started_ms) & TICKS_MASK
        self._reply(frames.STARTED, self._started)

    def _start(self, settings: Settings) -> "dict[str, dict[str, float]]":
        self.stop()
        board, writer, number = self._board, self._writer, settings.run
        self._status_header.run = number
        writer.short_writes = 0
        struct.pack_into("<Q", self._status, messages.STATUS_DEAD_TIME_AT, 0)
        streams: dict[str, Stream] = {}
        if board.capture and settings.burst:
            streams["burst"] = Bursts(writer, number, board.capture, settings.burst, self._status)
            board.capture.start(
                int(settings.burst["pre_trigger"]), int(settings.burst["threshold"])
            )
        rate_hz = board.sampler.start(settings.rate_hz) if board.sampler and settings.rate_hz else 0
        board.begin_sampling(bool(rate_hz), bool(settings.burst))
        self._started_ms = board.ticks_ms() & TICKS_MASK
        if board.sampler and "continuous" in settings.streams:
            streams["continuous"] = Continuous(writer, number, board.sampler, rate_hz)
        if board.sampler and "trend" in settings.streams:
            streams["trend"] = Trends(writer, number, board, board.sampler, rate_hz)
        self._streams = tuple(streams[name] for name in settings.streams)
        return {name: stream.facts for name, stream in streams.items()}
