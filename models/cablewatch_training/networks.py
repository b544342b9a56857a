"""The networks."""

import keras
from keras import layers

TCN_BILSTM_ATTENTION = (
    "TCN-BiLSTM-attention: a strided stem, three causal residual blocks (32, 64, 64 channels; "
    "dilation 1, 2, 4), pooling, a BiLSTM of 64, four attention heads, a dense layer of 64"
)


def tcn_bilstm_attention(
    shape: tuple[int, ...],
    classes: int,
    *,
    stride: int = 8,
    pool: int = 4,
    unroll: bool = False,
    without: tuple[str, ...] = (),
) -> keras.Model:
    """The cable paper's network (its section 4.1), behind a stem that shortens the sequence.

    `unroll` builds the twin for export: batch size 1 and no loop, which LiteRT runs as it is.
    `without` leaves out any of "TCN", "BiLSTM" and "attention", for an ablation.
    """
    inputs = keras.Input(shape, batch_size=1 if unroll else None)
    x = stem(inputs, stride)
    for channels, dilation in () if "TCN" in without else ((32, 1), (64, 2), (64, 4)):
        x = residual_block(x, channels, dilation)
    x = layers.MaxPooling1D(pool)(x)
    if "BiLSTM" not in without:
        x = bilstm(x, unroll=unroll)
    if "attention" not in without:
        x = self_attention(x)
    return keras.Model(inputs, classified(x, classes))


def stem(x: keras.KerasTensor, stride: int, channels: int = 32) -> keras.KerasTensor:
    return layers.Conv1D(channels, 2 * stride, stride, "same", activation="relu")(x)


def bilstm(x: keras.KerasTensor, *, unroll: bool = False) -> keras.KerasTensor:
    x = layers.Bidirectional(layers.LSTM(64, return_sequences=True, unroll=unroll))(x)
    return layers.Dropout(0.3)(x)


def self_attention(x: keras.KerasTensor) -> keras.KerasTensor:
    attended = layers.MultiHeadAttention(num_heads=4, key_dim=32)(x, x)
    return layers.LayerNormalization()(x + layers.Dropout(0.3)(attended))


def classified(x: keras.KerasTensor, classes: int) -> keras.KerasTensor:
    x = layers.Dense(64, activation="relu")(layers.GlobalAveragePooling1D()(x))
    return layers.Dense(classes, activation="softmax")(x)


def residual_block(x: keras.KerasTensor, channels: int, dilation: int) -> keras.KerasTensor:
    y = x
    for _ in range(2):
        y = layers.Conv1D(channels, 3, padding="causal", dilation_rate=dilation)(y)
        y = layers.ReLU()(y)
    return y + (x if x.shape[-1] == channels else layers.Conv1D(channels, 1)(x))
