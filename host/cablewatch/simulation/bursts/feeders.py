"""A 10 kV cable between its busbar and its load, as travelling waves see it."""

import math
from dataclasses import dataclass

from numpy.random import Generator, default_rng

from cablewatch.simulation.bursts.grid import between
from cablewatch.simulation.network import EARTH, Branch, Capacitor, Current, Element, Line

PEAK_V = 10e3 * math.sqrt(2 / 3)
SENSOR = Current("lead")
_LIGHT_KM_PER_S = 299_792.0
_SCREENS_MM = 1.5
# Relative permittivity, wall in mm, and the corner in Hz of one kilometre's dielectric loss.
_INSULATIONS = {"XLPE": (2.3, 4.5, 6e6), "EPR": (2.9, 4.5, 3e6), "paper": (3.6, 4.0, 1.2e6)}


@dataclass(frozen=True, slots=True)
class Cable:
    insulation: str
    area_mm2: float

    def __str__(self) -> str:
        return f"{self.insulation} {self.area_mm2:g}"

    @property
    def _radii_mm(self) -> tuple[float, float]:
        core = math.sqrt(self.area_mm2 / 0.9 / math.pi)  # stranding fills nine tenths
        return core, core + _INSULATIONS[self.insulation][1] + _SCREENS_MM

    @property
    def km_per_s(self) -> float:
        """The semiconducting screens carry the electric field but not the magnetic one."""
        permittivity, wall_mm, _ = _INSULATIONS[self.insulation]
        core, screen = self._radii_mm
        inner = core + _SCREENS_MM / 2
        slowing = math.log(screen / core) / math.log((inner + wall_mm) / inner)
        return _LIGHT_KM_PER_S / math.sqrt(permittivity * slowing)

    @property
    def surge_ohm(self) -> float:
        core, screen = self._radii_mm
        return 2e-4 * math.log(screen / core) * self.km_per_s  # 0.2 mH/km for each neper

    def line(self, name: str, near: str, far: str, km: float, ageing: float = 1.0) -> Line:
        """`ageing` multiplies the losses of smooth, new copper and clean insulation."""
        # Copper's surface resistance is 0.26 mΩ at 1 MHz.
        ohm_per_km = 260 / (2 * math.pi) * sum(1 / radius for radius in self._radii_mm)
        skin_db = 8.686 * ohm_per_km / (2 * self.surge_ohm) * km * ageing
        cutoff_hz = _INSULATIONS[self.insulation][2] / (km * ageing) ** 0.75
        return Line(name, near, far, self.surge_ohm, km / self.km_per_s, skin_db, cutoff_hz)


@dataclass(frozen=True, slots=True)
class Feeder:
    cable: Cable
    km: float
    joint_at: float
    """As a share of the length. An arc strikes there."""
    surroundings: int
    """The seed from which its age, its busbar and its load are drawn."""


def elements(feeder: Feeder, fed_from: str = "bus") -> list[Element]:
    """The cable has the nodes `head`, `joint` and `end`."""
    random = default_rng(feeder.surroundings)
    cable, ageing = feeder.cable, between(random, 0.7, 4.0)
    near_km = min(max(feeder.km * feeder.joint_at, 0.01), feeder.km - 0.01)
    repaired = Cable("XLPE", between(random, 0.5, 2) * cable.area_mm2)
    beyond = repaired if random.random() < 0.25 else cable
    return [
        *_busbar(cable, random),
        Branch("lead", (fed_from,), ("head",), 0.01, between(random, 0.3e-6, 4e-6)),
        cable.line("near", "head", "joint", near_km, ageing),
        beyond.line("far", "joint", "end", feeder.km - near_km, ageing),
        # Below 100 Ω the load is more cable; a transformer is thousands.
        Branch("load", ("end",), ("supply",), between(random, 40.0, 5e3)),
        Capacitor("bushings", ("end",), (EARTH,), between(random, 5e-10, 1e-8)),
    ]


def _busbar(cable: Cable, random: Generator) -> list[Element]:
    """Resistors end at the supply, so that they load the waves and not the mains."""
    parts: list[Element] = [
        Branch("grid", (EARTH,), ("supply",), 1e-3, emf_v={1: -1j * PEAK_V}),
        Branch("transformer", ("supply",), ("bus",), 0.1, between(random, 4e-4, 8e-3)),
        Capacitor("switchgear", ("bus",), (EARTH,), between(random, 1e-9, 3e-8)),
    ]
    many = random.random() < 0.6  # feeders so long or so branched that nothing comes back
    ohms = between(random, 3.0, 120.0) if many else between(random, 200.0, 3e3)
    parts.append(Branch("other feeders", ("bus",), ("supply",), ohms))
    for k in range(random.choice([0, 0, 1, 2]) if many else random.choice([0, 1, 1, 2])):
        name = f"neighbour {k}"
        parts.append(cable.line(name, "bus", name, between(random, 0.3, 10.0), 2.0))
        parts.append(Branch(f"{name} load", (name,), ("supply",), between(random, 40.0, 3e3)))
    return parts
