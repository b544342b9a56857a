"""Measured records and long healthy signal, through the firmware, a port and `host-monitor`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from cablewatch.simulation.device import serve

PROGRAMS = Path(sys.executable).parent
LAYOUT = ["--rate", "4096", "--channels", "Ia,Ib,Ic,In,Va,Vb,Vc"]


def monitor(port, *options):
    command = [PROGRAMS / "host-monitor", port, "--json", *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize(
    ("record", "label", "phase"),
    [
        (94, "sub_cycle", "C"),
        (112, "multi_cycle", "B"),
        (16, "permanent", "B"),
        (71, "disturbance", None),
    ],
)
def test_a_played_record_gets_its_label(data_dir, record, label, phase):
    path = data_dir / "incipient-field" / "waveform" / f"{record}.txt"
    command = [PROGRAMS / "cablewatch", "simulate", "--play", path, *LAYOUT]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as device:
        try:
            lines = monitor(device.stdout.readline().strip(), "--duration", "0.9")
        finally:
            device.terminate()
    ours = [line for line in lines if line.get("diagnosis") == "incipient" and line["event_id"]]
    early, final = ours
    assert (early["type"], final["type"]) == ("provisional", "finding")
    assert early["event_id"] == final["event_id"]
    assert (final["label"], final["alarm"]) == (label, phase is not None)
    assert phase in (None, final["evidence"]["phase"])
    assert 0.3 < final["start_s"] < 0.4  # within the record, not at the joins
    assert lines[-1]["samples_lost"] == 0


def test_ten_minutes_of_switching_and_load_steps_raise_no_alarm():
    with serve("healthy", speed=40) as port:
        *lines, summary = monitor(port, "--duration", "600", "--rate", "4000")
    labels = [line["label"] for line in lines if line["type"] == "finding"]
    assert labels.count("disturbance") > 100
    assert not {"sub_cycle", "multi_cycle", "permanent"} & set(labels)
    assert (summary["alarms"], summary["windows_skipped"]) == (0, 0)
    assert summary["duration_s"] == pytest.approx(600)
