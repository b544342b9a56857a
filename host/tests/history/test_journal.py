"""Events, counters and alarms."""

import random
import sqlite3
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from cablewatch.core.errors import InputError
from cablewatch.core.site import AlarmSettings
from cablewatch.history import alarms, counters, database, events, levels, retention, review, traces
from cablewatch.history.counters import DAY_S
from cablewatch.history.events import Filter


def totals(store):
    return {c.place.name: c.total for c in counters.counters(store.db, store.now_s)}


def test_a_finding_comes_back_whole_with_its_pre_trigger(joint, joint_findings):
    entry, window = events.event(joint.db, 1).lead, joint_findings[0].window
    trace = traces.load(joint.db, entry.waveform)
    assert entry.document == joint_findings[0].to_dict()
    assert trace.header.onset == window.onset == 0.06 * 4000
    np.testing.assert_allclose(trace.values, window.values, rtol=1e-7)
    assert [c.unit + c.phase for c in trace.header.channels] == ["AA", "AB", "AC", "VA", "VB", "VC"]


def test_several_diagnoses_and_bays_make_one_event_that_counts_once(store):
    store.say(10, "none", diagnosis="ground_fault", alarm=False, evidence={})
    store.say(10.01, "BG", diagnosis="short_circuit", evidence={}, event_id="one")
    store.say(10.004, event_id="another")
    store.say(10, bay="Dock Street", evidence={"phase": "B", "direction": "reverse"})
    store.say(9.98, diagnosis="ground_fault", bay="bus", evidence={"feeder": "Mill Road"})
    assert store.say(9.95)[0] == 2  # the same diagnosis again, so another event
    assert store.say(5, diagnosis="short_circuit")[0] == 3
    event = events.event(store.db, 1)
    assert (len(event.entries), event.lead.label) == (5, "sub_cycle")
    assert len({entry.waveform for entry in event.entries}) == 1
    assert totals(store) == {"Mill Road, phase B": 3}


def test_a_reverse_event_never_counts_even_when_corrected(store):
    assert store.say(evidence={"phase": "A", "direction": "reverse"}) == (1, [])
    event = events.event(store.db, 1)
    review.correct(store.db, event, event.lead, "permanent")
    assert totals(store) == {}


def test_a_fault_on_the_bus_is_an_alarm_but_a_neighbours_is_not(store):
    behind = {"diagnosis": "ground_fault", "evidence": {"feeder": None, "direction": "reverse"}}
    assert store.say(9, "bus", alarm=False, **behind)[1] == []
    assert [alarm.subject for alarm in store.say(5, "bus", bay="bus", **behind)[1]] == ["bus"]


def test_a_ground_faults_corrected_label_says_where_it_counts(store):
    store.say(9, "feeder", diagnosis="ground_fault")
    behind = {"alarm": False, "evidence": {"direction": "reverse"}}
    store.say(5, "bus", diagnosis="ground_fault", bay="Dock Street", **behind)
    for number, label in [(1, "bus"), (2, "feeder")]:
        event = events.event(store.db, number)
        review.correct(store.db, event, event.lead, label)
    assert totals(store) == {"Dock Street": 1}


def test_a_second_diagnosis_may_escalate_and_lead_an_event_but_never_counts_it_again(store):
    store.say(5, "permanent")
    tripped = {"aftermath": "opened"}
    number, (alarm,) = store.say(5, "ABG", diagnosis="short_circuit", evidence=tripped)
    assert (number, alarm.id, alarm.rule, alarm.count) == (1, 1, "lasting", 1)
    assert totals(store) == {"Mill Road, phase B": 1}
    event = events.event(store.db, 1)
    assert (event.lead.verdict, event.counted.label) == ("short circuit ABG", "permanent")
    assert review.correct(store.db, event, event.lead, "ab") == "AB"
    assert totals(store) == {"Mill Road, phases AB": 1}


@pytest.mark.parametrize("step", [1, -1])
def test_an_event_is_the_same_whichever_diagnosis_was_faster(store, step):
    arc = {"phase": "B", "peak_a": 550.0, "point_on_wave_deg": 250.0}
    for finding in [{"evidence": arc}, {"label": "feeder", "diagnosis": "ground_fault"}][::step]:
        store.say(**finding)
    event, (alarm,) = events.event(store.db, 1), alarms.open_alarms(store.db)
    assert (event.lead.label, alarm.count) == ("sub_cycle", 1)
    assert totals(store) == {"Mill Road, phase B": 1}
    assert counters.strikes(store.db, alarm.place, 0) == [(1, event.unix_s, 550, 250)]


