"""The promises of docs/monitor.md, kept by the real command against the real firmware."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest
from click.testing import CliRunner

import cablewatch
from cablewatch.cli.monitor import main
from cablewatch.device.connection import Connection

linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's ptys and signals")


def test_the_demo_prints_plain_lines_into_a_pipe_and_keeps_no_history(monitor, home):
    run = monitor("demo", "--duration", 2.5)
    assert (run.finish(), run.errors) == (0, "")
    assert any(
        re.search("ALARM.*sub-cycle incipient fault on phase B.*event \\d", x) for x in run.lines
    )
    assert re.fullmatch(r"Watched 2\.5 s: .* 0 samples lost, 0 windows skipped\.", run.lines[-1])
    assert all(line.isprintable() for line in run.lines)
    assert not home.exists()


@linux
def test_ctrl_c_ends_the_demo_without_a_word_from_its_device(monitor):
    run = monitor("demo", "--json", process_group=0)
    run.until('"finding"')
    os.killpg(run.process.pid, signal.SIGINT)
    assert (run.finish(), run.errors) == (0, "")
    assert run.objects()[-1]["samples_lost"] == 0


@linux
def test_the_demos_device_ends_when_its_monitor_is_killed(monitor):
    run = monitor("demo", "--json")
    run.until('"finding"')
    # Standard error, which the device shares, ends only once both have gone.
    assert (run.finish(signal.SIGKILL), run.errors) == (-signal.SIGKILL, "")


def test_a_replay_gives_the_findings_of_the_live_run(monitor, joint, tmp_path):
    capture = tmp_path / "run.mcap"
    live = monitor(joint, "--json", "--duration", 7, "--record", capture)
    assert live.finish() == 0
    replay = monitor(capture, "--json")
    assert replay.finish() == 0

    def findings(run):
        """Which diagnosis is first to speak of an event depends on how blocks are cut."""
        found = ({**finding, "source": ""} for finding in run.objects("finding"))
        return sorted(found, key=lambda finding: finding["diagnosis"])

    assert findings(live) == findings(replay)
    arcs = [f for f in live.objects("provisional", "finding") if f["diagnosis"] == "incipient"]
    assert [f["type"] for f in arcs] == ["provisional", "finding"] * 2
    assert arcs[0]["event_id"] == arcs[1]["event_id"] != arcs[2]["event_id"]
    assert (arcs[1]["source"], arcs[1]["evidence"]["phase"]) == (joint, "B")
    assert live.objects()[-1] == {**replay.objects()[-1], "source": joint}
    assert live.objects()[-1]["samples"] == 70_000


@linux
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_ends_it_cleanly(monitor, joint, tmp_path, name):
    run = monitor(joint, "--json", "--record", tmp_path / "run.mcap")
    run.until('"finding"')
    assert (run.finish(getattr(signal, name)), run.errors) == (0, "")
    summary, recording = run.objects()[-1], cablewatch.read(tmp_path / "run.mcap")
    assert (summary["type"], recording.notes) == ("summary", ())
    continuous = [w for w in recording.waveforms if w.stream.kind == "continuous"]
    assert sum(w.values.shape[1] for w in continuous) == summary["samples"]


@linux
def test_a_kill_leaves_a_capture_that_holds_the_finding_of_a_second_before(
    monitor, joint, tmp_path
):
    run = monitor(joint, "--json", "--record", tmp_path / "run.mcap")
    run.until('"finding"')
    first = run.objects("finding")[0]
    time.sleep(1)
    assert run.finish(signal.SIGKILL) == -signal.SIGKILL
    assert "was not closed" in cablewatch.read(tmp_path / "run.mcap").notes[0]
    assert first["event_id"] in {f.event_id for f in cablewatch.analyze(tmp_path / "run.mcap")}


@linux
@pytest.mark.parametrize("cable", ["cpython"], indirect=True)
def test_it_outlives_an_unplug_and_a_reboot_and_keeps_its_port(monitor, cable, tmp_path):
    run = monitor(cable.port, "--json", "--record", tmp_path / "run.mcap")
    while not (tmp_path / "run.mcap").exists() or (tmp_path / "run.mcap").stat().st_size < 5000:
        assert run.process.poll() is None
        time.sleep(0.05)
    assert "is busy" in refusal(cable.port)
    cable.unplug()
    run.until("There is no port")
    cable.plug()
    run.until("is back")
    cable.reboot()
    run.until("restarted")
    run.until("is back")
    assert run.finish(signal.SIGTERM) == 0
    gaps = [gap for gap in run.objects("gap") if gap["stream"] == "continuous"]
    assert gaps[-1]["cause"] == "the device restarted"
    assert len(gaps) >= 2
    assert run.objects()[-1]["samples_lost"] == sum(gap["samples"] for gap in gaps)


def refusal(*arguments):
    """The one line with which the command gives up."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    result = CliRunner().invoke(main, [*map(str, arguments), "--json"])
    assert {number: signal.getsignal(number) for number in handlers} == handlers
    assert (result.exit_code, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    return line


def test_a_missing_port_is_named_and_leaves_no_capture(tmp_path):
    assert "plug the device in" in refusal(tmp_path / "ttyUSB9", "--record", tmp_path / "a.mcap")
    assert not (tmp_path / "a.mcap").exists()


def test_a_missing_file_and_an_unknown_scenario_are_named(tmp_path):
    assert "No such file" in refusal(tmp_path / "fault.csv")
    assert "choose from healthy" in refusal("demo:helthy")


def test_a_capture_is_never_overwritten(joint, tmp_path):
    (tmp_path / "run.mcap").write_text("last week")
    assert "already exists" in refusal(joint, "--record", tmp_path / "run.mcap")
    assert (tmp_path / "run.mcap").read_text() == "last week"


@linux
def test_a_busy_port_is_named(joint):
    with closing(Connection(joint, 115200)):
        assert "close the other program" in refusal(joint)


@linux
def test_a_forbidden_port_names_the_group(joint, monkeypatch):
    real_open = os.open

    def forbidding(path, *arguments, **options):  # permissions do not bind root
        if path == joint:
            raise PermissionError(13, "Permission denied", path)
        return real_open(path, *arguments, **options)

    monkeypatch.setattr(os, "open", forbidding)
    assert "dialout" in refusal(joint)


@linux
def test_another_kind_of_device_is_quoted():
    ours, theirs = os.openpty()
    done = threading.Event()

    def talk():
        while not done.wait(0.05):
            os.write(ours, b"$GPGGA,123519,4807.038,N\r\n")

    talker = threading.Thread(target=talk)
    talker.start()
    try:
        assert 'speaks something else ("$GPGGA' in refusal(os.ttyname(theirs))
    finally:
        done.set()
        talker.join()
        os.close(ours)
        os.close(theirs)


@linux
def test_a_terminal_gets_the_live_view_and_its_cursor_back(joint):
    ours, theirs = os.openpty()
    command = [sys.executable, "-c", "from cablewatch.cli.monitor import main; main()", joint]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100", "LINES": "40"}
    shown = b""
    with subprocess.Popen(command, stdout=theirs, env=environment) as process:
        os.close(theirs)
        while not re.search(rb"(?s)phase B.*mains \d\d\.\d\d Hz", shown):
            shown += os.read(ours, 65536)
        process.send_signal(signal.SIGINT)
        while b"\x1b[?25h" not in shown:
            shown += os.read(ours, 65536)
    os.close(ours)
    assert process.returncode == 0
    assert b"Watched" in shown
