"""Events whose every figure is known in closed form."""

import numpy as np
import pytest

RATES = [(1000, 50), (1920, 60), (4096, 50), (10_000, 49.7), (20_000, 60.3)]


@pytest.mark.parametrize(("rate_hz", "line_hz"), RATES)
@pytest.mark.parametrize("phase", range(3))
def test_a_half_cycle_arc_is_measured(feeder, diagnose, rate_hz, line_hz, phase):
    f = feeder(rate_hz, line_hz)
    start_s, cycles = f.arc(phase, angle_deg=90)
    (finding,) = diagnose(f.values, rate_hz)
    evidence, sample_cycles = finding.evidence, line_hz / rate_hz
    assert (finding.label, finding.alarm) == ("sub_cycle", True)
    assert finding.start_s == pytest.approx(start_s, abs=1.5 / rate_hz)
    assert evidence["phase"] == "ABC"[phase]
    assert (evidence["direction"], evidence["cleared_by"]) == ("forward", "self")
    assert evidence["peak_a"] == pytest.approx(np.abs(f.values[phase]).max(), rel=1e-3)
    assert evidence["cycles"] == pytest.approx(cycles, abs=0.1 + sample_cycles)
    assert evidence["point_on_wave_deg"] == pytest.approx(90, abs=2 + 360 * sample_cycles)
    assert evidence["line_hz"] == pytest.approx(line_hz, abs=0.1)


@pytest.mark.parametrize("half_cycles", [4, 7])
def test_a_longer_arc_that_leaves_the_load_is_multi_cycle(feeder, diagnose, half_cycles):
    f = feeder()
    _, cycles = f.arc(1, half_cycles=half_cycles)
    (finding,) = diagnose(f.values, f.rate_hz)
    assert (finding.label, finding.evidence["cleared_by"]) == ("multi_cycle", "self")
    assert finding.evidence["cycles"] == pytest.approx(cycles, abs=0.15)


@pytest.mark.parametrize("half_cycles", [1, 2, 4, 8, 12])
@pytest.mark.parametrize("load_left", [0.0, 0.7])
@pytest.mark.parametrize("channels", [3, 6])
def test_the_same_current_is_permanent_if_load_goes_with_it(
    feeder, diagnose, half_cycles, load_left, channels
):
    f = feeder()
    start_s, cycles = f.arc(half_cycles=half_cycles)
    f.scale_load(load_left, start_s + cycles / 50)
    names = ("Ia", "Ib", "Ic", "Va", "Vb", "Vc")[:channels]
    (finding,) = diagnose(f.values[:channels], f.rate_hz, names)
    assert (finding.label, finding.evidence["cleared_by"]) == ("permanent", "protection")
    assert finding.evidence["load_lost"] == pytest.approx(1 - load_left, abs=0.03)


def test_a_clipped_arc_gives_its_peak_as_a_lower_bound(feeder, diagnose):
    f = feeder()
    f.arc()
    f.values[:3] = f.values[:3].clip(-1500, 1500)
    (finding,) = diagnose(f.values, f.rate_hz)
    assert (finding.label, finding.evidence["clipped"]) == ("sub_cycle", True)
    assert "at least 1,500 A" in finding.summary


def test_each_of_several_arcs_is_one_finding(feeder, diagnose):
    f = feeder(duration_s=3)
    starts_s = [f.arc(2, after_cycles=cycle)[0] for cycle in (10, 40, 120)]
    findings = diagnose(f.values, f.rate_hz)
    assert [finding.label for finding in findings] == ["sub_cycle"] * 3
    assert [finding.start_s for finding in findings] == pytest.approx(starts_s, abs=1e-3)
    assert len({finding.event_id for finding in findings}) == 3


def test_a_drifting_frequency_is_no_event(feeder, diagnose):
    time_s = np.arange(40_000) / 4000
    angles = 2 * np.pi * (50 * time_s - 0.1 * time_s**2 - np.arange(3)[:, None] / 3)
    waves = np.sin(angles) + 0.05 * np.sin(5 * angles)
    (finding,) = diagnose(np.vstack([141 * waves, 9000 * waves]), 4000.0)
    assert finding.label == "none"


