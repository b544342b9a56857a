"""`cablewatch analyze` on files and folders. Nothing here depends on the model's verdict."""

import csv
import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from distributed import LocalCluster

from cablewatch import batch
from cablewatch.batch import processes
from cablewatch.batch.jobs import analyze_file
from cablewatch.batch.ordered import in_order
from cablewatch.cli.analyze import analyze
from cablewatch.core.findings import Finding
from cablewatch.formats.convert import Wishes, convert
from cablewatch.formats.parts import Options
from cablewatch.terminal.batch import BatchView
from cablewatch.terminal.tables import worth_a_row

RATE_HZ = 4000
NAMES = "Ia,Ib,Ic,Va,Vb,Vc"
ONSET_S = 0.1


def feeder(seconds=0.4, arc_a=0.0):
    """A loaded 11 kV feeder; an arc on phase A burns from the voltage's peak for 8 ms."""
    time_s = np.arange(round(seconds * RATE_HZ)) / RATE_HZ
    angles = 2 * np.pi * (50 * time_s - np.arange(3)[:, None] / 3)
    values = np.vstack([140 * np.cos(angles - 0.3), 8981 * np.cos(angles)])
    if arc_a:
        arc = slice(round(ONSET_S * RATE_HZ), round((ONSET_S + 0.008) * RATE_HZ))
        values[0, arc] += arc_a * np.sin(np.linspace(0, np.pi, 32))
        values[3, arc] *= 0.2
    return values + np.random.default_rng(0).normal(0, 0.3, values.shape)


def save(path, values, missing=(), names=NAMES):
    path.parent.mkdir(exist_ok=True)
    rows = np.delete(np.vstack([np.arange(values.shape[1]) / RATE_HZ, values]), missing, axis=1)
    np.savetxt(path, rows.T, "%.5f", ",", header=f"time,{names}", comments="")
    return path


@pytest.fixture
def folder(tmp_path):
    records = tmp_path / "records"
    save(records / "a-quiet.csv", feeder())
    (records / "b-broken.cfg").write_text("Mill Road,Relay,1999\n")
    arc = save(tmp_path / "arc.csv", feeder(arc_a=2500))
    (records / "c").mkdir()
    convert(arc, records / "c" / "arc.cfg", Options(), Wishes())
    (records / "c" / "arc.hdr").write_text("Trip on phase A")
    (records / "notes.pdf").write_text("not a recording")
    return records


def run(*arguments):
    arguments = [*map(str, arguments), "--only", "incipient"]
    return CliRunner().invoke(analyze, arguments, catch_exceptions=False)


def objects(*arguments, status=0):
    result = run(*arguments, "--json")
    assert result.exit_code == status, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def findings(*arguments):
    return [entry for entry in objects(*arguments) if entry["type"] == "finding"]


def test_a_folder_is_analysed_in_order_and_a_bad_file_stops_nothing(folder):
    quiet, broken, arc = objects(folder, status=1)
    assert (quiet["source"], quiet["label"]) == (str(folder / "a-quiet.csv"), "none")
    assert (broken["type"], broken["source"]) == ("error", str(folder / "b-broken.cfg"))
    assert "b-broken.dat" in broken["message"]
    assert (arc["source"], arc["evidence"]["phase"]) == (str(folder / "c" / "arc.cfg"), "A")
    assert arc["start_s"] == pytest.approx(ONSET_S, abs=1e-3)


def test_a_pipe_gets_a_line_a_finding_and_a_total_with_errors_apart(folder):
    result = run(folder)
    quiet, arc, total = result.stdout.splitlines()
    assert ("Nothing happened" in quiet, "arc.cfg" in arc) == (True, True)
    assert (total[:8], total[-9:]) == ("3 files:", "1 failed.")
    assert sum("Compiling" not in line for line in result.stderr.splitlines()) == 1


def test_a_shells_wildcard_gives_each_record_once(folder):
    files = sorted((folder / "c").iterdir())
    assert len(files) == 3
    assert [entry["source"] for entry in objects(*files, folder / "c")] == [str(files[0])]


def test_what_is_not_there_is_named(folder, tmp_path):
    (tmp_path / "empty").mkdir()
    (folder / "c" / "arc.cfg").unlink()
    paths = tmp_path / "empty", tmp_path / "absent.csv", folder / "c"
    causes = "holds no recordings", "No such file", "arc.cfg, is not in the same folder"
    for entry, cause in zip(objects(*paths, status=1), causes, strict=True):
        assert cause in entry["message"]


def test_a_file_that_does_not_describe_itself(tmp_path):
    np.savetxt(path := tmp_path / "bare.txt", feeder(arc_a=2500).T)
    assert "--rate" in objects(path, status=1)[0]["message"]
    (unnamed,) = findings(path, "--rate", RATE_HZ)
    assert (unnamed["label"], unnamed["confidence"]) == ("undetermined", None)
    (arc,) = findings(path, "--rate", RATE_HZ, "--channels", NAMES)
    assert arc["evidence"]["phase"] == "A"


