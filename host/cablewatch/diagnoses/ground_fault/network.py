"""Loads the model, whichever of the two inputs it was trained on."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.errors import InputError
from cablewatch.diagnoses.ground_fault import LABELS, NAME, features
from cablewatch.inference.card import Contract
from cablewatch.inference.model import Classifier, load_model

type Network = Callable[[NDArray[np.float32]], NDArray[np.float32]]
"""From the table of features to, for each row, its score and then each feature's share in it."""
CONTRACT, _FIRST_CONTRACT = (
    Contract(name, (features.SLOTS, len(names)), names, LABELS)
    for name, names in (
        (features.CONTRACT, features.NAMES),
        (features.FIRST_CONTRACT, features.FIRST_NAMES),
    )
)
_FIRST_COLUMNS = np.array([features.NAMES.index(name) for name in features.FIRST_NAMES])


def load_network(folder: str | None) -> tuple[Network, str]:
    """The network in `folder`, or else the shipped one, and its identity."""
    try:
        model = load_model(NAME, _FIRST_CONTRACT, folder)
    except InputError:
        model = load_model(NAME, CONTRACT, folder)
        return model.classifier.probabilities, model.identity
    return partial(_on_first_columns, model.classifier), model.identity


def _on_first_columns(classifier: Classifier, table: NDArray[np.float32]) -> NDArray[np.float32]:
    output = np.zeros((len(table), 1 + table.shape[1]), np.float32)
    answer = classifier.probabilities(np.ascontiguousarray(table[:, _FIRST_COLUMNS]))
    output[:, [0, *(1 + _FIRST_COLUMNS)]] = answer
    return output
