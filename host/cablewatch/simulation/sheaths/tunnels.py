"""Random tunnels: how the circuits lie, how long their sections are and how they are earthed."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.random import Generator

from cablewatch.simulation.sheaths.network import Bonding, Cable, Circuit, Tunnel

type Range = tuple[float, float]
type Laying = Literal["flat", "trefoil", "mixed"]
LAYINGS: tuple[Laying, ...] = ("flat", "trefoil", "mixed")
_SHAPES = {"flat": np.array([0, 1, 2], complex), "trefoil": np.array([0, 0.5 + 0.75**0.5 * 1j, 1])}
_AISLE_M = 1.5


@dataclass(frozen=True, slots=True)
class Layout:
    """What tunnels are drawn from. The defaults are the paper's ranges (Eq. 35); None is any."""

    circuits: int = 4
    laying: Laying | None = None
    spacing_m: Range = (0.2, 0.5)
    clearance_m: Range = (0.3, 0.8)
    """Between the nearest cables of two neighbouring circuits."""
    section_m: Range = (400.0, 500.0)
    imbalance: float | None = None
    """If given, the end sections are this much shorter and longer than the middle one."""
    shared_earth: bool | None = None
    earth_ohms: Range = (0.5, 0.5)
    interleaved: bool = False
    """Whether the cables lie in any order, so that a circuit's three need not be neighbours."""
    varied: bool = False
    """Whether each circuit has a cable type, joint positions and a crossing of its own."""
    others: tuple[Bonding, ...] = ()
    """Further circuits, which are not cross-bonded."""


def log_uniform(random: Generator, limits: Range) -> float:
    return float(np.exp(random.uniform(*np.log(limits))))


def draw_tunnel(random: Generator, layout: Layout) -> Tunnel:
    bondings: list[Bonding] = ["cross"] * layout.circuits
    bondings += layout.others
    sections_m, cable = _sections_m(random, layout), _paper_cable(random)
    circuits = []
    for (a, b, c), bonding in zip(_places_m(random, layout, len(bondings)), bondings, strict=True):
        circuit = Circuit((a, b, c), sections_m, cable, bonding)
        if layout.varied:
            circuit = replace(
                circuit,
                sections_m=_sections_m(random, layout),
                cable=_any_cable(random),
                crossing=int(random.integers(1, 3)),
            )
        circuits.append(circuit)
    shared = random.random() < 0.5 if layout.shared_earth is None else layout.shared_earth
    earth_ohms = log_uniform(random, layout.earth_ohms), log_uniform(random, layout.earth_ohms)
    return Tunnel(tuple(circuits), shared, earth_ohms)


def _sections_m(random: Generator, layout: Layout) -> tuple[float, float, float]:
    lengths = random.uniform(*layout.section_m, 3)
    if layout.imbalance is not None:
        step = layout.imbalance * random.choice([-1, 1])
        lengths = lengths[0] * np.array([1 - step, 1, 1 + step])
    return float(lengths[0]), float(lengths[1]), float(lengths[2])


def _places_m(random: Generator, layout: Layout, count: int) -> list[list[complex]]:
    """Side by side, or on racks up one wall or both; phases in one order throughout or in any."""
    laying = layout.laying or LAYINGS[random.integers(3)]
    spacing_m, clearance_m = random.uniform(*layout.spacing_m), random.uniform(*layout.clearance_m)
    racks = (1, count, -(-count // 2))[random.integers(3)]
    any_order = random.random() < 0.5
    circuits, corner, right_m = [], 0j, 0.0
    for number in range(count):
        if number and number % racks == 0:
            corner = complex(right_m + (clearance_m if racks == 1 else _AISLE_M))
        shape = _SHAPES[LAYINGS[random.integers(2)] if laying == "mixed" else laying]
        places = corner + spacing_m * shape
        corner = complex(corner.real, places.imag.max() + clearance_m)
        right_m = max(right_m, places.real.max())
        circuits.append((random.permutation(places) if any_order else places).tolist())
    if layout.interleaved:
        circuits = random.permutation(np.ravel(circuits)).reshape(count, 3).tolist()
    return [circuits[k] for k in random.permutation(count)]


def _paper_cable(random: Generator) -> Cable:
    """Table 2, within manufacturing tolerances."""
    resistivity, permittivity = random.normal(1, 0.03, 2)
    return Cable(sheath_ohm_m=2.8e-8 * resistivity, permittivity=2.3 * permittivity)


def _any_cable(random: Generator) -> Cable:
    """66 to 275 kV, with anything from a thick aluminium sheath to a thin lead one."""
    return Cable(
        sheath_ohm_m=log_uniform(random, (1.2e-8, 1.5e-7)),
        phase_v=log_uniform(random, (38e3, 160e3)),
    )
