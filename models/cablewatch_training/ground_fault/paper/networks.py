"""The paper's network and its four baselines. All take (channels, features) and give logits."""

from collections.abc import Callable

import keras
from keras import layers, ops

from cablewatch_training.ground_fault.paper.cases import CLASSES
from cablewatch_training.ground_fault.paper.features import KEPT
from cablewatch_training.ground_fault.tabnet import Settings, Tensor, tabnet
from cablewatch_training.networks import residual_block

_CHANNELS = 8
_CAPSULE = 8


def attention_tabnet(settings: Settings, *, as_published: bool) -> keras.Model:
    """Channel attention (Eq. 3), then TabNet.

    Eq. 4 adds the weighted channels up, which loses which feeder a feature came from. We weigh
    them the same way, and let a dense layer mix them into a row.
    """
    table = keras.Input((_CHANNELS, KEPT))
    weights = layers.Dense(_CHANNELS, "softmax", kernel_initializer="zeros")(ops.mean(table, -1))
    weighted = table * ops.expand_dims(weights, -1)
    if as_published:
        row = ops.sum(weighted, axis=1)
    else:
        row = layers.Dense(KEPT, use_bias=False)(layers.Flatten()(weighted))
    decision, _, entropy = tabnet(row, settings)
    return keras.Model(table, [layers.Dense(len(CLASSES))(decision), settings.sparsity * entropy])


def _baseline(body: Callable[[Tensor], Tensor]) -> Callable[[], keras.Model]:
    """The baselines read the features as a sequence with eight channels."""

    def build() -> keras.Model:
        table = keras.Input((_CHANNELS, KEPT))
        logits = body(ops.transpose(table, (0, 2, 1)))
        return keras.Model(table, [logits, 0.0 * logits[:, 0]])

    return build


def _classify(x: Tensor) -> Tensor:
    return layers.Dense(len(CLASSES))(layers.Flatten()(x))


def _tcn(x: Tensor) -> Tensor:
    for dilation in (1, 2, 4):
        x = residual_block(x, 16, dilation)
    return _classify(x)


def _cnn_lstm(x: Tensor) -> Tensor:
    x = layers.MaxPooling1D(2)(layers.Conv1D(32, 3, activation="relu")(x))
    return _classify(layers.LSTM(32, unroll=True)(x))


def _dual_branch_cnn(x: Tensor) -> Tensor:
    """One branch for the voltages and one for the currents."""
    branches = []
    for branch in ops.split(x, 2, axis=-1):
        for _ in range(2):
            branch = layers.Conv1D(16, 3, activation="relu")(branch)
        branches.append(layers.Flatten()(layers.MaxPooling1D(2)(branch)))
    return _classify(layers.Dense(64, "relu")(layers.Concatenate()(branches)))


def _capsules(x: Tensor) -> Tensor:
    """Sparse filtering (soft absolute value, then unit length), and routing by agreement."""
    x = ops.sqrt(ops.square(layers.Conv1D(16, 5, strides=5)(x)) + 1e-8)
    x = layers.UnitNormalization()(x)
    primary = _squash(layers.Reshape((-1, _CAPSULE))(layers.Conv1D(16, 1)(x)))
    shape = (primary.shape[1], len(CLASSES), _CAPSULE)
    votes = layers.EinsumDense("bid,idce->bice", shape)(primary)
    agreement = 0.0 * votes[..., :1]
    for _ in range(3):
        couplings = len(CLASSES) * ops.softmax(agreement, axis=2)
        output = _squash(ops.sum(couplings * votes, axis=1, keepdims=True))
        agreement = agreement + ops.sum(votes * output, -1, keepdims=True)
    return 20.0 * ops.sqrt(ops.sum(ops.square(output[:, 0]), -1) + 1e-8)


def _squash(x: Tensor) -> Tensor:
    square = ops.sum(ops.square(x), -1, keepdims=True)
    return x * ops.sqrt(square + 1e-8) / (1.0 + square)


BASELINES = {
    "TCN": _baseline(_tcn),
    "CNN-LSTM": _baseline(_cnn_lstm),
    "dual-branch CNN": _baseline(_dual_branch_cnn),
    "capsules with sparse filtering": _baseline(_capsules),
}
