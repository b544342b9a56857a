"""Reading and recording never wait for analysis, and whatever blinds the monitor is an alarm."""

import socket
import sys
import threading
import time
from dataclasses import replace

import pytest

from cablewatch import formats
from cablewatch.core.findings import Finding, Window
from cablewatch.core.signals import Gap, Notice, Skip
from cablewatch.history import alarms, events, levels, review
from cablewatch.history.alarms import Alarm
from cablewatch.monitor import keeper, live, meter
from cablewatch.monitor.recorder import Recorder
from cablewatch.pipeline import run_offline
from cablewatch.pipeline.analysis import Analysis
from cablewatch.pipeline.summary import Summary


def test_windows_are_skipped_and_counted_while_analysis_is_stuck(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(live, "MAX_WAITING_WINDOWS", 4)
    read_all = threading.Event()

    def items():
        yield from (bench.second(k, arc=True) for k in range(12))
        read_all.set()

    watch = bench.watch(items)
    diagnose = watch.analysis.diagnose
    watch.analysis.diagnose = lambda window: read_all.wait(60) and diagnose(window)
    with Recorder(str(tmp_path / "run.mcap"), watch.analysis.settings()) as recorder:
        watch.recorders.append(recorder)
        bench.run(watch)
    skips, found = ([report.start_s for report in bench.of(type_)] for type_ in (Skip, Finding))
    assert (len(found), len(skips), bench.of(Summary)[0].windows_skipped) == (4, 8, 8)
    assert len(bench.of(Alarm, kind="analysis")) == 1

    replay = Analysis("", only=["incipient"])
    replayed = list(run_offline(formats.stream(tmp_path / "run.mcap"), replay))
    assert [r.start_s for r in replayed if isinstance(r, Finding)] == found + skips
    assert sum(isinstance(r, Notice) and "skipped" in r.text for r in replayed) == 8


def test_a_storm_that_outruns_analysis_neither_hides_nor_delays_a_fault(bench):
    read_all, order = threading.Event(), []

    def items():
        yield from (bench.second(k, arc=k == 1) for k in range(2))
        read_all.set()

    def with_a_storm(block):
        stream, values = replace(block.stream, kind="burst"), block.samples
        burst = Window(
            diagnosis="burst", bay="HF", stream=stream, names=(), values=values, first=0, onset=0
        )
        return [burst] * 400 + take(block)

    def stuck(window):
        read_all.wait(60)
        order.append(window.diagnosis)
        return window.bay != "HF" and diagnose(window)

    watch = bench.watch(items)
    take, diagnose = watch.analysis.take, watch.analysis.diagnose
    watch.analysis.take, watch.analysis.diagnose = with_a_storm, stuck
    bench.run(watch)
    assert {skip.diagnosis for skip in bench.of(Skip)} == {"burst"}
    assert order.count("burst") == live.MAX_WAITING_BURSTS == 800 - len(bench.of(Skip))
    assert order.index("incipient") <= 1
    assert len(bench.of(Finding, alarm=True)) == 1


def test_a_diagnosis_that_fails_once_does_not_end_the_run(bench):
    watch = bench.watch(lambda: (bench.second(k, arc=True) for k in range(2)))
    diagnose = watch.analysis.diagnose
    watch.analysis.diagnose = lambda window: diagnose(window) if window.start_s > 1 else 1 / 0
    bench.run(watch)
    failed, sound = bench.of(Finding)
    assert (failed.label, sound.alarm) == ("undetermined", True)
    assert "ZeroDivisionError" in bench.of(Alarm, kind="analysis")[0].text
    with bench.db() as db:
        assert events.event(db, 1).lead.waveform


def test_a_finding_is_on_the_disk_before_it_is_shown(bench):
    def items():
        yield bench.second(0, arc=True)
        finding = bench.until(Finding)
        with bench.db() as db:
            assert events.event(db, 1).lead.document == finding.to_dict()

    bench.run(items)


def test_a_dead_ct_stays_an_alarm_through_an_acknowledgement_until_it_is_back(bench):
    dead = [1, 0, 1, 1, 1, 1, 1]

    def items():
        yield from (bench.second(k, gains=dead if k else 1.0) for k in range(5))
        alarm = bench.until(Alarm, kind="sensor", subject="Ib", change="raised")
        with bench.db() as db:
            review.acknowledge_alarm(db, alarm.id)
            bench.until(Alarm, change="acknowledged")
            assert [a.id for a in alarms.open_alarms(db) if a.kind == "sensor"] == [alarm.id]
            yield bench.second(5)
            bench.until(Alarm, id=alarm.id, change="cleared")
            assert not [a for a in alarms.open_alarms(db) if a.kind == "sensor"]

    bench.run(items)
    assert {alarm.subject for alarm in bench.of(Alarm, kind="sensor")} == {"Ib"}  # and never In


def test_a_ct_that_is_dead_from_the_start_is_an_alarm(bench):
    bench.run(lambda: (bench.second(k, gains=[1, 1, 0, 1, 1, 1, 1]) for k in range(4)))
    assert [alarm.subject for alarm in bench.of(Alarm, kind="sensor")] == ["Ic"]


def test_clipping_and_lost_samples_are_alarms_and_a_healthy_signal_is_none(bench):
    bench.run(lambda: map(bench.second, range(5)))
    assert not bench.of(Alarm)

    def items():
        first = bench.second(0, gains=[1, 1, 1, 1, 3, 3, 3])
        return iter([first, *(Gap(first.stream, 2000 + k, 1, "lost on the link") for k in (0, 1))])

    bench.run(items)
    assert {(alarm.kind, alarm.subject) for alarm in bench.of(Alarm)} == {
        ("link", ""),
        *(("clipping", name) for name in ("Va", "Vb", "Vc")),
    }
    assert len(bench.of(Alarm, kind="link")) == 1


def test_a_lost_link_latches_and_outlasts_a_restart(bench, monkeypatch):
    def items():
        yield bench.second(0)
        monkeypatch.setattr(meter, "LINK_LOST_S", 0.05)
        bench.until(Alarm, kind="link", level="critical")

    bench.run(items)
    monkeypatch.setattr(meter, "LINK_LOST_S", 600)
    monkeypatch.setattr(keeper, "_SETTLED_S", 0)

    def sound():
        yield bench.second(0)
        bench.until(Alarm, kind="link", change="cleared")

    bench.run(sound)
    (alarm,) = bench.board.alarms
    assert (alarm.id, alarm.active, alarm.acknowledged_unix_s) == (1, False, None)


def test_a_step_of_the_clock_is_an_alarm(bench, monkeypatch):
    def items():
        yield bench.second(0)
        real = time.time
        monkeypatch.setattr(time, "time", lambda: real() - 3600)
        assert "set back by 3,600 s" in bench.until(Alarm, kind="clock").text

    bench.run(items)


def test_two_devices_that_see_one_fault_give_one_event_and_their_own_counts(bench):
    def items():
        return iter([bench.second(0, arc=True)])

    bench.run(bench.watch(items, "north"), bench.watch(items, "south"))
    with bench.db() as db:
        (event,) = events.latest(db, 5)
    assert sorted(entry.place.source for entry in event.entries) == ["north", "south"]
    assert sorted(alarm.source for alarm in bench.of(Alarm)) == ["north", "south"]
    assert [type(report) for report in bench.reports[-2:]] == [Summary, Summary]


def test_each_minute_leaves_its_levels(bench):
    bench.run(lambda: map(bench.second, range(62)))
    with bench.db() as db:
        _, (minute,) = levels.between(db, "feeder box", 1.8e9, 1.8e9 + 3600)
    assert minute.channels[0] == ("Ia", "A", pytest.approx(200 / 2**0.5, abs=0.1))


@pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")
def test_systemd_hears_that_it_is_ready_and_alive(bench, monkeypatch, tmp_path_factory):
    address = str(tmp_path_factory.mktemp("s") / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address)
        systemd.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", address)

        def items():
            heard = set()
            while len(heard) < 2:
                heard.add(systemd.recv(100))
            assert heard == {b"READY=1", b"WATCHDOG=1"}
            yield bench.second(0)

        bench.run(items)
