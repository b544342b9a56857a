import json
from pathlib import Path

import numpy as np
import pytest

import cablewatch
from cablewatch.core.site import Site

EARTHINGS = ["isolated", "coil", "resistor"]


def only(columns, *names):
    return {name: columns[name] for name in ("Va", "Vb", "Vc", *names)}


@pytest.mark.parametrize("earthing", EARTHINGS)
@pytest.mark.parametrize(
    ("feeder", "phase", "ohms"), [(0, 0, 5.0), (1, 1, 100.0), (2, 2, 1000.0), (3, 0, 5000.0)]
)
def test_feeder_phase_and_resistance(network, diagnose, earthing, feeder, phase, ohms):
    (found,) = diagnose(network(earthing, feeder=feeder, phase=phase, ohms=ohms).columns())
    evidence, name = found.evidence, f"I0_F{feeder + 1}"
    assert (found.label, found.alarm, found.bay) == ("feeder", True, name)
    assert (evidence["feeder"], evidence["phase"]) == (name, "ABC"[phase])
    # With an isolated neutral, the faulted feeder's own capacitance has to be guessed.
    tolerance = 0.9 if earthing == "isolated" else 0.15
    assert evidence["resistance_ohm"] == pytest.approx(ohms, rel=tolerance)
    assert found.start_s == pytest.approx(0.1, abs=0.003)
    assert (evidence["ongoing"], evidence["intermittent"]) == (True, False)
    assert "wiring" not in evidence


@pytest.mark.parametrize("feeder", [0, 2])
def test_one_brief_arc_that_barely_moves_the_neutral(network, diagnose, feeder):
    (found,) = diagnose(network("resistor", feeder=feeder, ohms=400.0, clears=True).columns())
    evidence = found.evidence
    assert (evidence["feeder"], evidence["phase"]) == (f"I0_F{feeder + 1}", "A")
    assert (evidence["neutral_shift"] < 0.1, evidence["ongoing"]) == (True, False)


def test_residual_currents_that_only_ring_are_not_taken_for_noise(network, diagnose):
    case = network("isolated", (3e-6, 4e-6, 5e-6), ohms=0.3)
    (found,) = diagnose(case.columns())
    assert found.evidence["feeder"] == "I0_F2"


def test_an_offset_does_not_hide_a_faint_rise_of_the_residual_voltage(network, diagnose):
    columns = network("resistor", ohms=5000.0).columns()
    neutral = sum(columns.pop(phase) for phase in ("Va", "Vb", "Vc")) / 3
    assert diagnose({"U0": neutral + 60} | columns)[0].evidence["feeder"] == "I0_F2"


def test_a_finding_explains_itself(network, diagnose):
    (found,) = diagnose(network(ohms=200.0, phase=1).columns())
    evidence = json.loads(json.dumps(found.to_dict(), allow_nan=False))["evidence"]
    assert found.summary.startswith("A ground fault on phase B, on I0_F2 of the 4 feeders: about 2")
    assert set(evidence["other_methods"].values()) == {"I0_F2"}
    shares = [feature["share"] for feature in evidence["decided_by"]]
    assert shares == sorted(shares, reverse=True)
    assert 0.1 < sum(shares) <= 1.01
    assert evidence["trained_on"] == "simulation only"


@pytest.mark.parametrize("earthing", EARTHINGS)
def test_a_fault_on_the_bus(network, diagnose, earthing):
    case = network(earthing, (3e-6, 6e-6, 0.6e-6, 5e-6), feeder=None, ohms=300.0)
    (found,) = diagnose(case.columns())
    assert (found.label, found.evidence["feeder"], found.alarm) == ("bus", None, True)
    assert found.evidence["resistance_ohm"] == pytest.approx(300, rel=0.25)


def test_two_faults_that_look_alike_are_not_told_apart(network, diagnose):
    """With an isolated neutral, both make each feeder a capacitor, and one the sum of the rest."""
    on_the_bus = network("isolated", feeder=None, ohms=300.0).columns()
    behind_a_reversed_ct = network("isolated", feeder=0, ohms=30.0).columns()
    behind_a_reversed_ct["I0_F1"] *= -1
    for columns in (on_the_bus, behind_a_reversed_ct):
        (found,) = diagnose(columns)
        assert (found.alarm, found.evidence["located"]) == (True, False)


@pytest.mark.parametrize(
    ("earthing", "name"),
    [("coil", "I0_F1"), ("resistor", "I0_F1"), *((earthing, "I0_F2") for earthing in EARTHINGS)],
)
def test_a_reversed_ct_is_seen_through_and_named(network, diagnose, earthing, name):
    columns = network(earthing, feeder=0, ohms=30.0).columns()
    (found,) = diagnose(columns | {name: -columns[name]})
    assert found.evidence["feeder"] == "I0_F1"
    assert found.evidence["wiring"] == [f"The CT of {name} seems to be reversed."]


