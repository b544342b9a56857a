"""What the simulated device can be connected to. Listing these does not load the solver."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from cablewatch.core.signals import Channel, Floats
from cablewatch.simulation.network import Element
from cablewatch.simulation.sensors import Sensor

CHANNELS = (
    *(Channel(f"I{phase}", "A", "current", phase.upper()) for phase in "abcn"),
    *(Channel(f"V{phase}", "V", "voltage", phase.upper()) for phase in "abc"),
)


@dataclass(frozen=True, slots=True)
class Scenario:
    name: str
    description: str
    sensors: tuple[Sensor, ...]
    line_hz: float = 50.0
    channels: tuple[Channel, ...] = CHANNELS
    storm: bool = False
    """Whether bursts come as fast as a USB link carries them."""

    def signal(
        self, rate_hz: float, seed: int = 0, on_make: Callable[[float, Element], None] | None = None
    ) -> Iterator[Floats]:
        """Primary values without end, in chunks of about 0.1 s shaped (channels, samples)."""
        from cablewatch.simulation.timelines import TIMELINES, play

        return play(TIMELINES[self.name], self.line_hz, rate_hz, seed, on_make)


class TunnelScenario(Scenario):
    """Sheath currents, which come from a phasor model and not from the transient solver."""

    def signal(
        self, rate_hz: float, seed: int = 0, on_make: Callable[[float, Element], None] | None = None
    ) -> Iterator[Floats]:
        from cablewatch.simulation.sheaths.demo import tunnel_survey, waveforms

        return waveforms(tunnel_survey(seed), self.line_hz, rate_hz)


class BusbarScenario(Scenario):
    """A bus's voltages, and the residual current of each of its feeders."""

    def signal(
        self, rate_hz: float, seed: int = 0, on_make: Callable[[float, Element], None] | None = None
    ) -> Iterator[Floats]:
        from cablewatch.simulation.busbar_demo import waveforms

        return waveforms(self.line_hz, rate_hz, seed)


def _sensors(phase_a: float, residual_a: float) -> tuple[Sensor, ...]:
    """Protection-class CTs and voltage dividers, each with about 0.8 counts of noise."""
    currents = (
        Sensor(peak_a, peak_a * 1e-4, high_pass_hz=0.1, low_pass_hz=15e3)
        for peak_a in (phase_a, phase_a, phase_a, residual_a)
    )
    return (*currents, *[Sensor(25e3, 2.5, low_pass_hz=15e3)] * 3)


SCENARIOS = {
    scenario.name: scenario
    for scenario in (
        Scenario(
            "healthy",
            "An 11 kV cable feeder with load steps, motor starts, capacitor switching and inrush",
            _sensors(8000.0, 8000.0),
        ),
        Scenario(
            "failing-joint",
            "The same feeder, solidly earthed, with a joint that arcs on phase B every few seconds",
            _sensors(8000.0, 8000.0),
        ),
        Scenario(
            "earth-fault",
            "A coil-earthed feeder: arcs on phase C, one on its neighbour, then a lasting fault",
            _sensors(2000.0, 2000.0),
        ),
        BusbarScenario(
            "ground-fault",
            "Five feeders of a coil-earthed bus: faults of 10 Ω to 3 kΩ on one after another",
            (*_sensors(0.0, 0.0)[4:], *[_sensors(0.0, 400.0)[3]] * 5),
            channels=(*CHANNELS[4:], *(Channel(f"I0_F{k}", "A", "current") for k in range(1, 6))),
        ),
        Scenario(
            "short-circuit",
            "Trips and reclosures: A to earth, B to C on the neighbour, then a fault that spreads",
            _sensors(20e3, 20e3),
        ),
        Scenario(
            "storm",
            "140 bursts a second: a high-resistance arc on phase B, among interference",
            _sensors(8000.0, 8000.0),
            storm=True,
        ),
        TunnelScenario(
            "tunnel",
            "Twelve clamps on the sheaths of four 110 kV circuits; the groups take three minutes",
            (Sensor(400.0, 0.04, high_pass_hz=0.1, low_pass_hz=15e3),) * 12,
            channels=tuple(Channel(f"S{k:02}", "A", "current") for k in range(1, 13)),
        ),
    )
}
DEFAULT_SCENARIO = "failing-joint"