def test_a_gap_is_reported_and_is_not_an_event(tmp_path):
    gap, finding = objects(save(tmp_path / "x.csv", feeder(), missing=range(700, 733)))
    assert (gap["type"], gap["start_s"], gap["samples"]) == ("gap", 0.175, 33)
    assert (finding["label"], finding["evidence"]["samples_lost"]) == ("none", 33)


def test_a_truncated_record_is_not_a_trip(tmp_path):
    convert(save(tmp_path / "x.csv", feeder()), tmp_path / "x.cfg", Options(), Wishes())
    data = tmp_path / "x.dat"
    data.write_bytes(data.read_bytes()[:17_003])
    gap, notice, finding = objects(tmp_path / "x.cfg")
    assert (gap["samples"], "truncated" in notice["text"], finding["label"]) == (750, True, "none")


@pytest.mark.parametrize(
    ("order", "gains"),
    [
        ([0, 1, 2, 3, 4, 5], [1, -1, 1, 1, 1, 1]),
        ([0, 2, 1, 3, 4, 5], [1, 1, 1, 1, 1, 1]),
        ([0, 1, 2, 3, 4, 5], [1, 1, 0, 1, 1, 1]),
        ([0, 1, 2, 3, 4, 5], [1, 1, 1, 1, 0, 1]),
        ([3, 4, 5, 0, 1, 2], [1, 1, 1, 1, 1, 1]),
    ],
    ids=["reversed", "swapped", "dead CT", "dead VT", "labels swapped"],
)
def test_a_wiring_error_is_named_and_is_never_a_fault(tmp_path, order, gains):
    found = objects(save(tmp_path / "x.csv", feeder()[order] * np.c_[gains]))
    assert {entry.get("label", "none") for entry in found} <= {"none", "undetermined"}
    assert not any(entry.get("alarm") for entry in found)
    words = " ".join(entry.get("text") or entry["summary"] for entry in found)
    assert any(word in words for word in ("reversed", "swapped", "dead"))


@pytest.mark.parametrize("beyond", [1500, np.inf])
def test_a_fault_that_clips_is_diagnosed_with_its_peak_as_a_lower_bound(tmp_path, beyond):
    values = feeder(arc_a=2500)
    values[0, values[0] > 1500] = beyond
    (arc,) = findings(save(tmp_path / "x.csv", values))
    assert (arc["evidence"]["phase"], arc["evidence"]["clipped"]) == ("A", True)
    assert 1000 < arc["evidence"]["peak_a"] < 1700


def test_a_probes_volts_are_not_given_as_amperes(tmp_path):
    values = feeder(arc_a=2500) / ([[1000]] * 3 + [[1]] * 3)
    path = save(tmp_path / "x.csv", values, names="Ia (V),Ib (V),Ic (V),Va (V),Vb (V),Vc (V)")
    bay = '[[bay]]\nname = "x"\ncurrents = [1, 2, 3]\nvoltages = [4, 5, 6]\n'
    (site := tmp_path / "site.toml").write_text(bay)
    (arc,) = findings(path, "--site", site)
    assert (arc["label"], arc["evidence"]["peak_a"]) == ("sub_cycle", None)
    assert "amperes unknown" in arc["summary"]
    site.write_text(f"{bay}ct_ratio = 1000\n")
    (arc,) = findings(path, "--site", site)
    assert arc["evidence"]["peak_a"] == pytest.approx(1000 * values[0].max(), rel=0.01)


def test_csv_holds_the_findings_as_text_and_replaces_no_file(tmp_path):
    names = ",".join(f"=cmd {name}" for name in NAMES.split(","))
    path, table = save(tmp_path / "x.csv", feeder(arc_a=2500), names=names), tmp_path / "out.csv"
    (arc,) = findings(path, "--csv", table)
    written = table.read_text("utf-8-sig")
    (row,) = csv.DictReader(written.splitlines())
    assert (row["bay"], row["label"], row["phase"]) == ("'=cmd", arc["label"], "A")
    assert float(row["start_s"]) == arc["start_s"]
    result = run(path, "--csv", table)
    assert (result.exit_code, table.read_text("utf-8-sig")) == (1, written)


def test_wrong_usage(folder):
    for arguments in (
        [],
        [folder, "--only", "magic"],
        [folder, "--jobs", 0],
        [folder, "--rate", 0],
    ):
        assert run(*arguments).exit_code == 2


def test_several_processes_give_what_one_gives(folder):
    assert objects(folder, "--jobs", 2, status=1) == objects(folder, "--jobs", 1, status=1)


