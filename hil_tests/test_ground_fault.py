"""Ground faults on five feeders through the sensors, the real firmware, a port and host-monitor."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import cablewatch
from cablewatch.core.signals import Stream
from cablewatch.diagnoses import OBSTACLES
from cablewatch.simulation.device import serve
from cablewatch.simulation.scenarios import SCENARIOS


def test_the_feeders_of_a_bus_are_not_taken_for_a_tunnel():
    trend = Stream(0, "trend", 5.0, SCENARIOS["ground-fault"].channels)
    assert "feeder's currents" in OBSTACLES["circuits"](trend, ())


def test_each_fault_is_placed_once_and_a_replay_agrees(tmp_path):
    capture, monitor = tmp_path / "bus.mcap", Path(sys.executable).with_name("host-monitor")
    options = ["--json", "--rate", "5000", "--duration", "14", "--record", capture]
    with serve("ground-fault", speed=5) as port:
        output = subprocess.check_output([monitor, port, *options], text=True, timeout=600)
    *lines, summary = map(json.loads, output.splitlines())
    ours = [line for line in lines if line.get("diagnosis") == "ground_fault"]
    assert [line["type"] for line in ours] == ["provisional", "finding"] * 4
    final = ours[1::2]
    assert [line["event_id"] for line in ours[::2]] == [line["event_id"] for line in final]
    assert [(line["label"], line["bay"], line["evidence"]["phase"]) for line in final] == [
        ("feeder", "I0_F3", "B"),
        ("feeder", "I0_F1", "A"),
        ("feeder", "I0_F4", "C"),
        ("bus", "bus", "A"),
    ]
    ohms = [line["evidence"]["resistance_ohm"] for line in final]
    assert ohms[::2] == pytest.approx([200, 3000], rel=0.15)
    assert (summary["samples_lost"], summary["windows_skipped"]) == (0, 0)

    replayed = cablewatch.analyze(capture, only="ground_fault")
    assert [(f.event_id, f.evidence) for f in replayed] == [
        (line["event_id"], line["evidence"]) for line in final
    ]
