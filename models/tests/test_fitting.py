import numpy as np
import pytest

pytest.importorskip("keras", reason="needs the train extra")

import keras

from cablewatch_training import fitting
from cablewatch_training.examples import Examples


def network():
    return keras.Sequential([keras.Input((3,)), keras.layers.Dense(2, activation="softmax")])


def test_an_interrupted_fit_resumes_and_ends_as_an_unbroken_one_does(tmp_path, monkeypatch):
    rounds = []

    class Backup(keras.callbacks.BackupAndRestore):
        def on_epoch_end(self, epoch, logs=None):
            super().on_epoch_end(epoch, logs)
            rounds.append(epoch)
            if rounds == [0, 1]:
                raise InterruptedError

    monkeypatch.setattr(keras.callbacks, "BackupAndRestore", Backup)
    monkeypatch.setattr(fitting, "_STEPS_A_BACKUP", 5)
    one = Examples(np.float16([[1, -2, 3]]), np.array([1]), np.array(["a"]))  # so batches are alike
    job = network, [(one, 1.0)], fitting.Schedule(20, 0.05), 0
    with pytest.raises(InterruptedError):
        fitting.fit(*job, backup=tmp_path)
    resumed = fitting.fit(*job, backup=tmp_path)
    assert rounds == [0, 1, 2, 3]
    for ours, unbroken in zip(resumed, fitting.fit(*job), strict=True):
        np.testing.assert_allclose(ours, unbroken, rtol=1e-5)
