"""Each way in which the first connection can fail gives one line that says what to do."""

import errno
import json
import os
import subprocess
import sys
import threading
from contextlib import closing, contextmanager

import pytest
import serial

from cablewatch.core.errors import DeviceError
from cablewatch.device import DeviceSource
from cablewatch.simulation.device.board import crc32
from cablewatch.simulation.device.links import SocketLink
from cablewatch_wire import frames


def failure(port, patience_s=2.0):
    with pytest.raises(DeviceError) as caught:
        next(DeviceSource(str(port), patience_s=patience_s).items(threading.Event()))
    assert str(caught.value).isprintable()
    return str(caught.value)


@contextmanager
def answering(answer):
    """The port of a device that gives one answer to every line."""
    done = threading.Event()

    def serve():
        while not done.is_set():
            link.listen(0.01)
            if link.read_byte() == 0x0A:
                link.write(answer, 0, len(answer))

    with closing(SocketLink()) as link:
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield link.port
        finally:
            done.set()
            thread.join()


def description(facts):
    sent = bytearray()
    writer = frames.FrameWriter(lambda data, start, count: sent.extend(data) or count, crc32)
    writer.send(frames.Header(frames.DESCRIPTION), json.dumps(facts).encode())
    return sent


def test_a_missing_port(tmp_path):
    assert failure(tmp_path / "ttyUSB9").startswith(f"There is no port {tmp_path}")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a Linux pty")
def test_a_busy_port_and_a_file_that_is_no_port(tmp_path):
    ends = os.openpty()
    with serial.Serial(os.ttyname(ends[1]), exclusive=True) as other:
        assert "is busy" in failure(other.port)
    for end in ends:
        os.close(end)
    (tmp_path / "file").write_text("kept")
    assert "is not a serial port" in failure(tmp_path / "file")
    assert (tmp_path / "file").read_text() == "kept"


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (serial.SerialException(errno.EACCES, "could not open port"), "dialout group"),
        (serial.SerialException("could not open port 'COM3': PermissionError(13)"), "is busy"),
        (ValueError("Failed to set custom baud rate"), "at 3000000 baud"),
    ],
)
def test_errors_that_only_some_systems_give(monkeypatch, error, words):
    def refuse(*arguments, **options):
        raise error

    monkeypatch.setattr(serial, "serial_for_url", refuse)
    assert words in failure("port")


def test_a_silent_device():
    with answering(b"") as port:
        assert failure(port, 0.2).startswith("Nothing answers on socket://")


def test_a_device_that_speaks_something_else():
    with answering(b"$GPGGA,\x1b[2J123519\r\n") as port:
        assert r'speaks something else ("$GPGGA,\x1b[2J123519")' in failure(port, 1.0)


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({"protocol": 2}, "speaks protocol 2 and this program speaks 1: update cablewatch"),
        ({"protocol": 0}, "update its firmware"),
        ({"protocol": 1, "device": 5}, "breaks the protocol"),
        ({"protocol": 1, "device": "x", "firmware": "1"}, "offers no stream"),
    ],
)
def test_a_description_that_cannot_be_used(facts, words):
    with answering(description(facts)) as port:
        assert words in failure(port)


def test_stopping_during_the_handshake_is_not_an_error():
    stop = threading.Event()
    threading.Timer(0.05, stop.set).start()
    with answering(b"") as port:
        assert list(DeviceSource(port, patience_s=60).items(stop)) == []


def test_the_package_imports_without_numba_or_scipy():
    check = "import sys, cablewatch.device; print({'numba', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
