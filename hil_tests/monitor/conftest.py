"""host-monitor in a process of its own, as a user or a service manager starts it."""

import json
import queue
import subprocess
import sys
import threading

import pytest

from cablewatch.simulation.device import serve

PATIENCE_S = 120
COMMAND = [sys.executable, "-c", "from cablewatch.cli.monitor import main; main()"]


class Monitor:
    def __init__(self, arguments, **options):
        self.process = subprocess.Popen(
            [*COMMAND, *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            **options,
        )
        self.lines = []
        self.errors = None
        self._arriving = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with self.process.stdout:
            for line in self.process.stdout:
                self._arriving.put(line.rstrip("\n"))
        self._arriving.put(None)

    def until(self, text):
        """The next line that holds the text."""
        while (line := self._arriving.get(timeout=PATIENCE_S)) is not None:
            self.lines.append(line)
            if text in line:
                return line
        pytest.fail(f"it ended without {text!r}: {self.lines[-3:]} {self.process.stderr.read()}")

    def finish(self, signal=None):
        """Its exit status."""
        if signal:
            self.process.send_signal(signal)
        self.lines += iter(lambda: self._arriving.get(timeout=PATIENCE_S), None)
        with self.process.stderr:
            self.errors = self.process.stderr.read()
        return self.process.wait(PATIENCE_S)

    def objects(self, *types):
        return [o for o in map(json.loads, self.lines) if not types or o["type"] in types]


@pytest.fixture
def monitor():
    started = []

    def start(*arguments, **options):
        started.append(Monitor(arguments, **options))
        return started[-1]

    yield start
    for one in started:
        one.process.kill()
        one.process.wait()
        one.process.stderr.close()


@pytest.fixture
def joint():
    """The port of a failing joint, which arcs at 2 s and then about every 3 s of its own time."""
    with serve("failing-joint", speed=5) as port:
        yield port