@pytest.mark.parametrize("count", [2, 12, 30])
def test_neither_the_number_nor_the_order_of_feeders_counts(network, diagnose, count):
    farads = tuple(np.geomspace(4e-6, 0.1e-6, count))
    columns = network(farads=farads, feeder=count - 1, ohms=500.0).columns()
    (found,), (backwards,) = diagnose(columns), diagnose(dict(reversed(columns.items())))
    assert found.evidence["feeder"] == backwards.evidence["feeder"] == f"I0_F{count}"


@pytest.mark.parametrize(
    "changes",
    [
        {"rate_hz": 1600.0},
        {"rate_hz": 3000.0, "line_hz": 60.0},
        {"rate_hz": 100e3},
        {"line_hz": 49.2},
        {"noise": 0.0},
        {"noise": 30.0},
        {"onset_s": 0.02, "duration_s": 0.1},
    ],
    ids=str,
)
def test_other_recorders(network, diagnose, changes):
    case = network(phase=2, **changes)
    (found,) = diagnose(case.columns(), case.rate_hz)
    assert (found.evidence["feeder"], found.evidence["phase"]) == ("I0_F2", "C")


def test_three_cycles_with_no_calm_before_them(network, diagnose):
    (found,) = diagnose(network(phase=2, onset_s=0.005, duration_s=0.06).columns())
    assert (found.evidence["feeder"], found.evidence["phase"]) == ("I0_F2", "C")


def test_a_record_that_opens_during_the_fault(network, diagnose):
    columns = network("isolated", ohms=20.0).columns()
    (found,) = diagnose({name: values[1000:] for name, values in columns.items()})
    assert (found.evidence["feeder"], found.evidence["phase"]) == ("I0_F2", "A")
    assert not found.evidence["onset_seen"]


def test_unequal_dividers_are_evened_out(network, diagnose):
    columns = network(phase=1).columns()
    (found,) = diagnose(columns | {"Va": 0.6 * columns["Va"], "Vc": 1.4 * columns["Vc"]})
    assert (found.evidence["feeder"], found.evidence["phase"]) == ("I0_F2", "B")
    assert found.start_s == pytest.approx(0.1, abs=0.002)


@pytest.mark.parametrize("line_hz", [50.0, 60.0])
@pytest.mark.parametrize(("name", "factor"), [("U0", 1 / 3), ("3U0", 1.0)])
def test_a_residual_voltage_alone_gives_the_feeder(network, diagnose, name, factor, line_hz):
    columns = network(line_hz=line_hz, ohms=10.0).columns()
    total = sum(columns.pop(phase) for phase in ("Va", "Vb", "Vc"))
    (found,) = diagnose({name: factor * total} | columns)
    evidence = found.evidence
    assert (evidence["feeder"], evidence["phase"]) == ("I0_F2", None)
    assert evidence["neutral_v"] == pytest.approx(5774, rel=0.1)


def test_phase_currents_under_load_in_a_csv_file(network, tmp_path):
    columns = network("resistor", feeder=2, phase=1, ohms=400.0).columns()
    table = {"time": np.arange(len(columns["Va"])) / 6400} | only(columns)
    lags = 2 * np.pi / 3 * np.arange(3)
    for k in range(1, 5):
        for phase, lag in zip("abc", lags, strict=True):
            share = float(phase == "b") if k == 3 else 1 / 3
            load = 150 * np.sin(2 * np.pi * 50 * table["time"] + 0.7 - lag)
            table[f"F{k}_I{phase}"] = load + share * columns[f"I0_F{k}"]
    table["F1_Ic"] *= -1
    path = tmp_path / "bus.csv"
    np.savetxt(
        path, np.array([*table.values()]).T, "%.6f", ",", header=",".join(table), comments=""
    )
    (found,) = cablewatch.analyze(path, only="ground_fault")
    assert (found.evidence["feeder"], found.evidence["phase"]) == ("F3", "B")
    assert found.evidence["resistance_ohm"] == pytest.approx(400, rel=0.1)
    assert found.evidence["wiring"] == ["F1_Ic is reversed against the other two phases."]


def test_the_incomer_is_no_feeder(network, diagnose):
    columns = network("resistor").columns()
    incomer = sum(values for name, values in columns.items() if name.startswith("I0"))
    (found,) = diagnose(columns | {"I0 incomer": incomer})
    assert found.evidence["feeder"] == "I0_F2"
    assert "I0 incomer" not in found.evidence["probabilities"]


