"""Installed outside the checkout, from each kind of distribution."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

import cablewatch
from cablewatch.device.firmware_files import compile_firmware
from cablewatch.diagnoses import OBSTACLES

ROOT = Path(__file__).parent.parent
# Takes away what mypy finds that we use of POSIX alone, when it checks for Windows.
ELSEWHERE = """
import os, signal, socket, sys, sysconfig, time
sysconfig.get_config_vars()
import serial
sys.platform, sys.modules["tty"] = "freebsd15", None
del os.openpty, os.ttyname, os.killpg, signal.SIGKILL, time.clock_gettime
"""


def install(what, target):
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile", "--no-cache-dir"]
    pip = [sys.executable, "-m", "pip", "install", "-q", *offline]
    subprocess.run([*pip, "--target", target, what], check=True, capture_output=True)
    return target


def contents(folder):
    files = (path for path in folder.glob("cablewatch*/**/*") if path.is_file())
    return {p.relative_to(folder): p.read_bytes() for p in files if ".dist-info" not in str(p)}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    (built,) = WheelBuilder(str(ROOT)).build(
        directory=str(tmp_path_factory.mktemp("dist")), versions=["standard"]
    )
    return built


def test_an_sdist_and_a_repository_install_what_the_wheel_does(wheel, git, tmp_path):
    (sdist,) = SdistBuilder(str(ROOT)).build(directory=str(tmp_path))
    shutil.unpack_archive(sdist, tmp_path / "unpacked")
    (clone,) = (tmp_path / "unpacked").iterdir()
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (
        ["init", "-q"],
        ["add", "."],
        [*author, "commit", "-qnm", "All", "--no-gpg-sign"],
    ):
        subprocess.run([git, *words], cwd=clone, check=True)
    expected = contents(install(wheel, tmp_path / "from-wheel"))
    assert contents(install(sdist, tmp_path / "from-sdist")) == expected
    assert contents(install(f"git+{clone.as_uri()}", tmp_path / "from-git")) == expected
    assert {Path("cablewatch_models", name, "model.tflite") for name in OBSTACLES} <= set(expected)


def test_a_read_only_installation_works_on_a_plain_processor_and_without_posix(wheel, tmp_path):
    home = install(wheel, tmp_path / "site")
    for folder in [path for path in home.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()  # which stops root too from making a cache here
    before = contents(home)

    (tmp_path / "sitecustomize.py").write_text(ELSEWHERE)  # for every process that a command starts

    def run(code, *words, cache=tmp_path / "cache", posix=True):
        path = str(home) if posix else f"{home}{os.pathsep}{tmp_path}"
        ours = {"PYTHONPATH": path, "XDG_CACHE_HOME": str(cache), "NUMBA_CPU_NAME": "generic"}
        options = {"cwd": tmp_path, "env": os.environ | ours, "capture_output": True, "text": True}
        done = subprocess.run([sys.executable, "-c", code, *words], **options, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    nowhere = home / "cablewatch" / "__pycache__"
    where = run("import cablewatch.pipeline as p; print(p.__file__)", cache=nowhere)
    assert where.startswith(str(home))

    monitor = "from cablewatch.cli.monitor import main; main()"
    words = ["demo", "--duration", "3", "--json", "--record", "demo.mcap", "--web", "0"]
    lines = run(monitor, *words, posix=False)
    found = [json.loads(line) for line in lines.splitlines()]
    assert found[0]["text"].startswith("Compiling")
    assert any(entry.get("label") == "sub_cycle" and entry["alarm"] for entry in found)
    assert found[-1]["samples_lost"] == 0

    main = "from cablewatch.cli.main import main; main()"
    lines = run(main, "analyze", "demo.mcap", "--json", "--report", "report.html", posix=False)
    assert "sub-cycle incipient fault" in (tmp_path / "report.html").read_text("utf-8")
    generic = [entry for entry in map(json.loads, lines.splitlines()) if "label" in entry]
    native = [finding.to_dict() for finding in cablewatch.analyze(tmp_path / "demo.mcap")]
    for theirs, ours in zip(generic, native, strict=True):
        assert all(theirs[key] == ours[key] for key in ("label", "start_s", "event_id", "alarm"))
        assert theirs["confidence"] == pytest.approx(ours["confidence"], abs=0.02)

    firmware = "from cablewatch.device.firmware_files import *; print(compile_firmware())"
    assert run(firmware) == f"{compile_firmware()}\n"
    assert contents(home) == before
