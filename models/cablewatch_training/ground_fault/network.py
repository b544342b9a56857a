"""The shipped network: channel attention over the feeders, then one TabNet that scores each."""

import keras
import tensorflow as tf
from keras import layers, ops

from cablewatch.diagnoses.ground_fault.features import NAMES, SLOTS
from cablewatch_training.ground_fault.tabnet import Settings, Tensor, tabnet

_CONTEXT = 16
_ABSENT = 1e4


def describe(settings: Settings) -> str:
    return (
        "Channel attention over the feeders, then one TabNet with sparsemax for each: "
        f"{settings.steps} steps, widths {settings.decision_width} and {settings.attention_width}"
    )


class _Pack(layers.Layer):  # type: ignore[misc]
    """Keeps the rows in use. The exported twin needs fixed shapes, and keeps them all."""

    def __init__(self, idle: bool) -> None:
        super().__init__()
        self.idle = idle

    def call(self, rows: Tensor, used: Tensor) -> Tensor:
        return rows if self.idle else tf.gather_nd(rows, tf.where(used))


class _Unpack(_Pack):
    def call(self, rows: Tensor, used: Tensor) -> Tensor:
        if self.idle:
            return rows
        return tf.scatter_nd(tf.where(used), rows, [tf.size(used, tf.int64), rows.shape[1]])


def build(settings: Settings, *, unroll: bool = False) -> keras.Model:
    """Weights are shared among feeders, so their number and order do not count.

    For training it gives logits, the bus's last, and the sparsity penalty. The twin that `unroll`
    builds for export gives, for each feeder, its logit and then each feature's share in it.
    """
    table = keras.Input((SLOTS, len(NAMES)), batch_size=1 if unroll else None)
    present = table[..., -1:]
    absent = _ABSENT * (1 - present)
    embedded = layers.Dense(_CONTEXT, "relu")(table)
    weights = ops.softmax(layers.Dense(2)(embedded) - absent, axis=1)  # the paper's Eq. 3
    fused = ops.matmul(ops.transpose(weights, (0, 2, 1)), embedded)  # and its Eq. 4
    context = ops.repeat(ops.reshape(fused, (-1, 2 * _CONTEXT)), SLOTS, axis=0)

    # Empty slots would slow training down, and spoil its batch statistics.
    used = ops.reshape(present, (-1,))
    packed = _Pack(unroll)(ops.reshape(table, (-1, len(NAMES))), used)
    decision, shares, entropy = tabnet(packed, settings)
    decision = _Unpack(unroll)(decision, used)
    hidden = layers.Dense(32, "relu")(ops.concatenate([decision, context], axis=-1))
    logits = ops.reshape(layers.Dense(1)(hidden), (-1, SLOTS, 1))
    if unroll:
        shares = ops.reshape(shares, (-1, SLOTS, len(NAMES)))
        return keras.Model(table, ops.concatenate([logits, shares], axis=-1))
    penalty = ops.mean(ops.reshape(_Unpack(unroll)(entropy[:, None], used), (-1, SLOTS)), axis=1)
    with_bus = ops.pad((logits - absent)[..., 0], ((0, 0), (0, 1)))
    return keras.Model(table, [with_bus, settings.sparsity * penalty])