def test_so_many_events_in_the_window_escalate_the_one_alarm(store):
    store.rules = AlarmSettings(count=3, window_days=2)
    news = [store.say(days * DAY_S)[1] for days in (9, 8, 1.5, 1, 0.5, 0)]
    assert [[(a.id, a.change, a.level) for a in one] for one in news] == [
        *([(1, "raised", "warning")], [], [], []),
        *([(1, "escalated", "critical")], []),
    ]
    assert store.say(evidence={"phase": "C"}, start_s=0, unix_s=store.now_s + 1)[1][0].id == 2
    first = alarms.alarm(store.db, 1)
    assert (first.count, first.text) == (
        6,
        "Mill Road, phase B: 4 faults in 2 days; the limit is 3.",
    )


def test_a_lasting_fault_is_news_even_where_the_alarm_is_critical_already(store):
    store.rules = AlarmSettings(count=1)
    assert store.say(9)[1][0].level == "critical"
    (alarm,) = store.say(5, "permanent", evidence={"phase": "B", "ongoing": True})[1]
    assert (alarm.id, alarm.change, alarm.rule) == (1, "escalated", "lasting")


def test_an_alarm_latches_through_a_restart_until_it_is_acknowledged(store):
    store.say(30)
    store.restart()
    assert store.say(20)[1] == []
    review.acknowledge_events(store.db, [1])
    assert len(alarms.open_alarms(store.db)) == 1
    review.acknowledge_events(store.db, [2], "joint 14 booked")
    assert (alarms.open_alarms(store.db), events.event(store.db, 2).note) == ([], "joint 14 booked")
    (again,) = store.say(10)[1]
    assert (again.id, again.text) == (2, "Mill Road, phase B: 3 faults in 7 days.")
    review.acknowledge_alarm(store.db, 1)  # from a page that was left open
    assert events.event(store.db, 3).waiting


@pytest.mark.parametrize(("before", "recent"), [(0, 2), (0, 3), (20, 4), (20, 5), (140, 12)])
def test_a_rate_is_rising_when_the_exact_test_says_so(store, before, recent):
    store.rules = AlarmSettings(count=1000)
    with database.transaction(store.db):
        for minute in range(1441, 21 * 1440):
            levels.save(store.db, "north", levels.Minute(int(store.now_s / 60) - minute, ()))
    for ago_s in [*np.linspace(20 * DAY_S, 2 * DAY_S, before), *range(recent, 0, -1)]:
        store.say(ago_s)
    chance = binomtest(recent, before + recent, 1 / 21, alternative="greater").pvalue
    rising = chance < 0.01 and recent >= 3
    assert alarms.alarm(store.db, 1).rule == ("rising" if rising else "")
    assert rising == ((before, recent) in [(0, 3), (20, 5)])


def test_a_first_day_has_no_rate_to_rise_from(store):
    for ago_s in range(4, 0, -1):
        store.say(ago_s)
    assert alarms.alarm(store.db, 1).level == "warning"


def test_a_storm_of_bursts_is_one_alarm_even_after_it_is_acknowledged(store):
    def storm(first_s):
        said = (store.say(first_s - k / 100, "incipient", "burst", {}) for k in range(100))
        return [alarm for _, news in said for alarm in news]

    assert [(alarm.kind, alarm.level) for alarm in storm(20)] == [("bursts", "warning")]
    review.acknowledge_alarm(store.db, 1)
    assert storm(10) == []
    assert alarms.alarm(store.db, 1).count == 200
    assert not list(events.search(store.db, Filter(unacknowledged=True)))


def test_a_polled_state_is_an_alarm_while_it_lasts(store):
    def poll(ago_s, label):
        _, news = store.say(ago_s, label, "poll", {}, alarm=label != "normal")
        return [(alarm.subject, alarm.change) for alarm in news]

    assert poll(30, "fan") == [("fan", "raised")]
    assert poll(20, "breaker") == [("fan", "cleared"), ("breaker", "raised")]
    assert poll(10, "normal") == [("breaker", "cleared")]
    assert [entry.label for _, entry in events.states(store.db)] == ["normal"]
    review.acknowledge_alarm(store.db, 1)
    assert [events.event(store.db, number).waiting for number in (1, 2)] == [False, True]


