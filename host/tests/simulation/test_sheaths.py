"""The sheath network against the paper's Eq. 27, closed forms and ngspice."""

import re
import subprocess
from dataclasses import replace
from itertools import combinations, islice

import numpy as np
import pytest

from cablewatch.simulation.sheaths.demo import tunnel_survey, waveforms
from cablewatch.simulation.sheaths.loads import Loading, draw_drive, wander
from cablewatch.simulation.sheaths.network import POSITIVE_SEQUENCE, Cable, Circuit, Tunnel, solve
from cablewatch.simulation.sheaths.surveys import Clamps, Conditions, measure, simulate
from cablewatch.simulation.sheaths.tunnels import LAYINGS, Layout, draw_tunnel

OMEGA = 100 * np.pi
CABLE = Cable()
FLAT, TREFOIL = (0, 0.3, 0.6), (0, 0.15 + 0.3j * 0.75**0.5, 0.3)


@pytest.mark.parametrize("shared_earth", [True, False])
@pytest.mark.parametrize("laying", LAYINGS)
def test_equal_sections_give_a_circuit_three_equal_induced_currents(laying, shared_earth):
    random = np.random.default_rng(0)
    layout = Layout(5, laying, imbalance=0, shared_earth=shared_earth)
    cores_a = random.normal(0, 500, 30).view(complex)
    loops_a = (solve(draw_tunnel(random, layout)).induced @ cores_a).reshape(5, 3)
    np.testing.assert_allclose(loops_a, loops_a[:, [0, 0, 0]], rtol=1e-9)
    assert len(np.unique(loops_a[:, 0].round(3))) == 5


def test_unequal_sections_in_trefoil_drive_the_textbook_current():
    transfer = solve(Tunnel((Circuit(TREFOIL, (400, 500, 600)),)))
    reactance = OMEGA * 2e-7 * np.log(0.3 / CABLE.sheath_radius_m)
    driving_v = 1000 * reactance * 100 * np.sqrt(3)
    expected_a = driving_v / abs(1500 * (CABLE.sheath_ohms_per_m + 1j * reactance))
    np.testing.assert_allclose(abs(transfer.induced @ (1000 * POSITIVE_SEQUENCE)), expected_a)


def test_solid_bonding_in_trefoil_carries_the_textbook_share_of_the_load():
    transfer = solve(Tunnel((Circuit(TREFOIL, bonding="solid"),)))
    reactance = OMEGA * 2e-7 * np.log(0.3 / CABLE.sheath_radius_m)
    share = reactance / np.hypot(CABLE.sheath_ohms_per_m, reactance)
    np.testing.assert_allclose(abs(transfer.induced @ POSITIVE_SEQUENCE), share)


def test_single_point_bonding_carries_the_leakage_alone():
    transfer = solve(Tunnel((Circuit(FLAT, bonding="single_point"), Circuit((1j, 2j, 3j)))))
    voltages = np.tile(POSITIVE_SEQUENCE, 2)
    currents = transfer.currents(900 * voltages, voltages, place=0)
    # Table 2 gives 213 pF/m, so 2.13 A for each 500 m at 63.5 kV.
    np.testing.assert_allclose(currents[:3], -3j * 2.126 * POSITIVE_SEQUENCE, rtol=1e-3)


