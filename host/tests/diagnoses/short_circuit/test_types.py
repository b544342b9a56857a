"""Types, times and sizes against a line solved by phasors."""

import numpy as np
import pytest

from cablewatch.diagnoses.short_circuit import TYPES, diagnosis, renamed

BOTH, CURRENTS, VOLTAGES = range(6), range(3), range(3, 6)


@pytest.mark.parametrize("rows", [BOTH, CURRENTS, VOLTAGES], ids=["both", "currents", "voltages"])
@pytest.mark.parametrize("kind", [*TYPES, "ABCG"])
def test_every_type_from_either_quantity(feeder, kind, rows):
    (found,) = feeder.diagnose(feeder.waves((0.1, kind), (0.18, feeder.tripped())), rows)
    assert found.label == kind[:3]
    assert found.confidence > 0.7
    assert found.alarm == (rows is not VOLTAGES)


@pytest.mark.parametrize("line_hz", [49.2, 50.0, 60.0])
@pytest.mark.parametrize("per_cycle", [12, 16, 33.3, 512])
def test_times_and_sizes_at_any_rate_and_frequency(feeder, line_hz, per_cycle):
    system = feeder.but(line_hz=line_hz, rate_hz=per_cycle * line_hz)
    values = system.waves((0.103, "BCG"), (0.193, system.tripped()))
    (found,) = system.diagnose(values)
    evidence, during = found.evidence, np.abs(system.phasors("BCG")[0])
    assert (found.label, evidence["direction"], evidence["opened"]) == ("BCG", "forward", "ABC")
    assert evidence["inception_s"] == pytest.approx(0.103, abs=0.002)
    assert evidence["duration_s"] == pytest.approx(0.09, abs=0.003)
    assert evidence["fault_current_a"] == pytest.approx(during[:3].max(), rel=0.04)
    assert evidence["peak_a"] == pytest.approx(np.abs(values[:3]).max(), rel=1e-3)
    assert evidence["retained_voltage"] == pytest.approx(during[3:].min() / 11.45e3, abs=0.02)


@pytest.mark.parametrize("kind", ["AG", "BG", "AB", "CAG", "ABC"])
def test_a_network_that_turns_the_other_way(feeder, kind):
    values = feeder.waves((0.1, kind), (0.18, feeder.tripped()))[[0, 2, 1, 3, 5, 4]]
    (found,) = feeder.diagnose(values)
    assert found.label == renamed(kind, "ACB")


@pytest.mark.parametrize("second_s", [0.16, 0.45])
def test_an_evolving_fault_is_one_finding_of_its_last_type(feeder, second_s):
    states = (0.1, "CG"), (second_s, "CAG"), (second_s + 0.08, "ABCG"), (0.7, feeder.tripped())
    (found,) = feeder.diagnose(feeder.waves(*states, duration_s=1.0))
    stages = found.evidence["stages"]
    assert (found.label, [s["type"] for s in stages]) == ("ABC", ["CG", "CAG", "ABC"])
    assert [s["start_s"] for s in stages] == pytest.approx([t for t, _ in states[:3]], abs=0.004)
    assert found.evidence["duration_s"] == pytest.approx(0.6, abs=0.004)
    assert "It began as CG and became CAG" in found.summary


def test_poles_that_clear_in_turn_are_no_stages(feeder):
    (found,) = feeder.diagnose(feeder.waves((0.1, "ABG"), (0.18, "BG"), (0.22, feeder.tripped())))
    assert [stage["type"] for stage in found.evidence["stages"]] == ["ABG"]


def test_a_fault_that_outlasts_its_window_is_reported_once(feeder):
    (found,) = feeder.diagnose(feeder.waves((0.1, "AB"), (1.8, feeder.tripped()), duration_s=2.2))
    assert (found.label, found.evidence["ongoing"]) == ("AB", True)


def test_reclosing_onto_the_fault_is_a_second_finding(feeder):
    shots = (0.1, "BG"), (0.18, feeder.tripped("B")), (0.7, "BG"), (0.76, feeder.tripped())
    first, second = feeder.diagnose(feeder.waves(*shots, duration_s=1.0))
    assert (first.label, first.evidence["opened"], second.label) == ("BG", "B", "BG")
    assert second.evidence["inception_s"] == pytest.approx(0.7, abs=0.002)


@pytest.mark.parametrize("kind", ["CG", "AB", "ABC"])
@pytest.mark.parametrize("cycles", [0.6, 1.0, 1.4, 2.0])
def test_little_of_the_record_before_the_fault(feeder, kind, cycles):
    (found,) = feeder.diagnose(feeder.waves((cycles / 50, kind), (0.14, feeder.tripped())))
    assert (found.label, found.alarm) == (kind, True)
    assert found.evidence["inception_s"] == pytest.approx(cycles / 50, abs=0.002)


@pytest.mark.parametrize("kind", ["CG", "AB", "BCG"])
def test_a_record_that_begins_inside_the_fault(feeder, kind):
    (found,) = feeder.diagnose(feeder.waves((0.0, kind), duration_s=0.5)[:, 300:])
    assert (found.label, found.evidence["inception_s"], found.alarm) == (kind, None, True)


def test_a_record_that_ends_at_once_is_undetermined(feeder):
    (found,) = feeder.diagnose(feeder.waves((0.1, "AB"), duration_s=0.112))
    assert (found.label, found.confidence) == ("undetermined", None)


@pytest.mark.parametrize("kind", ["AG", "BC", "CAG", "ABC"])
def test_a_weak_infeed_that_has_only_an_earthing_transformer(tie, kind):
    weak = tie.but(far=(900 + 300j, 1 + 25j), far_emf=0.0)
    (found,) = weak.diagnose(weak.waves((0.1, kind), (0.18, None), end=1))
    assert found.label == kind


def test_a_resistive_earth_fault_on_a_loaded_transmission_line(tie):
    resistive = tie.but(ohms=60.0)
    (found,) = resistive.diagnose(resistive.waves((0.1, "AG")))
    assert (found.label, found.alarm) == ("AG", True)


def test_a_model_that_disagrees_lowers_the_confidence_and_strange_input_silences_it(
    feeder, monkeypatch
):
    def says_bc(_):
        return np.where(np.arange(11) == TYPES.index("BC"), 0.99, 0.001)

    values, found = feeder.waves((0.1, "AG"), (0.18, feeder.tripped())), []
    for limits in ({}, {"misfit of every type": -1.0}):
        monkeypatch.setattr(
            diagnosis, "load", lambda site, k=limits: diagnosis.ShortCircuit(site, says_bc, k)
        )
        found += feeder.diagnose(values)
    assert found[0].confidence <= 0.6
    assert "The model reads BC and the symmetrical components AG" in found[0].summary
    assert (found[1].label, found[1].evidence["unlike_training"]) == ("AG", "misfit of every type")
