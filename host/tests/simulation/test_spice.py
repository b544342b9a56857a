"""The solver beside ngspice. Errors are the worst sample's, as a share of the probe's peak."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from cablewatch.simulation import events, spice
from cablewatch.simulation.controls import Strike, close_at, saturable_inductor
from cablewatch.simulation.network import (
    EARTH,
    EARTHS,
    Branch,
    Current,
    Switch,
    Varistor,
    Voltage,
    phases,
    poles,
)
from cablewatch.simulation.sampling import Sampler
from cablewatch.simulation.sensor_filters import SATURATED_S
from cablewatch.simulation.sensors import saturate
from cablewatch.simulation.solver import Solver
from cablewatch.simulation.substation import (
    BUS,
    HEAD,
    ROTATION,
    Cable,
    Feeder,
    Lateral,
    Load,
    Neutral,
    Plant,
    substation,
)
from cablewatch.simulation.transmission import (
    ShortCircuit,
    sequence_branch,
    series_capacitor,
    short_circuit,
    shunt_compensation,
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


def compensated_line(bypass_a=None):
    """500 kV: source, series capacitor, line, reactors and a capacitor bank, then a fault."""
    bus, middle, end = phases("bus"), phases("middle"), phases("end")
    source = sequence_branch("source", EARTHS, phases("source"), 1 + 15j, 1 + 9j, 50.0)
    fault = ShortCircuit(((0.004, "AG"), (0.022, "ABG")), (1.0, 1.0, 1.0), 2.0, arc_v=2e3)
    return [
        replace(source, emf_v={1: 408e3 * ROTATION}),
        *poles("breaker", phases("source"), bus, closed=True),
        shunt_compensation("capacitors", bus, 4e-4, 50.0),
        *series_capacitor("bank", bus, middle, 20.0, 2000.0, 50.0, bypass_a),
        sequence_branch("line", middle, end, 2 + 30j, 20 + 90j, 50.0),
        shunt_compensation("reactors", end, -8e-4, 50.0),
        Branch("load", end, EARTHS, 300.0),
        *short_circuit(fault, end),
    ]


@pytest.mark.parametrize("bypass_a", [None, 8e3])
def test_series_capacitor_with_varistors_and_shunt_compensation(ngspice, bypass_a):
    varistors = map(Current, phases("bank varistor")[:2])
    probes = [*varistors, *map(Current, phases("breaker")), *map(Voltage, phases("middle"))]
    ours, theirs, changes = both(ngspice, compensated_line(bypass_a), probes, 2e-6, 25_000)
    assert np.abs(ours[:2]).max(axis=1).min() > 3e3
    assert any("gap" in change.name for change in changes) == bool(bypass_a)
    # A varistor takes over within a step or two, so compare what a fast recorder would see.
    ours, theirs = (Sampler(20e3, 500e3).sample(values) for values in (ours, theirs))
    assert error(ours[2:], theirs[2:]) < 0.005
    assert error(ours[:2], theirs[:2]) < 0.025  # 30 times any error in its voltage


def test_varistor_with_no_capacitor_to_steady_it(ngspice):
    parts = [
        Branch("source", (EARTH,), ("source",), 5.0, emf_v={1: -30e3j}),
        Switch("pole", "source", "bus", closed=True),
        Varistor("arrester", "bus", EARTH, 20e3, 1e3, exponent=25.0),
        Varistor("second", "bus", EARTH, 21e3, 1e3, exponent=15.0),
    ]
    probes = [Current("arrester"), Current("second"), Voltage("bus")]
    ours, theirs, _ = both(ngspice, parts, probes, 5e-6, 4000)
    assert ours[0].max() > 1e3
    assert error(ours, theirs) < 0.01


@pytest.mark.parametrize("remanence", [0.0, 0.6, -0.6])
def test_saturating_current_transformer(ngspice, remanence):
    """A fully offset current into a burden of 1 Ω, beside the core's flux-current curve."""
    step_s, knee = 2e-6, 60.0
    time_s = step_s * np.arange(1, 40_001)
    primary = 10e3 * (np.exp(-time_s / 0.05) - np.cos(100 * np.pi * time_s))
    lines = [
        f"bprimary 0 burden i = 10e3 * (exp(-time / 0.05) - cos({100 * np.pi} * time))",
        "rburden burden 0 1",
        "gflux 0 flux burden 0 1",
        f"cflux flux 0 1 ic={remanence * knee}",
        f"bcore burden 0 i = (v(flux) - min(max(v(flux), -{knee}), {knee})) / {SATURATED_S}",
    ]
    ours = saturate(primary[None], step_s, knee, [remanence])
    theirs = spice.run(ngspice, lines, [Voltage("burden")], step_s, time_s.size)
    assert error(ours, primary[None]) > 0.5
    assert error(ours, theirs) < 0.01
