"""The paper's 1D CNN: convolutions, depthwise blocks, global attention and three dense layers."""

from dataclasses import dataclass

import keras
from keras import layers

from cablewatch.diagnoses.short_circuit.diagnosis import CONTRACT


@dataclass(frozen=True, slots=True)
class Layout:
    """The paper gives no sizes, so the search chooses them."""

    filters: int = 24
    kernel: int = 5
    dropout: float = 0.1

    def describe(self) -> str:
        widths = ", ".join(str(self.filters * k) for k in (2, 3))
        return (
            f"1D CNN: a convolution of {self.filters} filters of length {self.kernel}, two "
            f"depthwise-separable blocks ({widths} channels), each stage pooled and given global "
            "attention, then dense layers of 64, 32 and 11"
        )


def cnn(layout: Layout, *, unroll: bool = False) -> keras.Model:
    """It has no loop for `unroll` to undo, so the exported model takes batches of any size."""
    inputs = keras.Input(CONTRACT.shape)
    x = layers.Conv1D(layout.filters, layout.kernel, padding="same", activation="relu")(inputs)
    x = _global_attention(layers.MaxPooling1D(2)(x))
    for width in (2, 3):
        x = layers.DepthwiseConv1D(layout.kernel, padding="same")(x)
        x = layers.Dense(width * layout.filters, activation="relu")(x)
        x = _global_attention(layers.MaxPooling1D(2)(x))
    x = layers.Dropout(layout.dropout)(layers.Flatten()(x))
    for units in (64, 32):
        x = layers.Dense(units, activation="relu")(x)
    return keras.Model(inputs, layers.Dense(len(CONTRACT.labels), activation="softmax")(x))


def _global_attention(x: keras.KerasTensor) -> keras.KerasTensor:
    """Pools the whole window by learned weights, and adds what it makes of that to every step."""
    steps, channels = x.shape[1:]
    weights = layers.Softmax()(layers.Reshape((1, steps))(layers.Dense(1)(x)))
    context = layers.Dense(channels // 2, activation="relu")(keras.ops.matmul(weights, x))
    return x + layers.Dense(channels)(context)
