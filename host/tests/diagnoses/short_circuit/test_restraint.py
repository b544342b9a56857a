"""What must not be called a short circuit, or must not raise an alarm."""

import numpy as np
import pytest

from cablewatch.core.site import Site
from cablewatch.simulation import cases


def labels(findings):
    return [finding.label for finding in findings]


def with_current(system, added_a):
    """The near end's phasors with a current added on the feeder."""
    healthy, (z1, z0) = system.phasors()[0], system.near
    return healthy + np.r_[added_a, -z1 * added_a - (z0 - z1) * added_a.mean()]


@pytest.mark.parametrize("kind", ["AG", "BC", "CAG", "ABC"])
def test_a_sound_feeder_names_its_neighbours_fault_without_alarm(feeder, kind):
    def own(bus):
        return np.r_[(bus[3:] - bus[3:].mean()) / (70 + 25j), bus[3:]]

    healthy, faulted = (own(feeder.phasors(state)[0]) for state in (None, kind))
    values = feeder.waves((-1.0, healthy), (0.1, faulted), (0.2, healthy))
    (found,) = feeder.diagnose(values)
    assert (found.label, found.alarm, found.evidence["direction"]) == (kind, False, "reverse")
    assert "not on this feeder" in found.summary
    values[:3] *= -1  # CTs that face the bus
    assert not any(finding.alarm for finding in feeder.diagnose(values))
    assert labels(feeder.diagnose(values, range(3))) == ["none"]


def test_a_transmission_line_that_stays_in_was_not_the_faulted_one(tie):
    (found,) = tie.diagnose(tie.waves((0.1, "AG"), (0.17, None)))
    assert (found.label, found.alarm) == ("AG", False)
    assert "cleared elsewhere" in found.summary


@pytest.mark.parametrize(
    "kind",
    [
        *("load-on", "motor-start", "inrush", "feeder-capacitor", "feeder-energised"),
        *("feeder-opened", "bus-energised", "bus-opened", "persistent-low", "persistent-resistive"),
    ],
)
def test_switching_and_low_current_earth_faults(feeder, kind):
    for seed in range(4):
        values = cases.simulate(cases.draw(kind, seed), feeder.rate_hz, 0.36).values
        found = feeder.diagnose(values[[0, 1, 2, 4, 5, 6]])
        assert set(labels(found)) <= {"none", "undetermined"}
        assert not any(finding.alarm for finding in found)


def test_a_motor_is_known_by_its_run_up_and_otherwise_left_open(feeder):
    starting = 900 * np.exp(-1.25j - 2j * np.pi / 3 * np.arange(3))
    ramp = [(0.1 + 0.02 * k, with_current(feeder, starting * (1 - 0.003 * k))) for k in range(50)]
    assert labels(feeder.diagnose(feeder.waves(*ramp, duration_s=1.2))) == ["none"]
    (found,) = feeder.diagnose(feeder.waves(ramp[0]))
    assert (found.label, found.alarm) == ("undetermined", False)
    assert "motor" in found.evidence["reason"]
    assert labels(feeder.diagnose(feeder.waves(ramp[0], (0.3, feeder.tripped())))) == ["ABC"]


def test_a_pole_slip(tie):
    time_s = np.arange(3200) / tie.rate_hz
    alone, both = (tie.but(far_emf=emf).phasors()[0] for emf in (0.0, 1.0))
    phasors = alone + np.outer(np.exp(-0.2j - 5j * np.maximum(time_s - 0.1, 0) ** 2), both - alone)
    values = np.sqrt(2) * (phasors.T * np.exp(100j * np.pi * time_s)).real
    assert labels(tie.diagnose(values)) == ["none"]


def test_a_blown_vt_fuse(feeder):
    values = feeder.waves()
    values[4, 200:] = 0.0
    (found,) = feeder.diagnose(values)
    assert (found.label, found.alarm) == ("undetermined", False)
    assert "VT" in found.evidence["reason"]


def test_a_dead_ct_leaves_the_voltages_to_decide(feeder):
    values = feeder.waves((0.1, "BC"), (0.2, None))
    values[1] = 0.0
    assert labels(feeder.diagnose(values)) == ["BC"]
    assert labels(feeder.diagnose(values, range(3))) == ["undetermined"]


def test_silence_is_not_health(feeder):
    (found,) = feeder.diagnose(np.zeros((6, 1000)))
    assert found.label == "undetermined"
    assert "silent" in found.summary


def test_a_fault_beyond_a_delta_star_transformer_has_no_name_here(feeder):
    pattern = np.array([2, -1, -1]) * 1200 * np.exp(-1.4j)
    (found,) = feeder.diagnose(feeder.waves((0.1, with_current(feeder, pattern)), (0.2, None)))
    assert found.label == "undetermined"
    assert "transformer" in found.evidence["reason"]


@pytest.mark.parametrize(
    ("neutral_ohm", "label"), [(20.0, "AG"), (1000.0, "none"), (-100j, "none")]
)
def test_an_earth_fault_is_a_short_circuit_only_with_fault_level_current(
    feeder, neutral_ohm, label
):
    system = feeder.but(near=(0.1 + 1.5j, 3 * neutral_ohm))
    values = system.waves((0.1, "AG"))
    assert labels(system.diagnose(values)) == [label]
    assert labels(system.diagnose(values, site=Site(earthing="coil"))) == ["none"]
