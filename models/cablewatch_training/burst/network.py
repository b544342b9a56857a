"""The paper's network on the frames, beside dense layers on the summary."""

import keras
from keras import layers

from cablewatch.diagnoses.burst import CLASSES
from cablewatch.diagnoses.burst.features import CONTRACT, SEQUENCE
from cablewatch.diagnoses.burst.summary import MEASURES
from cablewatch_training.fitting import Weights
from cablewatch_training.networks import TCN_BILSTM_ATTENTION, tcn_bilstm_attention

DESCRIPTION = f"{TCN_BILSTM_ATTENTION}; beside it, dense layers of 384, 192 and 96 on the summary"
STRIDE, POOL = 4, 2


def on_summary(classes: int) -> keras.Model:
    inputs = keras.Input((MEASURES,))
    x = layers.BatchNormalization(momentum=0.95)(inputs)
    for width in (384, 192, 96):
        x = layers.Dense(width, activation="silu")(layers.Dropout(0.04)(x))
    return keras.Model(inputs, layers.Dense(classes, activation="softmax")(x))


def _headless(model: keras.Model, name: str) -> keras.Model:
    return keras.Model(model.input, model.layers[-2].output, name=name)


def whole(*, unroll: bool = False, summary_fixed: bool = False) -> keras.Model:
    inputs = keras.Input(CONTRACT.shape, batch_size=1 if unroll else None)
    papers = tcn_bilstm_attention(SEQUENCE, len(CLASSES), stride=STRIDE, pool=POOL, unroll=unroll)
    dense = _headless(on_summary(len(CLASSES)), "summary")
    dense.trainable = not summary_fixed
    frames = layers.Reshape(SEQUENCE)(inputs[:, :-MEASURES])
    both = [_headless(papers, "sequence")(frames), dense(inputs[:, -MEASURES:])]
    answer = layers.Dense(len(CLASSES), activation="softmax", kernel_initializer="zeros")
    return keras.Model(inputs, answer(layers.Concatenate()(both)))


def started_from(summary_weights: Weights, seed: int) -> Weights:
    """For `whole`, from those of `on_summary`, whose last layer is dropped."""
    keras.utils.set_random_seed(seed)
    model = whole()
    model.get_layer("summary").set_weights(summary_weights[:-2])
    return list(model.get_weights())
