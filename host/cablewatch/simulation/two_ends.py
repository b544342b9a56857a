"""Random networks from 400 V to 735 kV: a substation, a line, and what stands at its far end."""

import cmath
import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from cablewatch.simulation.network import (
    EARTH,
    EARTHS,
    Branch,
    Capacitor,
    Switch,
    lumped,
    phases,
    poles,
)
from cablewatch.simulation.plants import draw_plant, log_uniform, pick
from cablewatch.simulation.solver import Part
from cablewatch.simulation.substation import (
    BUS,
    MONITORED,
    Cable,
    Feeder,
    Load,
    Neutral,
    Plant,
    load,
    star_point,
    substation,
    supply,
)
from cablewatch.simulation.transmission import (
    sequence_branch,
    series_capacitor,
    shunt_compensation,
)

FAR_BUS, FAR_BREAKER = phases("far bus"), "far breaker"
_LOW_V, _HIGH_KV = (400.0, 480.0, 690.0), (66, 110, 132, 220, 275, 345, 400, 500, 735)


@dataclass(frozen=True, slots=True)
class Infeed:
    z1_ohm: complex
    z0_ohm: complex | None
    """None behind a delta winding."""
    emf: complex
    """As a share of the near source's."""


@dataclass(frozen=True, slots=True)
class Network:
    plant: Plant
    load: Load
    """On the far bus."""
    infeed: Infeed | None = None
    earthing_ohm: float = 0.0
    """Reactance added between a solidly earthed source's neutral and earth."""
    machine: bool = False
    """Whether the near source is a generator."""
    series_compensation: float = 0.0
    shunt_compensation: float = 0.0

    @property
    def line(self) -> Cable:
        return self.plant.feeder.cable

    @property
    def far_level_a(self) -> float:
        """What the near source alone would feed into a three-phase fault on the far bus."""
        line_ohm = self.line.length_km * self.line.z1_ohm_per_km
        return self.plant.phase_v / abs(self.plant.source_ohm + line_ohm)


def draw_network(random: Generator) -> Network:
    plant = pick(random, (_low_voltage, draw_plant, draw_plant, _high_voltage, _high_voltage))(
        random
    )
    high, rating = plant.voltage_v > 50e3, plant.feeder.load
    # The load stands beyond the far breaker, which leaves the line with next to none.
    plant = replace(plant, feeder=replace(plant.feeder, load=Load(1e-3 * rating.current_a)))
    long = plant.voltage_v > 200e3 and plant.feeder.cable.length_km > 80.0
    network = Network(
        plant,
        replace(rating, harmonics={}),
        earthing_ohm=plant.source_ohm.imag * pick(random, (0.0, random.uniform(0.0, 1.0))),
        machine=random.random() < 0.15,
        series_compensation=random.uniform(0.15, 0.6) * (long and random.random() < 0.5),
        shunt_compensation=random.uniform(0.4, 0.8) * (long and random.random() < 0.7),
    )
    if random.random() < (0.85 if high else 0.25):
        network = replace(network, infeed=_infeed(random, network))
    return network


def parts_of(network: Network) -> list[Part]:
    plant, hz = network.plant, network.plant.line_hz
    head, end = phases(f"{MONITORED} head"), phases(f"{MONITORED} end")
    parts: list[Part] = [
        *(_adapted(part, network) for part in substation(plant)),
        *poles(FAR_BREAKER, FAR_BUS, end, closed=True),
        *load(plant, "far load", FAR_BUS, network.load),
        # The bus's own capacitance gives a floating star point a voltage once the line is open.
        Capacitor("far bus", FAR_BUS, EARTHS, 1e-9),
    ]
    line = network.line
    if network.series_compensation:
        ohms = network.series_compensation * line.length_km * line.z1_ohm_per_km.imag
        parts += series_capacitor("bank", phases("bank"), head, ohms, 2e3, hz, bypass_a=12e3)
    if network.shunt_compensation:
        charging_s = plant.omega * line.length_km * line.capacitance_f_per_km
        parts.append(
            shunt_compensation("reactors", end, -network.shunt_compensation * charging_s, hz)
        )
    if infeed := network.infeed:
        star = star_point(plant, "infeed") if infeed.z0_ohm else ("infeed star",) * 3
        z0_ohm = infeed.z0_ohm or infeed.z1_ohm
        source = sequence_branch("infeed", star, FAR_BUS, infeed.z1_ohm, z0_ohm, hz)
        parts.append(replace(source, emf_v={1: infeed.emf * np.asarray(supply(plant).emf_v[1])}))
    return lumped(parts)


