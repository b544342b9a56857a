"""From Keras weights to the folder that a diagnosis loads, for every diagnosis."""

import contextlib
import io
from pathlib import Path

import tensorflow as tf

from cablewatch.core.errors import OutputError
from cablewatch.inference.card import MODEL_FILE, Card, write_card
from cablewatch_training.fitting import Builder, Weights

QUANTIZATION = "int8 weights and dynamically quantized int8 activations (dynamic range)"


def quantize(build: Builder, weights: Weights) -> bytes:
    twin = build(unroll=True)
    twin.set_weights(weights)
    converter = tf.lite.TFLiteConverter.from_keras_model(twin)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    with contextlib.redirect_stdout(io.StringIO()):  # Keras lists every tensor that it exports
        return bytes(converter.convert())


def save(content: bytes, card: Card, folder: Path, others: dict[str, bytes] | None = None) -> None:
    try:
        for name, stored in {MODEL_FILE: content, **(others or {})}.items():
            (folder / name).write_bytes(stored)
        write_card(card, folder)
    except OSError as error:
        raise OutputError(f"cannot write the model to {folder}: {error.strerror}") from error
