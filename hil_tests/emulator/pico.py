"""The firmware on the chip, driven step by step or put behind a port for the real host."""

import json
import threading
from contextlib import closing, contextmanager

from cablewatch.core.signals import Block
from cablewatch.device.clock import steady_s
from cablewatch.device.decoder import Decoder, Frame
from cablewatch.device.handshake import Agreement
from cablewatch.device.replies import Description, Started, read_reply, read_status
from cablewatch.device.run import Run
from cablewatch.simulation.device.links import SocketLink
from cablewatch_wire import frames
from emulator.chip import Chip
from emulator.converters import AD7607, AD9240, Inputs, nothing, on_edges

# Starts the flashed firmware as main.py does, with the heap locked but for `hello` and `start`.
_PREPARE = """
import gc, machine, rp2
from micropython import heap_lock, heap_unlock
from cablewatch_firmware.boards import pico
from cablewatch_firmware.converters import programs
from cablewatch_firmware.loop import Firmware

def make(self, board, unlocked=Firmware.__init__):
    unlocked(self, board)
    heap_lock()

def answer(self, unlocked=Firmware._answer):
    heap_unlock()
    unlocked(self)
    heap_lock()

def begin(profile, baud):
    machine.PWM(machine.Pin(28)).deinit()
    rp2.PIO(1).remove_program()
    gc.collect()
    try:
        pico.main(profile, baud)
    finally:
        heap_unlock()

Firmware.__init__, Firmware._answer = make, answer
"""


def image_in(uf2):
    return b"".join(uf2[at + 32 : at + 288] for at in range(0, len(uf2), 512))


class Pico(Chip):
    """With every converter wired. `items` gathers what the host's own decoder makes of its link."""

    def __init__(self, flash):
        super().__init__(flash)
        self.ad7607 = AD7607(self, 2, None)
        self.ad9240 = AD9240(self, None)
        self.inputs = Inputs(self, None)
        on_edges(self.mcu.gpio[AD7607.CONVST], self._skip_delay_loop, nothing)
        self.link, self._runs = self.usb, 0
        self.coasting = bool
        """While this gives true the AD9240's clock, which is dear to emulate, is only counted."""
        self._forget()

    @property
    def guarded(self):
        """Whether the watchdog runs, as it does from the main loop's first pass."""
        return self.mcu.watchdog.timer.enable

    def use(self, profile, baud=3_000_000):
        """Begin afresh with a profile. This saves a reboot, which takes seconds to emulate."""
        self.link, self.usb.reading, self.ad7607.fitted = self.usb, True, {0, 1}
        self.coasting = bool
        self.interrupt()
        for model in (self.ad7607, self.ad9240, self.inputs):
            model.forget()
        self.enter(f"'begin' in globals() or exec({_PREPARE!r})\nbegin({profile!r}, {baud})")
        self.greet()
        return self

    def greet(self):
        with self.hurry():
            self.until(lambda: self.guarded)
        self._forget()
        self.description = read_reply("chip", self.ask("hello").payload, Description)

    def interrupt(self):
        with self.hurry():
            self.until(lambda: self.usb.connected)
            self.usb.write(b"\x03")
            self.until(lambda: not self.guarded)
        self._type(b"\r\x02", b">>> ")

    def enter(self, code):
        """Start code in the raw REPL."""
        self._type(b"\x01", b"exit\r\n>")
        self._type(code.encode() + b"\x04", b"OK")

    def leap(self, seconds):
        """Move the chip's timer on, and the count of a burst clock that is running, at no cost."""
        self.mcu.timer._epoch_nanos -= 1e9 * seconds
        if (machine := self.mcu.pio[0].machines[0]).enabled:
            periods = round(1e7 * seconds)
            machine.x = (machine.x - periods) % 2**32
            self.ad9240.samples += periods

    def run(self, seconds):
        if self.coasting():
            self._skip_burst_clock(round(1e7 * seconds))
        super().run(seconds)

    def holding_a_burst(self):
        return self.mcu.pio[0].irq & 1

    def load(self, seconds):
        """The share of the next cycles for which the processor is awake."""
        awake, cycles = self.awake_cycles, self.cycles
        self.run(seconds)
        return (self.awake_cycles - awake) / (self.cycles - cycles)

    def _skip_delay_loop(self):
        """PIO's `jmp y--` to itself does nothing but take time, so take that in one step."""
        pio = self.mcu.pio[1]
        machine = pio.machines[0]
        if machine.enabled and pio.instructions[machine.pc] & 0xE7FF == 0x80 | machine.pc:
            machine.next_due_fp += machine.y * machine.div_fp
            machine.y = 0
            pio.recompute_due()

    def _skip_burst_clock(self, periods):
        """Take PIO through whole periods in one step. The processor runs on, cycle by cycle."""
        pio = self.mcu.pio[0]
        if (machine := pio.machines[0]).enabled:
            machine.x = (machine.x - periods) % 2**32
            machine.next_due_fp += 12 * periods * machine.div_fp
            pio.recompute_due()
            self.ad9240.skip(periods)

    def _type(self, keys, prompt):
        with self.hurry():
            self.usb.received.clear()
            self.usb.write(keys)
            self.until(lambda: prompt in self.usb.received)

    def _forget(self):
        self.usb.received.clear()
        self.uart.received.clear()
        self.items, self.text = [], b""
        self._decoder, self._replies, self._run = Decoder(), [], None

    def ask(self, command):
        self._replies.clear()
        self.link.write(command.encode() + b"\n")
        return self.wait(lambda: self._replies)[0]

    def status(self):
        return read_status(self.ask("ping").payload)

    def start(self, settings):
        """Return the device's answer. If it has started, its samples are gathered from now on."""
        self._runs += 1
        self.items, self._run = [], None
        self.ad9240.forget()
        self.inputs.forget()
        for pio in self.mcu.pio:  # a chip does this when the firmware asks, and rp2040py does not
            pio.machines[0].tx_fifo.reset()
        return json.loads(bytes(self.ask(f"start run={self._runs} {settings}").payload))

    def stop(self):
        self.link.write(b"stop\n")
        assert not self.ask("ping").flags

    def blocks(self, kind):
        return [i for i in self.items if isinstance(i, Block) and i.stream.kind == kind]

    def wait(self, done, within_s=0.15):
        return self.until(lambda: self._receive() or done(), within_s)

    def _receive(self):
        data = bytes(self.link.received)
        self.link.received.clear()
        for piece in self._decoder.feed(data):
            if not isinstance(piece, Frame):
                self.text += piece
                assert b"Error" not in self.text, self.text[-600:]
            elif piece.kind < frames.CONTINUOUS:
                self._replies.append(piece)
                if piece.kind == frames.STARTED:
                    started = read_reply("chip", piece.payload, Started)
                    self._run = Run(Agreement(piece.run, self.description, started, steady_s(), ()))
            elif self._run:
                self.items += self._run.accept(piece, steady_s())


@contextmanager
def serving(chip):
    """Run the chip in a thread, and give a port that leads to its USB."""
    end = chip.usb
    done = threading.Event()

    def relay():
        while not done.is_set():
            awake = chip.mcu.core.cycles
            chip.run(0.001)
            sent = bytes(end.received)
            end.received.clear()
            link.write(sent, 0, len(sent))
            link.listen(0 if sent or chip.mcu.core.cycles > awake else 0.001)
            end.write(bytes(iter(link.read_byte, -1)))

    with closing(SocketLink()) as link:
        thread = threading.Thread(target=relay)
        thread.start()
        try:
            yield link.port
        finally:
            done.set()
            thread.join()
