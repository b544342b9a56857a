"""Events on random networks from the solver, against its own account of them."""

import numpy as np
import pytest

from cablewatch.simulation import cases

INCIPIENT = ("sub_cycle", "multi_cycle")
SEEDS = range(6)


@pytest.fixture
def solve(diagnose):
    def solve(kind, seed):
        run = cases.simulate(cases.draw(kind, seed), 4096.0, 0.42)
        values = run.values[[0, 1, 2, 4, 5, 6]]
        noise = np.random.default_rng(seed).normal(size=values.shape)
        values = values + noise * np.repeat([0.05, 3.0], 3)[:, None]
        return run.truth, diagnose(values, 4096.0)

    return solve


@pytest.mark.parametrize("seed", range(20))
def test_a_fault_that_a_breaker_cleared_is_never_incipient(solve, seed):
    truth, findings = solve("breaker", seed)
    assert truth.cleared_by == "breaker"
    assert findings[0].label == "permanent"
    assert not [finding for finding in findings if finding.label in INCIPIENT]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "kind", ["motor-start", "inrush", "feeder-capacitor", "bus-capacitor", "load-on", "load-off"]
)
def test_switching_raises_no_alarm(solve, kind, seed):
    _, findings = solve(kind, seed)
    assert not [finding for finding in findings if finding.alarm]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["sub-cycle-high", "multi-cycle-high"])
def test_a_kiloampere_arc_is_found_and_measured(solve, kind, seed):
    truth, (finding,) = solve(kind, seed)
    assert (finding.label, finding.alarm) == (INCIPIENT[truth.cycles >= 1], True)
    assert finding.evidence["phase"] == truth.phases
    assert finding.evidence["cycles"] == pytest.approx(truth.cycles, abs=0.3)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["neighbour-sub-cycle-low", "neighbour-persistent-low"])
def test_a_neighbours_earth_fault_is_not_put_on_this_cable(solve, kind, seed):
    _, findings = solve(kind, seed)
    assert "forward" not in [finding.evidence.get("direction") for finding in findings]
