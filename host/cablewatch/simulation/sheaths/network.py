"""The sheath network of one major section, solved directly (the paper's Eqs. 1 to 11).

Every core and sheath is coupled to every other through Carson's earth-return impedance. Each minor
section takes in its leakage current at its middle, so a sheath loop is six stretches, each with one
current. Cables are numbered circuit by circuit in the order A, B, C, and a loop has the number of
the cable on which it starts.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.constants import epsilon_0, mu_0

from cablewatch.core.signals import Floats

type Phasors = NDArray[np.complex128]
type Bonding = Literal["cross", "solid", "single_point"]
POSITIVE_SEQUENCE = np.exp(-2j * np.pi / 3 * np.arange(3))
_STRETCHES = 6


@dataclass(frozen=True, slots=True)
class Cable:
    """The defaults are the paper's 110 kV cable (its Table 2)."""

    core_diameter_m: float = 38.9e-3
    insulation_diameter_m: float = 70.9e-3
    sheath_inner_diameter_m: float = 97.3e-3
    sheath_outer_diameter_m: float = 99.6e-3
    sheath_ohm_m: float = 2.8e-8
    permittivity: float = 2.3
    phase_v: float = 63.5e3

    @property
    def farads_per_m(self) -> float:
        """Eq. 2."""
        ratio = self.insulation_diameter_m / self.core_diameter_m
        return 2 * math.pi * self.permittivity * epsilon_0 / math.log(ratio)

    @property
    def sheath_ohms_per_m(self) -> float:
        area = math.pi / 4 * (self.sheath_outer_diameter_m**2 - self.sheath_inner_diameter_m**2)
        return self.sheath_ohm_m / area

    @property
    def sheath_radius_m(self) -> float:
        return (self.sheath_outer_diameter_m + self.sheath_inner_diameter_m) / 4


@dataclass(frozen=True, slots=True)
class Circuit:
    places_m: tuple[complex, complex, complex]
    """Where phases A, B and C lie in the tunnel's cross-section, as x + jy."""
    sections_m: tuple[float, float, float] = (500.0, 500.0, 500.0)
    cable: Cable = Cable()
    bonding: Bonding = "cross"
    crossing: int = 1
    """How many phases on a sheath loop moves at each joint: 1 for A to B, 2 for A to C."""


@dataclass(frozen=True, slots=True)
class Tunnel:
    circuits: tuple[Circuit, ...]
    shared_earth: bool = True
    """One electrode for all circuits at each end, as in the paper, or one for each link box."""
    earth_ohms: tuple[float, float] = (0.5, 0.5)
    soil_ohm_m: float = 100.0
    line_hz: float = 50.0


@dataclass(frozen=True, slots=True, eq=False)
class Transfer:
    """Loop currents at the near earth, the two joints and the far earth, in that order."""

    induced: Phasors
    """(loops, cores), for each ampere in a core. The paper's P (Eq. 28); the same at each place."""
    leakage: Phasors
    """(4, loops, cores), for each per unit of a core's voltage."""

    def currents(self, cores_a: Phasors, voltages_pu: Phasors, place: int = 1) -> Phasors:
        return np.asarray(self.induced @ cores_a + self.leakage[place] @ voltages_pu)


def solve(tunnel: Tunnel) -> Transfer:
    count = 3 * len(tunnel.circuits)
    on_cable, starts_m, ends_m = _stretches(tunnel)
    mutual = _mutual_ohms_per_m(tunnel)
    own = np.repeat([circuit.cable.sheath_ohms_per_m for circuit in tunnel.circuits], 3)
    cables, starts_m, ends_m = on_cable.ravel(), starts_m.ravel(), ends_m.ravel()
    beside_m = np.minimum.outer(ends_m, ends_m) - np.maximum.outer(starts_m, starts_m)
    between = (mutual + np.diag(own))[np.ix_(cables, cables)] * np.maximum(beside_m, 0)
    # The voltage along each loop for an ampere in each stretch (Eq. 7), and in each core (Eq. 6).
    drops = between.reshape(count, _STRETCHES, -1).sum(axis=1)
    from_cores = (mutual[cables] * (ends_m - starts_m)[:, None]).reshape(count, -1, count).sum(1)

    gathered = _gathered_leakage(tunnel, on_cable)
    earth_of = np.zeros(count) if tunnel.shared_earth else np.arange(count) // 3
    same_earth = np.equal.outer(earth_of, earth_of)
    loops = drops.reshape(count, count, -1).sum(axis=2) + sum(tunnel.earth_ohms) * same_earth
    from_voltages = drops @ gathered.reshape(-1, count)
    from_voltages += tunnel.earth_ohms[1] * same_earth @ gathered[:, -1]
    driving = -np.hstack([from_cores, from_voltages])

    # A single-point bonded sheath is open at the far end, so all its leakage returns here.
    is_open = np.repeat([c.bonding == "single_point" for c in tunnel.circuits], 3)
    loops[is_open] = np.eye(count)[is_open]
    driving[is_open] = np.hstack([np.zeros((count, count)), -gathered[:, -1]])[is_open]
    induced, near_end = np.hsplit(np.linalg.solve(loops, driving), 2)  # Eq. 11
    return Transfer(induced, near_end + gathered[:, [0, 1, 3, 5]].swapaxes(0, 1))


def _stretches(tunnel: Tunnel) -> tuple[NDArray[np.intp], Floats, Floats]:
    """For each loop and stretch: the cable that it runs on (Eq. 5), its start and its end."""
    sections = np.arange(_STRETCHES) // 2
    on_cable = [
        3 * number + (phase + sections * circuit.crossing * (circuit.bonding == "cross")) % 3
        for number, circuit in enumerate(tunnel.circuits)
        for phase in range(3)
    ]
    lengths_m = np.repeat([c.sections_m for c in tunnel.circuits], 3, axis=0)[:, sections] / 2
    ends_m = lengths_m.cumsum(axis=1)
    return np.array(on_cable), ends_m - lengths_m, ends_m


def _mutual_ohms_per_m(tunnel: Tunnel) -> Phasors:
    """Eqs. 8 to 10, all with one reference distance so that unbalanced currents come out right."""
    places_m = np.ravel([circuit.places_m for circuit in tunnel.circuits])
    distances_m = np.abs(places_m[:, None] - places_m)
    radii_m = np.repeat([circuit.cable.sheath_radius_m for circuit in tunnel.circuits], 3)
    np.fill_diagonal(distances_m, radii_m)
    depth_m = 658.5 * math.sqrt(tunnel.soil_ohm_m / tunnel.line_hz)
    return np.asarray(tunnel.line_hz * mu_0 * (math.pi / 4 + 1j * np.log(depth_m / distances_m)))


def _gathered_leakage(tunnel: Tunnel, on_cable: NDArray[np.intp]) -> Phasors:
    """(loops, stretches, cores): what has leaked into a loop before each stretch (Eq. 1)."""
    count = len(on_cable)
    amperes = [
        2j * math.pi * tunnel.line_hz * c.cable.farads_per_m * c.cable.phase_v * length_m
        for c in tunnel.circuits
        for length_m in 3 * c.sections_m
    ]
    entering = np.zeros((count, _STRETCHES, count), complex)
    loops, middles = np.arange(count)[:, None], np.arange(1, _STRETCHES, 2)
    entering[loops, middles, on_cable[:, middles]] = np.reshape(amperes, (count, 3))
    return entering.cumsum(axis=1)
