"""host-monitor polling pymodbus servers: over TCP on loopback, and over RTU on a pty."""

import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, suppress
from urllib.parse import urlsplit

import msgspec
import pytest
from pymodbus.framer import FramerRTU

import cablewatch
from cablewatch.core.site import Site
from cablewatch.core.site_writer import write_site
from cablewatch.simulation.box.server import serve

COMMAND = [sys.executable, "-c", "from cablewatch.cli.monitor import main; main()"]


def monitor_until(label, *arguments):
    """Every object that it prints, when it is stopped after a finding with this label."""
    command = [*COMMAND, *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        watchdog = threading.Timer(180, process.kill)
        watchdog.start()
        objects = []
        for line in process.stdout:
            objects.append(json.loads(line))
            if objects[-1]["type"] == "finding" and objects[-1]["label"] == label:
                process.terminate()
        watchdog.cancel()
    assert process.returncode == 0
    return objects


@contextmanager
def serial_gateway(url):
    """The port of a pty whose RTU frames go to a TCP server, as through a gateway in reverse."""
    import pty
    import tty

    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    link = socket.create_connection((urlsplit(url).hostname, urlsplit(url).port))

    def crc(frame):
        return FramerRTU.compute_CRC(frame).to_bytes(2, "big")

    def relay():
        with suppress(OSError), link.makefile("rb") as replies, open(ours, "rb") as requests:  # noqa: PTH123
            while len(request := requests.read(8)) == 8 and request[6:] == crc(request[:6]):
                link.sendall(bytes([0, 1, 0, 0, 0, 6]) + request[:6])
                reply = replies.read(replies.read(6)[-1])
                os.write(ours, reply + crc(reply))

    thread = threading.Thread(target=relay, daemon=True)
    thread.start()
    with closing(link):
        try:
            yield os.ttyname(theirs)
        finally:
            os.close(theirs)
            thread.join(60)


def test_the_demo_finds_its_fault_and_its_capture_replays_alike(tmp_path):
    capture = tmp_path / "run.mcap"
    objects = monitor_until("lv_incoming_breaker", "demo:substation", "--record", capture)
    live = [o for o in objects if o["type"] == "finding"]
    assert [(o["label"], o["alarm"]) for o in live[:2]] == [
        ("normal", False),
        ("lv_incoming_breaker", True),
    ]
    assert "temperature" in live[1]["evidence"]["indicators"][0]["name"]
    replayed = [finding.to_dict() for finding in cablewatch.analyze(capture)]
    assert [{**o, "source": ""} for o in replayed] == [{**o, "source": ""} for o in live]
    assert cablewatch.read(capture).table.values.shape == (24, objects[-1]["rows"])


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a pty that takes any baud rate")
def test_a_serial_device_is_polled_as_the_site_file_maps_it(tmp_path):
    with serve() as source, serial_gateway(source.port) as port:
        # A pty has no parity to set.
        modbus = msgspec.structs.replace(source.modbus, poll_s=0.05, parity="none")
        serial = msgspec.structs.replace(source, port=port, patience_s=60, modbus=modbus)
        write_site(Site(source=(serial,)), tmp_path / "site.toml")
        objects = monitor_until("transformer", "--site", tmp_path / "site.toml")
    found = [o["label"] for o in objects if o["type"] == "finding"]
    assert found[:4] == ["normal", "lv_incoming_breaker", "normal", "transformer"]
