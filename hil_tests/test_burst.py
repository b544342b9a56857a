"""Bursts from the scenarios, through the real firmware and the link, to findings."""

import threading
from collections import Counter

import numpy as np
import pytest

from cablewatch.core.findings import Finding
from cablewatch.core.signals import Block, Gap
from cablewatch.device import DeviceSource
from cablewatch.pipeline import run_offline
from cablewatch.pipeline.analysis import Analysis
from cablewatch.simulation.device import serve
from cablewatch.terminal.words import as_line


def watch(scenario, seconds):
    """The bursts of the first seconds, and their findings."""
    stop, bursts = threading.Event(), []
    with serve(scenario, speed=30) as port:
        for item in DeviceSource(port, rate_hz=2000, patience_s=60).items(stop):
            assert not isinstance(item, Gap)
            if not (isinstance(item, Block) and item.stream.kind == "burst"):
                continue
            if item.end_s < seconds:
                bursts.append(item)
            else:
                stop.set()
    reports = run_offline(bursts, Analysis(scenario, only=["burst"]))
    return bursts, [report for report in reports if isinstance(report, Finding)]


def test_a_storm_is_140_verdicts_a_second_and_one_alarm():
    bursts, findings = watch("storm", 3)
    assert len(findings) == len(bursts) == pytest.approx(420, abs=8)
    labels = Counter(finding.label for finding in findings)
    assert (labels["incipient"], labels["benign"]) == pytest.approx((300, 120), abs=20)
    (alarm,) = (finding for finding in findings if finding.alarm)
    assert alarm.start_s < 0.3
    # Phase B lags the reference by 120°, and its arcs strike near 68°.
    assert np.sin(np.radians(alarm.evidence["pattern"]["axis_deg"] - 188)) == pytest.approx(
        0, abs=0.2
    )
    assert len(list(filter(None, map(as_line, findings)))) <= 16


def test_switching_on_a_healthy_feeder_raises_no_alarm():
    """About one switching burst in fourteen is taken for an arc, which alone is only a note."""
    _, findings = watch("healthy", 30)
    assert len(findings) >= 3
    assert not any(finding.alarm for finding in findings)
    assert np.mean([finding.label == "benign" for finding in findings]) > 0.6


def test_a_failing_joint_gives_a_burst_as_each_arc_strikes():
    _, findings = watch("failing-joint", 7)
    assert [finding.label for finding in findings] == ["incipient"] * 2
    assert findings[0].start_s == pytest.approx(2.0, abs=0.02)
    for finding in findings:  # at 88 to 93% of phase B's crest, on the way up
        assert 55 < (finding.evidence["mains_phase_deg"] - 120) % 180 < 125
