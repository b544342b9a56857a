"""Files for the benchmarks and the soaks to work on."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cablewatch import formats
from cablewatch.core.signals import Block, Channel, Floats, Settings, Stream
from cablewatch.formats.convert import Wishes, convert
from cablewatch.formats.parts import Options
from cablewatch.simulation import cases
from cablewatch.simulation.scenarios import CHANNELS

_MOST_EVENTS = 100


def events(count: int, rate_hz: float, duration_s: float) -> Iterator[Floats]:
    """Every kind of event in turn, on new networks. Past a hundred, only the noise is new."""
    random, kinds, solved = np.random.default_rng(), list(cases.KINDS), []
    for number in range(count):
        if number < _MOST_EVENTS:
            case = cases.draw(kinds[number % len(kinds)], int(random.integers(10**6, 10**9)))
            solved.append(cases.simulate(case, rate_hz, duration_s).values)
        values = solved[number % _MOST_EVENTS]
        yield values + random.normal(size=values.shape) * ([[0.3]] * 4 + [[5]] * 3)


def write_record(path: Path, values: Floats, rate_hz: float) -> None:
    """Four currents and three voltages, in the format that the suffix names."""
    table = path.with_suffix(".npy")
    np.save(table, values.T)
    convert(table, path, Options(rate_hz, [channel.name for channel in CHANNELS]), Wishes())
    table.unlink()


def write_quiet_capture(path: Path, duration_s: int, rate_hz: int = 10_000) -> None:
    """Eight channels of a healthy feeder, in blocks of 0.4 s as the monitor records them."""
    stream = Stream(0, "continuous", rate_hz, (*CHANNELS, Channel("Vn", "V", "voltage", "N")))
    count = round(0.4 * rate_hz)
    angles = 2 * np.pi * (50 * np.arange(count) / rate_hz - np.arange(8)[:, None] % 4 / 3)
    waves = np.sin(angles) * ([[200]] * 3 + [[0]] + [[3000]] * 3 + [[0]])
    random = np.random.default_rng()
    noise = random.normal(size=(8, 50 * count))
    with formats.CaptureWriter(path, Settings("benchmark")) as writer:
        for first in range(0, duration_s * rate_hz, count):
            counts = waves + noise[:, random.integers(49 * count) :][:, :count]
            writer.write(Block(stream, first, counts.round().astype(np.int16)))
