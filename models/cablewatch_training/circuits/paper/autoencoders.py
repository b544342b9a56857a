"""The paper's TCN autoencoder (section 4.3), the LSTM one of its ablation, and their fitting."""

from collections.abc import Callable
from functools import partial

import keras
import numpy as np
from keras import layers

from cablewatch.core.signals import Floats
from cablewatch.diagnoses.circuits.paper.method import CODE_SHAPE, CONTRACT
from cablewatch_training.fitting import Builder, Weights

TCN_AUTOENCODER = (
    "TCN autoencoder: three causal residual blocks (20 channels; dilation 1, 2, 4), a code of "
    "32 steps by 2, and three such blocks again"
)
_FILTERS = 20  # with fewer, the converter would leave the weights unquantized
_SHRINK = CONTRACT.shape[0] // CODE_SHAPE[0]
_STAGES = 4  # the paper halves its rate after each quarter of its 200 epochs
_Stack = Callable[[keras.KerasTensor], keras.KerasTensor]
_l2 = partial(keras.regularizers.L2, 1e-4)


def tcn(*, unroll: bool = False) -> keras.Model:
    """`unroll` builds the twin for export, with a batch size of 1."""
    return _autoencoder(_tcn_blocks, unroll)


def lstm(*, unroll: bool = False) -> keras.Model:
    return _autoencoder(lambda x: layers.LSTM(32, return_sequences=True)(x), unroll)


def _autoencoder(stack: _Stack, unroll: bool) -> keras.Model:
    """Its one output is the reconstruction followed by the code."""
    inputs = keras.Input(CONTRACT.shape, batch_size=1 if unroll else None)
    code = layers.Conv1D(CODE_SHAPE[1], 1)(layers.AveragePooling1D(_SHRINK)(stack(inputs)))
    rebuilt = layers.Conv1D(1, 1)(stack(layers.UpSampling1D(_SHRINK)(code)))
    return keras.Model(inputs, layers.Concatenate()([layers.Flatten()(x) for x in (rebuilt, code)]))


def _tcn_blocks(x: keras.KerasTensor) -> keras.KerasTensor:
    for dilation in 1, 2, 4:
        y = x
        for _ in range(2):
            y = layers.Conv1D(
                _FILTERS, 3, padding="causal", dilation_rate=dilation, kernel_regularizer=_l2()
            )(y)
        y = layers.Dropout(0.1)(layers.ReLU()(layers.BatchNormalization(momentum=0.9)(y)))
        x = y + (x if x.shape[-1] == _FILTERS else layers.Conv1D(_FILTERS, 1)(x))
    return x


def fit_autoencoder(build: Builder, shapes: Floats, epochs: int, seed: int) -> list[Weights]:
    """The weights before training and after each epoch."""
    keras.backend.clear_session()
    keras.utils.set_random_seed(seed)
    model = build()
    snapshots = [model.get_weights()]
    model.compile(
        keras.optimizers.Adam(global_clipnorm=1.0),
        lambda shape, output: keras.losses.mean_squared_error(shape, output[:, : shapes.shape[1]]),
    )
    callbacks = [
        keras.callbacks.LearningRateScheduler(lambda k: 1e-3 / 2 ** (_STAGES * k // epochs)),
        keras.callbacks.LambdaCallback(
            on_epoch_end=lambda *_: snapshots.append(model.get_weights())
        ),
    ]
    rows = shapes.astype(np.float32)
    model.fit(rows[..., None], rows, batch_size=32, epochs=epochs, callbacks=callbacks, verbose=0)
    return snapshots


def float_outputs(build: Builder, snapshots: list[Weights], shapes: Floats) -> list[Floats]:
    model, outputs = build(), []
    for weights in snapshots:
        model.set_weights(weights)
        outputs.append(model.predict(shapes[..., None], batch_size=240, verbose=0).astype(float))
    return outputs
