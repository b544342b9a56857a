"""A live device as a source of items, through noise, stalls, reboots and unplugging."""

import threading
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace

from cablewatch.core.errors import DeviceError, InputError
from cablewatch.core.signals import Health, Item, Notice
from cablewatch.core.site import ChannelSettings
from cablewatch.core.text import harmless
from cablewatch.device.calibration import calibrated
from cablewatch.device.clock import AttentiveClock
from cablewatch.device.connection import Connection
from cablewatch.device.decoder import Frame
from cablewatch.device.handshake import Handshake, StoppedError
from cablewatch.device.replies import Description, read_status
from cablewatch.device.run import Run
from cablewatch_firmware.profiles import DEFAULT_BAUD
from cablewatch_wire import frames, messages

PATIENCE_S = 2.0
_PING_S = 0.25
_HEALTH_S = 0.9  # every fourth answer
_RETRY_S = 0.25


class DeviceSource:
    """The device on `port`, a path or a pyserial URL.

    `patience_s` is how long it may take to answer; an emulated chip needs more than a real one.
    `channels` are folded into the scales of its streams, so the samples stay as counts.
    """

    def __init__(
        self,
        port: str,
        *,
        baud: int = DEFAULT_BAUD,
        rate_hz: float | None = None,
        patience_s: float = PATIENCE_S,
        pre_trigger: int | None = None,
        threshold: int | None = None,
        channels: tuple[ChannelSettings, ...] = (),
    ) -> None:
        self.port = port
        self.baud = baud
        self.rate_hz = rate_hz
        self.patience_s = patience_s
        trigger = {"pre_trigger": pre_trigger, "threshold": threshold}
        self.trigger = {name: value for name, value in trigger.items() if value is not None}
        self.channels = channels

    def describe(self) -> Description:
        """Ask the device what it is, and leave it idle. Raises DeviceError if it does not say."""
        with closing(Connection(self.port, self.baud)) as connection:
            description = Handshake(connection, threading.Event(), self.patience_s).describe()
        calibrated(description, self.channels)  # so that a wrong name is found before a run
        return description

    def items(self, stop: threading.Event) -> Generator[Item]:
        """Run the device until `stop` is set. Only the first connection can raise DeviceError.

        The device is kept alive from here, so take items without pauses of more than a few seconds.
        """
        return _Session(self, stop).items()


class _Session:
    def __init__(self, source: DeviceSource, stop: threading.Event) -> None:
        self._source = source
        self._stop = stop
        self._clock = AttentiveClock()
        self._run: Run | None = None
        self._ended: str | None = None
        """Why the run is over, once the device has said so."""
        self._trouble: str | None = None
        """What the user was last told is wrong."""
        self._ping_due_s = self._health_due_s = 0.0

    def items(self) -> Generator[Item]:
        with suppress(StoppedError):
            while not self._stop.is_set():
                try:
                    yield from self._connect()
                except DeviceError as error:
                    if self._run is None:
                        raise
                    yield from self._report(f"{error} Retrying.")
                    self._stop.wait(_RETRY_S)

    def _connect(self) -> Iterator[Item]:
        connection = Connection(self._source.port, self._source.baud)
        try:
            while True:
                if self._run is None or self._ended:
                    self._run = yield from self._start(connection)
                yield from self._follow(connection, self._run)
        except DeviceError:
            # The run is left going: if the link comes back in time, its indices give an exact gap.
            connection.close()
            if self._run:
                yield from _device_text(connection)
            raise
        except BaseException:
            with suppress(DeviceError):
                connection.send(messages.STOP)
            connection.close()
            raise

    def _start(self, connection: Connection) -> Generator[Item, None, Run]:
        previous, source = self._run, self._source
        handshake = Handshake(connection, self._stop, source.patience_s, source.trigger)
        agreement = handshake.start(source.rate_hz, previous.number if previous else 0)
        try:
            description = calibrated(agreement.description, source.channels)
        except InputError as error:  # after a restart this may be another board
            raise DeviceError(f"On {source.port}, {error}.") from error
        run = Run(replace(agreement, description=description), previous)
        if previous and self._ended:
            yield from previous.gaps_until(run, self._ended)
        self._ended = None
        yield from map(Notice, agreement.concessions)
        return run

    def _follow(self, connection: Connection, run: Run) -> Iterator[Item]:
        """Pass on the run's items until the device says that it is over."""
        port, patience_s = self._source.port, self._source.patience_s
        heard_s = sampled_s = self._clock()
        while not self._ended:
            now_s = self._clock()
            yield from self._keep_alive(connection, now_s)
            frame = connection.receive()
            if frame is None:
                if now_s - heard_s > patience_s:
                    raise DeviceError(f"The device on {port} is silent: check its power and cable.")
                continue
            heard_s = now_s
            if frame.kind == frames.STATUS:
                yield from self._read_status(frame, run)
                if not run.has_sampler and not self._ended:
                    yield from self._recover()
                elif now_s - sampled_s > patience_s:
                    yield from self._report(f"The device on {port} answers but sends no samples.")
            for item in run.accept(frame, connection.arrival_s):
                if item.stream.kind != "burst":
                    sampled_s = now_s
                    yield from self._recover()
                yield item

    def _keep_alive(self, connection: Connection, now_s: float) -> Iterator[Notice]:
        if self._stop.is_set():
            raise StoppedError
        if now_s >= self._ping_due_s:
            connection.send(messages.PING)
            self._ping_due_s = now_s + _PING_S
            yield from _device_text(connection)

    def _read_status(self, frame: Frame, run: Run) -> Iterator[Item]:
        if frame.run != run.number:
            self._ended = "the device restarted"
        elif not frame.flags & frames.RUNNING:
            self._ended = "the device stopped, having heard nothing from this computer"
        if self._ended:
            yield from self._report(f"On {self._source.port}, {self._ended}. Starting it again.")
        elif status := read_status(frame.payload):
            yield from run.bursts_lost_before(status.next_burst)
            if self._clock() >= self._health_due_s:
                self._health_due_s = self._clock() + _HEALTH_S
                yield Health(
                    device=harmless(run.description.device),
                    firmware=harmless(run.description.firmware),
                    uptime_s=status.uptime_ms / 1000,
                    overruns=status.overruns,
                    bad_frames=run.frames_lost,
                    clock_error_ppm=run.clock.error_ppm,
                    short_writes=status.short_writes,
                    burst_dead_s=status.dead_time_us / 1e6,
                )

    def _report(self, trouble: str) -> Iterator[Notice]:
        if trouble != self._trouble:
            self._trouble = trouble
            yield Notice(trouble)

    def _recover(self) -> Iterator[Notice]:
        if self._trouble:
            self._trouble = None
            yield Notice(f"The device on {self._source.port} is back.", problem=False)


def _device_text(connection: Connection) -> Iterator[Notice]:
    while connection.lines:
        yield Notice(f"The device says: {connection.lines.popleft()}")
