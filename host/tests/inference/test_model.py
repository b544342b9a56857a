import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import cablewatch_models
from cablewatch.core.errors import InputError
from cablewatch.diagnoses.incipient.diagnosis import CONTRACT
from cablewatch.inference.model import load_model


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(cablewatch_models.__file__).parent / "incipient", tmp_path / "m")


def edit_card(folder, **changes):
    path = folder / "card.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_model_keeps_nothing_from_one_call_to_the_next():
    classifier = load_model("incipient", CONTRACT).classifier
    one, other = np.random.default_rng(0).normal(size=(2, *CONTRACT.shape)).astype(np.float32)
    first = classifier.probabilities(one)
    assert first.sum() == pytest.approx(1, abs=1e-4)
    assert not np.array_equal(classifier.probabilities(other), first)
    assert np.array_equal(classifier.probabilities(one), first)


def test_a_copy_has_the_same_identity(folder):
    copy, shipped = load_model("incipient", CONTRACT, folder), load_model("incipient", CONTRACT)
    assert copy.identity == shipped.identity


def test_a_damaged_model_is_refused(folder):
    path = folder / "model.tflite"
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(InputError, match="damaged"):
        load_model("incipient", CONTRACT, folder)


def test_a_model_for_another_input_is_refused(folder):
    edit_card(folder, contract={"name": "other", "shape": [4], "channels": [], "labels": []})
    with pytest.raises(InputError, match="'other'"):
        load_model("incipient", CONTRACT, folder)


def test_a_newer_card_asks_for_an_upgrade(folder):
    edit_card(folder, version=99)
    with pytest.raises(InputError, match="upgrade cablewatch"):
        load_model("incipient", CONTRACT, folder)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="nowhere"):
        load_model("incipient", CONTRACT, tmp_path / "nowhere")
