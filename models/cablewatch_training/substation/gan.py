"""CTGAN (Xu and others, 2019), and the substation paper's generator with self-attention."""

from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops
from numpy.typing import NDArray

from cablewatch.core.signals import Floats
from cablewatch_training.substation.modes import Modes
from cablewatch_training.substation.restart import restarter
from cablewatch_training.substation.rows import Labels

PACK = 4
"""The critic judges so many rows at once, which shows it a generator that repeats itself."""
_NOISE, _HIDDEN, _TOKEN = 32, 96, 12
_PENALTY = 10.0
_TEMPERATURE = 0.2
_AVERAGING = 0.98


@dataclass(frozen=True, slots=True)
class Settings:
    """What differential evolution chooses."""

    steps: int
    batch: int
    learning_rate: float


def generator(tokens: int, modes: int, conditions: int, *, attention: bool) -> keras.Model:
    """From noise and a condition to each token's place and the scores of its modes."""
    x = inputs = keras.Input((_NOISE + conditions,))
    if not attention:
        for _ in range(2):
            hidden = layers.BatchNormalization(momentum=0.9)(layers.Dense(_HIDDEN)(x))
            x = layers.Concatenate()([x, ops.relu(hidden)])
        x = layers.Dense(tokens * (1 + modes))(x)
        return keras.Model(inputs, layers.Reshape((tokens, 1 + modes))(x))
    x = layers.BatchNormalization(momentum=0.9)(layers.Dense(tokens * _TOKEN)(x))
    x = layers.Reshape((tokens, _TOKEN))(x)
    for _ in range(2):  # in place of the two dense layers: the paper's Eqs. 1 to 3
        query, key, value = ops.split(layers.Dense(3 * _TOKEN)(ops.leaky_relu(x)), 3, axis=-1)
        scores = ops.matmul(query * _TOKEN**-0.5, ops.swapaxes(key, 1, 2))
        x = x + ops.matmul(ops.softmax(scores), value)
    heads = layers.EinsumDense("btd,tdm->btm", (tokens, 1 + modes), bias_axes="tm")
    return keras.Model(inputs, heads(layers.Concatenate()([x, ops.relu(x)])))


def critic(width: int) -> keras.Model:
    x = inputs = keras.Input((PACK * width,))
    for _ in range(2):
        x = layers.Dense(_HIDDEN, activation="leaky_relu")(x)
    return keras.Model(inputs, layers.Dense(1)(x))


