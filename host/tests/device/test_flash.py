"""`cablewatch flash` against a board that is a folder. hil_tests flashes an emulated chip."""

import builtins
import os
import struct
import time
from contextlib import chdir, closing
from functools import cache
from itertools import count
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from mpremote.transport_serial import SerialTransport

from cablewatch.cli.flash import flash
from cablewatch.device import firmware_files, flashing, repl, uf2
from cablewatch.device.replies import Description
from cablewatch.simulation.device.links import SocketLink
from cablewatch_firmware import __version__

compiled = cache(firmware_files.compile_firmware)
FEW = (
    "cablewatch_firmware/boards/pico.mpy",
    "cablewatch_firmware/loop.mpy",
    "cablewatch_wire/frames.mpy",
)


class FolderBoard(SerialTransport):
    """Runs what it is sent under CPython, and is unplugged when `commands_left` runs out."""

    machine, mpy, commands_left, flips_a_bit = "Raspberry Pi Pico with RP2040", 0x1306, -1, False

    def __init__(self, folder):
        self.folder, self.in_raw_repl = folder, False
        self.serial = SimpleNamespace(write=len, close=int)

    def read_until(self, least, ending, timeout_overall):
        return ending

    def enter_raw_repl(self, timeout_overall):
        def ilistdir(path):
            return [(e.name, 0x4000 if e.is_dir() else 0x8000, 0) for e in os.scandir(path)]

        def open_(path, mode):
            file = open(path, mode, buffering=0)  # noqa: PTH123, SIM115
            self._files.append(file)
            if self.flips_a_bit and "w" in mode:
                return SimpleNamespace(write=lambda data: file.write(data[1:]), close=file.close)
            return file

        names = {name: getattr(os, name) for name in ("listdir", "mkdir", "remove")}
        uname = SimpleNamespace(machine=self.machine, release="1.2.3")
        modules = {
            "os": SimpleNamespace(
                ilistdir=ilistdir, uname=lambda: uname, rename=os.replace, **names
            ),
            "sys": SimpleNamespace(implementation=SimpleNamespace(_mpy=self.mpy)),
            "machine": SimpleNamespace(mem32={}),
        }
        ours = {
            "__import__": lambda name, *_: modules.get(name) or __import__(name),
            "print": lambda text: self._printed.append(text),
            "open": open_,
        }
        self._names, self._files = {"__builtins__": vars(builtins) | ours}, []
        self.in_raw_repl = True

    def exec_raw(self, command, timeout=10, data_consumer=None):
        self.commands_left -= 1
        if self.commands_left == -1:
            raise OSError("device disconnected")
        self._printed = []
        try:
            with chdir(self.folder):
                exec(command, self._names)
        except FileExistsError:
            return b"", b"OSError: [Errno 17] EEXIST"
        return "".join(self._printed).encode(), b""

    def describe(self):
        profile, _ = firmware_files.settings_in(self.files()["main.py"]) or ("mine", 0)
        return Description(profile, __version__)

    def files(self):
        found = (path for path in self.folder.rglob("*") if path.is_file())
        return {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in found}


@pytest.fixture
def board(computer, monkeypatch, tmp_path):
    board = FolderBoard(tmp_path / "board")
    board.folder.mkdir()
    monkeypatch.setattr(repl, "SerialTransport", lambda *_, **__: board)
    monkeypatch.setattr(flashing, "DeviceSource", lambda *_, **__: board)
    monkeypatch.setattr(firmware_files, "compile_firmware", compiled)
    computer.plug("loop://")
    return board


def run(*arguments):
    return CliRunner().invoke(flash, list(map(str, arguments)), catch_exceptions=False)


def installed(profile="pico", baud=3_000_000):
    return firmware_files.compile_firmware() | {
        "main.py": firmware_files.main_script(profile, baud)
    }


def test_a_second_flash_keeps_the_settings_and_mends_only_what_is_wrong(board):
    assert run("--board", "AD7607", "--baud", 921_600).exit_code == 0
    assert board.files() == installed("ad7607", 921_600)
    assert board.files()["cablewatch_firmware/loop.mpy"][:2] == b"M\x06"
    (board.folder / "cablewatch_firmware/loop.py").write_text("left by hand")
    (board.folder / "cablewatch_wire/frames.mpy").write_text("damaged")
    (board.folder / "notes.txt").write_text("mine")
    assert "Wrote 1 of" in run().output
    assert board.files() == installed("ad7607", 921_600) | {"notes.txt": b"mine"}


