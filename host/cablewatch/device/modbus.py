"""Polls a Modbus device for its indicators, over TCP or RTU. Nothing here can write to it."""

import logging
import math
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import urlsplit

import numpy as np
from pymodbus.client import ModbusSerialClient, ModbusTcpClient
from pymodbus.exceptions import ModbusException

from cablewatch.core.errors import DeviceError, InputError
from cablewatch.core.signals import Block, Channel, Floats, Gap, Item, Notice, Stream
from cablewatch.core.site import Modbus, Register, Source

# Modbus Application Protocol V1.1b3: sections 6.1 to 6.4 for the limits, 7 for the codes.
_MOST_REGISTERS = 125
_EXCEPTIONS = {
    1: "it has no such table",
    2: "it has no such address (the first is 0, not 1 or 40001)",
    4: "it has failed",
    6: "it is busy",
    10: "the gateway has no path to it",
    11: "it does not answer the gateway",
}
_READS = {
    "coil": "read_coils",
    "discrete": "read_discrete_inputs",
    "holding": "read_holding_registers",
    "input": "read_input_registers",
}
_NO_ANSWER = "the device gave no answer"
_BITS = ("coil", "discrete")
_BAUD, _TCP_PORT, _PATIENCE_S = 19200, 502, 2.0

logging.getLogger("pymodbus").addHandler(logging.NullHandler())  # we report what it would log


@dataclass(frozen=True, slots=True)
class _Read:
    """Registers that adjoin. A request never spans others, which a device may refuse."""

    device: int
    table: str
    address: int
    count: int
    places: tuple[int, ...]


class ModbusSource:
    """The device on `source.port`: `modbus://HOST:PORT` for TCP, else a serial port for RTU."""

    def __init__(self, source: Source, *, baud: int | None = None) -> None:
        if source.modbus is None:
            raise InputError(f"{source.port} needs a site file that lists its Modbus registers")
        self._source, self._map = source, source.modbus
        self._baud = baud or source.baud or _BAUD
        self._reads = _plan(self._map)
        channels = tuple(
            Channel(r.name, r.unit, categories=tuple(r.categories.values()))
            for r in self._map.register
        )
        self._stream = Stream(0, "poll", 1 / self._map.poll_s, channels)

    def describe(self) -> tuple[Channel, ...]:
        """Poll once. Raises DeviceError if nothing can be read."""
        with closing(self._client()) as client:
            values, troubles = self._poll(client, threading.Event())
        if values is None:
            raise DeviceError(troubles[0])
        return self._stream.channels

    def items(self, stop: threading.Event) -> Generator[Item]:
        """A row for each poll until `stop` is set, and a gap for the polls that gave nothing."""
        began_s, poll_s = time.monotonic(), self._map.poll_s
        index = recorded = 0
        told: list[str] = []
        with closing(self._client()) as client:
            while not stop.wait(max(0.0, began_s + index * poll_s - time.monotonic())):
                index = max(index, int((time.monotonic() - began_s) / poll_s))
                unix_s = time.time()
                values, troubles = self._poll(client, stop)
                if stop.is_set():
                    break
                yield from self._news(troubles, told)
                if values is not None:
                    if index > recorded:
                        cause = _NO_ANSWER if told else "a poll took too long"
                        yield Gap(self._stream, recorded, index - recorded, cause)
                    yield Block(self._stream, index, values[:, None], unix_s)
                    recorded = index + 1
                told, index = troubles, index + 1
        if index > recorded:
            yield Gap(self._stream, recorded, index - recorded, _NO_ANSWER)

    def _news(self, troubles: list[str], told: list[str]) -> Iterator[Notice]:
        yield from (Notice(f"{trouble} Retrying.") for trouble in troubles if trouble not in told)
        if told and not troubles:
            yield Notice(f"The device on {self._source.port} is back.", problem=False)

    def _client(self) -> ModbusTcpClient | ModbusSerialClient:
        port, patience_s = self._source.port, self._source.patience_s or _PATIENCE_S
        if not port.lower().startswith(("modbus://", "tcp://")):
            return ModbusSerialClient(
                port,
                baudrate=self._baud,
                parity=self._map.parity[0].upper(),
                stopbits=self._map.stop_bits,
                timeout=patience_s,
                retries=0,
            )
        try:
            url = urlsplit(port)
            host, number = url.hostname, url.port or _TCP_PORT
        except ValueError:
            host = None
        if not host:
            raise InputError(f"{port} is not an address: write modbus://HOST or modbus://HOST:PORT")
        return ModbusTcpClient(host, port=number, timeout=patience_s, retries=0)

    def _poll(
        self, client: ModbusTcpClient | ModbusSerialClient, stop: threading.Event
    ) -> tuple[Floats | None, list[str]]:
        """The row, or None if no request succeeded; and what went wrong."""
        port, registers = self._source.port, self._map.register
        values, troubles, answered = np.full(len(registers), np.nan), [], False
        silent: set[int] = set()
        for read in self._reads:
            if read.device in silent or stop.is_set():
                continue
            if not client.connect():
                return None, [
                    f"Cannot connect to {port}: check the address or port, and the cable."
                ]
            try:
                request = getattr(client, _READS[read.table])
                answer = request(read.address, count=read.count, device_id=read.device)
                words = getattr(answer, "bits" if read.table in _BITS else "registers", [])
                if not answer.isError() and len(words) < read.count:
                    raise ModbusException("short answer")
            except ModbusException, OSError:
                client.close()  # or a late answer would be taken for the next request's
                silent.add(read.device)
                troubles.append(
                    f"Modbus device {read.device} on {port} does not answer: check its number, "
                    "and on a serial line the baud rate and parity."
                )
                continue
            if answer.isError():
                troubles.append(self._refusal(read, answer.exception_code))
                continue
            answered = True
            for place in read.places:
                own = words[registers[place].address - read.address :]
                values[place] = _value(registers[place], own, self._map.word_order)
        return values if answered else None, troubles

    def _refusal(self, read: _Read, code: int) -> str:
        names = [self._map.register[place].name for place in read.places]
        return (
            f"Modbus device {read.device} on {self._source.port} refuses {read.table} addresses "
            f"{read.address} to {read.address + read.count - 1} ({names[0]}"
            f"{f' to {names[-1]}' * (len(names) > 1)}): {_EXCEPTIONS.get(code, f'error {code}')}."
        )


