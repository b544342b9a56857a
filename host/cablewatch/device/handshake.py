"""Asks a device what it is, and agrees with it on the streams that its link can carry."""

import random
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from cablewatch.core.errors import DeviceError
from cablewatch.core.text import harmless
from cablewatch.device.clock import AttentiveClock
from cablewatch.device.connection import Connection
from cablewatch.device.decoder import Frame
from cablewatch.device.replies import Description, Refused, Started, Version, read_reply
from cablewatch_wire import frames, messages

_ATTEMPTS = 8
_STREAM_WORDS = {"continuous": "waveforms", "burst": "bursts", "trend": "trends"}


class StoppedError(Exception):
    """The caller set its stop event."""


@dataclass(frozen=True, slots=True)
class Agreement:
    run: int
    description: Description
    started: Started
    answered_s: float
    """When `started` arrived, on the steady clock."""
    concessions: tuple[str, ...]
    """What had to be given up, in words."""


@dataclass(frozen=True, slots=True)
class Handshake:
    connection: Connection
    stop: threading.Event
    patience_s: float
    trigger: Mapping[str, int] = field(default_factory=dict)
    """The bursts' `pre_trigger` and `threshold`, where the device's own will not do."""

    def describe(self) -> Description:
        port = self.connection.port
        frame = next(self._ask(messages.HELLO, frames.DESCRIPTION))
        version = read_reply(port, frame.payload, Version).protocol
        if version != messages.PROTOCOL:
            newer = version > messages.PROTOCOL
            raise DeviceError(
                f"The device on {port} speaks protocol {version} and this program speaks "
                f"{messages.PROTOCOL}: update {'cablewatch' if newer else 'its firmware'}."
            )
        return read_reply(port, frame.payload, Description)

    def start(self, rate_hz: float | None, last_run: int = 0) -> Agreement:
        """Start every stream that fits. A rate that the caller chose is never changed."""
        description = self.describe()
        streams: list[str] = list(description.converters())
        chosen = rate_hz is not None
        concessions: list[str] = []
        reason = "it offers no stream"
        for _ in range(_ATTEMPTS):
            if not streams:
                break
            # At random, so that frames left over from another host's run cannot pass for ours.
            run = last_run = (
                last_run + random.SystemRandom().randrange(1000)
            ) % messages.MAX_RUN + 1
            reply = self._request(run, streams, rate_hz)
            if isinstance(reply, Started):
                answered_s = self.connection.arrival_s
                return Agreement(run, description, reply, answered_s, tuple(concessions))
            if reply is None:
                reason = "commands reach it damaged"
                continue
            reason = harmless(reply.reason)
            if reply.stream and reply.fits and reply.fits != rate_hz and not chosen:
                rate_hz = reply.fits
                concessions.append(f"Sampling at {rate_hz:g} S/s: {reason}.")
            elif reply.stream in streams and not (chosen and reply.stream == "continuous"):
                streams.remove(reply.stream)
                concessions.append(f"Running without {_STREAM_WORDS[reply.stream]}: {reason}.")
            else:
                break
        raise DeviceError(f"The device on {self.connection.port} cannot start: {reason}.")

    def _request(
        self, run: int, streams: list[str], rate_hz: float | None
    ) -> Started | Refused | None:
        """The device's answer, or None if it began this run with settings that we did not send."""
        settings: dict[str, object] = {"run": run, "streams": ",".join(streams)}
        if rate_hz is not None:
            settings["rate"] = float(rate_hz)
        if "burst" in streams:
            settings.update(self.trigger)
        request = messages.format_start(settings)
        answers = self._ask(request, frames.STARTED, frames.REFUSED)
        while True:
            frame = next(answers)
            reply: Started | Refused
            if frame.kind == frames.STARTED:
                reply = read_reply(self.connection.port, frame.payload, Started)
            else:
                reply = read_reply(self.connection.port, frame.payload, Refused)
            if reply.request == request:
                return reply
            if frame.kind == frames.STARTED and frame.run == run:
                return None

    def _ask(self, command: str, *kinds: int) -> Iterator[Frame]:
        """Keep repeating a command and yield frames of these kinds, until patience runs out."""
        clock = AttentiveClock()
        repeat_s = 0.0
        while (now_s := clock()) < self.patience_s:
            if self.stop.is_set():
                raise StoppedError
            if now_s >= repeat_s:
                self.connection.send(command)
                repeat_s = now_s + self.patience_s / _ATTEMPTS
            frame = self.connection.receive()
            if frame and frame.kind in kinds:
                yield frame
        raise DeviceError(self._explain_silence())

    def _explain_silence(self) -> str:
        connection = self.connection
        remedy = (
            "check that this is the right port, that the board runs the cablewatch firmware, "
            f"and that its rate is {connection.baud} baud"
        )
        if not connection.stray_bytes:
            return f"Nothing answers on {connection.port}: {remedy}."
        sample = f' ("{connection.lines[-1][:60]}")' if connection.lines else ""
        return f"The device on {connection.port} speaks something else{sample}: {remedy}."
