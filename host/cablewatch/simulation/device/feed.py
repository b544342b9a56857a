"""What is wired to the simulated board's inputs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from cablewatch.core.errors import InputError
from cablewatch.core.signals import Channel, Floats
from cablewatch.simulation.sensors import Sensor


@dataclass(frozen=True, slots=True, eq=False)
class Pulse:
    """What the high-frequency current transformer gives, in amperes at 10 MS/s."""

    time_s: float
    amperes: Floats
    onset: int = 0
    """The sample at `time_s`. Those before it cannot fire the trigger."""


@dataclass(frozen=True, slots=True)
class Feed:
    name: str
    channels: tuple[Channel, ...]
    sensors: tuple[Sensor, ...]
    line_hz: float | None
    signal: Callable[[float, int], Iterator[Floats | Pulse]]
    """From a rate and a seed to endless chunks shaped (channels, samples), from the top.

    Pulses come in order of time, each before the chunk that it falls in.
    """
    rate_hz: float = 10_000.0
    rate_limits_hz: tuple[float, float] = (1000.0, 20_000.0)
    has_bursts: bool = True


def scenario_feed(name: str | None) -> Feed:
    # Imported here so that playing a file does not load the network solver.
    from cablewatch.simulation.device.pulses import with_pulses
    from cablewatch.simulation.scenarios import DEFAULT_SCENARIO, SCENARIOS

    name = name or DEFAULT_SCENARIO
    if name not in SCENARIOS:
        raise InputError(f"There is no scenario {name!r}: choose from {', '.join(SCENARIOS)}.")
    scenario = SCENARIOS[name]
    signal = partial(with_pulses, scenario)
    return Feed(name, tuple(scenario.channels), tuple(scenario.sensors), scenario.line_hz, signal)
