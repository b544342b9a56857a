"""The simulated substation as a Modbus TCP device on the loopback interface."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import numpy as np
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from cablewatch.core.signals import Floats
from cablewatch.core.site import Modbus, Register, Source
from cablewatch.simulation.box.plant import CHANNELS, readings

POLL_S = 0.25
_START_H, _STEP_H = 2410.0, 1 / 6  # an April morning; ten minutes pass between polls
_STORY = (
    (10, "normal", 0.0, 0.0),
    (20, "lv_incoming_breaker", 0.4, 1.0),
    (12, "normal", 0.0, 0.0),
    (20, "transformer", 0.4, 0.9),
    (12, "normal", 0.0, 0.0),
)
"""So many polls of a state, with its severity at the first and the last."""

logging.getLogger("pymodbus").addHandler(logging.NullHandler())


def story(seed: int) -> Iterator[Floats]:
    """The rows that successive polls get, without end."""
    states = np.array([state for polls, state, *_ in _STORY for _ in range(polls)])
    severity = np.concatenate([np.linspace(low, high, polls) for polls, _, low, high in _STORY])
    for lap in count():
        hours = _START_H + 24 * lap + _STEP_H * np.arange(len(states))
        yield from readings(hours, states, severity, seed + lap).T


@contextmanager
def serve(seed: int = 0) -> Iterator[Source]:
    """Yield the source to poll. Each read from address 0 moves the substation on by ten minutes."""
    rows = story(seed)

    async def refresh(_code: int, _start: int, address: int, _count: int, *state: Any) -> None:
        if address == 0:
            state[0][: 2 * len(CHANNELS)] = next(rows).astype(">f4").view(">u2").tolist()

    data = SimData(0, count=2 * len(CHANNELS), datatype=DataType.REGISTERS, readonly=True)
    registers = tuple(
        Register(channel.name, 2 * place, channel.unit, "input", "float32")
        for place, channel in enumerate(CHANNELS)
    )
    with listening(SimDevice(1, [data], action=refresh)) as port:
        yield Source(port, modbus=Modbus(registers, poll_s=POLL_S))


@contextmanager
def listening(device: SimDevice | list[SimDevice], port: int = 0) -> Iterator[str]:
    """Run a server on its own thread, and yield its address."""

    async def start() -> ModbusTcpServer:
        server = ModbusTcpServer(device, address=("127.0.0.1", port))
        await server.serve_forever(background=True)
        return server

    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="simulated-substation", daemon=True)
    thread.start()
    try:
        server: Any = asyncio.run_coroutine_threadsafe(start(), loop).result()
        try:
            yield f"modbus://127.0.0.1:{server.transport.sockets[0].getsockname()[1]}"
        finally:
            asyncio.run_coroutine_threadsafe(server.shutdown(), loop).result()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
