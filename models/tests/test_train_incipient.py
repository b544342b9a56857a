import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cablewatch
from cablewatch.simulation import cases

pytest.importorskip("sklearn", reason="needs the train extra")

TRAIN = [Path(sys.executable).parent / "cablewatch-train", "incipient"]
KINDS = {"sub-cycle-high": "sub_cycle", "breaker": "permanent", "load-on": "disturbance"}


@pytest.fixture
def folder(tmp_path):
    """A user's own recordings."""
    lines = ["file,label,group"]
    for kind, label in KINDS.items():
        for seed in range(2):
            values = cases.simulate(cases.draw(kind, seed), 2000.0, 0.35).values
            table = np.vstack([np.arange(values.shape[1]) / 2000, values]).T
            header = "time,Ia,Ib,Ic,In,Va,Vb,Vc"
            np.savetxt(tmp_path / f"{kind}{seed}.csv", table, "%.4f", ",", "\n", header, "", "")
            lines.append(f"{kind}{seed}.csv,{label},{kind}{seed}")
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    return tmp_path


def test_a_users_records_give_a_model_that_the_site_file_can_name(
    folder, tmp_path_factory, monkeypatch
):
    monkeypatch.setenv("PYTHON_CPU_COUNT", "1")  # so that TensorFlow is loaded only once
    out, cache = tmp_path_factory.mktemp("model"), tmp_path_factory.mktemp("cache")
    command = [*TRAIN, "--data", folder, "--out", out, "--cache", cache, "--smoke"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    card = json.loads((out / "card.json").read_text())
    measured, simulated = card["metrics"]["measured"], card["metrics"]["simulated"]
    assert measured["diagnosis"]["groups"] == sum(map(len, measured["folds"])) == 6
    gap = simulated["diagnosis"]["accuracy"] - simulated["before_quantization"]["accuracy"]
    assert abs(gap) < 0.1

    site = folder / "site.toml"
    site.write_text(done.stdout[done.stdout.index("[models]") :])
    finding = cablewatch.analyze(folder / "breaker0.csv", site=site, only="incipient")[0]
    assert finding.model == f"incipient-{card['sha256'][:12]}"

    again = subprocess.run(command, capture_output=True, text=True)
    assert (again.returncode, "already holds a model" in again.stderr) == (1, True)


def test_a_missing_recording_is_named_before_any_training(folder, tmp_path_factory):
    (folder / "breaker1.csv").unlink()
    out = tmp_path_factory.mktemp("model")
    command = [*TRAIN, "--data", folder, "--out", out, "--cache", out]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "breaker1.csv" in done.stderr
    assert "simulate cases" not in done.stderr
