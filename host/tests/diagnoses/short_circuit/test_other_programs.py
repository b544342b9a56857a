"""Records that cablewatch had no hand in: measured ones, and networks solved by ngspice."""

import json
import re

import numpy as np
import pytest
from click.testing import CliRunner

import cablewatch
from cablewatch.cli.locate import locate
from cablewatch.core.site import BaySettings, Line, Site
from cablewatch.diagnoses.short_circuit import TYPES, renamed
from cablewatch.simulation import spice
from cablewatch.simulation.network import Current, Voltage

ENDS = "user-files/comtrade/zhangsonggui+comtradeOfPython"


def faults(path, site=None):
    return [
        f for f in cablewatch.analyze(path, only="short_circuit", site=site) if f.label in TYPES
    ]


def test_recorder_files(data_dir):
    folder, checked = data_dir / "user-files", 0
    for name, expected in json.loads((folder / "expected.json").read_text("utf-8")).items():
        label = expected.get("model_labelled", {})
        if label.get("type") == "no_short_circuit":
            assert faults(folder / name) == [], name
        elif label.get("confidence") == "high":
            assert {finding.label for finding in faults(folder / name)} == {label["type"]}, name
        checked += label.get("confidence") == "high"
    assert checked == 10


def test_pulses_injected_into_a_relay_on_the_bench_are_no_short_circuits(data_dir):
    assert faults(data_dir / "user-files/comtrade/zhangsonggui+comtrade-io/ascii_1991.cfg") == []


def test_a_motor_start_and_a_tree_are_no_short_circuits(data_dir):
    paths = sorted((data_dir / "incipient-field").glob("*/*.CFG"))
    assert len(paths) == 10
    assert [finding for path in paths for finding in faults(path)] == []


def test_a_neighbouring_station_raises_no_alarm(data_dir):
    found = faults(data_dir / ENDS / "ymz.cfg")
    assert len(found) > 10
    assert not any(finding.alarm for finding in found)


def test_the_generator_bench_on_every_phase(data_dir, feeder):
    bench, right = feeder.but(rate_hz=960.0), []
    for k, path in enumerate(sorted((data_dir / "generator-bench").glob("*.csv"))):
        values = np.loadtxt(path, delimiter=",", skiprows=1)[:, [8, 9, 10, 1, 2, 3]].T
        kind = re.search("TYPE_([A-Z]+)", path.name)[1][:3]
        allowed = {kind, "AB"} if "ZN_INF" in path.name and kind == "ABG" else {kind}
        turned = np.roll(values.reshape(2, 3, -1), k % 3, axis=1).reshape(6, -1)
        found = [renamed(f.label, ("ABC", "CAB", "BCA")[k % 3]) for f in bench.diagnose(turned)]
        right.append(len(found) == 1 and found[0] in allowed)
    assert len(right) == 198
    assert np.mean(right) >= 0.98


def test_the_two_ends_of_a_220_kv_line(data_dir):
    paths = [str(data_dir / ENDS / name) for name in ("xtz.cfg", "ygz.cfg")]
    result = CliRunner().invoke(
        locate, [*paths, "--length-km", "52.27", "--z1", "0.0422,0.3084", "--json"]
    )
    places = [json.loads(line) for line in result.stdout.splitlines()]
    assert len(places) == 2  # the fault, and the reclosure onto it
    assert all(30.9 < place["distance_km"] < 32.9 for place in places)


def test_one_end_beside_the_relays_own_estimate(data_dir):
    """Its settings are secondary ohms for a line of length 1. It placed the fault at 0.84."""
    z1, z0 = (
        2.5 * size * np.exp(1j * np.radians(deg)) for size, deg in ((1.78, 75.1), (5.71, 72.1))
    )
    site = Site(
        bay=(BaySettings("feeder", line=Line(1.0, (z1.real, z1.imag), (z0.real, z0.imag))),)
    )
    (found,) = faults(data_dir / "user-files/comtrade/tshort+COMTRADE.jl/1991-ascii-sel.cfg", site)
    assert found.evidence["distance_km"] == pytest.approx(0.84, abs=0.04)


@pytest.mark.parametrize("kind", ["AG", "BC", "CAG", "ABC"])
def test_a_netlist_of_its_own(ngspice, feeder, kind):
    """13.8 kV at 60 Hz, with two feeders of 6 km, and a fault 4 km along the first."""
    lines = [".model pole sw vt=0.5 ron=0.4 roff=1e8", "vfault on 0 pwl(0 0 0.1234 0 0.12341 1)"]
    lines += ["rneutral n 0 0.5", f"rstar star 0 {1 if 'G' in kind else 1e7}"]
    for k, p in enumerate("abc"):
        lines += [f"ve{p} e{p} n sin(0 11268 60 0 0 {-120 * k})", f"rs{p} e{p} s{p} 0.1"]
        lines += [f"ls{p} s{p} bus{p} 3m", f"cb{p} bus{p} 0 1u", f"rb{p} bus{p} 0 100"]
        for bay in "xy":
            n = bay + p
            lines += [f"v{n} bus{p} {n}0 0", f"r{n}1 {n}0 {n}1 0.8", f"l{n}1 {n}1 {n}2 4m"]
            lines += [f"r{n}2 {n}2 {n}3 50", f"l{n}2 {n}3 0 50m", f"r{n}3 {n}2 0 500"]
        lines += [f"s{p} x{p}2 star on 0 pole"] * (p.upper() in kind)
    probes = [
        *(Current(bay + p) for bay in "xy" for p in "abc"),
        *(Voltage(f"bus{p}") for p in "abc"),
    ]
    values = spice.run(ngspice, lines, probes, 5e-5, 4600)[:, 1000::5]
    system = feeder.but(rate_hz=4000.0, z_per_km=(0.2 + 0.377j,) * 2, length_km=6.0)
    (own,) = system.diagnose(values[[0, 1, 2, 6, 7, 8]], site=system.site)
    (other,) = system.diagnose(values[3:])
    assert (own.label, own.alarm, other.label, other.alarm) == (kind, True, kind, False)
    assert own.evidence["distance_km"] == pytest.approx(4.0, abs=0.25)