def netlist(tunnel, cores_a):
    """Six lengths of coupled inductors, with capacitors from the sheaths to the live cores."""
    places = np.ravel([circuit.places_m for circuit in tunnel.circuits])
    count, sections_m = len(places), tunnel.circuits[0].sections_m
    apart_m = abs(places[:, None] - places) + CABLE.sheath_radius_m * np.eye(count)
    henries = 2e-7 * np.log(658.5 * np.sqrt(100 / 50) / np.tile(apart_m, (2, 2)))
    henries[count:, count:] += 1e-7 * np.eye(count)  # a core's own flux, which drives nothing
    lines = ["sheaths"]
    for k, amperes in enumerate(cores_a):
        lines += [
            f"Ic{k} 0 c{k}_0 AC {abs(amperes)} {np.angle(amperes, deg=True)}",
            f"Vc{k} c{k}_6 0 0",
            f"Vu{k} u{k} 0 AC {CABLE.phase_v} {-120 * (k % 3)}",
        ]
    for earth in range(1 if tunnel.shared_earth else count // 3):
        lines += [
            f"Rend{end}_{earth} end{end}_{earth} 0 {tunnel.earth_ohms[end]}" for end in (0, 1)
        ]
    for part in range(6):
        length_m = sections_m[part // 2] / 2
        in_earth = "+".join(f"i(Vs{k}_{part})+i(Vc{k})" for k in range(count))
        for k in range(count):
            earth, at = 0 if tunnel.shared_earth else k // 3, f"{k}_{part}"
            start = f"s{at}" if part else f"end0_{earth}"
            crossed = k // 3 * 3 + (k + part % 2 * tunnel.circuits[k // 3].crossing) % 3
            end = f"s{crossed}_{part + 1}" if part < 5 else f"end1_{earth}"
            lines += [
                f"Vs{at} {start} a{at} 0",
                f"Rs{at} a{at} b{at} {CABLE.sheath_ohms_per_m * length_m}",
                f"Be{at} b{at} d{at} V={np.pi**2 * 50e-7 * length_m}*({in_earth})",
                f"L{at} d{at} {end} {henries[k, k] * length_m}",
                f"L{count + k}_{part} c{at} c{k}_{part + 1} {henries[-1, -1] * length_m}",
                *[f"C{at} u{k} s{at} {CABLE.farads_per_m * 2 * length_m}"] * (part % 2),
            ]
        for i, j in combinations(range(2 * count), 2):
            coupling = henries[i, j] / np.sqrt(henries[i, i] * henries[j, j])
            lines.append(f"K{i}_{j}_{part} L{i}_{part} L{j}_{part} {coupling}")
    probes = [f"print i(Vs{k}_{part})" for part in (0, 2, 4, 5) for k in range(count)]
    control = [".control", "set numdgt=10", "ac lin 1 50 50", *probes, "quit", ".endc", ".end"]
    return "\n".join([*lines, ".options noopac", *control])


@pytest.mark.parametrize("shared_earth", [True, False])
def test_ngspice_finds_the_same_currents(ngspice, tmp_path, shared_earth):
    first = Circuit(FLAT, (420, 500, 590))
    second = replace(first, places_m=tuple(np.array(TREFOIL)[[1, 0, 2]] + 0.5j), crossing=2)
    tunnel = Tunnel((first, second), shared_earth, (0.5, 1.3))
    voltages = np.tile(POSITIVE_SEQUENCE, 2)
    cores_a = voltages * [800, 780, 830, -200j, -210j, -190j]
    (tmp_path / "sheaths.cir").write_text(netlist(tunnel, cores_a))
    done = subprocess.run(
        [ngspice, "-b", "sheaths.cir"], cwd=tmp_path, capture_output=True, text=True
    )
    printed = re.findall(r"i\(vs\w+\) = (\S+),(\S+)", done.stdout)
    theirs = np.array(printed, float).view(complex).reshape(4, 6)
    for place, joints in enumerate([0, 1, 2, 2]):
        on_cable = [3 * c + (p + joints * (c + 1)) % 3 for c in range(2) for p in range(3)]
        ours = solve(tunnel).currents(cores_a, voltages, place)
        # We leave out the sheath's own few volts from the 63.5 kV across the insulation.
        np.testing.assert_allclose(ours, theirs[place, on_cable], atol=0.005)


@pytest.mark.parametrize("interleaved", [False, True])
def test_no_two_cables_overlap(interleaved):
    for seed in range(20):
        tunnel = draw_tunnel(np.random.default_rng(seed), Layout(7, interleaved=interleaved))
        places = np.ravel([circuit.places_m for circuit in tunnel.circuits])
        assert min(abs(a - b) for a, b in combinations(places, 2)) > 0.199


def test_a_wander_has_unit_variance_and_the_stated_memory():
    rows = wander(np.random.default_rng(0), 2000, 50, memory=10)
    assert rows.std() == pytest.approx(1, abs=0.03)
    assert (rows[:, 10:] * rows[:, :-10]).mean() == pytest.approx(np.exp(-1), abs=0.03)


def test_the_operating_modes():
    def loads_a(mode):
        loading = Loading(mode, memory_s=(3, 3))
        return abs(draw_drive(np.random.default_rng(1), loading, 2, 3000, 1.0)[0][::3])

    assert abs(np.corrcoef(loads_a("different"))[0, 1]) < 0.3
    assert np.corrcoef(loads_a("same"))[0, 1] > 0.75
    assert (loads_a("standby").max(axis=1) > 0).tolist() == [False, True]


def test_clamps_add_the_stated_errors():
    clamps = Clamps((0.1, 0.1), (1e-9, 1e-9), drift=0, crosstalk=0, reversed_share=0.25)
    readings = measure(np.random.default_rng(0), np.full((400, 100), 20 + 0j), clamps, 1.0)
    assert readings.real.std(axis=1).mean() == pytest.approx(0.1, rel=0.05)
    assert abs(readings).mean(axis=1).std() == pytest.approx(0.2, rel=0.15)
    assert (readings.real[:, 0] < 0).mean() == pytest.approx(0.25, abs=0.07)


def test_a_coaxial_circuit_sums_to_nothing():
    clamps = Clamps(gain_error=0, angle_error_deg=0, coaxial=True)
    survey = simulate(np.random.default_rng(0), Conditions(Layout(imbalance=0.2), clamps=clamps))
    for circuit in range(4):
        own = survey.phasors[survey.circuit_of == circuit]
        assert abs(own.sum(axis=0)).mean() < 0.02 * abs(own).mean()


def test_the_demo_waveforms_carry_its_phasors():
    survey = tunnel_survey(0)
    values = np.hstack(list(islice(waveforms(survey, 50, 2000), 31)))
    rms_a = np.sqrt((values[:, -400:] ** 2).mean(axis=1))
    np.testing.assert_allclose(rms_a, abs(survey.phasors[:, 3]), rtol=0.01)
