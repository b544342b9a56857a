"""The network that scores candidate circuits, and its fitting."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
from keras import layers
from numpy.typing import NDArray

from cablewatch.diagnoses.circuits.grouping import CONTRACT
from cablewatch_training.circuits.scorer import Rows
from cablewatch_training.fitting import Schedule, Weights

SCORER = "A perceptron with hidden layers of 160, 96 and 48, applied to each candidate circuit"


def scorer(*, unroll: bool = False) -> keras.Model:
    """`unroll` builds the twin for export, which takes a fixed number of candidates at once."""
    x = inputs = keras.Input(CONTRACT.shape, 1) if unroll else keras.Input(CONTRACT.shape[1:])
    for width in 160, 96, 48:
        x = layers.Dense(width, activation="relu")(x)
    return keras.Model(inputs, layers.Dense(1)(x))


def fit_scorer(rows: Rows, schedule: Schedule, seed: int) -> Weights:
    keras.backend.clear_session()
    keras.utils.set_random_seed(seed)
    model, random = scorer(), np.random.default_rng(seed)
    rate = keras.optimizers.schedules.CosineDecay(schedule.learning_rate, schedule.steps)
    model.compile(
        keras.optimizers.AdamW(rate, weight_decay=schedule.weight_decay, global_clipnorm=1.0),
        keras.losses.BinaryCrossentropy(from_logits=True),
        steps_per_execution=20,
    )

    def batches() -> Iterator[tuple[NDArray[Any], ...]]:
        while True:
            picks = random.integers(len(rows.labels), size=schedule.batch)
            yield (
                rows.inputs[picks].astype(np.float32),
                rows.labels[picks, None],
                rows.weights[picks],
            )

    model.fit(batches(), steps_per_epoch=schedule.steps, shuffle=False, verbose=0)
    return list(model.get_weights())
