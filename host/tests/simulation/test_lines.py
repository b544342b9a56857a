"""Travelling-wave lines against the lattice diagram, the telegrapher's equations and ngspice."""

from functools import partial

import numpy as np
import pytest

from cablewatch.simulation import spice
from cablewatch.simulation.controls import close_at
from cablewatch.simulation.network import EARTH, Arc, Branch, Capacitor, Line, Switch, Voltage
from cablewatch.simulation.solver import Solver, Wait

STEP_S = 50e-9
SURGE_OHM = 25.0


def resistor(name, node, ohms):
    return Branch(name, (node,), (EARTH,), ohms)


def source(ohms, henries=0.0, emf_v=None):
    return Branch("source", (EARTH,), ("bus",), ohms, henries, emf_v or {1: 1000.0})


def switched_on(line, source_ohm, load_ohm, steps):
    """The far end's voltage. The mains is at its crest, and so is a step of 1000 V."""
    parts = [
        source(source_ohm),
        Switch("breaker", "bus", "near"),
        line,
        resistor("load", "far", load_ohm),
        partial(close_at, switch="breaker", time_s=0.0),
    ]
    return Solver(parts, [Voltage("far")], 1e-3, STEP_S).run(steps)[0]


@pytest.mark.parametrize("delay_s", [5e-6, 5.013e-6])
def test_echoes_follow_the_lattice_diagram(delay_s):
    far_v = switched_on(Line("cable", "near", "far", SURGE_OHM, delay_s), 5.0, 200.0, 2000)
    near, far = (5 - 25) / (5 + 25), (200 - 25) / (200 + 25)
    stairs = 1000 * 25 / 30 * (1 + far) * np.cumsum((near * far) ** np.arange(9))
    assert np.abs(far_v[:99]).max() < 1e-3
    np.testing.assert_allclose(far_v[200:1900:200], stairs, rtol=1e-5)


@pytest.mark.parametrize(("skin_db", "cutoff_hz"), [(0.5, 2e7), (6.0, 4e6), (35.0, 1e6)])
def test_a_lossy_line_attenuates_as_it_is_told_to(skin_db, cutoff_hz):
    line = Line("cable", "near", "far", SURGE_OHM, 2e-6, skin_db, cutoff_hz)
    impulse = np.diff(switched_on(line, SURGE_OHM, SURGE_OHM, 20_001)) / 500
    gain_db = 20 * np.log10(np.abs(np.fft.rfft(impulse)))  # a bin for each kilohertz
    for khz in (250, 1000):
        skin = (np.sqrt(5 + 1j * khz).real - 5**0.5) / (np.sqrt(5 + 1000j).real - 5**0.5)
        expected_db = -skin_db * skin - 10 * np.log10(1 + (1e3 * khz / cutoff_hz) ** 2)
        assert gain_db[khz] == pytest.approx(expected_db, abs=0.1 + 0.01 * skin_db)
    assert gain_db.max() < 0.01  # or echoes would grow


@pytest.mark.parametrize("step_s", [STEP_S, 25e-6])
def test_it_starts_in_the_steady_state_of_the_telegraphers_equations(step_s):
    line = Line("cable", "bus", "far", SURGE_OHM, 830e-6)
    emf_v = {1: 8000.0, 5: 400j}
    parts = [source(2.0, emf_v=emf_v), line, resistor("load", "far", 90.0)]
    far_v = Solver(parts, [Voltage("far")], 50.0, step_s, start_s=0.003).run(40_000)[0]
    time_s = 0.003 + step_s * np.arange(1, 40_001)
    expected_v = 0.0
    for order, emf in emf_v.items():
        omega = 100 * np.pi * order
        cos, j_sin = np.cos(omega * line.delay_s), 1j * np.sin(omega * line.delay_s)
        near_v, near_a = cos + j_sin * SURGE_OHM / 90, cos / 90 + j_sin / SURGE_OHM
        expected_v += (emf / (near_v + 2 * near_a) * np.exp(1j * omega * time_s)).real
    np.testing.assert_allclose(far_v, expected_v, atol=1.0)


def test_an_intermittent_arc_on_a_cable_agrees_with_ngspice(ngspice):
    elements = [
        source(0.3, 2e-3, {1: 8165.0}),
        Capacitor("busbar", ("bus",), (EARTH,), 2e-8),
        Line("near", "bus", "joint", SURGE_OHM, 7.3e-6),
        Line("far", "joint", "end", 31.0, 12.1e-6),
        resistor("load", "end", 400.0),
        Arc("arc", "joint", EARTH, 500.0, 150.0, 1e-6),
    ]

    def flicker(solver):
        for time_s in (5e-6, 23e-6, 61e-6, 70e-6, 110e-6):
            yield Wait(time_s)
            solver.set("arc", not solver.conducts("arc"))

    changes, probes = [], [Voltage("bus"), Voltage("end")]
    ours = Solver([*elements, flicker], probes, 50.0, 1e-8, on_change=changes.append).run(20_000)
    deck = spice.netlist(Solver(elements, probes, 50.0, 1e-8), elements, changes)
    theirs = spice.run(ngspice, deck, probes, 1e-8, 20_000)
    swing_v = np.ptp(theirs, axis=1)
    assert swing_v.min() > 1000
    assert (np.sqrt(np.mean((ours - theirs) ** 2, axis=1)) < 0.01 * swing_v).all()


def test_a_line_shorter_than_a_step_is_refused():
    with pytest.raises(ValueError, match="'stub' is shorter than one step"):
        Solver([source(1.0), Line("stub", "bus", "far", SURGE_OHM, 1e-8)], [], 50.0, STEP_S)
