"""The far ends of the chip's USB and UART. In rp2040py alone, neither takes any time."""

from collections import deque

from rp2040py.peripherals import uart
from rp2040py.usb.cdc import USBCDC

USB_BYTES_PER_S = 600_000
_CDC_DATA_ENDPOINT = 2
_UART_FIFO_BYTES = 32
_UART_REFILL_LEVEL = 4
_UART_FIFO_FULL = 1 << 5


class Usb:
    """The host's end of USB CDC.

    On its own, rp2040py takes every packet at once and sends empty ones without pause. Here a
    packet takes its time, a host may stop reading, and one with nothing to say sends nothing.
    """

    def __init__(self, mcu):
        self.received = bytearray()
        self.reading = True
        self._controller = controller = mcu.usb_ctrl
        self._cdc = USBCDC(controller)
        self._cdc.on_serial_data = self._take_packet
        self._unsent, self._room = bytearray(), 0
        self._packets = deque()
        self._alarm = mcu.clock.create_alarm(self._acknowledge)
        self._read_control, controller.on_endpoint_read = controller.on_endpoint_read, self._offer
        self._signal, controller._indicate_buffer_ready = (
            controller._indicate_buffer_ready,
            self._on,
        )
        controller.write_delay_microseconds = 1
        forget = controller.on_reset
        controller.on_reset = lambda: (forget(), self._forget())

    @property
    def connected(self):
        return self._cdc.dtr

    def write(self, data):
        self._unsent += data
        if self._unsent and self._room:
            packet, self._unsent = self._unsent[: self._room], self._unsent[self._room :]
            self._room = 0
            self._controller.endpoint_read_done(_CDC_DATA_ENDPOINT, packet)

    def _forget(self):
        self._room = 0
        self._packets.clear()
        self._alarm.cancel()

    def _offer(self, endpoint, size):
        if endpoint == _CDC_DATA_ENDPOINT:
            self._room = size
            self.write(b"")
        else:
            self._read_control(endpoint, size)

    def _on(self, endpoint, out):
        if out or endpoint != _CDC_DATA_ENDPOINT:
            self._signal(endpoint, out)

    def _take_packet(self, packet):
        self._packets.append(packet)
        self._alarm.schedule(1e9 * max(1, sum(map(len, self._packets))) / USB_BYTES_PER_S)

    def _acknowledge(self):
        if not self.reading:
            self._alarm.schedule(1e6)
            return
        while self._packets:
            self.received += self._packets.popleft()
        self._signal(_CDC_DATA_ENDPOINT, False)


class _PacedUart(uart.RPUART):
    """A PL011 whose FIFO drains at the baud rate, and interrupts once as it falls to an eighth."""

    empty_ns = 0.0

    @property
    def byte_ns(self):
        return 10 * 16 * self.baud_divider / 0.048  # of the 48 MHz peripheral clock

    def _level(self):
        return max(0, self.empty_ns - self.rp2040.clock.nanos) / (self.byte_ns or 1)

    @property
    def flags(self):
        return super().flags | _UART_FIFO_FULL * (self._level() > _UART_FIFO_BYTES)

    def check_interrupts(self):
        self.rp2040.set_interrupt(self.irq, bool(self._interrupt_status & self._interrupt_mask))

    def write_uint32(self, offset, value):
        super().write_uint32(offset, value)
        if offset == uart.UARTDR:
            self.empty_ns = max(self.empty_ns, self.rp2040.clock.nanos) + self.byte_ns
            if (above := self._level() - _UART_REFILL_LEVEL) > 0:
                self.refill.schedule(above * self.byte_ns)

    def ask_for_more(self):
        self._interrupt_status |= uart.UARTTXINTR
        self.check_interrupts()


class Uart:
    def __init__(self, mcu):
        self.received = bytearray()
        self.device = device = mcu.uart[0]
        device.__class__ = _PacedUart
        device.refill = mcu.clock.create_alarm(device.ask_for_more)
        device.on_byte = self.received.append
        self._unsent = deque()
        self._alarm = mcu.clock.create_alarm(self._send_one)

    def write(self, data):
        self._unsent.extend(data)
        self._alarm.schedule(self.device.byte_ns)

    def _send_one(self):
        if self._unsent:
            self.device.feed_byte(self._unsent.popleft())
            self._alarm.schedule(self.device.byte_ns)
