"""A Raspberry Pi Pico, put together from a profile. `main.py` calls `main`."""

import sys
import time

import machine
from machine import UART, Pin

from cablewatch_firmware import loop, profiles
from cablewatch_firmware.board import Board
from cablewatch_firmware.boards import kernels
from cablewatch_firmware.boards.stream_link import StreamLink
from cablewatch_firmware.converters.ad7607 import AD7607
from cablewatch_firmware.converters.ad9240 import AD9240
from cablewatch_firmware.converters.internal import InternalConverter
from cablewatch_firmware.converters.ring import RingSampler
from cablewatch_firmware.profiles import DEFAULT_BAUD, PINS, PROFILES, SYSTEM_HZ, Profile

# These limits keep the emulated processor under 60% load. Most of it goes on MicroPython's own
# drivers, so a link's limit is not its line's. docs/firmware.md has the measurements.
_USB_BYTES_PER_S = 345_000
_UART_BYTES_PER_S = 180_000
_MOST_SAMPLES_PER_S = 160_000
_TREND_SAMPLES_PER_S = 40_000
_BURST_REST_MS = 20
_UART_SHARE = 0.95  # of the line, so that a backlog can be cleared
_WATCHDOG_MS = 8000
_IDLE_MS = 6


def main(profile: "Profile | str", baud: int = DEFAULT_BAUD) -> None:
    loop.run(Pico(PROFILES[profile] if isinstance(profile, str) else profile, baud))


def _uart_link(baud: int) -> StreamLink:
    tx, rx = Pin(PINS["uart_tx"]), Pin(PINS["uart_rx"], Pin.IN, Pin.PULL_UP)
    uart = UART(0, baud, tx=tx, rx=rx, txbuf=8192, timeout=1000, timeout_char=100)
    return StreamLink(uart, uart, min(_UART_BYTES_PER_S, int(_UART_SHARE * baud / 10)))


class Pico(Board):
    sampler: RingSampler
    capture: "AD9240 | None"
    trend_samples_per_s = _TREND_SAMPLES_PER_S
    burst_rest_ms = _BURST_REST_MS

    def __init__(self, profile: Profile, baud: int) -> None:
        machine.freq(SYSTEM_HZ)
        self.name = profile.name
        if profile.sampler == "ad7607":
            self.sampler = AD7607(profile.channels, profile.range_v)
        else:
            self.sampler = InternalConverter(profile.channels)
        self.capture = AD9240(self.sampler) if profile.bursts else None
        self.link = StreamLink(sys.stdin.buffer, sys.stdout.buffer, _USB_BYTES_PER_S)
        self.other_links = (_uart_link(baud),)
        self.crc32 = kernels.crc32
        self.accumulate = kernels.accumulate
        self._watchdog: machine.WDT | None = None

    def max_samples_per_s(self, streams: "list[str]") -> int:
        return _MOST_SAMPLES_PER_S

    def begin_sampling(self, sampler: bool, capture: bool) -> None:
        nothing = (bytearray(4), 0)
        first = self.sampler.release if sampler else nothing
        second = AD9240.release if capture else nothing
        interrupts = machine.disable_irq()
        kernels.write_together(first[0], first[1], second[0], second[1])  # type: ignore[arg-type]
        now_us: int = time.ticks_us()  # type: ignore[assignment]
        machine.enable_irq(interrupts)
        if self.capture and capture:
            self.capture.began(now_us, sampler)

    def ticks_ms(self) -> int:
        return time.ticks_ms()  # type: ignore[return-value]

    def idle(self) -> None:
        time.sleep_ms(_IDLE_MS)

    def feed_watchdog(self) -> None:
        if not self._watchdog:  # started from the loop, which alone knows when to release it
            self._watchdog = machine.WDT(timeout=_WATCHDOG_MS)
        self._watchdog.feed()

    def release_watchdog(self) -> None:
        machine.mem32[profiles.WATCHDOG_CLEAR] = profiles.WATCHDOG_ENABLE
