"""TabNet (Arik and Pfister, AAAI 2021), in operations that LiteRT runs as they are."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import keras
import numpy as np
import optuna
from keras import layers, ops
from numpy.typing import NDArray
from scipy.special import log_softmax

Tensor = Any
_MOMENTUM = 0.9


@dataclass(frozen=True, slots=True)
class Settings:
    decision_width: int = 16
    attention_width: int = 16
    steps: int = 3
    gamma: float = 1.5
    """How freely a feature may be used again in a later step."""
    sparsity: float = 1e-4
    learning_rate: float = 0.02


def search(
    loss: Callable[[Settings], float],
    first: Settings,
    trials: int,
    seed: int,
    *,
    widest: int,
    most_steps: int,
) -> Settings:
    """Optuna's TPE over the paper's space (its Table 3), up to the size that a job can afford."""

    def objective(trial: optuna.Trial) -> float:
        settings = Settings(
            trial.suggest_int("decision_width", 16, widest, step=8),
            trial.suggest_int("attention_width", 16, widest, step=8),
            trial.suggest_int("steps", 2, most_steps),
            trial.suggest_float("gamma", 1.0, 2.5),
            trial.suggest_float("sparsity", 1e-5, 1e-2, log=True),
            trial.suggest_float("learning_rate", 3e-3, 1e-1, log=True),
        )
        return loss(settings)

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=math.ceil(trials / 2), seed=seed)
    study = optuna.create_study(sampler=sampler)
    study.enqueue_trial(asdict(first))
    study.optimize(objective, n_trials=trials)
    return Settings(**study.best_params)


def log_loss(
    logits: NDArray[Any], labels: NDArray[np.intp], weights: NDArray[Any] | None = None
) -> float:
    surprises = -log_softmax(logits, axis=1)[np.arange(len(labels)), labels]
    return float(np.average(surprises, weights=weights))


def sparsemax(logits: Tensor) -> Tensor:
    """The nearest point of the simplex. Unlike Keras's own, this form survives quantization."""
    count = logits.shape[-1]
    shifted = ops.maximum(logits - ops.stop_gradient(ops.max(logits, -1, keepdims=True)), -1.0)
    ranked = ops.top_k(ops.stop_gradient(shifted), count)[0]
    sizes = np.arange(1, count + 1, dtype=np.float32)
    means = ops.matmul(ranked, np.triu(np.ones((count, count), np.float32)) / sizes)
    threshold = ops.max(means - 1 / sizes, -1, keepdims=True)
    # The threshold again from the features above it, so that the gradient need not pass the sort.
    kept = ops.cast(shifted > threshold, "float32")
    threshold = (ops.sum(shifted * kept, -1, keepdims=True) - 1) / ops.sum(kept, -1, keepdims=True)
    return (shifted - threshold) * kept


def tabnet(rows: Tensor, settings: Settings) -> tuple[Tensor, Tensor, Tensor]:
    """For each row: the decision (Eq. 6), each feature's share in it, and the masks' entropy."""
    features, width = rows.shape[-1], settings.decision_width + settings.attention_width
    shared = [layers.Dense(2 * width, use_bias=False) for _ in range(2)]

    def transform(x: Tensor) -> tuple[Tensor, Tensor]:
        own = [layers.Dense(2 * width, use_bias=False) for _ in range(2)]
        for index, dense in enumerate(shared + own):
            value, gate = ops.split(_normalise(dense(x)), 2, axis=-1)
            gated = value * ops.sigmoid(gate)
            x = (x + gated) * math.sqrt(0.5) if index else gated
        decided, attending = ops.split(x, [settings.decision_width], axis=-1)
        return ops.relu(decided), attending

    rows = _normalise(rows)
    _, attending = transform(rows)
    prior: Tensor = 1.0
    decision: Tensor = 0.0
    importance: Tensor = 0.0
    entropy: Tensor = 0.0
    for _ in range(settings.steps):
        scores = _normalise(layers.Dense(features, use_bias=False)(attending))
        mask = sparsemax(scores * prior)  # Eq. 5
        prior = prior * (settings.gamma - mask)
        decided, attending = transform(rows * mask)
        decision = decision + decided
        importance = importance + mask * ops.sum(decided, -1, keepdims=True)
        entropy = entropy - ops.sum(mask * ops.log(mask + 1e-6), -1) / settings.steps
    return decision, importance / (ops.sum(importance, -1, keepdims=True) + 1e-9), entropy


def _normalise(x: keras.KerasTensor) -> Tensor:
    return layers.BatchNormalization(momentum=_MOMENTUM)(x)
