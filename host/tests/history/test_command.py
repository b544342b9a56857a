"""`cablewatch events`, as a user runs it."""

import csv
import json

import comtrade
import numpy as np
import pytest
from click.testing import CliRunner

import cablewatch
from cablewatch.cli.events import events
from cablewatch_training.incipient.field import load_records
from cablewatch_training.incipient.records import first_window


def run(*arguments, status=0):
    result = CliRunner().invoke(events, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr if status else result.stdout


def objects(*arguments):
    return [json.loads(line) for line in run(*arguments, "--json").splitlines()]


def test_it_lists_filters_and_shows(joint):
    assert [line.split()[0] for line in run().splitlines()] == ["Event", *"54321"]
    assert [e["id"] for e in objects("--label", "SUB_CYCLE", "--since", "1h")] == [5, 2, 1]
    assert [e["id"] for e in objects("list", "--alarms", "--limit", 2)] == [5, 4]
    assert run("--until", "2020-01-01") == "No events match.\n"
    assert "Direction                   on this feeder" in run("--history", joint.path, "show", 1)
    (counter,) = objects("counters")
    assert (counter["phase"], counter["week"], counter["defects"][0]["count"]) == ("B", 4, 4)


def test_evidence_that_is_laid_out_for_programs_is_shown_in_words(store):
    during = [[3541.0, -122.2], *[[150.0, 0.0]] * 2, *[[6200.0, 0.0]] * 3]
    evidence = {
        "stages": [{"type": "CG", "start_s": 2.0}, {"type": "CAG", "start_s": 2.074}],
        "phasors": {"order": "ACB", "before": None, "during": during},
        "residual_peak_a": {"I0_F1": 13.2},
    }
    store.say(label="CAG", diagnosis="short_circuit", evidence=evidence)
    lines = [line[30:] for line in run("show", 1).splitlines()]
    assert lines[5:9] == [
        *("type CG, start 2 s", "type CAG, start 2.074 s"),
        *("signal Ia, during 3,541 A at -122°", "signal Ic, during 150 A at 0°"),
    ]
    assert "I0_F1 13.2 A" in lines


def test_acknowledging(joint):
    assert "still to acknowledge: 1" in run("ack", 1, 2, "--note", "seen")
    assert "there is no event 9" in run("ack", 4, 9, status=1)
    assert [event["id"] for event in objects("--unacknowledged")] == [5, 4]
    assert "unacknowledged" in run("alarms")
    run("ack", "--alarm", 1)
    assert (objects("--unacknowledged"), objects("alarms")) == ([], [])
    assert objects("alarms", "--all")[0]["acknowledged"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["correct", 1, "arc"], "choose from sub_cycle, multi_cycle"),
        (["correct", 1, "permanent", "--bay", "Dock"], "it has incipient on Mill Road"),
        (["--since", "05/01/2027"], "is not a time"),
        (["--history", "nowhere.sqlite3"], "there is no history at"),
        (["export", "out", "--label", "permanent"], "no events match"),
    ],
)
def test_mistakes_are_named(joint, arguments, words):
    assert words in run(*arguments, status=1)


def test_other_peoples_text_stays_text(store):
    store.say(bay="=SUM(A1)", summary="\x1b[2J'; DROP TABLE events; --")
    (row,) = csv.DictReader(run("--csv", "--bay", "=sum(a1)").splitlines())
    assert row["bay"] == "'=SUM(A1)"
    assert "\x1b" not in run() + run("show", 1) + run("--csv")


def test_an_export_opens_elsewhere_and_gives_the_same_verdict(joint, joint_findings, tmp_path):
    run("export", tmp_path, 1)
    run("export", tmp_path, "--label", "multi_cycle", "--format", "csv")
    theirs = comtrade.load(str(tmp_path / "event-1.cfg"))
    np.testing.assert_allclose(theirs.analog, joint_findings[0].window.values, atol=0.5)
    assert theirs.trigger_time == pytest.approx(0.06, abs=1e-5)
    for name, label in [("event-1.cfg", "sub_cycle"), ("event-4.csv", "multi_cycle")]:
        (finding,) = cablewatch.analyze(tmp_path / name, only="incipient")
        assert (finding.label, finding.evidence["phase"]) == (label, "B")
    assert "already exists" in run("export", tmp_path, 1, status=1)


def test_corrected_events_are_a_training_set(joint, tmp_path):
    for number, label in [(1, "Multi-cycle"), (2, "sub_cycle"), (3, "disturbance")]:
        run("correct", number, label)
    assert "cablewatch-train incipient --data" in run("export", tmp_path, "--corrected")
    records, _ = load_records(tmp_path)
    assert [(record.label, record.group) for record in records] == [
        ("disturbance", "event-3"),
        ("sub_cycle", "defect-1"),
        ("multi_cycle", "defect-1"),
    ]
    assert [first_window(record).onset for record in records] == pytest.approx([240] * 3, abs=8)
