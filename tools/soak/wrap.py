"""Runs the firmware until its frame numbers, its word count and its clock have each wrapped."""

import itertools
import threading
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np
from common import Results

from cablewatch.core.signals import Block, Channel, Floats, Gap, Notice
from cablewatch.device import DeviceSource
from cablewatch.simulation.device import Feed, serve
from cablewatch.simulation.device.board import SimulatedBoard
from cablewatch.simulation.sensors import Sensor
from cablewatch_firmware.board import TICKS_MASK, WORDS_MASK
from cablewatch_wire.frames import SEQUENCE_MASK

_CHANNELS, _RATE_HZ, _PERIOD = 12, 10_000, 9973  # a prime, so that no slip of 2**n goes unseen
_SAWTEETH = (np.arange(_PERIOD) + 700 * np.arange(_CHANNELS)[:, None]) % _PERIOD - 5000.0


def run(_folder: Path, _size: int) -> Results:
    def sawteeth(_rate_hz: float, _seed: int) -> Iterator[Floats]:
        return itertools.repeat(_SAWTEETH)

    channels = tuple(Channel(f"CH{k}", "A") for k in range(_CHANNELS))
    sensors = (Sensor(8192.0, 0.0),) * _CHANNELS
    feed = Feed("sawteeth", channels, sensors, None, sawteeth, _RATE_HZ, has_bursts=False)
    ticks_ms, stop = SimulatedBoard.ticks_ms, threading.Event()
    frames = words = wrong = troubles = 0
    with (
        mock.patch.object(SimulatedBoard, "ticks_ms", lambda b: (ticks_ms(b) - 3000) & TICKS_MASK),
        serve(feed, speed=1000) as port,
    ):
        for item in DeviceSource(port).items(stop):
            troubles += isinstance(item, Gap | Notice)
            if isinstance(item, Block) and item.stream.kind == "continuous":
                expected = _SAWTEETH.take(np.arange(item.first, item.end), axis=1, mode="wrap")
                wrong += int((np.abs(item.values() - expected) > 1.5).sum())
                frames, words = frames + 1, words + item.samples.size
                if frames > 1.01 * SEQUENCE_MASK and words > 1.01 * WORDS_MASK:
                    stop.set()
    yield f"{frames:,} frames and {words:,} samples, {wrong} wrong", not wrong
    yield f"{troubles} gaps or complaints", not troubles
