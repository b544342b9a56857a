"""The firmware behind a cable that can be made to fail, and flashed onto an emulated Pico."""

import os
import select
import shutil
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

HERE = Path(__file__).parent
sys.path.append(str(HERE))  # for the emulator package


class Cable:
    """Relays bytes between the firmware's standard streams and a pty that `port` links to."""

    def __init__(self, interpreter, port):
        self.port = str(port)
        self.to_host = self.to_device = bytes
        """Replace either to change what passes."""
        self.stalled = False
        self._interpreter = interpreter
        self._lock = threading.Lock()
        self._closed = False
        self._pty = self._device = self._process = None
        self.plug()
        self.reboot()
        self._thread = threading.Thread(target=self._relay, daemon=True)
        self._thread.start()

    def reboot(self):
        """Return once the new firmware answers. Until then the old one carries on."""
        ours, theirs = socket.socketpair()
        theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
        roots = os.pathsep.join(str(HERE.parent / root) for root in ("shared", "firmware"))
        with theirs:
            process = subprocess.Popen(
                [self._interpreter, HERE / "pattern_board.py"],
                stdin=theirs,
                stdout=theirs,
                env=os.environ | {"MICROPYPATH": roots},
            )
        ours.settimeout(120)
        ours.sendall(b"ping\n")
        assert ours.recv(1)
        with self._lock:
            self._power_off()
            self._device, self._process = ours, process

    def plug(self):
        import tty

        with self._lock:
            self._pty = os.openpty()
            tty.setraw(self._pty[1])
            os.set_blocking(self._pty[0], False)
            Path(self.port).symlink_to(os.ttyname(self._pty[1]))

    def unplug(self):
        with self._lock:
            Path(self.port).unlink(missing_ok=True)
            for end in self._pty or ():
                os.close(end)
            self._pty = None

    def close(self):
        self._closed = True
        self._thread.join()
        self.unplug()
        crashed = self._process.poll() is not None
        self._power_off()
        assert not crashed

    def _power_off(self):
        if self._process:
            self._process.kill()
            self._process.wait()
            self._device.close()

    def _relay(self):
        held = b""
        while not self._closed:
            time.sleep(0.002)
            with self._lock:
                if self._pty and select.select([self._pty[0]], [], [], 0)[0]:
                    self._device.sendall(self.to_device(os.read(self._pty[0], 4096)))
                for _ in range(50):
                    if not (held or self.stalled) and select.select([self._device], [], [], 0)[0]:
                        held = self.to_host(self._device.recv(65536))
                    held = self._deliver(held)

    def _deliver(self, data):
        try:
            return data[os.write(self._pty[0], data) :] if data and self._pty else b""
        except BlockingIOError:
            return data


@pytest.fixture(params=["cpython", "micropython"])
def cable(request, tmp_path):
    if sys.platform != "linux":
        pytest.skip("the cable is made of a Linux pty")
    on_cpython = request.param == "cpython"
    interpreter = sys.executable if on_cpython else request.getfixturevalue("micropython")
    cable = Cable(interpreter, tmp_path / "port")
    yield cable
    cable.close()


@pytest.fixture(scope="session")
def micropython_image():
    if named := os.environ.get("CABLEWATCH_UF2"):
        return Path(named).read_bytes()
    if not shutil.which("arm-none-eabi-gcc"):
        pytest.skip("no MicroPython image: set CABLEWATCH_UF2, or see tools/pico-image")
    command = [sys.executable, HERE.parent / "tools/pico-image"]
    built = subprocess.run(command, capture_output=True, text=True)
    if built.returncode:
        pytest.skip(f"no MicroPython image, and tools/pico-image says: {built.stderr[-300:]}")
    return Path(built.stdout.strip()).read_bytes()


@pytest.fixture(scope="session")
def flashed(micropython_image, tmp_path_factory):
    """A Pico that had only MicroPython, after `cablewatch flash` was run from a built wheel."""
    from emulator.pico import Pico, image_in, serving
    from hatchling.builders.wheel import WheelBuilder

    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = WheelBuilder(str(HERE.parent)).build(directory=str(folder), versions=["standard"])
    shutil.unpack_archive(wheel, folder, "zip")
    command = (
        "import os, cablewatch_firmware as f; assert os.path.samefile(f.__path__[0], f.__name__); "
        "from cablewatch.device import flashing; flashing._RESTART_S = 900; "
        "from cablewatch.cli.main import main; main()"
    )
    pico = Pico(image_in(micropython_image))
    with pico.hurry():
        pico.until(lambda: pico.usb.connected)
        with serving(pico) as port:
            arguments = [sys.executable, "-c", command, "flash", port, "--board=ad7607x2-ad9240"]
            done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    pico.flash_said, pico.wheel = done.stdout, folder
    return pico
