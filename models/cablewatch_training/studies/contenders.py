"""Models to compare: the cable paper's baselines (its Table 7) and ablations (its Table 6)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import keras
import numpy as np
from keras import layers
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

from cablewatch_training import networks
from cablewatch_training.examples import Examples
from cablewatch_training.fitting import Schedule, fit

type Probabilities = NDArray[np.float32]
type View = Callable[[Any], NDArray[Any]]
"""Picks what a contender is given from a set of examples, as (examples, steps, channels)."""
type Network = Callable[..., keras.Model]
"""Takes a shape and a number of classes, with `stride` and `pool` by keyword."""


class Contender(Protocol):
    def answers(
        self, training: Examples, tests: Mapping[str, Examples], classes: int, seed: int
    ) -> dict[str, Probabilities]:
        """Learn from `training`, and give each test's probabilities."""


def whole(examples: Examples) -> NDArray[Any]:
    return examples.inputs


@dataclass(frozen=True, slots=True)
class Trained:
    network: Network
    schedule: Schedule
    stride: int
    pool: int
    view: View = whole

    def answers(
        self, training: Examples, tests: Mapping[str, Examples], classes: int, seed: int
    ) -> dict[str, Probabilities]:
        seen = Examples(self.view(training), training.labels, training.groups)
        shape = seen.inputs.shape[1:]
        build = partial(self.network, shape, classes, stride=self.stride, pool=self.pool)
        weights = fit(build, [(seen, 1.0)], self.schedule, seed)
        model = build()
        model.set_weights(weights)
        return {
            name: model.predict(self.view(test).astype(np.float32), batch_size=250, verbose=0)
            for name, test in tests.items()
        }


@dataclass(frozen=True, slots=True)
class Forest:
    view: View = whole
    trees: int = 200

    def answers(
        self, training: Examples, tests: Mapping[str, Examples], classes: int, seed: int
    ) -> dict[str, Probabilities]:
        forest = RandomForestClassifier(self.trees, max_depth=20, random_state=seed)
        forest.fit(self.view(training).reshape(len(training), -1), training.labels)
        places = np.eye(classes, dtype=np.float32)[forest.classes_]
        return {
            name: forest.predict_proba(self.view(test).reshape(len(test), -1)) @ places
            for name, test in tests.items()
        }


def _network(body: Callable[[Any, int], Any], width: int = 32) -> Network:
    """Every one has the same stem before it and the same classifier after it."""

    def build(shape: tuple[int, ...], classes: int, *, stride: int, pool: int) -> keras.Model:
        inputs = keras.Input(shape)
        x = body(networks.stem(inputs, stride, width), pool)
        return keras.Model(inputs, networks.classified(x, classes))

    return build


def _convolved(x: keras.KerasTensor, *widths: int) -> keras.KerasTensor:
    for width in widths:
        x = layers.Conv1D(width, 3, padding="same", activation="relu")(x)
    return x


def _encoded(x: keras.KerasTensor, pool: int) -> keras.KerasTensor:
    x = layers.Dense(128)(layers.MaxPooling1D(pool)(x))
    angles = np.arange(x.shape[1])[:, None] / 10_000 ** (np.arange(64) / 64)
    x = x + np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)
    for _ in range(2):
        x = networks.self_attention(x)
        widened = layers.Dense(128)(layers.Dense(256, activation="relu")(x))
        x = layers.LayerNormalization()(x + layers.Dropout(0.3)(widened))
    return x


def _two_bilstms(x: keras.KerasTensor, pool: int) -> keras.KerasTensor:
    return networks.bilstm(networks.bilstm(layers.MaxPooling1D(pool)(x)))


def _cnn_bilstm_attention(x: keras.KerasTensor, pool: int) -> keras.KerasTensor:
    x = layers.MaxPooling1D(pool)(_convolved(x, 32, 64))
    return networks.self_attention(networks.bilstm(x))


BASELINES: dict[str, Network] = {
    "1D-CNN": _network(lambda x, _: _convolved(x, 32, 64, 64)),
    "Bi-LSTM": _network(_two_bilstms),
    "Transformer": _network(_encoded),
    "CNN-BiLSTM-attention": _network(_cnn_bilstm_attention),
}
ABLATIONS: dict[str, Network] = {
    "TCN only": partial(networks.tcn_bilstm_attention, without=("BiLSTM", "attention")),
    "BiLSTM only": partial(networks.tcn_bilstm_attention, without=("TCN", "attention")),
    "TCN-BiLSTM": partial(networks.tcn_bilstm_attention, without=("attention",)),
}
