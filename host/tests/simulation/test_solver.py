"""The solver and its controls beside closed forms."""

import cmath
import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from cablewatch.simulation import busbars, earth_faults
from cablewatch.simulation.controls import Strike, arcing, close_at, fuse, open_at, replace_at
from cablewatch.simulation.network import (
    EARTH,
    EARTHS,
    Arc,
    Branch,
    Capacitor,
    Current,
    Switch,
    Voltage,
    lumped,
    phases,
    transposed,
)
from cablewatch.simulation.solver import Solver, Wait

OMEGA = 100.0 * math.pi
PEAK_V = 9e3
STEP_S = 1e-5
OHM, HENRY = 0.3, 4e-3
SOURCE = Branch("source", (EARTH,), ("bus",), OHM, HENRY, {1: -1j * PEAK_V})  # a sine
SHORT_A = PEAK_V / abs(OHM + 1j * OMEGA * HENRY)


def run(parts, probes, duration_s, step_s=STEP_S):
    changes, steps = [], round(duration_s / step_s)
    values = Solver(parts, probes, 50.0, step_s, on_change=changes.append).run(steps)
    return step_s * np.arange(1, steps + 1), values, changes


def wave(phasor, time_s, order=1):
    return (phasor * np.exp(1j * order * OMEGA * time_s)).real


def test_starts_in_the_steady_state_with_harmonics():
    emf_v = {1: 9e3 + 0j, 5: 300j}
    parts = [replace(SOURCE, emf_v=emf_v), Capacitor("bank", ("bus",), (EARTH,), 20e-6, 1e-3)]
    time_s, (bus_v,), _ = run(parts, [Voltage("bus")], 0.04)
    expected = sum(
        wave(e / (1 + (OHM + 1j * k * OMEGA * HENRY) * (1e-3 + 1j * k * OMEGA * 20e-6)), time_s, k)
        for k, e in emf_v.items()
    )
    assert bus_v == pytest.approx(expected, abs=0.05)
    assert bus_v[:2000] == pytest.approx(bus_v[2000:], abs=1e-6)


def test_lumping_capacitors_changes_nothing():
    banks = [Capacitor(f"bank {k}", ("bus",), (EARTH,), k * 1e-5, k * 1e-3) for k in (1, 2, 3)]
    parts = interrupted(*banks)
    assert len(lumped(parts)) == len(parts) - 2
    apart, together = (run(p, [Voltage("bus")], 0.02)[1] for p in (parts, lumped(parts)))
    assert together == pytest.approx(apart, abs=1e-3)


@pytest.mark.parametrize("sections", range(1, 20))
def test_a_ladder_of_any_size(sections):
    """Sizes that fill the compiled loop's vectors partly and wholly."""
    parts = [replace(SOURCE, end=("0",))]
    for k in range(sections):
        parts.append(Branch(f"series {k}", (str(k),), (str(k + 1),), 1.0, 1e-3))
    parts.append(Branch("load", (str(sections),), (EARTH,), 30.0))
    time_s, (load_a,), _ = run(parts, [Current("load")], 0.005)
    ohm = OHM + 30.0 + sections + 1j * OMEGA * (HENRY + sections * 1e-3)
    assert load_a == pytest.approx(wave(-1j * PEAK_V / ohm, time_s), abs=0.01)


@pytest.mark.parametrize("closing_s", [0.0, 0.003, 0.005])
def test_a_short_circuit_has_its_decaying_offset(closing_s):
    parts = [SOURCE, Switch("k", "bus", EARTH), partial(close_at, switch="k", time_s=closing_s)]
    time_s, (current_a,), _ = run(parts, [Current("k")], 0.06)
    phasor = -1j * PEAK_V / (OHM + 1j * OMEGA * HENRY)
    offset = wave(phasor, closing_s) * np.exp(-(time_s - closing_s) * OHM / HENRY)
    expected = np.where(time_s > closing_s, wave(phasor, time_s) - offset, 0.0)
    assert current_a == pytest.approx(expected, abs=1e-4 * SHORT_A)


