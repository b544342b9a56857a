"""Runs a quantized classifier with LiteRT."""

import functools
import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import NDArray

import cablewatch_models
from cablewatch.core.errors import InputError
from cablewatch.core.files import stamp_of
from cablewatch.inference.card import CARD_FILE, MODEL_FILE, Card, Contract, read_card

_BATCH = 256


class Classifier:
    """A TFLite model with one input and one output."""

    def __init__(self, content: bytes) -> None:
        # The default delegate announces itself on standard error, and saves under a millisecond.
        self._new_interpreter = functools.partial(
            Interpreter,
            model_content=content,
            num_threads=1,
            experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        )
        self._interpreter = self._new_interpreter()
        self._interpreter.allocate_tensors()
        self._lock = threading.Lock()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._output = self._interpreter.get_output_details()[0]["index"]

    def probabilities(self, example: NDArray[np.float32]) -> NDArray[np.float32]:
        with self._lock:
            self._interpreter.set_tensor(self._input, example[None])
            self._interpreter.invoke()
            return np.asarray(self._interpreter.get_tensor(self._output)[0])

    def batch(self, examples: NDArray[np.float32]) -> NDArray[np.float32]:
        """For a model exported with no fixed batch size. Threads may call this side by side."""
        interpreter, answers = self._new_interpreter(), []
        for first in range(0, len(examples), _BATCH):
            part = examples[first : first + _BATCH]
            if not first or len(part) < _BATCH:
                interpreter.resize_tensor_input(self._input, part.shape)
                interpreter.allocate_tensors()
            interpreter.set_tensor(self._input, part)
            interpreter.invoke()
            answers.append(interpreter.get_tensor(self._output))
        return np.concatenate(answers)


def tempered(probabilities: NDArray[np.float32], temperature: float) -> NDArray[np.float32]:
    """As if the scores before the softmax had been divided by `temperature`."""
    powers = np.maximum(probabilities, 1e-9) ** (1 / temperature)
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True), dtype=np.float32)


@dataclass(frozen=True, slots=True)
class Model:
    card: Card
    classifier: Classifier

    @property
    def identity(self) -> str:
        return f"{self.card.diagnosis}-{self.card.sha256[:12]}"

    def probabilities(self, example: NDArray[np.float32]) -> NDArray[np.float32]:
        """Calibrated, unlike the classifier's own."""
        return tempered(self.classifier.probabilities(example), self.card.temperature)


def model_home(diagnosis: str, folder: str | Path | None) -> Path:
    return Path(folder) if folder else Path(cablewatch_models.__file__).parent / diagnosis


def load_model(
    diagnosis: str,
    contract: Contract,
    folder: str | Path | None = None,
    earlier: Sequence[Contract] = (),
) -> Model:
    """The model in `folder`, or else the shipped one, if it fits `contract` or an `earlier` one."""
    home = model_home(diagnosis, folder)
    model = _read_model(
        home.absolute(), *(stamp_of(home / name) for name in (CARD_FILE, MODEL_FILE))
    )
    if model.card.contract not in (contract, *earlier):
        raise InputError(
            f"the model in {home} takes the input {model.card.contract.name!r}, "
            f"which is not the {contract.name!r} that {diagnosis} gives"
        )
    return model


@functools.lru_cache(maxsize=16)
def _read_model(home: Path, *_stamps: object) -> Model:
    """A batch asks for each model with every file, so it is read again only if it has changed."""
    card = read_card(home)
    try:
        content = (home / MODEL_FILE).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the model: {error}") from error
    if hashlib.sha256(content).hexdigest() != card.sha256:
        raise InputError(f"{home / MODEL_FILE} is damaged, or is not the model of its card")
    return Model(card, Classifier(content))