def test_one_joints_arcs_are_one_defect_and_unlike_ones_are_others(joint, joint_findings):
    window = joint_findings[0].window
    steady = np.tile(window.values[:, :80], 13)
    after = np.maximum(np.arange(1040) - window.onset, 0)
    ringing = 4000 * np.sin(2 * np.pi * after / 6) * np.exp(-after / 20) * np.c_[np.eye(6)[1]]
    farther = steady + (window.values - steady) / 3
    for later_s, values in enumerate([steady + ringing, farther], 20):
        times = {"start_s": later_s, "unix_s": joint.now_s + later_s}
        joint.add(replace(joint_findings[0], window=replace(window, values=values), **times))
    assert [events.event(joint.db, k + 1).lead.defect for k in range(7)] == [1, 1, None, 1, 1, 2, 3]


def test_a_correction_recounts_its_event_whatever_other_diagnoses_said(store):
    store.say(10)
    store.say(10, "BG", diagnosis="short_circuit")
    store.say(5, "disturbance", alarm=False)
    first, second = events.event(store.db, 1), events.event(store.db, 2)
    review.correct(store.db, first, first.lead, "Disturbance")
    assert (totals(store), alarms.open_alarms(store.db)) == ({}, [])
    review.correct(store.db, second, second.lead, "multi-cycle")
    assert totals(store) == {"Mill Road, phase B": 1}
    lead = events.event(store.db, 2).lead
    assert (lead.label, lead.document["label"]) == ("multi_cycle", "disturbance")


def test_filters_pages_and_counts_agree_with_brute_force(store):
    rng, made = random.Random(1), []
    for ago_s in rng.sample(range(1, 20 * DAY_S, 7), 120):  # in no order, as after a clock step
        bay, phase, label = rng.choice("XY"), rng.choice(["A", "B", "AB"]), rng.choice("pq")
        number, _ = store.say(ago_s, label, bay=bay, evidence={"phase": phase}, alarm=label == "p")
        made.append((ago_s, number, bay, phase, label))
    since_s = store.now_s - 7 * DAY_S
    for wanted, passes in [
        (Filter(), lambda *_: True),
        (Filter(bay="x", label="Q"), lambda _, __, bay, phase, label: (bay, label) == ("X", "q")),
        (Filter(phase="b", alarms=True), lambda *row: "B" in row[3] and row[4] == "p"),
        (Filter(unacknowledged=True, since_s=since_s), lambda *r: r[0] < 7 * DAY_S and "p" in r),
    ]:
        found = []
        while page := list(events.search(store.db, wanted, 7, found[-1] if found else None)):
            found += [event.id for event in page]
        assert found == [row[1] for row in sorted(made) if passes(*row)]
    for counter in counters.counters(store.db, store.now_s):
        ages = [row[0] for row in made if row[2:] == (counter.place.bay, counter.place.phase, "p")]
        expected = [sum(age < days * DAY_S for age in ages) for days in (1, 7, 99)]
        assert [counter.day, counter.week, counter.total] == expected


def test_over_budget_only_the_waveforms_that_nobody_needs_go(joint):
    review.acknowledge_events(joint.db, [1])
    event = events.event(joint.db, 2)
    review.correct(joint.db, event, event.lead, "sub_cycle")

    def kept():
        return [bool(events.event(joint.db, k + 1).lead.waveform) for k in range(5)]

    assert not retention.prune_waveforms(joint.db, retention.history_bytes(joint.db) - 1)
    assert kept() == [False, True, True, True, True]
    assert retention.prune_waveforms(joint.db, 0)
    assert kept() == [False, True, False, True, True]


def test_a_file_that_is_not_this_kind_of_history_is_left_as_it_is(store, tmp_path):
    with pytest.raises(InputError, match="holds a site's events, and cannot take a demo"):
        database.prepare(store.path, trial=True)
    (tmp_path / "notes").write_text("Not a database. " * 100)
    other = sqlite3.connect(tmp_path / "other")
    other.execute("CREATE TABLE theirs (x)")
    other.close()
    store.db.execute("PRAGMA user_version = 2")
    for path, words in [
        (tmp_path / "notes", "is not a history"),
        (tmp_path / "other", "not a cablewatch history"),
        (store.path, "upgrade cablewatch"),
    ]:
        before = path.read_bytes()
        with pytest.raises(InputError, match=words):
            database.prepare(path, trial=False)
        assert path.read_bytes() == before
