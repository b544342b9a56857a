"""What a scenario's events send to the high-frequency current transformer on its cable."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from cablewatch.core.signals import Floats
from cablewatch.simulation.bursts import events, grid, recorder, shapes
from cablewatch.simulation.bursts.feeders import Cable, Feeder
from cablewatch.simulation.device.feed import Pulse
from cablewatch.simulation.network import Arc, Element
from cablewatch.simulation.scenarios import Scenario
from cablewatch.simulation.substation import MONITORED

_FEEDER = Feeder(Cable("XLPE", 185), 6.0, 0.4, surroundings=1)
_SENSOR = recorder.transformer(50e3, 4e6)
_ONE_EVENT_S = 0.005  # a breaker's three poles give one burst
_INTERFERENCE_A = 12.0
# A storm's pulses come round again in fresh noise. Solving them all at once would stall its start.
_FIRST_KEPT, _KEPT = 8, 128


def _sensed(current: Floats) -> Floats:
    return recorder.at_the_converters_rate(grid.filtered(current, _SENSOR))


def _arc(random: Generator) -> Floats:
    return _sensed(events.arc(_FEEDER, random.uniform(100, 500), random))


def _interference(random: Generator) -> Floats:
    amperes = _sensed(
        [shapes.converter, shapes.radio, shapes.ring_down][random.integers(3)](random)
    )
    return np.asarray(amperes * _INTERFERENCE_A * random.uniform(0.5, 1.5) / np.abs(amperes).max())


def _pulse_of(element: Element, random: Generator) -> Floats | None:
    if isinstance(element, Arc):  # a neighbour's wave is shared among all the bus's feeders
        return _arc(random) if element.start.startswith(MONITORED) else None
    if "saturated" in element.name:  # a switch only to the solver
        return None
    make = events.capacitor if element.name.startswith("bank") else events.machine
    return _sensed(make(_FEEDER, random, "end"))


class _Storm:
    """An arc before each crest of phase B, and interference in two half cycles out of five."""

    def __init__(self, line_hz: float, random: Generator) -> None:
        self._half_s, self._random = 0.5 / line_hz, random
        self._made: dict[tuple[bool, int], Floats] = {}
        self._latest_s, self._halves, self._positive = -math.inf, 0, False

    def pulses(self, volts: Floats, start_s: float, rate_hz: float) -> Iterator[Pulse]:
        crossings = np.flatnonzero(np.diff(volts > 0, prepend=self._positive))
        self._positive = bool(volts[-1] > 0)
        for at in crossings[1 if start_s == 0 else 0 :]:
            zero_s = start_s + at / rate_hz
            yield self._pulse(zero_s, self._random.normal(68, 9), arc=True)
            self._halves += 1
            if self._halves % 5 in (1, 3):
                yield self._pulse(zero_s, self._random.uniform(105, 215), arc=False)

    def _pulse(self, zero_s: float, degrees: float, *, arc: bool) -> Pulse:
        key = arc, int(self._random.integers(min(_FIRST_KEPT + self._halves // 20, _KEPT)))
        if key not in self._made:
            self._made[key] = (_arc if arc else _interference)(self._random)
        self._latest_s = max(zero_s + self._half_s * degrees / 180, self._latest_s + 5e-4)
        return Pulse(self._latest_s, self._made[key], recorder.ONSET)


def with_pulses(scenario: Scenario, rate_hz: float, seed: int) -> Iterator[Floats | Pulse]:
    random, made = np.random.default_rng([seed, 1]), list[tuple[float, Element]]()
    storm, samples, latest_s = _Storm(scenario.line_hz, random), 0, -math.inf
    phase_b = [channel.name for channel in scenario.channels].index("Vb") if scenario.storm else 0
    for chunk in scenario.signal(rate_hz, seed, lambda *event: made.append(event)):
        for time_s, element in made:
            if (
                time_s - latest_s > _ONE_EVENT_S
                and (sensed := _pulse_of(element, random)) is not None
            ):
                latest_s = time_s
                yield Pulse(time_s, sensed, recorder.ONSET)
        made.clear()
        if scenario.storm:
            yield from storm.pulses(chunk[phase_b], samples / rate_hz, rate_hz)
        samples += chunk.shape[1]
        yield chunk
