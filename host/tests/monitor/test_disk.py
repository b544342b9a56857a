"""Rotation within a budget, and a disk that fills."""

import shutil
import sqlite3

import numpy as np
import pytest

import cablewatch
from cablewatch.core.errors import OutputError
from cablewatch.core.findings import Finding
from cablewatch.core.site import CaptureSettings, Site
from cablewatch.history import database, events, retention, review
from cablewatch.history.alarms import Alarm
from cablewatch.monitor import keeper, rotation

SECOND_BYTES = 2000 * 7 * 8


def site_with(folder, budget_bytes=1e9, **more):
    return Site(captures=CaptureSettings(str(folder), budget_bytes / 1e9, **more))


def test_the_files_of_a_rotation_hold_every_sample_once(bench, tmp_path):
    site = site_with(tmp_path / "captures", file_minutes=0.05)
    bench.run(lambda: map(bench.second, range(10)), site=site)
    parts = [cablewatch.read(path) for path in (tmp_path / "captures").iterdir()]
    assert [part.notes for part in parts] == [()] * 4
    waveforms = sorted((part.waveforms[0] for part in parts), key=lambda w: w.start_s)
    np.testing.assert_array_equal(
        np.hstack([waveform.values for waveform in waveforms]),
        np.hstack([bench.second(k).samples for k in range(10)]),
    )


def test_the_budget_spares_unacknowledged_events_and_other_peoples_files(bench, tmp_path):
    folder, budget = tmp_path / "captures", 40 * SECOND_BYTES
    bench.run(lambda: map(bench.second, range(2)), site=site_with(folder))
    (replaced,) = folder.iterdir()
    copy = shutil.copy(replaced, folder / replaced.name.replace("Z-", "Z-0"))
    replaced.write_text("notes that someone saved under our name")

    def items():
        for k in range(100):
            yield bench.second(k, arc=k == 12)
            if k == 12:
                bench.until(Finding)

    bench.run(items, site=site_with(folder, budget))
    ours = set(folder.iterdir()) - {copy, replaced}
    assert copy.exists()
    assert replaced.read_text().startswith("notes")
    assert budget / 2 < sum(path.stat().st_size for path in ours) <= budget
    starts = {cablewatch.read(path).waveforms[0].start_s: path for path in ours}
    assert (0 in starts, 10 in starts, 95 in starts) == (False, True, True)

    with bench.db() as db:
        retention.prune_captures(db, folder, 0, 0, busy=())
        assert starts[10].exists()
        assert not starts[95].exists()
        review.acknowledge_events(db, [1])
        retention.prune_captures(db, folder, 0, 0, busy=())
    assert set(folder.iterdir()) == {copy, replaced}


def test_recording_pauses_while_unacknowledged_events_fill_the_budget(bench, tmp_path):
    def items():
        for k in range(12):
            yield bench.second(k, arc=True)
            bench.until(Finding, k + 1)
        alarm = bench.until(Alarm, subject="captures", change="raised")
        assert "unacknowledged" in alarm.text
        yield bench.second(12)
        count = len(list(tmp_path.glob("*.mcap")))
        yield from map(bench.second, range(13, 20))
        assert len(list(tmp_path.glob("*.mcap"))) == count
        with bench.db() as db:
            review.acknowledge_events(db, range(1, 13))
        bench.until(Alarm, id=alarm.id, change="cleared")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rotation, "ROUND_S", 0.05)
        bench.run(items, site=site_with(tmp_path, 8 * SECOND_BYTES))


def test_a_nearly_full_disk_is_an_alarm(bench, monkeypatch):
    usage = shutil.disk_usage(".")._replace(total=int(1e10), free=int(1e8))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)

    def items():
        yield bench.second(0)
        assert "nearly full" in bench.until(Alarm, kind="disk").text

    bench.run(items)


@pytest.fixture
def full(monkeypatch):
    """While `full` holds anything, the history's transactions fail as they do on a full disk."""
    state, real = [], database.transaction

    def transaction(db):
        if state:
            raise sqlite3.OperationalError("database or disk is full")
        return real(db)

    monkeypatch.setattr(database, "transaction", transaction)
    monkeypatch.setattr(keeper, "_RETRY_S", 0.05)
    return state


def test_findings_are_shown_while_the_disk_is_full_and_stored_afterwards(bench, full):
    def items():
        full.append(True)
        yield from (bench.second(k, arc=True) for k in range(2))
        bench.until(Finding, 2)
        assert "disk is full" in bench.until(Alarm, kind="disk", level="critical").text
        assert bench.board.unstored
        full.clear()
        bench.until(Alarm, kind="fault")

    bench.run(items)
    with bench.db() as db:
        stored = [event.lead.document for event in reversed(events.latest(db, 9))]
    assert stored == [finding.to_dict() for finding in bench.of(Finding)]
    assert sorted(alarm.kind for alarm in bench.board.alarms) == ["disk", "fault"]


def test_findings_that_never_reached_the_disk_are_an_error_at_the_end(bench, full):
    full.append(True)
    with pytest.raises(OutputError, match="missing from the history: 1 "):
        bench.run(lambda: iter([bench.second(0, arc=True)]))
    assert len(bench.of(Finding)) == 1


@pytest.mark.parametrize(("allowed_s", "alarmed"), [(600, False), (0, True)])
def test_another_writer_delays_findings_and_is_an_alarm_only_if_it_stays(
    bench, monkeypatch, allowed_s, alarmed
):
    monkeypatch.setattr("cablewatch.monitor.keeper._LOCKED_S", allowed_s)
    monkeypatch.setattr("cablewatch.monitor.keeper._PATIENCE_S", 0.05)

    def source():
        with bench.db() as db, database.transaction(db):
            yield from (bench.second(k, arc=k == 1) for k in range(3))
            bench.until(Finding, label="sub_cycle")

    bench.run(source)
    assert bool(bench.of(Alarm, kind="disk")) == alarmed
    with bench.db() as db:
        assert db.execute("SELECT count(*) FROM events").fetchone()[0] == 1
