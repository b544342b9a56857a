"""The host's own programs against a Pico: the one on CABLEWATCH_PORT, or else the emulated one."""

import hashlib
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import closing
from itertools import islice

import numpy as np
import pytest

from cablewatch.core.errors import DeviceError
from cablewatch.core.signals import Block, Gap
from cablewatch.device import DeviceSource
from cablewatch.device.firmware_files import PACKAGES, compile_firmware
from cablewatch.device.repl import open_repl

PATIENCE_S = 300


@pytest.fixture
def port(request):
    if named := os.environ.get("CABLEWATCH_PORT"):
        yield named
        return
    from emulator.pico import serving

    pico = request.getfixturevalue("flashed").use("pico-3")
    pico.inputs.signal = lambda scan: [scan % 1000] * 3
    with pico.hurry(), serving(pico) as served:
        yield served


def test_the_stream_has_no_gap(port):
    seconds = 30 if os.environ.get("CABLEWATCH_PORT") else 0.1
    due = 0
    with closing(DeviceSource(port, patience_s=PATIENCE_S).items(threading.Event())) as items:
        for item in items:
            assert not isinstance(item, Gap)
            if isinstance(item, Block) and item.stream.kind == "continuous":
                assert item.first == due
                if item.stream.time_s(due := item.end) >= seconds:
                    break


def test_a_rate_beyond_the_converter_is_refused_with_its_limit(port):
    source = DeviceSource(port, rate_hz=1e6, patience_s=PATIENCE_S)
    with pytest.raises(DeviceError, match=r"rate must be from 1000 to [12]0000"):
        next(source.items(threading.Event()))


def test_mpremote_gets_in_finds_this_checkouts_firmware_and_leaves_it_running(port):
    with open_repl(port) as board:
        found = {path: d for package in PACKAGES for path, d in board.digests(package).items()}
    assert found == {path: hashlib.sha256(d).digest() for path, d in compile_firmware().items()}
    assert DeviceSource(port, patience_s=PATIENCE_S).describe().sampler


SITE = """
[[source]]
port = "{port}"
rate_hz = 4000
patience_s = 300
channel = [{channels}]

[[bay]]
name = "Mill Road"
ct_ratio = "2000/1"
vt_ratio = 2500
"""


def test_host_monitor_finds_an_arc_in_what_the_emulated_chip_sends(flashed, tmp_path):
    from emulator.pico import serving

    from cablewatch.simulation.scenarios import SCENARIOS

    values = np.hstack(list(islice(SCENARIOS["failing-joint"].signal(4000), 60)))
    arc = int(abs(values[3]).argmax())
    arc = int(np.flatnonzero(abs(values[3]) > 0.2 * abs(values[3, arc]))[0])
    values = values[:, arc - 800 :]
    volts = values * np.array([2 / 2000] * 4 + [1 / 2500] * 3)[:, None]
    counts = np.rint(np.vstack([volts, volts[4:].sum(axis=0)]) * 8192 / 10).clip(-8192, 8191).T
    pico = flashed.use("ad7607")
    pico.ad7607.signal = lambda scan: counts[scan]
    with serving(pico) as port:
        channels = ", ".join(f'{{ name = "I{phase}", burden_ohm = 2 }}' for phase in "abcn")
        (tmp_path / "site.toml").write_text(SITE.format(port=port, channels=channels))
        program = "from cablewatch.cli.monitor import main; main()"
        command = [sys.executable, "-c", program, "--site", tmp_path / "site.toml", "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as monitor:
            deadline = threading.Timer(900, monitor.kill)
            deadline.start()
            try:
                said = map(json.loads, monitor.stdout)
                finding = next(
                    line
                    for line in said
                    if (line["type"], line.get("diagnosis")) == ("finding", "incipient")
                )
                monitor.send_signal(signal.SIGINT)
                summary = list(said)[-1]
            finally:
                deadline.cancel()
                monitor.kill()
    assert (finding["label"], finding["evidence"]["phase"]) == ("sub_cycle", "B")
    assert finding["start_s"] == pytest.approx(0.2, abs=0.005)
    assert finding["evidence"]["peak_a"] == pytest.approx(abs(values[1, :1200]).max(), rel=0.15)
    assert summary["samples_lost"] == 0
