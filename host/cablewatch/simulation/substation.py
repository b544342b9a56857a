"""A medium-voltage substation: source, earthing, the monitored feeder, a neighbour, the rest.

supply ─ incomer ─┬─ breaker ─ cable ─ joint ─┬─ cable ─ end ─ load
   │             bus                          └─ fuse ─ lateral ─ load
earthing          ├─ the neighbour, laid out alike
                  └─ the other feeders, lumped
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from cablewatch.simulation.controls import fuse
from cablewatch.simulation.network import (
    EARTH,
    EARTHS,
    Branch,
    Capacitor,
    Current,
    Nodes,
    Probe,
    Voltage,
    lossy_branch,
    lumped,
    phases,
    pi_section,
    poles,
    transposed,
)
from cablewatch.simulation.solver import Part

type Earthing = Literal["solid", "resistor", "isolated", "coil"]
MONITORED, NEIGHBOUR = "feeder", "neighbour"
BUS = phases("bus")
HEAD: tuple[Probe, ...] = (*map(Current, phases(f"{MONITORED} breaker")), *map(Voltage, BUS))
"""Currents from the bus into the monitored feeder, and the bus's voltages to earth."""
ROTATION = np.exp(-2j * np.pi / 3 * np.arange(3))
"""Unit phasors of positive sequence."""
_RESISTIVE_SHARE = 0.3  # of a load's current; this part damps transients
_LATERAL_KM = 0.2


@dataclass(frozen=True, slots=True)
class Cable:
    """Impedances are at the nominal frequency."""

    length_km: float
    z1_ohm_per_km: complex = 0.16 + 0.11j
    z0_ohm_per_km: complex = 0.9 + 0.35j
    capacitance_f_per_km: float = 0.3e-6


@dataclass(frozen=True, slots=True)
class Load:
    current_a: float
    power_factor: float = 0.9
    """Of its inductive part."""
    unbalance: tuple[float, ...] = (1.0, 1.0, 1.0)
    harmonics: Mapping[int, complex] = field(default_factory=dict)
    """The currents that it draws, as shares of `current_a`."""


@dataclass(frozen=True, slots=True)
class Lateral:
    load_share: float
    melting_a2s: float
    fuse_arc_v: float | None = None
    """Given for current-limiting fuses."""


@dataclass(frozen=True, slots=True)
class Feeder:
    cable: Cable
    load: Load
    joint_at: float = 0.5
    """Where faults happen and the lateral leaves, as a share of the length."""
    lateral: Lateral | None = None
    energised: bool = True


@dataclass(frozen=True, slots=True)
class Neutral:
    earthing: Earthing
    resistance_ohm: float = 0.05
    """Of a solid connection or a resistor."""
    tuning: float = 0.0
    """Inductive over capacitive current to earth: near 1 for a coil, and small for the voltage
    transformers of an isolated network."""
    damping: float = 0.0
    """Active over capacitive current to earth."""


@dataclass(frozen=True, slots=True)
class Plant:
    voltage_v: float
    """RMS, between phases."""
    line_hz: float
    """Nominal."""
    short_circuit_a: float
    neutral: Neutral
    feeder: Feeder
    neighbour: Feeder
    others: Feeder
    x_over_r: float = 12.0
    frequency_error_hz: float = 0.0
    phase_rad: float = 0.0
    """Phase A's voltage is the sine of this at time 0."""
    negative_sequence: complex = 0.0
    harmonics: Mapping[int, complex] = field(default_factory=dict)
    """In the supply's voltage, as shares of the fundamental."""
    capacitance_unbalance: tuple[float, ...] = (1.0, 1.0, 1.0)
    """What gives an isolated or coil-earthed network its standing neutral voltage."""
    loss_corner_hz: float = 6000.0
    energised: bool = True

    @property
    def peak_v(self) -> float:
        """From phase to neutral."""
        return self.voltage_v * math.sqrt(2.0 / 3.0)

    @property
    def phase_v(self) -> float:
        return self.voltage_v / math.sqrt(3.0)

    @property
    def omega(self) -> float:
        return 2.0 * math.pi * self.line_hz

    @property
    def actual_hz(self) -> float:
        return self.line_hz + self.frequency_error_hz

    @property
    def source_ohm(self) -> complex:
        direction = complex(1.0, self.x_over_r)
        return self.phase_v / self.short_circuit_a * direction / abs(direction)

    @property
    def earth_susceptance_s(self) -> float:
        """Of all three phases of every cable."""
        feeders = (self.feeder, self.neighbour, self.others)
        capacitance_f = sum(
            f.cable.capacitance_f_per_km * (f.cable.length_km + (_LATERAL_KM if f.lateral else 0))
            for f in feeders
        )
        return 3.0 * self.omega * capacitance_f

    def bay(self, name: str) -> Feeder:
        return {MONITORED: self.feeder, NEIGHBOUR: self.neighbour}[name]


