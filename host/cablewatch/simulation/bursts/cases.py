"""Random bursts of each kind. Those for testing use cables and lengths that training never does."""

from collections.abc import Callable
from dataclasses import dataclass

from numpy.random import Generator

from cablewatch.core.signals import Floats
from cablewatch.simulation.bursts import events, grid, recorder, shapes
from cablewatch.simulation.bursts.feeders import Cable, Feeder
from cablewatch.simulation.bursts.grid import between

TRAINING_CABLES = (
    *(Cable("XLPE", area) for area in (35, 50, 95, 185, 300, 630)),
    *(Cable("paper", area) for area in (70, 240)),
    Cable("EPR", 120),
)
TEST_CABLES = (
    *(Cable("XLPE", area) for area in (70, 150, 240, 400)),
    Cable("paper", 150),
    Cable("EPR", 240),
)
TEST_KM = (0.5, 1.2, 3.0, 5.0, 8.0)
_KEPT_CLEAR = 0.08  # of each test length
_LATEST_TRIGGER = 1300


def _arc(feeder: Feeder, random: Generator) -> Floats:
    return events.arc(feeder, random.uniform(100, 500), random)


def _either_end(random: Generator) -> str:
    return "bus" if random.random() < 0.5 else "end"


KINDS: dict[str, tuple[float, Callable[[Feeder, Generator], Floats]]] = {
    "arc": (0.32, _arc),
    "discharges": (0.18, shapes.discharges),
    "energising": (0.04, events.energising),
    "capacitor": (0.05, lambda f, random: events.capacitor(f, random, _either_end(random))),
    "machine": (0.04, lambda f, random: events.machine(f, random, _either_end(random))),
    "ring-down": (0.09, lambda _, random: shapes.ring_down(random)),
    "converter": (0.11, lambda _, random: shapes.converter(random)),
    "radio": (0.07, lambda _, random: shapes.radio(random)),
    "impulses": (0.10, lambda _, random: shapes.impulses(random)),
}
"""Each kind's share of the cases, and its maker."""
FAULTS = ("arc", "discharges")


@dataclass(frozen=True, slots=True, eq=False)
class Case:
    kind: str
    feeder: Feeder
    current: Floats

    def burst(self, random: Generator) -> Floats:
        """Without noise, through any sensor, either way round, with the trigger anywhere."""
        sensed = grid.filtered(self.current, recorder.any_sensor(random))
        return recorder.sample(sensed, any_trigger(random)) * int(random.choice([-1, 1]))


def any_trigger(random: Generator) -> int:
    return int(random.integers(20, _LATEST_TRIGGER if random.random() < 0.3 else 700))


def draw(random: Generator, *, for_test: bool, kind: str | None = None) -> Case:
    kind = kind or str(random.choice(list(KINDS), p=[share for share, _ in KINDS.values()]))
    cables = TEST_CABLES if for_test else TRAINING_CABLES
    km = _test_km(random) if for_test else _training_km(random)
    cable = cables[random.integers(len(cables))]
    feeder = Feeder(cable, km, random.uniform(0.03, 0.97), int(random.integers(2**62)))
    return Case(kind, feeder, KINDS[kind][1](feeder, random))


def _test_km(random: Generator) -> float:
    return float(random.choice(TEST_KM)) * random.uniform(0.97, 1.03)


def _training_km(random: Generator) -> float:
    while True:
        km = between(random, 0.2, 11.0) if random.random() < 0.5 else random.uniform(1.0, 11.0)
        if all(abs(km / tested - 1) > _KEPT_CLEAR for tested in TEST_KM):
            return km