@pytest.mark.parametrize("others", [2, 60], ids=["singly", "in parcels"])
def test_a_file_that_kills_its_process_is_the_only_one_lost(others):
    class Fragile(ThreadPoolExecutor):
        """Like a pool of processes: a death takes all that is under way with it."""

        def __init__(self):
            super().__init__(1)
            self.futures = []

        def submit(self, each, task, parcel):
            future = super().submit(each, task, parcel)
            future.result = lambda: self.die() if "huge" in self.futures else each(task, parcel)
            self.futures += parcel
            return future

        def die(self):
            raise BrokenProcessPool

    names = [*map(str, range(others)), "huge", *map(str, range(-others, 0))]
    outcomes = list(in_order(names, Fragile, batch.Outcome, 2, BrokenProcessPool))
    assert [outcome.source for outcome in outcomes] == names
    assert [outcome.source for outcome in outcomes if outcome.error] == ["huge"]


def test_an_interrupted_run_goes_on_and_gives_the_same(folder, tmp_path, monkeypatch):
    save(folder / "d-gap.csv", feeder(), missing=range(700, 800))
    whole, progress, analysed = objects(folder, status=1), tmp_path / "progress", []

    def watched(source, job):
        analysed.append(Path(source).name)
        if analysed == ["a-quiet.csv", "b-broken.cfg", "arc.cfg", "d-gap.csv"]:
            raise KeyboardInterrupt
        return analyze_file(source, job)

    def redone(*options):
        analysed.clear()
        found = objects(folder, "--resume", progress, *options, status=1)
        return found, analysed

    monkeypatch.setattr(processes, "analyze_file", watched)
    assert "Aborted" in run(folder, "--resume", progress).output
    assert redone() == (whole, ["b-broken.cfg", "d-gap.csv"])
    assert redone() == (whole, ["b-broken.cfg"])
    assert "arc.cfg" in redone("--report", tmp_path / "report.html")[1]
    os.utime(folder / "c" / "arc.dat", (0, 0))
    assert redone() == (whole, ["b-broken.cfg", "arc.cfg"])
    assert len(redone("--encoding", "latin-1")[1]) == 4


def test_progress_is_never_kept_in_another_file(folder, tmp_path):
    with closing(sqlite3.connect(database := tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE outcomes (stamp)")
    for path in (database, folder / "a-quiet.csv"):
        before = path.read_bytes()
        result = run(folder, "--resume", path)
        assert (result.exit_code, path.read_bytes()) == (1, before)
        assert "cannot keep the progress" in result.stderr


def test_a_cluster_that_loses_a_worker_gives_what_one_process_gives(folder, monkeypatch):
    for number in range(40):
        save(folder / f"more-{number}.csv", feeder(arc_a=1500 + 50 * number))
    private = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **private) as cluster:
        monkeypatch.chdir(folder)  # which the workers do not follow
        show = BatchView.show

        def show_and_kill(view, outcome):
            if outcome.source == "a-quiet.csv":
                os.kill(cluster.workers[0].pid, signal.SIGKILL)
            show(view, outcome)

        alone = objects(".", status=1)
        monkeypatch.setattr(BatchView, "show", show_and_kill)
        assert objects(".", "--scheduler", cluster.scheduler_address, status=1) == alone


def test_a_scheduler_that_does_not_answer_is_named(folder, monkeypatch):
    monkeypatch.setattr("cablewatch.batch.cluster._CONNECT_S", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        result = run(folder, "--scheduler", f"127.0.0.1:{silent.getsockname()[1]}")
    assert (result.exit_code, "no Dask scheduler answers" in result.stderr) == (1, True)


def test_a_long_recording_takes_no_more_memory_than_a_short_one(tmp_path):
    def peak_bytes(seconds):
        np.save(path := tmp_path / "x.npy", np.tile(feeder(1).astype("f4"), seconds).T)
        tracemalloc.start()
        (finding,) = findings(path, "--rate", RATE_HZ, "--channels", NAMES)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert (finding["label"], finding["end_s"]) == ("none", seconds)
        return peak

    peak_bytes(1)  # Loading the model and the kernels takes memory once.
    assert peak_bytes(240) < 1.2 * peak_bytes(60)


def test_a_terminal_gets_progress_and_then_a_table(folder):
    ours, theirs = pytest.importorskip("pty").openpty()
    code = "from cablewatch.cli.analyze import analyze; analyze()"
    command = [sys.executable, "-c", code, ".", "--only", "incipient"]
    terminal = os.environ | {"TERM": "xterm", "COLUMNS": "200"}
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, cwd=folder, env=terminal):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # which is how a terminal says that its program has ended
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    text = shown.decode()
    places = [text.index(words) for words in ("Analysing", "Verdict", "arc.cfg", "3 files")]
    assert places == sorted(places)
    assert "b-broken.dat" in text


def test_the_table_says_nothing_happened_once_a_file():
    quiet = [Finding(diagnosis=name, label="none", summary="Nothing happened.") for name in "ab"]
    fault = Finding(diagnosis="c", label="AG", summary="A fault.")
    assert (worth_a_row(quiet), worth_a_row([*quiet, fault])) == (quiet[:1], [fault])