def test_an_earth_fault_on_coupled_phases_follows_symmetrical_components():
    z1, z0 = 1.0 + 2.0j, 3.0 + 7.0j
    emf_v = PEAK_V * np.exp(-2j * np.pi / 3 * np.arange(3))
    ohms, henries = transposed(z1.real, z0.real), transposed(z1.imag, z0.imag) / OMEGA
    parts = [
        Branch("line", EARTHS, phases("end"), ohms, henries, {1: emf_v}),
        Switch("fault", "end.a", EARTH, closed=True),
    ]
    time_s, (fault_a, healthy_v), _ = run(parts, [Current("fault"), Voltage("end.b")], 0.02)
    sequence_a = PEAK_V / (2.0 * z1 + z0)
    assert fault_a == pytest.approx(wave(3.0 * sequence_a, time_s), abs=0.05)
    assert healthy_v == pytest.approx(wave(emf_v[1] - (z0 - z1) * sequence_a, time_s), abs=0.1)


def interrupted(*extra):
    return [
        SOURCE,
        Switch("k", "bus", EARTH, True),
        partial(open_at, switch="k", time_s=0.001),
        *extra,
    ]


def test_a_switch_opens_at_a_current_zero_without_numerical_ringing():
    time_s, (bus_v,), (change,) = run(interrupted(), [Voltage("bus")], 0.02)
    zero_s = cmath.phase(OHM + 1j * OMEGA * HENRY) / OMEGA
    assert change.time_s == pytest.approx(zero_s, abs=STEP_S)
    after = time_s > change.time_s
    assert bus_v[after] == pytest.approx(PEAK_V * np.sin(OMEGA * time_s[after]), abs=0.1)


def test_recovery_voltage_rings_at_the_natural_frequency():
    parts = interrupted(Capacitor("stray", ("bus",), (EARTH,), 1e-6))
    time_s, (bus_v,), (change,) = run(parts, [Voltage("bus")], 0.006, 2e-7)
    since_s = time_s - change.time_s
    ringing = np.exp(-since_s * OHM / (2 * HENRY)) * np.cos(since_s / math.sqrt(HENRY * 1e-6))
    expected = PEAK_V * (np.sin(OMEGA * time_s) - math.sin(OMEGA * change.time_s) * ringing)
    assert bus_v[since_s > 0] == pytest.approx(expected[since_s > 0], abs=0.01 * PEAK_V)


def arc_parts(strikes, source=SOURCE):
    arc = Arc("arc", "bus", EARTH, 800.0, time_constant_s=2e-6)
    return [source, arc, partial(arcing, arc=arc, strikes=strikes)]


def test_a_fast_arc_is_a_constant_voltage_from_its_threshold_to_a_current_zero():
    parts = arc_parts([Strike(0.9 * PEAK_V, 1e-3)], replace(SOURCE, resistance_ohm=0.0))
    time_s, (arc_a,), (ignition, extinction) = run(parts, [Current("arc")], 0.02, 1e-6)
    assert ignition.time_s == pytest.approx(math.asin(0.9) / OMEGA, abs=1e-6)
    driving = PEAK_V / OMEGA * (math.cos(OMEGA * ignition.time_s) - np.cos(OMEGA * time_s))
    expected = (driving - 800.0 * (time_s - ignition.time_s)) / HENRY
    expected = np.where(time_s > ignition.time_s, expected.clip(0.0), 0.0)
    assert arc_a == pytest.approx(expected, abs=0.002 * expected.max())
    assert extinction.time_s == pytest.approx(time_s[expected > 0][-1], abs=2e-5)


def test_a_gap_whose_threshold_is_not_reached_in_time_never_strikes():
    strikes = [Strike(0.9 * PEAK_V, 1e-3, before_s=0.003), Strike(0.0, 1e-3)]
    _, (arc_a,), changes = run(arc_parts(strikes), [Current("arc")], 0.03)
    assert not changes
    assert not arc_a.any()


def fused(arc_v):
    link = fuse(Switch("link", "bus", "load", True), 2e3, carries_a=100.0, arc_v=arc_v)
    fault = [Switch("k", "load", EARTH), partial(close_at, switch="k", time_s=0.105)]
    parts = [SOURCE, *link, Branch("load", ("load",), (EARTH,), 80.0), *fault]
    time_s, (current_a,), changes = run(parts, [Current("source")], 0.13)
    return time_s, current_a, changes[1:]