def _width(register: Register) -> int:
    return 1 if register.table in _BITS else np.dtype(register.type).itemsize // 2


def _plan(modbus: Modbus) -> list[_Read]:
    wanted = sorted(
        (modbus.device if r.device is None else r.device, r.table, r.address, _width(r), place)
        for place, r in enumerate(modbus.register)
    )
    reads: list[_Read] = []
    for device, table, address, width, place in wanted:
        if address + width > 2**16:
            raise InputError(f"{modbus.register[place].name} runs past the last address, 65535")
        last = reads[-1] if reads else None
        if last and (last.device, last.table) == (device, table):
            count = max(last.count, address + width - last.address)
            if address <= last.address + last.count and count <= _MOST_REGISTERS:
                reads[-1] = _Read(device, table, last.address, count, (*last.places, place))
                continue
        reads.append(_Read(device, table, address, width, (place,)))
    return reads


def _value(register: Register, words: list[int], word_order: str) -> float:
    if register.table in _BITS:
        number = float(words[0])
    else:
        own = words[: _width(register)][:: 1 if word_order == "big" else -1]
        raw = np.array(own, ">u2").view(np.dtype(register.type).newbyteorder(">"))[0]
        number = float(str(raw))  # a float32's shortest digits: 0.1, not 0.10000000149
    if not math.isfinite(number) or number in register.missing:
        return math.nan
    if register.bit is not None:
        number = float(int(number) >> register.bit & 1)
    if register.categories:
        codes = list(register.categories)
        return codes.index(int(number)) if number in codes else math.nan
    return float(f"{number * register.scale + register.offset:.12g}")
