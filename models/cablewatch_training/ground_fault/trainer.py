"""Fits one small network many times over. Tracing it costs more than a fit, so it is done once."""

import math
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from cablewatch_training.fitting import Weights


class Trainer:
    """The model gives logits and a penalty for each example. Each `fit` starts afresh."""

    def __init__(self, build: Callable[[], keras.Model], batch: int, seed: int) -> None:
        keras.backend.clear_session()
        keras.utils.set_random_seed(seed)
        self.model, self._batch = build(), batch
        self._optimizer = keras.optimizers.Adam(global_clipnorm=2.0)
        self._optimizer.build(self.model.trainable_variables)
        self._variables = [*self.model.weights, *self._optimizer.variables]
        self._start = [variable.numpy() for variable in self._variables]
        self._step = tf.function(self._descend, autograph=False).get_concrete_function(
            tf.TensorSpec((batch, *self.model.input_shape[1:])),
            tf.TensorSpec((batch,), tf.int64),
            tf.TensorSpec(()),
        )

    def _descend(self, inputs: Any, labels: Any, rate: Any) -> None:
        with tf.GradientTape() as tape:
            logits, penalty = self.model(inputs, training=True)
            misfit = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
            loss = tf.reduce_mean(misfit + penalty)
        self._optimizer.learning_rate.assign(rate)
        self._optimizer.apply(tape.gradient(loss, self.model.trainable_variables))

    def fit(
        self, inputs: NDArray[Any], labels: NDArray[np.intp], steps: int, rate: float, seed: int
    ) -> Weights:
        """The rate follows a cosine to nothing, so no scored data has a say in when to stop."""
        for variable, value in zip(self._variables, self._start, strict=True):
            variable.assign(value)
        random = np.random.default_rng(seed)
        for step in range(steps):
            rows = random.integers(len(labels), size=self._batch)
            share = min(20 * (step + 1) / steps, 0.5 + 0.5 * math.cos(math.pi * step / steps))
            batch = inputs[rows].astype(np.float32), labels[rows], np.float32(rate * share)
            self._step(*map(tf.constant, batch))
        return list(self.model.get_weights())

    def logits(self, inputs: NDArray[Any]) -> NDArray[np.float32]:
        parts = np.array_split(inputs.astype(np.float32), math.ceil(len(inputs) / 2048))
        return np.concatenate([self.model(part)[0].numpy() for part in parts])