def test_an_expulsion_fuse_carries_its_load_then_lets_a_whole_loop_through():
    _, current_a, (cleared,) = fused(None)
    assert cleared.time_s == pytest.approx(0.1143, abs=5e-4)
    assert current_a.max() > 0.8 * SHORT_A
    assert current_a[-1000:] == pytest.approx(0.0, abs=1e-3)


def test_a_limiting_fuse_melts_at_its_joule_integral_and_forces_the_current_down():
    time_s, current_a, (melted, _, cleared) = fused(2.0 * PEAK_V)
    heating = (time_s > 0.105) & (time_s <= melted.time_s)
    assert np.sum(current_a[heating] ** 2 - 100.0**2) * STEP_S == pytest.approx(2e3, rel=0.03)
    let_through_a = current_a[heating][-1]
    assert current_a.max() == let_through_a < 0.4 * SHORT_A
    # An arc that held its full voltage to the end would clear in this time.
    ideal_s = let_through_a * HENRY / (2.0 * PEAK_V - PEAK_V)
    assert ideal_s < cleared.time_s - melted.time_s < 2.0 * ideal_s


def test_an_inductor_keeps_its_current_when_replaced():
    dead = replace(SOURCE, resistance_ohm=2.0, inductance_h=0.02, emf_v={})
    parts = [
        SOURCE,
        Switch("k", "bus", EARTH, True),
        partial(replace_at, element=dead, time_s=0.01),
    ]
    time_s, (current_a,), _ = run(parts, [Current("source")], 0.03)
    expected = current_a[999] * np.exp(-(time_s[1000:] - 0.01) * 2.0 / 0.02)
    assert current_a[1000:] == pytest.approx(expected, rel=1e-4)


def test_sources_keep_their_phase_when_the_frequency_changes():
    def speed_up(solver):
        yield Wait(0.013)
        solver.line_hz = 60.0

    parts = [replace(SOURCE, inductance_h=0.0), speed_up]
    time_s, (bus_v,), _ = run(parts, [Voltage("bus")], 0.05)
    cycles = 50.0 * time_s + 10.0 * (time_s - 0.013).clip(0.0)
    assert bus_v == pytest.approx(PEAK_V * np.sin(2 * np.pi * cycles), abs=1e-3)


@pytest.mark.parametrize("chunk", [1, 7, 500])
def test_chunks_do_not_change_the_result(chunk):
    parts = [
        *arc_parts([Strike(0.9 * PEAK_V, 1e-3)] * 2),
        Capacitor("stray", ("bus",), (EARTH,), 1e-6, 1e-3),
    ]
    whole, pieces = (Solver(parts, [Voltage("bus")], 50.0, STEP_S) for _ in range(2))
    joined = np.hstack([pieces.run(chunk) for _ in range(3500 // chunk)])
    assert np.array_equal(joined, whole.run(3500))


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (SOURCE, "more than one element is named 'source'"),
        (Branch("bar", ("bus",), (EARTH,)), "'bar' has no impedance"),
    ],
)
def test_a_bad_network_is_named(part, message):
    with pytest.raises(ValueError, match=message):
        Solver([SOURCE, part], [], 50.0, STEP_S)


def test_a_large_networks_sparse_steps_are_the_dense_ones(monkeypatch):
    """Through a restriking arc, whose current is solved apart from the sparse factors."""
    drawn = (earth_faults.draw(seed) for seed in range(200))
    busbar, fault, _ = next(c for c in drawn if len(c[0].circuits) > 9 and c[2] == "intermittent")
    arguments = busbar, busbars.fault_parts(fault), 1e-4, 0.12
    monkeypatch.setattr("cablewatch.simulation.solver._DENSE_TERMS", 0)
    sparse = busbars.solve(*arguments)
    monkeypatch.setattr("cablewatch.simulation.solver._FEW_STATES", 10**6)
    dense = busbars.solve(*arguments)
    assert 0 < (np.abs(sparse - dense).max(axis=1) / np.abs(dense).max(axis=1)).max() < 1e-7