class Gan:
    """For one layout of tokens. Each `fit` starts afresh, and runs as one compiled loop."""

    def __init__(self, modes: Modes, seed: int, *, attention: bool) -> None:
        keras.utils.set_random_seed(seed)
        self._modes = modes
        self._choices = np.argwhere((modes.weights > 0) & modes.discrete[:, None])
        """The token and the mode of each condition."""
        tokens, width = modes.means.shape
        self._maker = generator(tokens, width, len(self._choices), attention=attention)
        self._critic = critic(tokens * (1 + width) + len(self._choices))
        self._optimizers = [keras.optimizers.Adam(beta_1=0.5, beta_2=0.9) for _ in range(2)]
        for optimizer, model in zip(self._optimizers, (self._maker, self._critic), strict=True):
            optimizer.build(model.trainable_variables)
        self._averages = [keras.Variable(weight.numpy()) for weight in self._maker.weights]
        moments = [variable for optimizer in self._optimizers for variable in optimizer.variables]
        self._restart = restarter(
            [*self._maker.weights, *self._critic.weights, *moments, *self._averages]
        )
        self._train = tf.function(self._loop, autograph=False).get_concrete_function(
            tf.TensorSpec((None, tokens, 1 + width)),
            *[tf.TensorSpec((None, None), tf.int32)] * 2,
            tf.TensorSpec((2, tokens, width)),
            tf.TensorSpec((), tf.int32),
        )

    def fit(
        self, modes: Modes, rows: Floats, labels: Labels, settings: Settings, seed: int
    ) -> None:
        random = np.random.default_rng(seed)
        self._modes = modes
        self._restart()
        for optimizer in self._optimizers:
            optimizer.learning_rate.assign(settings.learning_rate)
        real = modes.encode(rows, labels, random)
        shape = settings.steps, PACK * max(settings.batch // PACK, 1)
        draws = training_by_sampling(real, self._choices, shape, random)
        self._train(
            tf.constant(real, tf.float32),
            *map(tf.constant, draws),
            self._masks(),
            tf.constant(seed),
        )
        self._maker.set_weights([average.numpy() for average in self._averages])

    def sample(self, labels: Labels, random: np.random.Generator) -> tuple[Floats, Labels]:
        """A row for each label that is asked for, and the label that the generator gave it."""
        conditions = np.flatnonzero(self._choices[:, 0] == self._choices[-1, 0])[labels]
        seed = tf.constant(random.integers(2**31, size=2), tf.int32)
        tokens, _ = self._make(tf.constant(conditions), self._masks(), seed, training=False)
        return self._modes.decode(tokens.numpy().astype(float))

    def _masks(self) -> Any:
        """What is added to the scores of modes, and what multiplies places."""
        modes = self._modes
        return tf.constant(
            [np.where(modes.weights > 0, 0, -1e4), 1.0 * (modes.sigmas > 0)], tf.float32
        )

    def _make(self, conditions: Any, masks: Any, seed: Any, *, training: bool) -> tuple[Any, Any]:
        """Tokens, with a Gumbel softmax for each choice of mode; and the scores behind it."""
        noise = tf.random.stateless_normal((tf.shape(conditions)[0], _NOISE), seed)
        asked = tf.one_hot(conditions, len(self._choices))
        outputs = self._maker(tf.concat([noise, asked], axis=1), training=training)
        places, scores = tf.split(outputs, [1, outputs.shape[-1] - 1], axis=-1)
        scores += masks[0]
        uniform = tf.random.stateless_uniform(tf.shape(scores), seed + 2**20, 1e-9, 1)
        chosen = tf.nn.softmax((scores - tf.math.log(-tf.math.log(uniform))) / _TEMPERATURE)
        return tf.concat([tf.tanh(places) * masks[1, :, :1], chosen], axis=-1), scores

    def _packed(self, tokens: Any, conditions: Any) -> Any:
        flat = tf.reshape(tokens, (-1, tokens.shape[1] * tokens.shape[2]))
        joined = tf.concat([flat, tf.one_hot(conditions, len(self._choices))], axis=1)
        return tf.reshape(joined, (-1, PACK * joined.shape[1]))

    def _loop(self, real: Any, picks: Any, conditions: Any, masks: Any, seed: Any) -> None:
        def step(count: Any) -> Any:
            self._step(
                tf.gather(real, picks[count]), conditions[count], masks, tf.stack([seed, count])
            )
            return (count + 1,)

        tf.while_loop(lambda count: count < tf.shape(picks)[0], step, (0,), parallel_iterations=1)

    def _step(self, real: Any, conditions: Any, masks: Any, seed: Any) -> None:
        """One batch of made rows serves the critic's update and then the generator's."""
        with tf.GradientTape() as tape:
            tokens, scores = self._make(conditions, masks, seed, training=True)
            made = self._packed(tokens, conditions)
            with tape.stop_recording():
                self._improve_critic(self._packed(real, conditions), made, seed)
            token, mode = tf.unstack(tf.gather(self._choices, conditions), axis=1)
            asked = tf.gather(scores, token, batch_dims=1)
            disobedience = tf.nn.sparse_softmax_cross_entropy_with_logits(mode, asked)
            loss = tf.reduce_mean(disobedience) - tf.reduce_mean(self._critic(made))
        self._optimizers[0].apply(tape.gradient(loss, self._maker.trainable_variables))
        # Adversaries circle round each other, and the average of the weights lies nearer the goal.
        for average, weight in zip(self._averages, self._maker.weights, strict=True):
            average.assign(_AVERAGING * average + (1 - _AVERAGING) * weight)

    def _improve_critic(self, real: Any, made: Any, seed: Any) -> None:
        """The Wasserstein loss, with a penalty on the slope between real and made rows."""
        share = tf.random.stateless_uniform((tf.shape(real)[0], 1), seed + 2**21)
        between = share * real + (1 - share) * made
        with tf.GradientTape() as tape:
            with tf.GradientTape() as inner:
                inner.watch(between)
                scores = self._critic(between)
            slope = tf.sqrt(tf.reduce_sum(inner.gradient(scores, between) ** 2, axis=1) + 1e-12)
            of_made, of_real = tf.split(self._critic(tf.concat([made, real], axis=0)), 2)
            loss = tf.reduce_mean(of_made - of_real) + _PENALTY * tf.reduce_mean((slope - 1) ** 2)
        self._optimizers[1].apply(tape.gradient(loss, self._critic.trainable_variables))


def training_by_sampling(
    real: Floats, choices: NDArray[np.intp], shape: tuple[int, int], random: np.random.Generator
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """For each place in each batch, a real row and a condition that it meets.

    A column's values are asked for by the logarithm of their frequency, so that rare ones are
    learned. The label, which is all that generation asks for, gets at least half of the turns.
    """
    meets = real[:, choices[:, 0], 1 + choices[:, 1]].T > 0
    counts = meets.sum(axis=1)
    tokens = choices[:, 0]
    chances = np.log1p(counts) / np.bincount(tokens, np.log1p(counts))[tokens]
    chances[tokens == tokens[-1]] *= max(len(set(tokens)) - 1, 1)
    conditions = random.choice(len(choices), shape, p=chances / chances.sum())
    members = np.argsort(~meets, axis=1, kind="stable")
    picks = members[conditions, random.integers(counts[conditions])]
    return picks.astype(np.int32), conditions.astype(np.int32)
