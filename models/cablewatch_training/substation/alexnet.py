"""The paper's one-dimensional AlexNet (its Table 2)."""

from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops
from numpy.typing import NDArray

from cablewatch_training import export
from cablewatch_training.substation.restart import restarter
from cablewatch_training.substation.rows import Labels

NETWORK = (
    "1D AlexNet: five convolutions (16, 32, 48, 48, 48 channels), each with overlapping pooling, "
    "local response normalisation after the first two, and dense layers of 128 and 64"
)
_CONVOLUTIONS = ((16, 16), (32, 3), (48, 3), (48, 3), (48, 3))
_BATCH = 32
_RATE = 0.03


def alexnet(width: int, states: int, *, unroll: bool = False) -> keras.Model:
    """Five halvings leave nothing of 24 inputs, so each pooling is padded."""
    inputs = keras.Input((width,), batch_size=1 if unroll else None)
    x = layers.Reshape((width, 1))(inputs)
    for depth, (channels, kernel) in enumerate(_CONVOLUTIONS):
        x = layers.Conv1D(
            channels, kernel, padding="same", activation="relu" if depth < 4 else None
        )(x)
        if depth < 2:
            x = _response_normalised(x, channels)
        x = layers.MaxPooling1D(3, strides=2, padding="same")(x)
    x = layers.Dense(128, activation="relu")(layers.Dropout(0.5)(layers.Flatten()(x)))
    x = layers.Dropout(0.5)(layers.Dense(64, activation="relu")(x))
    return keras.Model(inputs, layers.Dense(states, activation="softmax")(x))


def _response_normalised(x: keras.KerasTensor, channels: int) -> keras.KerasTensor:
    """Each channel is divided by the energy of the five around it, found by one product."""
    near = np.abs(np.arange(channels) - np.arange(channels)[:, None]) <= 2
    return x * ops.rsqrt(1 + ops.matmul(x * x, 0.1 * near.astype(np.float32)))


class AlexNet:
    """Each `fit` starts afresh, and runs as one compiled loop."""

    def __init__(self, width: int, states: int, steps: int, seed: int) -> None:
        keras.utils.set_random_seed(seed)
        self._build, self._steps = partial(alexnet, width, states), steps
        self._model = self._build()
        self._optimizer = keras.optimizers.Adagrad(_RATE, initial_accumulator_value=1e-3)
        self._optimizer.build(self._model.trainable_variables)
        self._restart = restarter([*self._model.variables, *self._optimizer.variables])
        examples, indices = tf.TensorSpec((None, width)), tf.TensorSpec((None,), tf.int64)
        picks = tf.TensorSpec((steps, _BATCH), tf.int64)
        train, predict = (tf.function(f, autograph=False) for f in (self._loop, self._model))
        self._train = train.get_concrete_function(examples, indices, picks)
        self._predict = predict.get_concrete_function(examples)

    def fit(self, inputs: NDArray[np.float32], labels: Labels, seed: int) -> None:
        self._restart()
        picks = np.random.default_rng(seed).integers(len(labels), size=(self._steps, _BATCH))
        self._train(*map(tf.constant, (inputs, labels.astype(np.int64), picks)))

    def predict(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(self._predict(tf.constant(inputs)))

    def export(self) -> bytes:
        return export.quantize(self._build, self._model.get_weights())

    def _loop(self, inputs: Any, labels: Any, picks: Any) -> None:
        """The rate falls to nothing, so no scored row has a say in when to stop."""

        def step(count: Any) -> Any:
            with tf.GradientTape() as tape:
                answers = self._model(tf.gather(inputs, picks[count]), training=True)
                losses = ops.sparse_categorical_crossentropy(
                    tf.gather(labels, picks[count]), answers
                )
                loss = tf.reduce_mean(losses)
            done = tf.cast(count + 1, tf.float32) / self._steps
            self._optimizer.learning_rate.assign(
                _RATE * tf.reduce_min([20 * done, 1.0, 3 - 3 * done])
            )
            self._optimizer.apply(tape.gradient(loss, self._model.trainable_variables))
            return (count + 1,)

        tf.while_loop(lambda count: count < self._steps, step, (0,), parallel_iterations=1)
