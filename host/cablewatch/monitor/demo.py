"""A demo's simulated device, in a process of its own.

In the monitor's process it would compete with the diagnoses for the interpreter's lock.
"""

import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cablewatch.core.errors import DeviceError

if TYPE_CHECKING:
    from cablewatch.dsp.explaining import Say

_NOTE = "# "


@contextmanager
def served(scenario: str, say: Say, meanwhile: Callable[[], object]) -> Iterator[str]:
    """Yield the device's port. `meanwhile` runs while the device compiles or loads its solver."""
    command = [sys.executable, "-P", "-m", __name__, scenario]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as device:
        try:
            assert device.stdout
            meanwhile()
            while (line := device.stdout.readline().strip()).startswith(_NOTE):
                say(line.removeprefix(_NOTE))
            if not line:
                raise DeviceError(f"The simulated device ended with status {device.wait()}.")
            yield line
        finally:
            device.terminate()


def _serve(scenario: str) -> None:
    """Until standard input ends, as it does even if the monitor is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the monitor, which ends this

    from cablewatch.dsp.explaining import explain_compiling
    from cablewatch.simulation.device import serve

    explain_compiling(lambda why: print(_NOTE + why, flush=True))
    with serve(scenario) as port:
        print(port, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    _serve(sys.argv[1])
