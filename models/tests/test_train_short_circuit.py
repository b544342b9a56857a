import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from cablewatch.core.site import Site
from cablewatch.diagnoses.short_circuit import diagnosis, features
from cablewatch.simulation import grid

pytest.importorskip("sklearn", reason="needs the train extra")

from cablewatch_training.short_circuit import data, grid_records
from cablewatch_training.short_circuit.grid_scores import index


def test_a_smoke_run_gives_a_model_that_loads(tmp_path):
    command = [Path(sys.executable).parent / "cablewatch-train", "short_circuit", "--smoke"]
    options = ["--out", tmp_path / "model", "--cache", tmp_path / "cache"]
    done = subprocess.run([*command, *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    card = json.loads((tmp_path / "model/card.json").read_text())
    assert len(card["metrics"]["noise"]["both"]["accuracies"]) == 5
    loaded = diagnosis.load(Site(models={"short_circuit": str(tmp_path / "model")}))
    assert loaded.model_identity == f"short_circuit-{card['sha256'][:12]}"


def test_the_index_is_the_papers():
    assert index([0.9597, 0.9827, 0.9846, 0.9901, 0.9902]) == pytest.approx(0.008826, abs=1e-5)


def test_noise_has_the_stated_ratio_in_every_channel():
    clean = np.sin(np.arange(40_000) / 9) * np.array([[1.0], [500.0]])
    noisy = grid_records.with_noise(clean, np.random.default_rng(0).normal(size=clean.shape), 10)
    assert clean.var(axis=1) / (noisy - clean).var(axis=1) == pytest.approx([10, 10], rel=0.03)


def test_an_input_with_signals_masked_is_what_such_a_bay_gives():
    case = grid.draw(1)
    values, onset = grid.simulate(case)[4], round(case.start_s * grid.RATE_HZ)

    def example(inputs):
        scene = data.scene_at(values, grid.RATE_HZ, grid.LINE_HZ, onset, inputs)
        return features.network_input(scene, onset, np.inf)

    for inputs in ("voltage", "current"):
        assert np.allclose(data.only(example("both"), inputs), example(inputs), atol=1e-5)