def _adapted(part: Part, network: Network) -> Part:
    solid = network.plant.neutral.earthing == "solid"
    if isinstance(part, Branch) and part.name == "earthing" and solid:
        henries = network.earthing_ohm / network.plant.omega
        return Branch("earthing", ("neutral",), (EARTH,), part.resistance_ohm, henries)
    breaker = phases(f"{MONITORED} breaker")
    if isinstance(part, Switch) and part.name in breaker and network.series_compensation:
        return replace(part, end=phases("bank")[BUS.index(part.start)])
    return part


def _infeed(random: Generator, network: Network) -> Infeed:
    """From stronger than the near source to so weak that only its earthing feeds a fault."""
    plant = network.plant
    weak = plant.voltage_v < 50e3 or random.random() < 0.35
    ratio = log_uniform(random, 5.0, 200.0) if weak else log_uniform(random, 0.4, 5.0)
    z1_ohm = cmath.rect(ratio * abs(plant.source_ohm), random.uniform(1.2, 1.53))
    z0_ohm = z1_ohm * log_uniform(random, 0.5, 2.5)
    if weak:
        z0_ohm = plant.source_ohm * log_uniform(random, 1.0, 20.0)
    earthed = plant.neutral.earthing == "solid" and random.random() < (0.6 if weak else 0.95)
    loop_ohm = abs(z1_ohm) + plant.phase_v / network.far_level_a
    most_rad = min(1.5 * network.load.current_a * loop_ohm / plant.phase_v, 0.45)
    emf = cmath.rect(1.0 + most_rad * random.uniform(-0.15, 0.15), most_rad * random.uniform(-1, 1))
    return Infeed(z1_ohm, z0_ohm if earthed else None, emf)


def _rescaled(
    random: Generator, voltage_v: float, level_a: float, load_a: float, cables: list[Cable]
) -> Plant:
    """A medium-voltage plant's harmonics, unbalance and frequency, at another voltage."""
    plant = draw_plant(random, ("solid",))
    feeder, neighbour, others = (
        Feeder(
            cable, replace(old.load, current_a=load_a * log_uniform(random, 0.2, 1.0)), old.joint_at
        )
        for cable, old in zip(cables, (plant.feeder, plant.neighbour, plant.others), strict=True)
    )
    return replace(
        plant,
        voltage_v=voltage_v,
        short_circuit_a=level_a,
        neutral=Neutral("solid", voltage_v / level_a * log_uniform(random, 0.003, 0.1)),
        feeder=feeder,
        neighbour=neighbour,
        others=others,
    )


def _low_voltage(random: Generator) -> Plant:
    level_a = log_uniform(random, 300.0, 40e3)
    voltage_v, load_a = pick(random, _LOW_V), min(level_a / 18.0, 600.0)
    cables = []
    for _ in range(3):
        z1_ohm = complex(min(45.0 / load_a, 3.0) * random.uniform(0.7, 1.3), 0.08)
        km = random.uniform(0.005, 0.07) * voltage_v / math.sqrt(3) / (load_a * abs(z1_ohm))
        cables.append(Cable(km, z1_ohm, z1_ohm * random.uniform(2.5, 4.5), 0.6e-6))
    plant = _rescaled(random, voltage_v, level_a, load_a, cables)
    return replace(plant, x_over_r=log_uniform(random, 1.5, 10.0))


def _high_voltage(random: Generator) -> Plant:
    kv, level_a = pick(random, _HIGH_KV), log_uniform(random, 3e3, 45e3)
    cables = []
    for _ in range(3):
        z1_ohm = complex(random.uniform(6.0, 14.0) / kv, random.uniform(0.27, 0.42))
        z0_ohm = complex(
            z1_ohm.real + random.uniform(0.1, 0.3), z1_ohm.imag * random.uniform(2, 3.7)
        )
        km = log_uniform(random, 0.06, 1.0) * min(0.8 * kv, 280.0, 0.06 * level_a**0.9)
        cables.append(Cable(km, z1_ohm, z0_ohm, random.uniform(8e-9, 12e-9)))
    plant = _rescaled(random, 1e3 * kv, level_a, min(level_a / 12.0, 2.5 * kv + 150.0), cables)
    return replace(plant, x_over_r=log_uniform(random, 8.0, 40.0))