@pytest.mark.parametrize("mine", [False, True])
def test_a_flash_cut_off_at_any_command_starts_no_half_firmware_and_can_be_run_again(
    board, monkeypatch, tmp_path, mine
):
    options = ["--replace-main"] * mine
    old = dict.fromkeys(FEW, b"old")
    new = {name: compiled()[name] for name in FEW}
    for commands in count():
        board.folder = tmp_path / str(commands)
        board.folder.mkdir()
        monkeypatch.setattr(firmware_files, "compile_firmware", lambda: old)
        run("--board", "ad7607x2")
        if mine:
            (board.folder / "main.py").write_text("mine")
        monkeypatch.setattr(firmware_files, "compile_firmware", lambda: new)
        board.commands_left = commands
        result = run(*options)
        board.commands_left = -1
        if result.exit_code == 0:
            break
        assert "safe to run the command again" in result.output
        left = board.files()
        assert "main.py" not in left or {name: left[name] for name in FEW} in (old, new)
        assert run(*options).exit_code == 0
        assert board.files() == (
            installed() | {"main-1.py": b"mine"} if mine else installed("ad7607x2")
        )
    assert commands > 25


def test_a_users_main_py_is_never_lost(board):
    edited = firmware_files.main_script("pico", 9600) + b"print('mine')\n"
    before = {"main.py": edited, "main-1.py": b"older"}
    for name, text in before.items():
        (board.folder / name).write_bytes(text)
    result = run()
    assert (result.exit_code, board.files()) == (1, before)
    assert "--replace-main" in result.output
    assert run("--keep-main").exit_code == 0
    assert board.files() == compiled() | before
    assert "now main-2.py" in run("--replace-main").output
    assert board.files() == installed() | {"main-1.py": b"older", "main-2.py": edited}


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("machine", "Generic ESP32 module", "needs an RP2040"),
        ("mpy", 0x1206, "MicroPython 1.2.3 on loop:// cannot load"),
        ("flips_a_bit", True, "reads back wrong"),
    ],
)
def test_a_board_that_will_not_do_is_not_started(board, name, value, words):
    setattr(board, name, value)
    result = run()
    assert (result.exit_code, words in result.output) == (1, True)
    assert "main.py" not in board.files()


def test_no_board_two_boards_and_a_port_without_micropython(computer, monkeypatch, tmp_path):
    monkeypatch.setattr(firmware_files, "compile_firmware", compiled)
    assert "No Pico was found" in run().output
    computer.plug("one")
    computer.plug("two")
    assert "name one of one, two" in run().output
    assert "There is no port" in run(tmp_path / "gone").output
    with closing(SocketLink()) as silent:
        monkeypatch.setattr(repl, "_PATIENCE_S", 0.1)
        assert "MicroPython does not answer" in run(silent.port).output


def image(family=0xE48BFF56, blocks=3):
    fields = [(0x2000, 0x10000000 + 256 * k, 256, k, 3, family) for k in range(blocks)]
    return b"".join(struct.pack("<8s6I476xI", b"UF2\nWQ]\x9e", *f, 0x0AB16F30) for f in fields)


@pytest.fixture
def drive(computer, tmp_path):
    computer.usb.append((0x2E8A, 0x0003))
    folder = tmp_path / "RPI-RP2"
    folder.mkdir()
    (folder / "INFO_UF2.TXT").write_text("UF2 Bootloader v3.0\nBoard-ID: RPI-RP2\n")
    (tmp_path / "given.uf2").write_bytes(image())
    return folder


def test_a_board_in_its_boot_loader_gets_micropython_and_then_the_firmware(
    board, computer, drive, monkeypatch, tmp_path
):
    def restart(_seconds):
        if (drive / "micropython.uf2").read_bytes() == image() and len(computer.ports) == 1:
            computer.plug("loop://")

    computer.ports.clear()
    assert "give --uf2" in run().output
    assert "mount it" in run("--uf2", tmp_path / "given.uf2").output
    assert "is not the drive" in run("--uf2", tmp_path / "given.uf2", "--drive", tmp_path).output
    computer.mounts = [tmp_path, drive]
    computer.plug("another Pico")
    monkeypatch.setattr(flashing, "time", SimpleNamespace(sleep=restart, monotonic=time.monotonic))
    assert run("--uf2", tmp_path / "given.uf2").exit_code == 0
    assert board.files() == installed()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is not a UF2 file"),
        (b"<html>" * 200, "is not a UF2 file"),
        (image(family=0xE48BFF59), "is not for the RP2040"),
        (image()[:-100], "holds 2 of its 3 blocks"),
    ],
    ids=["empty", "page", "rp2350", "cut"],
)
def test_a_wrong_uf2_is_not_copied(drive, tmp_path, content, words):
    (tmp_path / "given.uf2").write_bytes(content)
    assert words in run("--uf2", tmp_path / "given.uf2", "--drive", drive).output
    assert uf2.is_boot_drive(drive)
    assert len(list(drive.iterdir())) == 1
