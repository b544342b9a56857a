"""rp2040py's RP2040 at 120 MHz, with PIO in step with the clock."""

from contextlib import contextmanager

from rp2040py.device.bootrom import BOOTROM_B1
from rp2040py.peripherals import adc
from rp2040py.simulator import Simulator
from rp2040py.utils.logging import ConsoleLogger, LogLevel

from emulator.links import Uart, Usb

CYCLES_PER_S = 120_000_000
CYCLE_NS = 1e9 / CYCLES_PER_S
FLASH_BYTES = 2 << 20
_NOP = 0xBF00


class _RoundRobinAdc(adc.RPADC):
    """rp2040py masks the next input's number wrongly, and so never leaves input 0."""

    @adc.RPADC._active_channel.setter
    def _active_channel(self, channel):
        others = self.cs & ~(adc.CS_AINSEL_MASK << adc.CS_AINSEL_SHIFT)
        self.cs = others | channel % self.num_channels << adc.CS_AINSEL_SHIFT


class _Sleeper(ConsoleLogger):
    """Makes the processor sleep where MicroPython 1.25 means it to, so that waiting is not load.

    That release signals an event just before each timed wait for one, and so spins. With one core
    nobody else listens, and each SEV, which rp2040py reports to its logger, can become a NOP.
    """

    def __init__(self, mcu):
        super().__init__(LogLevel.ERROR)
        self._mcu = mcu

    def info(self, _component, message):
        if message == "SEV":
            self._mcu.write_uint16(self._mcu.core.pc - 2 & ~1, _NOP)


class Chip:
    def __init__(self, flash):
        self._simulator = Simulator()
        self.mcu = mcu = self._simulator.rp2040
        mcu.load_bootrom(BOOTROM_B1)
        mcu.logger = _Sleeper(mcu)
        mcu.adc.__class__ = _RoundRobinAdc
        mcu.flash[: len(flash)] = flash
        mcu.leave_reset()
        self.clock = mcu.clock
        self.usb, self.uart = Usb(mcu), Uart(mcu)
        self.awake_cycles = 0
        self._hurried = False
        self._pause = self.clock.create_alarm(lambda: setattr(self._simulator, "stopped", True))

    @property
    def cycles(self):
        return round(self.clock.nanos / CYCLE_NS)

    @property
    def seconds(self):
        return self.clock.nanos / 1e9

    def flash(self):
        return bytes(self.mcu.flash[:FLASH_BYTES])

    @contextmanager
    def hurry(self):
        """Use rp2040py's compiled loop. It counts 8 ns a cycle and does not keep PIO in step."""
        self._hurried = True
        try:
            yield self
        finally:
            self._hurried = False

    def run(self, seconds):
        if self._hurried:
            self._run_compiled(seconds)
        else:
            self._run_exactly(seconds)

    def _run_compiled(self, seconds):
        self._simulator.stopped = False
        self._pause.schedule(1e9 * seconds)
        while not self._simulator.stopped:
            self._simulator._execute_batch()

    def _run_exactly(self, seconds):
        end_ns = self.clock.nanos + 1e9 * seconds
        core, (pio0, pio1) = self.mcu.core, self.mcu.pio
        while self.clock.nanos < end_ns:
            if not (pio0.stopped and pio1.stopped):
                self._run_with_pio(round((end_ns - self.clock.nanos) / CYCLE_NS) + 1)
            elif core.waiting:
                left_ns = end_ns - self.clock.nanos + CYCLE_NS
                alarm_ns = self.clock.nanos_to_next_alarm
                self.clock.tick(
                    min(left_ns, alarm_ns) if self.clock.has_scheduled_alarm else left_ns
                )
            else:
                self._run_processor()

    def _run_processor(self):
        core, (pio0, pio1) = self.mcu.core, self.mcu.pio
        execute, tick = core.execute_instruction, self.clock.tick
        awake = 0
        for _ in range(2000):
            cycles = execute()
            awake += cycles
            tick(cycles * CYCLE_NS)
            if core.waiting or not (pio0.stopped and pio1.stopped):
                break
        self.awake_cycles += awake

    def _run_with_pio(self, cycles):
        """Go from one event to the next: an instruction of the processor, or a step of PIO."""
        core, (pio0, pio1) = self.mcu.core, self.mcu.pio
        execute, tick = core.execute_instruction, self.clock.tick
        advance0, advance1 = pio0.advance, pio1.advance
        for pio in (pio0, pio1):  # rp2040py misses a pin that is set while its machine is stopped
            pio.check_changed_pins()
        busy = awake = 0
        while cycles > 0:
            if not busy and not core.waiting:
                busy = execute()
                awake += busy
            step = busy or 120
            due = pio0.next_due_fp - pio0.cycle_fp >> 8
            if due < step:
                step = due
            due = pio1.next_due_fp - pio1.cycle_fp >> 8
            if due < step:
                step = due
            if step < 0:
                step = 0
            tick(step * CYCLE_NS)
            advance0(step)
            advance1(step)
            cycles -= step
            if busy:
                busy -= step
        self.awake_cycles += awake

    def until(self, done, within_s=5.0):
        """Run until `done()` gives something, and return that."""
        end_s = self.seconds + within_s
        while not (result := done()):
            assert self.seconds < end_s, f"gave up; USB has {bytes(self.usb.received[-600:])}"
            self.run(0.0005)
        return result
