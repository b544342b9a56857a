import numpy as np
import pytest

from cablewatch.diagnoses.burst.pattern import KEPT, Pattern


def locks(rows, line_hz=50):
    pattern = Pattern(line_hz)
    for row in rows:
        pattern.add(*row)
        yield pattern.lock()


def arcs(count, every_s=0.03, seed=0):
    """Near 65° in either half cycle."""
    random = np.random.default_rng(seed)
    phases = random.normal(65, 12, count) + 180 * random.integers(2, size=count)
    return [(k * every_s, phase, 1.0, True) for k, phase in enumerate(phases)]


@pytest.mark.parametrize("every_s", [0.01, 3.0, 3600.0])
def test_arcs_in_step_with_the_mains_lock_after_about_ten(every_s):
    found = list(locks(arcs(14, every_s)))
    assert not any(lock.locked for lock in found[:8])
    assert found[-1].locked
    assert found[-1].axis_deg == pytest.approx(65, abs=8)


def test_random_phases_never_lock():
    random = np.random.default_rng(0)
    for count in [30] * 100 + [1500]:
        rows = [(0.01 * k, random.uniform(0, 360), 1.0, True) for k in range(count)]
        assert not any(lock.locked for lock in locks(rows))


def test_the_restrikes_of_one_event_are_not_a_repetition():
    assert not any(lock.locked for lock in locks((k * 3e-5, 80.0, 1.0, True) for k in range(99)))


def test_a_few_misjudged_pulses_of_a_rectifier_do_not_lock():
    rows = [(0.01 * k, 40.0 + 180 * (k % 2), 1.0, k % 20 == 19) for k in range(1000)]
    assert not any(lock.locked for lock in locks(rows))


def test_arcs_lock_among_five_times_as_much_interference():
    random = np.random.default_rng(1)
    noise = [(0.006 * k, random.uniform(0, 360), 1.0, False) for k in range(200)]
    assert list(locks(sorted(arcs(40) + noise)))[-1].locked


@pytest.mark.parametrize(("hz", "locked"), [(50, True), (60, True), (73.3, False)])
def test_without_a_phase_the_clock_places_them(hz, locked):
    rows = [(0.0013 + k / (2 * hz), None, 1.0, True) for k in range(30)]
    assert list(locks(rows, None))[-1].locked == locked


def test_the_evidence_counts_cells_and_is_bounded():
    pattern = Pattern(50)
    pattern.add(0.0, 95.0, 8.0, True)
    assert pattern.evidence() is None
    pattern.add(0.02, 99.0, 7.9, True)
    pattern.add(0.03, 359.99, 1.1, False)
    evidence = pattern.evidence()
    assert (evidence["incipient"], evidence["benign"]) == ([[9, 15, 2]], [[35, 2, 1]])
    assert (evidence["full_scale"], evidence["reference"]) == (8.0, "mains")
    for row in arcs(KEPT + 50):
        pattern.add(*row)
    assert pattern.evidence()["bursts"] == KEPT
