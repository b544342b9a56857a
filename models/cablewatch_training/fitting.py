"""Fitting, for every diagnosis."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from cablewatch_training.examples import Examples

type Weights = list[NDArray[np.float32]]
type Builder = Callable[..., keras.Model]
_BATCH = 64
_STEPS_A_BACKUP = 250


@dataclass(frozen=True, slots=True)
class Schedule:
    steps: int
    learning_rate: float = 1e-3
    batch: int = _BATCH
    weight_decay: float = 0.05
    muon: bool = False
    """In place of AdamW, for the hidden layers' matrices."""


def fit(
    build: Builder,
    pools: Sequence[tuple[Examples, float]],
    schedule: Schedule,
    seed: int,
    start: Weights | None = None,
    backup: Path | None = None,
) -> Weights:
    """Train on batches that take the stated share of their examples from each pool.

    The rate follows a cosine down to nothing and the last weights are kept, so no data that is
    scored afterwards has a say in when to stop. A long fit can resume from the folder `backup`.
    """
    keras.backend.clear_session()
    keras.utils.set_random_seed(seed)
    model = build()
    if start is not None:
        model.set_weights(start)
    loss = keras.losses.CategoricalCrossentropy(label_smoothing=0.02)
    model.compile(_optimizer(schedule, model), loss)
    batches = _batches(pools, model.output_shape[-1], schedule.batch, np.random.default_rng(seed))
    rounds = math.ceil(schedule.steps / _STEPS_A_BACKUP) if backup else 1
    model.fit(
        batches,
        epochs=rounds,
        steps_per_epoch=schedule.steps // rounds,
        callbacks=[keras.callbacks.BackupAndRestore(str(backup))] if backup else [],
        shuffle=False,
        verbose=0,
    )
    return list(model.get_weights())


def _optimizer(schedule: Schedule, model: keras.Model) -> keras.Optimizer:
    warm_up = math.ceil(schedule.steps / 20)
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, schedule.steps - warm_up, warmup_target=schedule.learning_rate, warmup_steps=warm_up
    )
    shared = {"weight_decay": schedule.weight_decay, "global_clipnorm": 1.0}
    if not schedule.muon:
        return keras.optimizers.AdamW(rate, **shared)
    answer = f"^{model.layers[-1].name}/"
    return keras.optimizers.Muon(rate, momentum=0.9, exclude_layers=[answer], **shared)


def float_probabilities(
    build: Builder, weights: Weights, inputs: NDArray[np.float32]
) -> NDArray[np.float32]:
    """What the network answers before it is quantized."""
    model = build()
    model.set_weights(weights)
    return np.asarray(model.predict(inputs, batch_size=_BATCH, verbose=0))


def _batches(
    pools: Sequence[tuple[Examples, float]], classes: int, size: int, random: np.random.Generator
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    shares = np.array([share for _, share in pools])
    while True:
        counts = random.multinomial(size, shares / shares.sum())
        picks = [
            (pool, random.integers(len(pool), size=count))
            for (pool, _), count in zip(pools, counts, strict=True)
        ]
        inputs = np.concatenate([pool.inputs[rows] for pool, rows in picks], dtype=np.float32)
        labels = np.concatenate([pool.labels[rows] for pool, rows in picks])
        yield inputs, np.eye(classes, dtype=np.float32)[labels]
