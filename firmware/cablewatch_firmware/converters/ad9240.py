"""The AD9240 at 10 MS/s, triggered by a comparator whose threshold is a filtered PWM output.

Analog Devices, AD9240 data sheet, Rev. A: the input is sampled as the clock rises, and comes out
three clocks later in offset binary, with its out-of-range bit.
"""

import time

import rp2
from machine import PWM, Pin, mem32

from cablewatch_firmware.board import TICKS_MASK, WORDS_MASK, BurstCapture
from cablewatch_firmware.converters import programs
from cablewatch_firmware.converters.ring import SET_BITS, DmaRing, RingSampler
from cablewatch_firmware.profiles import PINS, SYSTEM_HZ
from cablewatch_firmware.timing import BURST_CYCLES, SAMPLES_PER_US, BurstClock, MainsPhase
from cablewatch_wire.messages import UNKNOWN_PHASE

LATENCY_CLOCKS = 3
_VOLTS_PER_COUNT = 5 / 16384
_PWM_V = 3.3
_PWM_HZ = SYSTEM_HZ // 4096
_THRESHOLD_SETTLING_MS = 25  # eight time constants of the filter in docs/hardware.md
_STAMP_WORDS = 2

_PIO0_CTRL = 0x50200000
_PIO0_RXF0 = 0x50200020
_PIO0_IRQ = 0x50200030
_PIO0_SM0_EXECCTRL = 0x502000CC
_STATUS_WHILE_EMPTY = 1  # STATUS_N: `status` is all ones while the TX FIFO holds fewer than this
_DREQ_PIO0_RX0 = 4
_SET_X_TO_ONES = 0xA02B  # mov(x, invert(null))


class AD9240(BurstCapture):
    coding = "offset"
    over_range_bit = 14
    rate_hz = SYSTEM_HZ // BURST_CYCLES
    samples = 2048
    default_pre_trigger = 512
    default_threshold = 400
    release = (_PIO0_CTRL + SET_BITS, 1)

    def __init__(self, sampler: RingSampler) -> None:
        self.channels = [
            {"name": "HFCT", "unit": "V", "quantity": "other", "scale": _VOLTS_PER_COUNT}
        ]
        self._sampler = sampler
        self._dma = DmaRing(13, _DREQ_PIO0_RX0)  # a burst and its stamp need just over 2**12
        self.ring = self._dma.data
        self._machine = rp2.StateMachine(0)
        for bit in range(self.bits + 1):
            Pin(PINS["burst_data"] + bit, Pin.IN)
        self._pwm = PWM(Pin(PINS["threshold"]), freq=_PWM_HZ)
        self._threshold = 0
        self._set_threshold(self.default_threshold)

    def start(self, pre_trigger: int, threshold: int) -> None:
        self._set_threshold(threshold)
        self._pre_trigger = pre_trigger
        self._after = self.samples - 1 - pre_trigger + LATENCY_CLOCKS
        self._order = pre_trigger | (self._after - 1) << 16
        self._held = False
        self.position, self.mains_phase = 0, UNKNOWN_PHASE
        self._machine.init(
            programs.capturing,
            in_base=Pin(PINS["burst_data"]),
            jmp_pin=Pin(PINS["trigger"], Pin.IN, Pin.PULL_DOWN),
            sideset_base=Pin(PINS["burst_clock"]),
        )
        mem32[_PIO0_SM0_EXECCTRL + SET_BITS] = _STATUS_WHILE_EMPTY
        self._machine.exec(_SET_X_TO_ONES)
        self._dma.start(_PIO0_RXF0)
        self._order_capture()

    def began(self, now_us: int, with_sampler: bool) -> None:
        """The board has just released the converters."""
        sampler = self._sampler
        self._clock = BurstClock(now_us, sampler.scan_cycles, len(sampler.channels))
        self.index = self._clock.index
        self._mains: MainsPhase | None = None
        for channel, facts in enumerate(sampler.channels if with_sampler else []):
            if facts.get("quantity") == "voltage":
                self._mains = MainsPhase(sampler, channel, SYSTEM_HZ / sampler.scan_cycles)
                break

    def ready(self) -> bool:
        if self._held:
            return True
        if mem32[_PIO0_IRQ] & 1:
            self._take()
        else:
            self._clock.keep_up(time.ticks_us())  # type: ignore[arg-type]
        return self._held

    def arm(self) -> int:
        self._order_capture()
        now_us: int = time.ticks_us()  # type: ignore[assignment]
        self._held = False
        self._clock.keep_up(now_us)
        waited_us = (now_us - self._clock.trigger_us) & TICKS_MASK
        return waited_us + self._pre_trigger // SAMPLES_PER_US

    def stop(self) -> None:
        self._machine.active(False)
        self._dma.stop()

    def _order_capture(self) -> None:
        mem32[_PIO0_IRQ] = 1
        self._machine.put(self._order)

    def _take(self) -> None:
        end = self._dma.written() - _STAMP_WORDS
        self.position = (end - self.samples) & WORDS_MASK
        periods = self._word(end) | self._word(end + 1) << 15
        # The count takes in the trigger's period, those after it, and the stamp's own.
        self._clock.place(periods - self._after - 2, self._pre_trigger)
        self.mains_phase = self._mains.at(self._clock) if self._mains else UNKNOWN_PHASE
        self._held = True

    def _word(self, position: int) -> int:
        at = 2 * position & (len(self.ring) - 1)
        return self.ring[at] | self.ring[at + 1] << 8

    def _set_threshold(self, counts: int) -> None:
        if counts != self._threshold:
            self._threshold = counts
            self._pwm.duty_u16(round(0xFFFF * counts * _VOLTS_PER_COUNT / _PWM_V))
            time.sleep_ms(_THRESHOLD_SETTLING_MS)
