"""Short circuits through the sensors, the firmware and a serial port to `host-monitor`."""

import json
import subprocess
import sys

import pytest

import cablewatch
from cablewatch.simulation.device import serve

MONITOR = [sys.executable, "-c", "from cablewatch.cli.monitor import main; main()"]


def test_the_scenario_live_and_replayed(tmp_path):
    capture = tmp_path / "run.mcap"
    with serve("short-circuit", speed=3) as port:
        options = [port, "--json", "--duration", "11", "--record", str(capture)]
        run = subprocess.run([*MONITOR, *options], capture_output=True, timeout=300, check=True)
    objects = [json.loads(line) for line in run.stdout.splitlines()]
    ours = [o for o in objects if o.get("diagnosis") == "short_circuit"]
    final = [o for o in ours if o["type"] == "finding"]
    assert [(o["label"], o["alarm"]) for o in final] == [("AG", True), ("BC", False), ("ABC", True)]
    assert [o["event_id"] for o in ours if o not in final] == [o["event_id"] for o in final]
    assert final[0]["evidence"]["inception_s"] == pytest.approx(2.0, abs=0.003)
    assert final[0]["evidence"]["opened"] == "ABC"
    assert [stage["type"] for stage in final[2]["evidence"]["stages"]] == ["CG", "CAG", "ABC"]
    replayed = cablewatch.analyze(capture, only="short_circuit")
    assert [f.summary for f in replayed] == [o["summary"] for o in final]
