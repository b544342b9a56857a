"""The solver beside ngspice. Errors are the worst sample's, as a share of the probe's peak."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from cablewatch.simulation import events, spice
from cablewatch.simulation.controls import Strike, close_at, saturable_inductor
from cablewatch.simulation.network import EARTH, Branch, Current, Switch, Voltage, phases
from cablewatch.simulation.sampling import Sampler
from cablewatch.simulation.solver import Solver
from cablewatch.simulation.substation import (
    BUS,
    HEAD,
    Cable,
    Feeder,
    Lateral,
    Load,
    Neutral,
    Plant,
    substation,
)

NEUTRALS = [
    Neutral("solid"),
    Neutral("resistor", 8.0),
    Neutral("isolated", damping=0.03),
    Neutral("coil", tuning=1.1, damping=0.08),
]


def plant_with(neutral, lateral=None):
    return Plant(
        11e3,
        50.0,
        8e3,
        neutral,
        feeder=Feeder(Cable(8.0), Load(150.0, unbalance=(1.05, 1.0, 0.95)), 0.4, lateral),
        neighbour=Feeder(Cable(5.0), Load(100.0)),
        others=Feeder(Cable(6.0, capacitance_f_per_km=0.9e-6), Load(200.0)),
        harmonics={5: 0.02},
        capacitance_unbalance=(1.01, 1.0, 0.99),
    )


def faulted(plant, paths, strikes, bay="feeder", resistance_ohm=2.0):
    arcs = events.fault_arcs(plant, events.Fault(bay, paths, strikes, 600.0, resistance_ohm))
    return [*substation(plant), *arcs, *arcs.values()]


def both(ngspice, parts, probes, step_s, steps, finer=1):
    changes, elements = [], [part for part in parts if not callable(part)]
    ours = Solver(parts, probes, 50.0, step_s, on_change=changes.append).run(steps)
    lines = spice.netlist(Solver(elements, probes, 50.0, step_s), elements, changes)
    return ours, spice.run(ngspice, lines, probes, step_s / finer, steps * finer), changes


def error(ours, theirs):
    return np.max(np.abs(ours - theirs).max(axis=1) / np.abs(theirs).max(axis=1))


@pytest.mark.parametrize("neutral", NEUTRALS, ids=lambda neutral: neutral.earthing)
def test_restriking_arc_in_every_earthing(ngspice, neutral):
    strikes = (Strike(8e3, 0.002), Strike(1.5e3, 0.012, after_s=0.02))
    parts = faulted(plant_with(neutral), ("A",), strikes, resistance_ohm=8.0)
    probes = [*HEAD, Voltage("neutral"), Current("feeder fault A")]
    ours, theirs, changes = both(ngspice, parts, probes, 1e-6, 60_000)
    assert [change.conducts for change in changes] == [True, False, True, False]
    assert error(ours, theirs) < 0.01


@pytest.mark.parametrize("neutral", NEUTRALS, ids=lambda neutral: neutral.earthing)
@pytest.mark.parametrize("bay", ["feeder", "neighbour"])
def test_the_step_that_cases_use_is_fine_enough_for_their_samples(ngspice, neutral, bay):
    parts = faulted(plant_with(neutral), ("B",), (Strike(8e3, 0.012, after_s=0.008),), bay)
    coarse, fine = Sampler(4000.0), Sampler(4000.0, least_solver_hz=200e3)
    ours, theirs, changes = both(ngspice, parts, HEAD, coarse.step_s, 2400, finer=5)
    assert len(changes) == 2
    assert error(coarse.sample(ours), fine.sample(theirs)) < 0.01


@pytest.mark.parametrize("paths", [("AB",), ("BC", "B"), ("AB", "BC", "CA")], ids="+".join)
def test_breaker_clears_a_short_circuit(ngspice, paths):
    parts = faulted(plant_with(NEUTRALS[1]), paths, (Strike(0.0, np.inf, 0.004),))
    parts += events.opening("feeder breaker", 0.025)
    ours, theirs, _ = both(ngspice, parts, HEAD, 1e-6, 50_000)
    assert np.all(ours[:3, -1] == 0.0)
    assert error(ours, theirs) < 0.01


def test_expulsion_fuse(ngspice):
    plant = plant_with(NEUTRALS[0], Lateral(0.3, melting_a2s=5e4))
    parts = faulted(plant, ("C",), (Strike(8e3, np.inf),))
    ours, theirs, changes = both(ngspice, parts, HEAD, 1e-6, 40_000)
    assert "feeder fuse.c" in [change.name for change in changes]
    assert error(ours, theirs) < 0.01


def test_capacitor_switching_with_pole_scatter(ngspice):
    plant = replace(plant_with(NEUTRALS[3]), phase_rad=1.0)
    bank = events.capacitor_bank(plant, "bank", BUS, 100.0, 0.005, on=False)
    parts = [*substation(plant), *bank, *events.closing("bank", [0.002, 0.003, 0.005])]
    ours, theirs, _ = both(ngspice, parts, [*HEAD, *map(Current, phases("bank"))], 2e-6, 15_000)
    assert error(ours, theirs) < 0.01


def test_inrush_beside_a_flux_current_curve(ngspice):
    circuit = [
        Branch("source", (EARTH,), ("bus",), 2.0, 0.01, {1: -10e3j}),
        Switch("pole", "bus", "core"),
        Branch("iron", ("core",), (EARTH,), 5e4),
    ]
    core = saturable_inductor("core", "core", EARTH, 100.0, 0.15, 38.0, remanent_wb=12.0)
    probes, changes = [Current("pole"), Voltage("bus")], []
    parts = [*circuit, *core, partial(close_at, switch="pole", time_s=0.001)]
    ours = Solver(parts, probes, 50.0, 5e-6, on_change=changes.append).run(20_000)
    lines = [
        *spice.netlist(Solver(circuit, probes, 50.0, 5e-6), circuit, changes),
        "gflux 0 flux core 0 1",
        "cflux flux 0 1 ic=12",
        "bcore core 0 i = (v(flux) - 12) / 100"
        " + (v(flux) - min(max(v(flux), -38), 38)) * (1 / 0.15 - 1 / 100)",
    ]
    theirs = spice.run(ngspice, lines, probes, 5e-6, 20_000)
    assert ours[0].max() > 200.0
    assert error(ours[:1], theirs[:1]) < 0.01
