"""Unattended running, by the real command: the history, several devices, outputs and the log."""

import json
import re
import signal
import sys
from urllib.request import ProxyHandler, build_opener

import pytest

from cablewatch import formats
from cablewatch.history import alarms, database, events
from cablewatch.simulation.device import serve

linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's signals and limits")


def stored(path):
    with database.opened(path) as db:
        found = [entry.document for event in events.latest(db, 1000) for entry in event.entries]
        return found, alarms.open_alarms(db)


def of_events(run):
    return [f for f in run.objects("finding") if f["event_id"] and not f.get("folded")]


@linux
def test_what_was_reported_before_a_kill_is_in_the_history_and_a_replay_adds_nothing(
    monitor, joint, home, tmp_path
):
    run = monitor(joint, "--json", "--record", tmp_path / "run.mcap")
    run.until('"type": "alarm"')
    run.until('"diagnosis": "incipient", "label": "multi_cycle"')
    run.finish(signal.SIGKILL)
    findings, open_alarms = stored(home / "history.sqlite3")
    assert all(finding in findings for finding in of_events(run))
    assert "fault" in {alarm.kind for alarm in open_alarms}

    replay = monitor(tmp_path / "run.mcap", "--web", 0)
    url = re.search("http://127.0.0.1:.*", replay.until("dashboard"))[0]
    replay.until("Watched")
    with build_opener(ProxyHandler({})).open(url, timeout=60) as page:
        assert re.search(r"(?s)Demo or replay.*incipient fault on phase B", page.read().decode())
    assert replay.finish(signal.SIGINT) == 0
    assert stored(home / "history.sqlite3") == (findings, open_alarms)


@linux
def test_a_site_file_runs_several_devices_and_waits_for_one_that_is_missing(
    monitor, joint, tmp_path
):
    hook = [sys.executable, "-c", "import sys; open(sys.argv[1], 'a').write(sys.stdin.read())"]
    with serve("healthy") as healthy:
        (tmp_path / "site.toml").write_text(f"""
            history = {{ file = "events.sqlite3" }}
            captures = {{ folder = "captures" }}
            hook = {{ command = {json.dumps([*hook, str(tmp_path / "hooked")])} }}
            source = [
                {{ name = "north", port = "{joint}" }},
                {{ name = "south", port = "{tmp_path / "later"}" }},
            ]
            bay = [
                {{ name = "Mill Road", source = "north" }},
                {{ name = "Dock", source = "south" }},
            ]
        """)
        run = monitor("--site", tmp_path / "site.toml", "--log", tmp_path / "log")
        run.until("No data from south")
        (tmp_path / "later").symlink_to(healthy)
        run.until("cleared: No data from south")
        run.until("note  Dock: ")
        run.until("ALARM  Mill Road: ")
        assert (run.finish(signal.SIGTERM), run.errors) == (0, "")
    assert [line.split()[0] for line in run.lines[-2:]] == ["Watched", "Watched"]
    _, open_alarms = stored(tmp_path / "events.sqlite3")
    assert {(a.source, a.subject) for a in open_alarms if a.kind == "fault"} == {
        ("north", "Mill Road")
    }
    assert json.loads((tmp_path / "hooked").read_text().splitlines()[0])["source_name"] == "north"
    assert re.search(r"(?m)^\d{4}-\d\d-\d\dT.*ALARM  Mill Road", (tmp_path / "log").read_text())
    (capture,) = (tmp_path / "captures").glob("north-*.mcap")
    site = next(formats.stream(capture)).site
    assert ([bay["name"] for bay in site["bay"]], "hook" in site) == (["Mill Road"], False)


@linux
def test_it_watches_on_while_no_file_can_be_written(monitor, joint, home, tmp_path):
    import resource

    def limit(size):
        resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    run = monitor(joint, "--json", "--record", tmp_path / "run.mcap")
    run.until('"type": "alarm"')
    limit(0)
    run.until("The history cannot be written")
    run.until('"alarm": true')
    limit(resource.RLIM_INFINITY)
    assert run.finish(signal.SIGTERM) == 1
    assert "what it holds so far can be read" in run.errors
    findings, open_alarms = stored(home / "history.sqlite3")
    assert all(finding in findings for finding in of_events(run))
    assert "disk" in {alarm.kind for alarm in open_alarms}
