"""Fixtures for what tests need beyond Python. Each skips with its reason; in CI a skip fails."""

import os
import shutil
from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def _program(name, remedy):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH: {remedy}")


@pytest.fixture(scope="session")
def ngspice():
    return _program("ngspice", "install your system's ngspice package")


@pytest.fixture(scope="session")
def micropython():
    return _program("micropython", "install MicroPython's unix port (conda-forge has it)")


@pytest.fixture(scope="session")
def chromium():
    return _program("chromium", "install your system's chromium package")


@pytest.fixture(scope="session")
def mosquitto():
    return _program("mosquitto", "install your system's mosquitto package (it is in /usr/sbin)")


@pytest.fixture(scope="session")
def git():
    return _program("git", "install git")


@pytest.fixture(scope="session")
def openssl():
    return _program("openssl", "install your system's openssl package")


@pytest.fixture(scope="session", autouse=True)
def _home_for_wider_fixtures(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CABLEWATCH_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """A data folder for this test alone, so that none writes to the user's history."""
    folder = tmp_path_factory.getbasetemp() / "homes" / uuid4().hex
    monkeypatch.setenv("CABLEWATCH_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("CABLEWATCH_DATA"):
        pytest.skip("CABLEWATCH_DATA is not set: see docs/development.md for the measured records")
    return Path(os.environ["CABLEWATCH_DATA"]).resolve()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """In a parallel run a file stays on one worker, and the emulated chip is flashed only once."""
    for item in items:
        chip = item.path.name in ("test_board.py", "test_chip.py")
        item.add_marker(pytest.mark.xdist_group("chip" if chip else item.nodeid.split("::")[0]))


def _fail_if_skipped(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"In CI a skip is a failure: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))
