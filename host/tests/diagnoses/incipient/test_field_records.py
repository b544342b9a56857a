"""Measured records. The shipped model has seen them, so these check the path and not accuracy."""

import csv

import numpy as np
import pytest
from scipy.signal import resample_poly

import cablewatch

CHANNELS = ["Ia", "Ib", "Ic", "In", "Va", "Vb", "Vc"]


@pytest.fixture(scope="module")
def records(data_dir):
    """The first record of each event, with its label."""
    folder = data_dir / "incipient-field"
    with (folder / "labels.csv").open() as file:
        rows = {row["group"]: row for row in reversed(list(csv.DictReader(file)))}
    return [
        (row["label"], cablewatch.read(folder / row["file"], rate_hz=4096, channels=CHANNELS))
        for row in rows.values()
    ]


def phases(recording):
    return recording.waveforms[0].values[[0, 1, 2, 4, 5, 6]]


def test_the_records_get_their_labels(records):
    right = [cablewatch.analyze(r, only="incipient")[0].label == label for label, r in records]
    assert np.mean(right) >= 0.9


def test_the_verdict_follows_the_phases_round(records, diagnose):
    for _, recording in records:
        values = phases(recording)
        plain, turned = (diagnose(v, 4096.0)[0] for v in (values, values[[2, 0, 1, 5, 3, 4]]))
        assert turned.label == plain.label, recording.source
        expected = plain.evidence["phase"].translate(str.maketrans("ABC", "BCA"))
        assert sorted(turned.evidence["phase"]) == sorted(expected), recording.source


@pytest.mark.parametrize("ratio", [1 / 80, 20])
def test_the_verdict_does_not_depend_on_the_ct_ratio(records, diagnose, ratio):
    for _, recording in records:
        values = phases(recording)
        scaled = values * np.repeat([ratio, 1], 3)[:, None]
        labels = [diagnose(v, 4096.0)[0].label for v in (values, scaled)]
        assert labels[0] == labels[1], recording.source


@pytest.mark.parametrize(("up", "down"), [(1, 2), (5, 2)])
def test_the_verdict_does_not_depend_on_the_rate(records, diagnose, up, down):
    for _, recording in records:
        values = phases(recording)
        edge = 10 * up // down  # the filter's ends would look like events
        other = resample_poly(values, up, down, axis=1)[:, edge:-edge]
        labels = [diagnose(values, 4096.0)[0].label, diagnose(other, 4096.0 * up / down)[0].label]
        assert labels[0] == labels[1], recording.source


def test_a_motor_start_on_seven_feeders_raises_no_alarm(data_dir):
    (path,) = (data_dir / "incipient-field" / "motor-start").glob("*.[cC][fF][gG]")
    findings = cablewatch.analyze(path, only="incipient")
    assert "disturbance" in [finding.label for finding in findings]
    assert not [finding for finding in findings if finding.alarm]


@pytest.mark.parametrize("name", ["1991-ascii-sel", "test1", "xtz", "ygz", "ymz"])
def test_relay_records_of_tripped_lines_are_permanent_and_never_incipient(data_dir, name):
    (path,) = (data_dir / "user-files" / "comtrade").glob(f"*/{name}.cfg")
    findings = cablewatch.analyze(path, only="incipient")
    assert {finding.label for finding in findings if finding.alarm} == {"permanent"}
    assert not {"sub_cycle", "multi_cycle"} & {finding.label for finding in findings}
