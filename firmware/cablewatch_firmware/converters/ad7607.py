"""One or two AD7607 on one serial line, read after each conversion.

Analog Devices, AD7607 data sheet, Rev. B, "Serial Interface": CS brings out the first bit and each
rising SCLK the next, 14 for each of the 8 channels, in two's complement.
"""

import time

import rp2
from machine import Pin

from cablewatch_firmware.converters import programs
from cablewatch_firmware.converters.ring import SET_BITS, RingSampler
from cablewatch_firmware.profiles import PINS, SYSTEM_HZ
from cablewatch_firmware.settings import RefusalError

_STATE_MACHINE = 4  # the first of PIO1
_PIO1_CTRL = 0x50300000
_PIO1_RXF0 = 0x50300020
_DREQ_PIO1_RX0 = 12
_DIVIDER = 3  # four steps a bit make SCLK 10 MHz


class AD7607(RingSampler):
    release = (_PIO1_CTRL + SET_BITS, 1)

    def __init__(self, channels: "list[dict[str, object]]", range_v: float) -> None:
        super().__init__(channels, 2 * range_v, _DREQ_PIO1_RX0)
        self._chips = len(channels) // 8
        self.max_rate_hz = 20_000 // self._chips
        self._program = programs.scanning(self._chips)
        self._machine = rp2.StateMachine(_STATE_MACHINE)
        self._reset = Pin(PINS["reset"], Pin.OUT, value=0)
        self._deselect()

    def start(self, rate_hz: float) -> float:
        self._check_presence()
        self._machine.init(
            self._program,
            freq=SYSTEM_HZ // _DIVIDER,
            in_base=Pin(PINS["dout"]),
            set_base=Pin(PINS["select"]),
            sideset_base=Pin(PINS["sclk"]),
        )
        # Needed after power-up, and it abandons whatever the last run was cut off in.
        self._reset.on()
        time.sleep_us(1)
        self._reset.off()
        busy = programs.SCAN_CYCLES + self._chips * programs.CHIP_CYCLES
        self._machine.put(self._pace(rate_hz, _DIVIDER) - busy)
        self._dma.start(_PIO1_RXF0)
        return SYSTEM_HZ / self.scan_cycles

    def stop(self) -> None:
        self._machine.active(False)
        self._dma.stop()

    def _deselect(self) -> "list[Pin]":
        return [Pin(PINS["select"] + chip, Pin.OUT, value=1) for chip in range(self._chips)]

    def _check_presence(self) -> None:
        """A missing chip would read as a quiet one. A selected chip overpowers either pull."""
        for chip, select in enumerate(self._deselect()):
            select.off()
            levels = [self._read_pulled(pull) for pull in (Pin.PULL_UP, Pin.PULL_DOWN)]
            select.on()
            if levels == [1, 0]:
                raise RefusalError(
                    f"no AD7607 drives GP{PINS['dout']} when GP{PINS['select'] + chip} selects it; "
                    + "check its supply and wiring"
                )

    def _read_pulled(self, pull: int) -> int:
        pin = Pin(PINS["dout"], Pin.IN, pull)
        time.sleep_us(50)
        return pin.value()
