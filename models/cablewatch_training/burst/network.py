"""A slim form of the paper's network on the waves and frames, beside a layer on the summary.

Most convolutions are written as dense layers on neighbouring steps, so that Muon can fit them.
"""

import keras
import numpy as np
from keras import layers

from cablewatch.diagnoses.burst import CLASSES
from cablewatch.diagnoses.burst.edges import FIRST_FRAME
from cablewatch.diagnoses.burst.features import (
    CONTRACT,
    FRAMES_AT,
    SEQUENCE,
    SUMMARY_AT,
    WAVES,
    WAVES_AT,
)
from cablewatch_training.burst.simulated import KINDS, label_of

DESCRIPTION = (
    "TCN-BiLSTM-attention: four strided convolutions, of which the last takes in the frames, three "
    "residual ones (56 channels; dilation 1, 2, 4), pooling, a BiLSTM of 32, four attention heads; "
    "beside it, a dense layer each on the first pulse and the summary; dense layers of 192 and 96"
)
_WIDTH = 56


def by_kind(*, unroll: bool = False) -> keras.Model:
    """Telling every kind of burst apart teaches it more than the three classes would."""
    inputs = keras.Input(CONTRACT.shape, batch_size=1 if unroll else None)
    waves = layers.Reshape(WAVES)(inputs[:, WAVES_AT])
    stem = layers.Conv1D(16, 8, 4, "same", activation="relu", kernel_initializer="he_normal")
    framed = _halved(_halved(stem(waves), 24), 32)
    first_pulse = layers.Flatten()(framed[:, FIRST_FRAME - 1 : FIRST_FRAME + 5])
    x = layers.Concatenate()([framed, layers.Reshape(SEQUENCE)(inputs[:, FRAMES_AT])])
    x = _normalised(_halved(x, _WIDTH))
    for dilation in (1, 2, 4):
        x = x + _dilated(x, dilation)
    summary = layers.Dropout(0.04)(_normalised(inputs[:, SUMMARY_AT]))
    parts = [
        layers.GlobalMaxPooling1D()(x),
        _attended(layers.MaxPooling1D(4)(x)),
        layers.Dense(64, activation="relu")(first_pulse),
        layers.Dense(192, activation="silu")(summary),
    ]
    x = _normalised(layers.Concatenate()(parts))
    for width in (192, 96):
        x = layers.Dense(width, activation="silu")(x)
    return keras.Model(inputs, layers.Dense(len(KINDS), activation="softmax")(x))


def whole(*, unroll: bool = False) -> keras.Model:
    """It has the weights of `by_kind`, and adds up the probabilities of each class's kinds."""
    model = by_kind(unroll=unroll)
    members = np.array([[label_of(kind) == name for name in CLASSES] for kind in KINDS], "f4")
    return keras.Model(model.input, keras.ops.matmul(model.output, members))


def _normalised(x: keras.KerasTensor) -> keras.KerasTensor:
    return layers.BatchNormalization(momentum=0.95)(x)


def _halved(x: keras.KerasTensor, channels: int) -> keras.KerasTensor:
    pairs = layers.Reshape((x.shape[1] // 2, 2 * x.shape[2]))(x)
    return layers.Dense(channels, activation="relu", kernel_initializer="he_normal")(pairs)


def _dilated(x: keras.KerasTensor, dilation: int) -> keras.KerasTensor:
    padded = layers.ZeroPadding1D(dilation)(x)
    near = layers.Concatenate()([padded[:, : x.shape[1]], x, padded[:, 2 * dilation :]])
    return layers.Dense(_WIDTH, activation="relu")(near)


def _attended(x: keras.KerasTensor) -> keras.KerasTensor:
    x = layers.Bidirectional(layers.LSTM(32, return_sequences=True, unroll=True))(x)
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 16)(x, x))
    return layers.GlobalAveragePooling1D()(x)
