"""The RP2040's own 12-bit converter, taking its inputs in turn. RP2040 datasheet, section 4.9."""

from machine import ADC, mem32

from cablewatch_firmware.converters.ring import SET_BITS, RingSampler
from cablewatch_firmware.profiles import SYSTEM_HZ

_CS = 0x4004C000
_FCS = 0x4004C008
_FIFO = 0x4004C00C
_DIV = 0x4004C010
_ENABLE = 1
_START_MANY = 1 << 3
_READY = 1 << 8
_ROUND_ROBIN_AT = 16
_FIFO_EMPTY = 1 << 8
_FIFO_FOR_DMA = 1 | 1 << 3 | 1 << 24  # enabled, with a request for every word
_DREQ_ADC = 36
_SUPPLY_V = 3.3
# Two periods of the converter's 48 MHz clock are five of the system's, from the same crystal.
_STEP_PERIODS = 2
_STEP_CYCLES = 5


class InternalConverter(RingSampler):
    bits = 12
    coding = "offset"
    max_rate_hz = 20_000
    release = (_CS + SET_BITS, _START_MANY)

    def __init__(self, channels: "list[dict[str, object]]") -> None:
        super().__init__(channels, _SUPPLY_V, _DREQ_ADC)
        for channel in range(len(channels)):
            ADC(26 + channel)  # powers the converter and turns off the pin's digital side

    def start(self, rate_hz: float) -> float:
        inputs = len(self.channels)
        while not mem32[_CS] & _READY:
            pass
        while not mem32[_FCS] & _FIFO_EMPTY:
            _ = mem32[_FIFO]  # a word left from the last run would shift every channel
        mem32[_FCS] = _FIFO_FOR_DMA
        mem32[_DIV] = (_STEP_PERIODS * self._pace(rate_hz, _STEP_CYCLES * inputs) - 1) << 8
        mem32[_CS] = _ENABLE | ((1 << inputs) - 1) << _ROUND_ROBIN_AT
        self._dma.start(_FIFO)
        return SYSTEM_HZ / self.scan_cycles

    def stop(self) -> None:
        mem32[_CS] = _ENABLE
        self._dma.stop()