@pytest.mark.parametrize("earthing", EARTHINGS)
def test_one_feeder_says_whether_the_fault_is_on_it(network, diagnose, earthing):
    columns = network(earthing).columns()
    (on_it,), (behind,) = (diagnose(only(columns, name)) for name in ("I0_F2", "I0_F1"))
    assert (on_it.label, on_it.evidence["feeder"], on_it.alarm) == ("feeder", "I0_F2", True)
    assert (behind.label, behind.evidence["direction"], behind.alarm) == ("bus", "reverse", False)
    assert "not on this feeder" in behind.summary


@pytest.mark.parametrize("noise_a", [None, 0.0, 0.5])
def test_without_current_the_fault_is_reported_and_the_feeder_left_open(network, diagnose, noise_a):
    columns = only(network().columns())
    for k in () if noise_a is None else (1, 2):
        columns[f"I0_F{k}"] = np.random.default_rng(k).normal(0, noise_a, len(columns["Va"]))
    (found,) = diagnose(columns)
    evidence = found.evidence
    assert (found.label, found.alarm, evidence["phase"]) == ("feeder", True, "A")
    assert (evidence["feeder"], evidence["located"]) == (None, False)
    assert "left open, because" in found.summary


def test_a_model_trained_on_the_first_input_still_runs(network, diagnose):
    folder = Path(__file__).with_name("first_model")
    card = json.loads((folder / "card.json").read_text())
    site = Site(models={"ground_fault": str(folder)})
    (found,) = diagnose(network(feeder=2).columns(), site=site)
    assert (found.bay, found.model) == ("I0_F3", f"ground_fault-{card['sha256'][:12]}")
    decided_by = {entry["feature"] for entry in found.evidence["decided_by"]}
    assert decided_by < set(card["contract"]["channels"])


def test_a_faint_fault_on_an_unmeasured_feeder_is_not_dismissed(network, diagnose):
    """The measured feeders hold a quarter of the capacitance, so 4 kΩ reads as about 16."""
    columns = network("resistor", (2e-6, 15e-6, 3e-6), ohms=4000.0, noise=0.1).columns()
    (found,) = diagnose(only(columns, "I0_F1", "I0_F3"))
    assert (found.label, found.evidence["resistance_ohm"] > 15e3) == ("bus", True)


def test_secondary_values_give_no_ohms(network, diagnose):
    (found,) = diagnose({name: values / 100 for name, values in network().columns().items()})
    assert (found.evidence["feeder"], found.evidence["resistance_ohm"]) == ("I0_F2", None)


def test_a_failed_voltage_transformer_is_no_ground_fault(network, diagnose):
    columns = network(ohms=1e9).columns()
    columns["Vb"][700:] *= 0.02
    (found,) = diagnose(columns)
    assert (found.label, found.alarm) == ("none", False)
    assert "voltage transformer" in found.summary


def test_a_single_phase_load_on_a_solidly_earthed_network_is_none(network, diagnose):
    columns = network(ohms=1e9).columns()
    angle = 2 * np.pi * 50 * np.arange(700, len(columns["Va"])) / 6400 + 1.0
    columns["I0_F1"][700:] += 60 * np.sin(angle)
    columns["Va"][700:] -= 60 * 1.5 * np.cos(angle)
    assert [found.label for found in diagnose(columns)] == ["none"]


def test_a_site_that_is_solidly_earthed_hears_nothing_of_faint_shifts(network, diagnose):
    columns = network("resistor", ohms=2000.0).columns()
    assert diagnose(columns, site=Site(earthing="solid"))[0].label == "none"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"duration_s": 0.11}, "the signal ends 0.5 cycles after"),
        ({"onset_s": 0.005, "duration_s": 0.02}, "under two cycles"),
        ({"rate_hz": 600.0}, "too low"),
    ],
)
def test_too_little_signal_is_undetermined(network, diagnose, changes, cause):
    case = network(**changes)
    (found,) = diagnose(case.columns(), case.rate_hz)
    assert found.label == "undetermined"
    assert cause in found.evidence["reason"]


@pytest.mark.parametrize(("from_s", "duration_s"), [(0.0, 0.3), (0.0, 3.5), (0.5, 3.5)])
def test_silent_voltages_never_look_healthy(network, diagnose, from_s, duration_s):
    columns = network(ohms=1e9, onset_s=duration_s - 0.01, duration_s=duration_s).columns()
    for name in ("Va", "Vb", "Vc"):
        columns[name][round(from_s * 6400) :] = 0
    (found,) = diagnose(columns)
    assert "silent" in found.evidence["reason"]


def test_currents_alone_are_undetermined(network, diagnose):
    columns = {name: values for name, values in network().columns().items() if "I0" in name}
    assert "residual voltage" in diagnose(columns)[0].evidence["reason"]
