"""The converters at their pins, from their data sheets. They share no code with the drivers.

Pin numbers are those of the table in docs/hardware.md. Each model notes in `faults` whatever the
data sheet forbids, and gives wrong data to a reader that looks too early.
"""

from collections import Counter, deque

from emulator.chip import CYCLE_NS

LOW, HIGH = 0, 1


def on_edges(pin, rising, falling):
    def changed(level, before):
        if level == HIGH and before == LOW:
            rising()
        elif level == LOW and before == HIGH:
            falling()

    pin.add_listener(changed)


def nothing():
    pass


class Timed:
    """Keeps the cycle of the first sample, and a tally of the cycles between samples."""

    def __init__(self, chip):
        self._clock = chip.clock
        self.forget()

    def forget(self):
        self.faults, self.periods = Counter(), Counter()
        self.samples, self.first_cycle, self._sampled_ns = 0, None, None

    def _sample(self):
        now_ns = self._clock.nanos
        if self._sampled_ns is None:
            self.first_cycle = round(now_ns / CYCLE_NS)
        else:
            self.periods[round((now_ns - self._sampled_ns) / CYCLE_NS)] += 1
        self._sampled_ns = now_ns
        self.samples += 1
        return self.samples - 1


class AD7607(Timed):
    """One or two on a shared DOUTA, oversampling by four. `signal(scan)` gives every count."""

    SCLK, CONVST, CS, DOUT, RESET = 19, 20, 21, 26, 27
    CONVERSION_NS = 20_000
    RESET_NS = 100
    SCLK_LEVEL_NS = 40  # four tenths of a period at 10 MHz

    def __init__(self, chip, chips, signal):
        super().__init__(chip)
        self.signal = signal
        self.fitted = set(range(chips))
        gpio = chip.mcu.gpio
        self._dout = gpio[self.DOUT]
        self._counts, self._selected, self._bits = [0] * 16, None, deque()
        self._was_reset = False
        self._reset_ns = self._edge_ns = 0
        on_edges(gpio[self.RESET], self._begin_reset, self._end_reset)
        on_edges(gpio[self.CONVST], self._convert, nothing)
        on_edges(gpio[self.SCLK], self._shift, self._time_edge)
        for k in range(2):
            on_edges(gpio[self.CS + k], lambda k=k: self._deselect(k), lambda k=k: self._select(k))

    def _begin_reset(self):
        self._reset_ns = self._clock.nanos

    def _end_reset(self):
        self._was_reset = self._clock.nanos - self._reset_ns >= self.RESET_NS
        self._counts = [0] * 16
        self.forget()

    def _convert(self):
        if self._was_reset:
            self._counts = self.signal(self._sample())

    def _select(self, chip):
        if chip not in self.fitted:
            return
        if self._selected is not None:
            self.faults["two chips drive DOUT"] += 1
        if self._sampled_ns and self._clock.nanos - self._sampled_ns < self.CONVERSION_NS:
            self.faults["read while converting"] += 1
        counts = [*self._counts, *[0] * 8][8 * chip : 8 * chip + 8]  # a signal may fill one chip
        self._selected = chip
        self._bits = deque(c >> bit & 1 for c in map(int, counts) for bit in range(13, -1, -1))
        self._dout.set_input_value(self._bits.popleft())

    def _deselect(self, chip):
        if chip == self._selected:
            self._selected = None
            self._dout.release_input()

    def _time_edge(self):
        now_ns = self._clock.nanos
        if now_ns - self._edge_ns < self.SCLK_LEVEL_NS and self._sampled_ns:
            self.faults["SCLK too fast"] += 1
        self._edge_ns = now_ns

    def _shift(self):
        self._time_edge()
        if self._selected is not None:
            self._dout._raw_input_value = self._bits.popleft() if self._bits else 0


class AD9240(Timed):
    """With the comparator beside it. `signal(sample)` gives the input in counts, of any size."""

    DATA, TRIGGER, CLOCK, THRESHOLD = 2, 17, 18, 28
    LATENCY = 3
    PULSE_NS = 45
    COUNTS_PER_V = 16384 / 5

    def __init__(self, chip, signal):
        super().__init__(chip)
        self.signal = signal
        self.threshold = 0.0
        gpio = chip.mcu.gpio
        self._outputs = gpio[self.DATA : self.DATA + 15]
        self._trigger = gpio[self.TRIGGER]
        for pin in [*self._outputs, self._trigger]:
            pin.set_input_value(False)
        self._pipeline = deque([0] * self.LATENCY)
        self._word = self._fell_ns = self._pwm_rose_ns = self._pwm_high_ns = 0
        on_edges(gpio[self.CLOCK], self._rise, self._fall)
        on_edges(gpio[self.THRESHOLD], self._pwm_rise, self._pwm_fall)

    def skip(self, periods):
        """That many clock periods will pass without an edge being emulated."""
        self.samples += periods
        self._sampled_ns += 12 * CYCLE_NS * periods

    def _rise(self):
        if self._sampled_ns and self._clock.nanos - self._fell_ns < self.PULSE_NS:
            self.faults["clock low too briefly"] += 1
        value = self.signal(self._sample())
        code = min(max(value + 8192, 0), 16383)
        self._pipeline.append(code | (code != value + 8192) << 14)
        self._trigger._raw_input_value = abs(value) > self.threshold

    def _fall(self):
        """The outputs settle within half a period of the rising edge, buffer and all."""
        self._fell_ns = self._clock.nanos
        if len(self._pipeline) <= self.LATENCY:
            return
        if self._sampled_ns and self._fell_ns - self._sampled_ns < self.PULSE_NS:
            self.faults["clock high too briefly"] += 1
        word = self._pipeline.popleft()
        changed, self._word = word ^ self._word, word
        while changed:
            bit = changed.bit_length() - 1
            self._outputs[bit]._raw_input_value = word >> bit & 1
            changed ^= 1 << bit

    def _pwm_rise(self):
        period_ns, self._pwm_rose_ns = self._clock.nanos - self._pwm_rose_ns, self._clock.nanos
        self.threshold = 3.3 * self._pwm_high_ns / (period_ns or 1) * self.COUNTS_PER_V

    def _pwm_fall(self):
        self._pwm_high_ns = self._clock.nanos - self._pwm_rose_ns


class Inputs(Timed):
    """What is on the RP2040's own analog pins. `signal(scan)` gives counts about mid-supply."""

    def __init__(self, chip, signal):
        super().__init__(chip)
        self.signal = signal
        self._adc = adc = chip.mcu.adc
        self._convert, adc.on_adc_read = adc.on_adc_read, self._read

    def _read(self, channel):
        if channel == 0:
            self._counts = self.signal(self._sample())
        self._adc.channel_values[channel] = 2048 + int(self._counts[channel])
        self._convert(channel)
