"""Sheath currents through the sensors, the real firmware, a serial port and host-monitor."""

import json
import subprocess
import sys

import numpy as np

import cablewatch
from cablewatch.simulation.device import serve
from cablewatch.simulation.sheaths.demo import tunnel_survey

MONITOR = [sys.executable, "-c", "from cablewatch.cli.monitor import main; main()"]


def watch(scenario, *arguments):
    with serve(scenario, speed=40) as port:
        command = [*MONITOR, port, "--json", "--rate", "2000", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_the_groups_of_the_demo_settle_on_the_true_circuits(tmp_path):
    circuit_of = tunnel_survey(0).circuit_of
    truth = sorted([f"S{k + 1:02}" for k in np.flatnonzero(circuit_of == c)] for c in range(4))
    lines = watch("tunnel", "--duration", 215, "--record", tmp_path / "tunnel.mcap")
    assert [line for line in lines if line["type"] == "notice" and line["problem"]] == []
    *settling, final = (line for line in lines if line.get("diagnosis") == "circuits")
    assert {(line["type"], line["label"]) for line in settling} == {("provisional", "uncertain")}
    assert (final["type"], final["label"]) == ("finding", "stable")
    assert (final["evidence"]["groups"], final["evidence"]["used"]) == (truth, "phasors")
    assert final["end_s"] >= 180
    assert lines[-1]["alarms"] == 0

    (replayed,) = cablewatch.analyze(tmp_path / "tunnel.mcap", only="circuits")
    assert (replayed.label, replayed.evidence["groups"]) == ("stable", truth)
    assert replayed.event_id == final["event_id"]


def test_an_ordinary_feeder_hears_nothing_of_circuits():
    lines = watch("healthy", "--duration", 11)
    assert "circuits" not in {line.get("diagnosis") for line in lines}
