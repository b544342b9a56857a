import csv
import errno
import json
import os

import comtrade
import numpy as np
import pytest
from click.testing import CliRunner

from cablewatch.cli.convert import convert
from cablewatch.core.signals import Block, Channel, Gap, Settings, Stream
from cablewatch.formats import CaptureWriter, read, stream

TARGETS = [
    ["out.cfg"],
    ["out.cfg", "--ascii"],
    ["OUT.CFG", "--revision", "2013"],
    ["out.cff"],
    ["out.cff", "--ascii"],
    ["out.csv"],
    ["out.mcap"],
]
every_target = pytest.mark.parametrize("target", TARGETS, ids=" ".join)
comtrade_target = pytest.mark.parametrize("target", TARGETS[:5], ids=" ".join)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(convert, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture
def source(record, counts):
    status = np.zeros((17, 400), int)
    status[0, :100] = status[16, 40:80] = 1
    return record(counts, status=status, scaling="0.37,-2")


@comtrade_target
def test_the_comtrade_package_reads_what_we_write(run, source, counts, target):
    run(source, *target)
    theirs = comtrade.load(target[0], use_double_precision=True)
    np.testing.assert_array_equal(theirs.analog, counts * 0.37 - 2)
    np.testing.assert_allclose(theirs.time, np.arange(400) / 4000)
    assert theirs.rev_year == ("2013" if "2013" in target or "cff" in target[0] else "1999")
    assert (theirs.analog_channel_ids, theirs.frequency) == (["Ia", "Ib", "Ic"], 50)
    assert np.flatnonzero(theirs.status[16]).tolist() == list(range(40, 80))
    assert (str(theirs.start_timestamp), theirs.trigger_time) == ("2024-02-01 10:00:00", 0.01)
    ours, original = read(target[0]), read(source)
    assert (ours.channels, ours.status) == (original.channels, original.status)


@every_target
def test_a_range_of_time(run, source, counts, target):
    run(source, *target, "--start", 0.015, "--end", 0.05)
    recording = read(target[0])
    (waveform,) = recording.waveforms
    np.testing.assert_array_equal(waveform.values, counts[:, 60:200] * 0.37 - 2)
    assert waveform.rate_hz == 4000
    if "csv" not in target[0]:
        start_s = recording.start_unix_s + waveform.start_s - read(source).start_unix_s
        assert start_s == pytest.approx(0.015, abs=1e-6)
    if recording.status:
        assert recording.status[16].initial
        assert recording.status[16].changes_s == pytest.approx((0.005,))


@pytest.mark.parametrize(("revision", "error"), [(1999, 2e-5), (2013, 3e-10)])
def test_real_numbers_are_rounded_by_no_more_than_is_said(run, revision, error):
    values = np.random.default_rng(0).normal(size=(2, 500)) * [[1e-4], [1e5]]
    np.save("x.npy", values)
    output = run("x.npy", "out.cfg", "--rate", 25e9, "--revision", revision)
    assert ("rounded" in output) == (revision == 1999)
    theirs = np.array(comtrade.load("out.cfg", use_double_precision=True).analog)
    assert (np.abs(theirs - values).max(axis=1) < error * np.abs(values).max(axis=1)).all()
    assert read("out.cfg").waveforms[0].rate_hz == 25e9


@pytest.fixture
def capture(tmp_path, counts):
    channels = (Channel("=1+1", "A"), Channel("b,c;@d", scale=0.5))
    wave = Stream(0, "continuous", 4096.0, channels)
    burst = Stream(1, "burst", 1e7, (Channel("HF"),))
    with CaptureWriter(tmp_path / "x.mcap", Settings("port", {"line_hz": 50})) as writer:
        writer.write(Block(wave, 0, counts[:2, :100]))
        writer.write(Block(burst, 5000, counts[:1, :64]))
        writer.write(Gap(wave, 100, 50, "lost frames"))
        writer.write(Block(wave, 150, counts[:2, 150:]))
        writer.write(Block(burst, 900_000, counts[:1, 64:128]))
    return tmp_path / "x.mcap"


@every_target
def test_a_gap_stays_a_gap(run, capture, counts, target):
    output = run(capture, *target)
    assert ("burst" in output) == (target != ["out.mcap"])
    recording = read(target[0])
    assert [(gap.first, gap.count) for gap in recording.gaps] == [(100, 50)]
    np.testing.assert_array_equal(recording.waveforms[-2 + bool(output)].values[0], counts[0, 150:])
    if target[0] == "out.cfg":
        assert comtrade.load("out.cfg").time[100] == pytest.approx(150 / 4096, abs=1e-6)


@pytest.mark.parametrize("target", ["out.csv", "out.cfg"])
def test_bursts_can_be_chosen(run, capture, target):
    run(capture, target, "--only", "burst")
    first, second = read(target).waveforms
    assert (first.rate_hz, second.start_s) == (1e7, pytest.approx(0.0895))


def test_a_capture_keeps_its_settings(run, capture):
    run(capture, "out.mcap", "--start", 0.01)
    assert [i for i in stream("out.mcap") if isinstance(i, Settings)] == [next(stream(capture))]


def test_a_name_never_becomes_a_formula(run, capture, tmp_path):
    run(capture, "out.csv")
    header = (tmp_path / "out.csv").read_text().splitlines()[0]
    assert next(csv.reader([header])) == ["time (s)", "'=1+1 (A)", "b,c,@d"]
    assert read("out.csv").channels[0] == Channel("=1+1", "A")


def test_primary_values(run, source, counts):
    run(source, "out.csv", "--primary")
    np.testing.assert_allclose(read("out.csv").waveforms[0].values, (counts * 0.37 - 2) * 80)


def test_nothing_is_overwritten_unasked(run, source, tmp_path):
    (tmp_path / "out.dat").write_text("precious")
    assert "out.dat already exists" in run(source, "out.cfg", status=1)
    assert (tmp_path / "out.dat").read_text() == "precious"
    assert "it is the input" in run(source, source, "--force", status=1)
    run(source, "out.cfg", "--force")
    assert read("out.cfg").waveforms


@every_target
def test_a_failure_leaves_nothing_behind(run, source, tmp_path, monkeypatch, target):
    def fail(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = set(tmp_path.iterdir())
    assert "in that range" in run(source, *target, "--start", 5, status=1)
    monkeypatch.setattr(os, "fsync", fail)
    assert "No space left" in run(source, *target, status=1)
    assert set(tmp_path.iterdir()) == before


def test_wrong_requests(run, source):
    assert ".cfg, .cff, .csv or .mcap" in run(source, "out.pdf", status=1)
    assert "No such file" in run(source, "absent/out.csv", status=1)
    assert "before --end" in run(source, "out.csv", "--start", 2, "--end", 1, status=2)


@pytest.mark.parametrize("target", ["out.cff", "out.csv"])
def test_real_records_survive_the_round_trip(run, data_dir, target):
    folder = data_dir / "user-files"
    for path in (folder / name for name in json.loads((folder / "expected.json").read_text())):
        if "comtrade" not in path.parts:
            continue
        run(path, target, "--force")
        before, after = (np.hstack([s.values for s in read(p).stretches]) for p in (path, target))
        np.testing.assert_allclose(
            after, before, atol=1e-9 * np.abs(before).max(), err_msg=str(path)
        )
        inner = [gap for gap in read(path).gaps if "truncated" not in gap.cause]
        assert len(read(target).gaps) == len(inner), path


def test_a_trend_keeps_its_angles_in_csv_and_comtrade_says_that_it_drops_them(run, tmp_path):
    trend = Stream(0, "trend", 5.0, (Channel("S1", "A", scale=2.0), Channel("S2", "A")))
    phasors = np.repeat(np.complex64([[3j], [1 - 1j]]), 20, axis=1)
    with CaptureWriter(tmp_path / "in.mcap", Settings("test")) as writer:
        writer.write(Block(trend, 0, np.abs(phasors), phasors=phasors))
    run("in.mcap", "out.csv")
    first, *_ = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert [float(first[name]) for name in ("S1 (A)", "S1_deg", "S2_deg")] == [6, 90, -45]
    assert "angles were left out" in run("in.mcap", "out.cfg")
