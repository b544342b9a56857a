"""Whole stretches of signal: one finding a fault, however it comes and however it is cut."""

from itertools import islice

import numpy as np
import pytest

from cablewatch.core.findings import Finding
from cablewatch.core.signals import Block, Gap, Stream
from cablewatch.pipeline.analysis import Analysis
from cablewatch.pipeline.offline import run_offline
from cablewatch.simulation import cases
from cablewatch.simulation.scenarios import CHANNELS, SCENARIOS

RATE_HZ = 4000.0


def play(name, seconds):
    scenario = SCENARIOS[name]
    values = np.hstack(list(islice(scenario.signal(RATE_HZ), round(10 * seconds))))
    noise = [[sensor.noise_rms] for sensor in scenario.sensors]
    values += np.random.default_rng(0).normal(0, noise, values.shape)
    return Stream(0, "continuous", RATE_HZ, scenario.channels), values


def blocks(stream, values, size):
    return [Block(stream, k, values[:, k : k + size]) for k in range(0, values.shape[1], size)]


def findings(items, provisional=False):
    analysis = Analysis("test", only=["ground_fault"], provisional=provisional)
    return [entry for entry in run_offline(items, analysis) if isinstance(entry, Finding)]


@pytest.fixture(scope="module")
def demo():
    return play("ground-fault", 14)


def test_each_fault_of_the_demo_is_one_finding(demo):
    found = [f.evidence for f in findings(blocks(*demo, 10**6))]
    assert [(e["feeder"], e["phase"], e["intermittent"]) for e in found] == [
        ("I0_F3", "B", False),
        ("I0_F1", "A", True),
        ("I0_F4", "C", False),
        (None, "A", False),
    ]
    assert found[2]["resistance_ohm"] == pytest.approx(3000, rel=0.1)


def test_neither_blocks_nor_running_live_change_the_findings(demo):
    whole = [f.to_dict() for f in findings(blocks(*demo, 10**6))]
    live = findings(blocks(*demo, 37), provisional=True)
    assert [f.to_dict() for f in live[1::2]] == whole
    early = [(f.provisional, f.event_id, f.alarm) for f in live[::2]]
    assert early == [(True, f["event_id"], False) for f in whole]


def test_a_gap_during_a_fault_does_not_make_it_two(demo):
    stream, values = demo
    before, _lost, after = np.split(values[:, :16000], [9000, 9200], axis=1)
    items = [Block(stream, 0, before), Gap(stream, 9000, 200, "test"), Block(stream, 9200, after)]
    assert [f.evidence["feeder"] for f in findings(items)] == ["I0_F3"]


def test_one_feeder_among_arcs_its_neighbours_arc_and_a_lasting_fault():
    found = findings(blocks(*play("earth-fault", 21), 400))
    assert [f.evidence["direction"] for f in found] == [
        *["forward"] * 2,
        "reverse",
        *["forward"] * 2,
    ]
    assert "".join(f.evidence["phase"] for f in found) == "CCACC"


@pytest.mark.parametrize("name", ["healthy", "failing-joint"])
def test_a_solidly_earthed_feeder_gives_one_line_at_most(name):
    assert [f.label for f in findings(blocks(*play(name, 15), 400), provisional=True)] == ["none"]


def test_switching_is_seldom_taken_for_a_fault():
    """A breaker's poles move one by one, which can displace a neutral as a brief arc does."""
    stream, alarms = Stream(0, "continuous", RATE_HZ, CHANNELS), []
    for kind in cases.KINDS[cases.KINDS.index("quiet") :]:
        for seed in range(1000, 1015):
            values = cases.simulate(cases.draw(kind, seed), RATE_HZ, 0.3).values
            values += np.random.default_rng(seed).normal(0, [[0.3]] * 4 + [[3]] * 3, values.shape)
            found = findings([Block(stream, 0, values)])
            alarms += [kind for f in found if f.label in ("feeder", "bus")]
    assert len(alarms) <= 2
    assert set(alarms) <= {"feeder-energised", "feeder-opened"}