def source(plant: Plant, susceptance_s: float) -> list[Part]:
    """All that is behind the bus, earthed to suit a network of this susceptance to earth."""
    transformer = series(plant, "transformer", "supply", "secondary", plant.source_ohm)
    return [
        supply(plant),
        *lossy_branch(transformer, plant.loss_corner_hz),
        *poles("incomer", phases("secondary"), BUS, plant.energised),
        _earthing(plant, susceptance_s),
        *_losses_to_earth(plant, susceptance_s),
    ]


def substation(plant: Plant) -> list[Part]:
    parts: list[Part] = [
        *source(plant, plant.earth_susceptance_s),
        *_feeder(plant, MONITORED),
        *_feeder(plant, NEIGHBOUR),
        *_section(plant, "others", "bus", "others end", plant.others.cable),
        *load(plant, "others load", phases("others end"), plant.others.load),
    ]
    return lumped(parts)


def supply(plant: Plant, positive: float = 1.0, negative: complex = 0.0) -> Branch:
    """The voltage behind the transformer. The arguments, per unit, make a dip."""
    fundamental = positive * ROTATION + (negative + plant.negative_sequence) * ROTATION.conj()
    emf_v = {1: fundamental} | {k: share * ROTATION**k for k, share in plant.harmonics.items()}
    turn = -1j * np.exp(1j * plant.phase_rad)
    emf_v = {k: plant.peak_v * turn**k * phasors for k, phasors in emf_v.items()}
    return Branch("supply", ("neutral",) * 3, phases("supply"), 1e-4, emf_v=emf_v)


def star_point(plant: Plant, name: str) -> Nodes:
    """Only a solidly earthed network has loads between phase and earth."""
    return EARTHS if plant.neutral.earthing == "solid" else (f"{name} star",) * 3


def inductive_load(plant: Plant, name: str, nodes: Nodes, rating: Load) -> Branch:
    size_ohm = plant.phase_v / rating.current_a / np.array(rating.unbalance)
    inductance_h = size_ohm * math.sqrt(1.0 - rating.power_factor**2) / plant.omega
    resistance_ohm = size_ohm * rating.power_factor
    return Branch(name, nodes, star_point(plant, name), resistance_ohm, inductance_h)


def load(plant: Plant, name: str, nodes: Nodes, rating: Load) -> tuple[Branch, Branch]:
    """Its inductive part, and its resistive part, behind which the harmonics arise."""
    inductive = replace(rating, current_a=rating.current_a * (1.0 - _RESISTIVE_SHARE))
    resistance_ohm = plant.phase_v / (rating.current_a * _RESISTIVE_SHARE)
    emf_v = {
        order: plant.peak_v / _RESISTIVE_SHARE * share * ROTATION**order
        for order, share in rating.harmonics.items()
    }
    return (
        inductive_load(plant, name, nodes, inductive),
        Branch(f"{name} resistive", nodes, star_point(plant, name), resistance_ohm, emf_v=emf_v),
    )


def feeder_loads(plant: Plant, bay: str) -> list[Branch]:
    feeder = plant.bay(bay)
    share = feeder.lateral.load_share if feeder.lateral else 0.0
    main = replace(feeder.load, current_a=feeder.load.current_a * (1.0 - share))
    loads = [*load(plant, f"{bay} load", phases(f"{bay} end"), main)]
    if feeder.lateral:
        branched = replace(feeder.load, current_a=feeder.load.current_a * share, harmonics={})
        loads += load(plant, f"{bay} lateral load", phases(f"{bay} lateral"), branched)
    return loads


