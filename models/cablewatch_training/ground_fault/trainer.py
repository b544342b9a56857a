"""Fits one small network many times over. Tracing it costs more than a fit, so it is done once."""

import math
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from scipy.special import softmax

from cablewatch.core.signals import Floats
from cablewatch_training.fitting import Weights

_REVIEWS, _LEAST_STEPS = 6, 400  # how often the hard examples are looked for
_EASY, _HARD = 0.04, 0.5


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
            tf.TensorSpec((batch,)),
            tf.TensorSpec(()),
        )

    def _descend(self, inputs: Any, labels: Any, weights: Any, rate: Any) -> None:
        with tf.GradientTape() as tape:
            logits, penalty = self.model(inputs, training=True)
            misfit = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
            loss = tf.reduce_mean(weights * (misfit + penalty))
        self._optimizer.learning_rate.assign(rate)
        self._optimizer.apply(tape.gradient(loss, self.model.trainable_variables))

    def fit(
        self,
        inputs: NDArray[Any],
        labels: NDArray[np.intp],
        steps: int,
        rate: float,
        seed: int,
        weights: Floats | None = None,
    ) -> Weights:
        """The rate follows a cosine to nothing, so no scored data has a say in when to stop.

        Given `weights`, hard examples are drawn more often and weigh as much less, which leaves
        the loss as it was: most examples are so easy that they teach nothing.
        """
        for variable, value in zip(self._variables, self._start, strict=True):
            variable.assign(value)
        random = np.random.default_rng(seed)
        for part in np.array_split(np.arange(steps), min(_REVIEWS, 1 + steps // _LEAST_STEPS)):
            if weights is None:
                drawn = np.stack([random.integers(len(labels), size=self._batch) for _ in part])
                weighing = np.ones(len(labels), np.float32)
            else:
                odds = weights * (self._hardness(inputs, labels) if part[0] else 1.0)
                drawn = random.choice(len(labels), (len(part), self._batch), p=odds / odds.sum())
                weighing = (weights / weights.sum() * odds.sum() / odds).astype(np.float32)
            for step, rows in zip(part, drawn, strict=True):
                share = min(20 * (step + 1) / steps, 0.5 + 0.5 * math.cos(math.pi * step / steps))
                batch = inputs[rows].astype(np.float32), labels[rows], weighing[rows]
                self._step(*map(tf.constant, (*batch, np.float32(rate * share))))
        return list(self.model.get_weights())

    def logits(self, inputs: NDArray[Any]) -> NDArray[np.float32]:
        parts = np.array_split(inputs, math.ceil(len(inputs) / 2048))
        return np.concatenate([self.model(part.astype(np.float32))[0].numpy() for part in parts])

    def _hardness(self, inputs: NDArray[Any], labels: NDArray[np.intp]) -> Floats:
        right = softmax(self.logits(inputs).astype(np.float64), axis=1)[range(len(labels)), labels]
        return np.asarray(np.minimum(np.sqrt(1 - right), _HARD) + _EASY)