@pytest.mark.parametrize("factor", [0.5, 1.6])
def test_a_load_step_is_no_alarm(feeder, diagnose, factor):
    f = feeder()
    f.scale_load(factor, 0.1033)
    assert [(x.label, x.alarm) for x in diagnose(f.values, f.rate_hz)] == [("disturbance", False)]


@pytest.mark.parametrize("row", [1, 5])
@pytest.mark.parametrize("from_s", [0.0, 0.5])
def test_a_silent_sensor_is_named_and_is_neither_health_nor_a_fault(feeder, diagnose, row, from_s):
    f = feeder(duration_s=2)
    f.values[row, f.time_s >= from_s] = 0
    findings = diagnose(f.values, f.rate_hz)
    assert {finding.label for finding in findings} == {"undetermined"}
    assert ("Ib" if row == 1 else "Vc") in findings[0].evidence["reason"]


def test_a_signal_of_nothing_is_not_healthy(diagnose):
    (finding,) = diagnose(np.zeros((6, 4000)), 4000.0)
    assert (finding.label, finding.confidence) == ("undetermined", None)


def test_a_reversed_ct_is_named_and_changes_nothing_else(feeder, diagnose):
    f = feeder()
    f.arc()
    (expected,) = diagnose(f.values, f.rate_hz)
    f.values[0] *= -1
    (finding,) = diagnose(f.values, f.rate_hz)
    assert (finding.label, finding.evidence["direction"]) == (expected.label, "forward")


def test_a_record_that_ends_during_the_fault_is_not_called_incipient(feeder, diagnose):
    f = feeder(duration_s=0.14)
    f.arc(half_cycles=4)
    (finding,) = diagnose(f.values, f.rate_hz)
    assert finding.label == "undetermined"
    assert "the signal ends" in finding.evidence["reason"]


def test_too_low_a_rate_is_refused_with_the_reason(feeder, diagnose):
    f = feeder(rate_hz=600)
    f.arc()
    (finding,) = diagnose(f.values, f.rate_hz)
    assert finding.label == "undetermined"
    assert "600 S/s is too low" in finding.evidence["reason"]


def test_a_dip_on_a_bay_that_carries_only_noise_raises_no_alarm(feeder, diagnose):
    f = feeder()
    f.values[:3] = np.random.default_rng(1).normal(0, 4, f.values[:3].shape).round()
    f.values[3:, f.time_s > 0.1] *= 0.84
    assert {finding.label for finding in diagnose(f.values, f.rate_hz)} <= {
        "undetermined",
        "disturbance",
    }


def test_a_heavy_balanced_start_that_holds_the_voltage_raises_no_alarm(feeder, diagnose):
    f = feeder()
    running = f.time_s > 0.1
    f.values[:3] += 1500 * np.sin(f.angles - 1.3) * running
    f.values[3:, running] *= 0.84
    (finding,) = diagnose(f.values, f.rate_hz)
    assert finding.label in ("undetermined", "disturbance")


def test_a_breaker_that_opens_on_a_heavy_load_is_no_fault(feeder, diagnose):
    f = feeder()
    f.values[:3] *= 10
    f.scale_load(0, 0.1033)
    assert diagnose(f.values, f.rate_hz)[0].label == "disturbance"


def test_spikes_on_dead_equipment_are_not_a_fault(diagnose):
    values = np.random.default_rng(0).normal(0, 0.01, (6, 4000))
    values[0, 2000:2003] = 5
    assert {finding.label for finding in diagnose(values, 4000.0)} == {"undetermined"}


@pytest.mark.parametrize(("decay_cycles", "label"), [(3, "sub_cycle"), (np.inf, "permanent")])
def test_a_low_current_earth_fault_is_judged_by_its_neutral(feeder, diagnose, decay_cycles, label):
    f = feeder()
    since_cycles = f.time_s * 50 - 5.25
    neutral = -9000 * np.sin(f.angles[0]) * np.exp(-since_cycles.clip(0) / decay_cycles)
    neutral *= since_cycles >= 0
    f.values[3:] += neutral
    f.values[0, 1:] -= 0.03 * np.diff(neutral)  # what charges the other feeders
    (finding,) = diagnose(f.values, f.rate_hz)
    assert (finding.label, finding.evidence["phase"], finding.alarm) == (label, "A", True)
    (blind,) = diagnose(f.values[:3], f.rate_hz, ("Ia", "Ib", "Ic"))
    assert blind.label in ("undetermined", "disturbance")