def fault_current_a(plant: Plant, bay: str, to_earth: bool, resistance_ohm: float) -> float:
    """RMS at the joint, by symmetrical components; to earth, for a solid or resistor earthing."""
    feeder = plant.bay(bay)
    distance_km = feeder.joint_at * feeder.cable.length_km
    positive = plant.source_ohm + distance_km * feeder.cable.z1_ohm_per_km
    if not to_earth:
        return plant.voltage_v / abs(2.0 * positive + resistance_ohm)
    zero = plant.source_ohm + distance_km * feeder.cable.z0_ohm_per_km
    loop_ohm = (2.0 * positive + zero) / 3.0 + plant.neutral.resistance_ohm + resistance_ohm
    return plant.phase_v / abs(loop_ohm)


def _earthing(plant: Plant, susceptance_s: float) -> Branch:
    neutral = plant.neutral
    if neutral.earthing in ("solid", "resistor"):
        return Branch("earthing", ("neutral",), (EARTH,), neutral.resistance_ohm)
    if not neutral.tuning:
        return Branch("earthing", ("neutral",), (EARTH,), 1e9)
    reactance_ohm = 1.0 / (neutral.tuning * susceptance_s) - plant.source_ohm.imag / 3
    winding_ohm = 0.005 * reactance_ohm
    return Branch("earthing", ("neutral",), (EARTH,), winding_ohm, reactance_ohm / plant.omega)


def _losses_to_earth(plant: Plant, susceptance_s: float) -> list[Branch]:
    conductance_s = plant.neutral.damping * susceptance_s
    return [Branch("damping", ("neutral",), (EARTH,), 1.0 / conductance_s)] if conductance_s else []


def series(
    plant: Plant, name: str, start: str, end: str, z1_ohm: complex, z0_ohm: complex | None = None
) -> Branch:
    z0_ohm = z0_ohm or z1_ohm
    resistance_ohm = transposed(z1_ohm.real, z0_ohm.real)
    inductance_h = transposed(z1_ohm.imag, z0_ohm.imag) / plant.omega
    return Branch(name, phases(start), phases(end), resistance_ohm, inductance_h)


def _section(
    plant: Plant, name: str, start: str, end: str, cable: Cable, share: float = 1.0
) -> list[Branch | Capacitor]:
    km = cable.length_km * share
    branch = series(plant, name, start, end, km * cable.z1_ohm_per_km, km * cable.z0_ohm_per_km)
    capacitance_f = km * cable.capacitance_f_per_km * np.array(plant.capacitance_unbalance)
    return pi_section(branch, capacitance_f, plant.loss_corner_hz)


def _feeder(plant: Plant, bay: str) -> list[Part]:
    feeder = plant.bay(bay)
    head, joint, cable = f"{bay} head", f"{bay} joint", feeder.cable
    parts: list[Part] = [
        *poles(f"{bay} breaker", BUS, phases(head), feeder.energised),
        *_section(plant, f"{bay} first", head, joint, cable, feeder.joint_at),
        *_section(plant, f"{bay} second", joint, f"{bay} end", cable, 1.0 - feeder.joint_at),
        *feeder_loads(plant, bay),
    ]
    if lateral := feeder.lateral:
        tap, spur = f"{bay} tap", replace(cable, length_km=_LATERAL_KM)
        parts += _section(plant, f"{bay} spur", tap, f"{bay} lateral", spur)
        charging_a = plant.voltage_v * plant.omega * _LATERAL_KM * cable.capacitance_f_per_km
        carries_a = 1.5 * (lateral.load_share * feeder.load.current_a + charging_a)
        for link in poles(f"{bay} fuse", phases(joint), phases(tap), closed=True):
            parts += fuse(link, lateral.melting_a2s, carries_a, lateral.fuse_arc_v)
    return parts
